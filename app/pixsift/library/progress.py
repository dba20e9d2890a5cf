"""Following a scan or a task until it ends."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Protocol, TypeVar

from pixsift.db.database import DiskFullError, OutageError
from pixsift.db.scans import Scan
from pixsift.errors import ConflictError, UnavailableError
from pixsift.jobs.scans import cancel_scan, latest_scan
from pixsift.services.operations import NO_WORKER, connected_workers
from pixsift.workspace import Workspace

# The end of a short scan is noticed at once, and a long one is not slowed by the asking.
QUICKEST_POLL_SECONDS, SLOWEST_POLL_SECONDS, POLL_SHARE = 0.02, 0.25, 0.01
# Longer than a database takes to restart or to fail over.
OUTAGE_SECONDS, RETRY_SECONDS = 300, 0.5

T = TypeVar("T")


class Status(Protocol):
    """Where a person is told how it goes."""

    def show(self, text: str) -> None:
        """Called many times a second."""

    def say_once(self, text: str) -> None: ...

    def clear(self) -> None: ...


def follow(
    workspace: Workspace, started: Scan, check_workers: Callable[[], None], line: Status
) -> None:
    """Wait for the scan or task, or for an equal one that takes its place. Ctrl+C cancels it."""
    try:
        ended = patiently(lambda: _wait(workspace, started, check_workers, line), line)
    except KeyboardInterrupt:
        with suppress(OutageError):
            cancel_scan(workspace, started.dataset_id, started.kind)
        line.say_once("Cancelled. Run the same command again to carry on.")
        raise
    finally:
        line.clear()
    noun = "scan" if started.kind == "scan" else "work"
    if ended is None or ended.status == "cancelled":
        raise ConflictError(f"The {noun} was cancelled. Run the same command again to carry on.")
    if ended.error:
        raise UnavailableError(ended.error)
    if started.kind == "scan" and ended.options | {"allowed": None} != started.options:
        raise ConflictError(
            "A scan of this folder with other options took this one's place. Run the command again."
        )


def patiently(call: Callable[[], T], line: Status) -> T:
    """Call it again until the database is back."""
    down_since, failed_at = 0.0, -float("inf")
    while True:
        try:
            return call()
        except OutageError as error:
            if time.monotonic() - failed_at > OUTAGE_SECONDS / 10:
                down_since = time.monotonic()
            failed_at = time.monotonic()
            if isinstance(error, DiskFullError) or failed_at - down_since > OUTAGE_SECONDS:
                raise
            line.say_once("Waiting for the database to come back.")
            time.sleep(RETRY_SECONDS)


def _wait(
    workspace: Workspace, started: Scan, check_workers: Callable[[], None], line: Status
) -> Scan | None:
    dataset_id = started.dataset_id
    while (scan := latest_scan(workspace, dataset_id, started.kind)) and scan.status == "running":
        check_workers()
        if workspace.settings.broker_url and not connected_workers(workspace, dataset_id):
            line.say_once(NO_WORKER)
        line.show(scan.progress)
        pause = (scan.read_at - scan.started_at) * POLL_SHARE
        time.sleep(min(max(pause, QUICKEST_POLL_SECONDS), SLOWEST_POLL_SECONDS))
    return scan
