"""Following a task until it ends."""

import time
from collections.abc import Callable
from contextlib import suppress

from pixsift.db.database import OutageError
from pixsift.db.scans import Scan
from pixsift.errors import ConflictError, UnavailableError
from pixsift.library.progress import Status, patiently
from pixsift.services.operations import NO_WORKER, connected_workers
from pixsift.services.scans import cancel_scan, latest_scan
from pixsift.services.workspace import Workspace

POLL_SECONDS = 0.05


def follow_task(
    workspace: Workspace, task: Scan, check_workers: Callable[[], None], line: Status
) -> None:
    """Wait until it is done. Ctrl+C cancels it."""
    dataset_id, kind = task.dataset_id, task.kind
    try:
        if workspace.settings.broker_url and not connected_workers(workspace, dataset_id):
            line.say_once(NO_WORKER)
        while task.status == "running":
            check_workers()
            line.show(task.progress)
            time.sleep(POLL_SECONDS)
            task = patiently(lambda: latest_scan(workspace, dataset_id, kind), line) or task
    except KeyboardInterrupt:
        with suppress(OutageError):
            cancel_scan(workspace, dataset_id, kind)
        raise
    finally:
        line.clear()
    if task.status == "cancelled":
        raise ConflictError("The work was cancelled. Run the same command again.")
    if task.error:
        raise UnavailableError(task.error)
