"""Naming this process, telling the database that it is still there, and seeing who has gone."""

import os
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
from sqlalchemy import Connection

from pixsift.db import workers
from pixsift.db.database import OutageError
from pixsift.db.workers import SILENT_SECONDS, Worker
from pixsift.workspace import Workspace

# So that a few beats in a row can be late or lost.
BEATS_PER_SPAN = 5


@contextmanager
def beating(
    workspace: Workspace, beat: Callable[[Connection], object], seconds: float
) -> Iterator[None]:
    finished = threading.Event()

    def repeat() -> None:
        while not finished.wait(seconds):
            # MemoryError: a decoder in another thread may have run into its cap just now.
            with suppress(OutageError, MemoryError), workspace.database.write() as connection:
                if not finished.is_set():
                    beat(connection)

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def staying_connected(workspace: Workspace, worker: Worker) -> AbstractContextManager[None]:
    return beating(workspace, lambda to: workers.beat(to, worker), SILENT_SECONDS / BEATS_PER_SPAN)


@contextmanager
def registered(workspace: Workspace, worker: Worker) -> Iterator[None]:
    """The worker counts as connected meanwhile."""
    with workspace.database.write() as connection:
        workers.beat(connection, worker)
        # Killed a moment ago, they would be waited for. One that is alive after all beats again.
        for other in workers.connected(connection):
            if has_left(other.name):
                workers.leave(connection, other.name)
    try:
        with staying_connected(workspace, worker):
            yield
    finally:
        sign_off(workspace, worker.name)


def sign_off(workspace: Workspace, name: str) -> None:
    with suppress(OutageError), workspace.database.write() as connection:
        workers.leave(connection, name)


def worker_name() -> str:
    """As people see it."""
    return f"{socket.gethostname()}:{os.getpid()}"


def has_left(worker: str) -> bool:
    host, _, pid = worker.rpartition(":")
    return host == socket.gethostname() and not psutil.pid_exists(int(pid))


def this_process() -> str:
    return f"{_machine()}:{os.getpid()}"


def has_ended(process: str) -> bool:
    """False also where that cannot be told from here."""
    machine, _, pid = process.rpartition(":")
    try:
        return machine == _machine() and psutil.Process(int(pid)).status() == "zombie"
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


@cache
def _machine() -> str:
    """Machines and containers can share a host name, and still not see each other's processes."""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return socket.gethostname()
