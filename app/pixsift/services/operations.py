"""How the installation is doing: its workers, queue and failures, and whether it is ready."""

import shutil
from dataclasses import dataclass, field

from sqlalchemy import Connection

from pixsift.db import datasets, jobs, scans, schema, workers
from pixsift.db.scans import Scan
from pixsift.db.workers import Worker
from pixsift.errors import PixsiftError
from pixsift.workspace import Workspace

RECENT_FAILURES = 20
# Less than one batch's blocks and SQLite's log may need.
FEWEST_FREE_BYTES = 64 * 2**20
NO_WORKER = "No worker is connected, so scans wait. Start one with: pixsift worker"


@dataclass(frozen=True)
class QueuedScan:
    """`running` counts jobs by worker. `refusals` says why a worker cannot do them."""

    dataset_id: int
    dataset_name: str
    progress: str
    waiting: int
    running: dict[str, int]
    refusals: dict[str, str]


@dataclass(frozen=True)
class Failure:
    dataset_id: int
    dataset_name: str
    step: str
    error: str
    failed_at: float


@dataclass(frozen=True)
class Operations:
    workers: list[Worker]
    queue: list[QueuedScan]
    failures: list[Failure]
    warning: str | None = field(metadata={"description": "Set when no worker is connected."})


def operations(workspace: Workspace) -> Operations:
    with workspace.database.read() as connection:
        connected = workers.connected(connection)
        failed = scans.with_status(connection, "failed", RECENT_FAILURES)
        return Operations(
            connected,
            [_queued(connection, scan) for scan in scans.with_status(connection, "running")],
            [_failure(connection, scan) for scan in failed],
            None if connected else NO_WORKER,
        )


def connected_workers(workspace: Workspace, dataset_id: int | None = None) -> list[Worker]:
    """All of them, or those that would take this dataset's jobs."""
    with workspace.database.read() as connection:
        return workers.connected(connection, dataset_id)


def why_not_ready(workspace: Workspace) -> str | None:
    """None when requests can be served. It names no host or path, so anyone may be told.

    Reviewing needs neither a worker nor the broker, so those do not count.
    """
    try:
        if not schema.is_current(workspace.database):
            return "The database's schema is not this release's."
        if shutil.disk_usage(workspace.settings.home).free < FEWEST_FREE_BYTES:
            return "The disk of PIXSIFT_HOME is full."
    except PixsiftError:
        return "The database cannot be reached."
    except OSError:
        return "PIXSIFT_HOME cannot be reached."
    return None


def _queued(connection: Connection, scan: Scan) -> QueuedScan:
    counts = jobs.count_by_worker(connection, scan.id)
    return QueuedScan(
        scan.dataset_id,
        datasets.get(connection, scan.dataset_id).name,
        scan.progress,
        counts.get(None, 0),
        {worker: count for worker, count in counts.items() if worker},
        workers.refusals_of(connection, scan.id, of_files_too=True),
    )


def _failure(connection: Connection, scan: Scan) -> Failure:
    name = datasets.get(connection, scan.dataset_id).name
    return Failure(scan.dataset_id, name, scan.step, scan.error or "", scan.finished_at or 0)
