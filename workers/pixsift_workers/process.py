"""One local worker process. It loads its libraries, and then reads what it is to work on.

If a full disk ends it, it prints why.
"""

# ruff: noqa: E402 - the collector is tuned before the heavy imports
import gc
import os
import signal
import sys
import threading
import time

from pixsift.settings import OBJECTS_BETWEEN_COLLECTIONS, Settings

gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)

import pixsift_workers.runner  # noqa: F401
from pixsift.db import jobs
from pixsift.db.database import DiskFullError, OutageError
from pixsift.services.logs import configure_logging
from pixsift.workspace import Workspace, open_workspace
from pixsift_workers.loop import JobLoop

# While another worker finishes a step, whose next jobs can appear at any moment.
POLL_SECONDS, SLOWEST_POLL_SECONDS = 0.01, 0.25
# An idle worker gives its memory back, and is started again when there is work.
IDLE_SECONDS = 10.0


def main() -> None:
    scope, _, name = sys.stdin.readline().strip("\n").partition(" ")
    if not name:
        return
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    dataset_id = int(scope) if scope else None
    settings = Settings.from_environment()
    configure_logging(settings)
    try:
        with open_workspace(settings, durable=False) as workspace:
            # Somebody waits for the scan of one dataset, and would rather hear of a full disk.
            loop = JobLoop(workspace, name, dataset_id, patient=dataset_id is None)
            _work(workspace, loop, dataset_id)
    except DiskFullError as error:
        sys.stdout.buffer.write(os.fsencode(str(error)))
        sys.exit(os.EX_IOERR)
    except OutageError:
        # The parent starts another process once the database is back.
        return


def _work(workspace: Workspace, loop: JobLoop, dataset_id: int | None) -> None:
    busy_at = time.monotonic()
    while True:
        if loop.run_one():
            busy_at = time.monotonic()
            continue
        idle = time.monotonic() - busy_at
        if idle > IDLE_SECONDS and not _has_jobs(workspace, dataset_id):
            return
        time.sleep(min(POLL_SECONDS + idle / 20, SLOWEST_POLL_SECONDS))


def _has_jobs(workspace: Workspace, dataset_id: int | None) -> bool:
    try:
        with workspace.database.read() as connection:
            return bool(jobs.count_by_dataset(connection, dataset_id))
    except OutageError:
        return True


def _exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however the parent ends."""
    os.read(0, 1)
    if os.getpgrp() == os.getpid():
        # A separate decoder goes too.
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    main()
