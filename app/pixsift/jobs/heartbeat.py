"""Telling the database, again and again, that this process is still there."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import Connection

from pixsift.db import workers
from pixsift.db.database import OutageError
from pixsift.db.workers import SILENT_SECONDS, Worker
from pixsift.jobs.processes import has_left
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
        with beating(
            workspace, lambda to: workers.beat(to, worker), SILENT_SECONDS / BEATS_PER_SPAN
        ):
            yield
    finally:
        sign_off(workspace, worker.name)


def sign_off(workspace: Workspace, name: str) -> None:
    with suppress(OutageError), workspace.database.write() as connection:
        workers.leave(connection, name)
