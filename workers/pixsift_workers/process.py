"""One local worker: `python -m pixsift_workers.process [DATASET_ID]`."""

import os
import sys
import threading
import time

import cv2

from pixsift.db import jobs
from pixsift.services.scanning.runner import run_next_job
from pixsift.services.workspace import Workspace, open_workspace
from pixsift.settings import Settings

# While another worker finishes a step, whose next jobs can appear at any moment.
POLL_SECONDS = 0.01
# An idle worker gives its memory back, and is started again when there is work.
IDLE_SECONDS = 10.0


def main() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    dataset_id = int(sys.argv[1]) if sys.argv[1:] else None
    with open_workspace(Settings.from_environment(), durable=False) as workspace:
        _work(workspace, dataset_id)


def _work(workspace: Workspace, dataset_id: int | None) -> None:
    busy_at = time.monotonic()
    while True:
        if run_next_job(workspace, dataset_id):
            busy_at = time.monotonic()
            continue
        idle = time.monotonic() - busy_at
        if idle > IDLE_SECONDS and not _has_jobs(workspace, dataset_id):
            return
        time.sleep(min(POLL_SECONDS + idle / 20, 0.25))


def _has_jobs(workspace: Workspace, dataset_id: int | None) -> bool:
    with workspace.database.read() as connection:
        return bool(jobs.count_by_dataset(connection, dataset_id))


def _exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however the parent ends."""
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
