"""Long work other than scans. A task has jobs, progress and workers just as a scan does."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from pixsift.db import datasets, jobs, scans
from pixsift.db.jobs import NewJob
from pixsift.db.scans import Kind, Scan
from pixsift.jobs.scans import stop
from pixsift.jobs.work import Work
from pixsift.review.snapshot import Snapshot
from pixsift.workspace import Workspace
from pixsift.workspace.snapshots import Snapshots


@dataclass(frozen=True)
class TaskState:
    """The result of `finished` stands until another task of its kind finishes."""

    latest: Scan | None
    finished: Scan | None


def start_task(
    workspace: Workspace,
    dataset_id: int,
    kind: Kind,
    step: str,
    options: dict[str, Any] | None = None,
) -> Scan:
    """Its first job has the kind's name. One that is under way gives way to it."""
    with workspace.database.write() as connection:
        stop(connection, datasets.lock(connection, dataset_id), "cancelled", kind=kind)
        task = scans.add(connection, dataset_id, options or {}, step, kind)
        jobs.add(connection, dataset_id, task.id, [NewJob(kind)])
    workspace.wake()
    return task


def task_state(workspace: Workspace, dataset_id: int, kind: Kind) -> TaskState:
    with workspace.database.read() as connection:
        latest = scans.latest(connection, datasets.get(connection, dataset_id).id, kind)
        if latest is None or latest.status == "done":
            return TaskState(latest, latest)
        return TaskState(latest, scans.latest(connection, dataset_id, kind, "done"))


def snapshot_for(work: Work, connection: Connection) -> Snapshot:
    """Loaded for this job alone, so that the worker does not go on holding its memory."""
    return Snapshots(work.workspace.database).current(connection, work.dataset.id)


def complete(work: Work, result: object) -> None:
    """End the task from its last job. `Scan.noted` gives the result back."""
    with work.finish() as connection:
        scans.set_notes(connection, work.scan.id, result)
        scans.end(connection, work.scan.id, "done")
        scans.forget_before(connection, work.scan)
