"""Naming this process, and telling whether another one on this machine has ended."""

import os
import socket
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil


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
