"""The job queue. A job is waiting, then queued, then running, and is deleted when it commits."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    delete,
    func,
    insert,
    select,
    true,
    update,
)

from pixsift.db.tables import jobs

# Renewed several times within this span, so it only runs out when its worker is gone.
LEASE_SECONDS = 20.0


@dataclass(frozen=True)
class NewJob:
    """`waits` holds a job back until its scan has no others. `weight` is its share of progress."""

    kind: str
    payload: dict[str, Any] = field(default_factory=dict)
    weight: int = 0
    waits: bool = False


@dataclass(frozen=True)
class Job:
    id: int
    dataset_id: int
    scan_id: int
    kind: str
    payload: dict[str, Any]
    weight: int
    attempt: int
    worker: str
    lease_until: float


_COLUMNS = [jobs.c[column.name] for column in fields(Job)]


def add(connection: Connection, dataset_id: int, scan_id: int, new: Sequence[NewJob]) -> None:
    """Jobs run in order of turn across scans, so a small scan does not wait behind a huge one."""
    rows = [
        {
            "kind": job.kind,
            "payload": job.payload,
            "weight": job.weight,
            "turn": 0 if job.waits else turn,
            "state": "waiting" if job.waits else "queued",
        }
        for turn, job in enumerate(new)
    ]
    if rows:
        query = insert(jobs).values(dataset_id=dataset_id, scan_id=scan_id, attempt=0)
        connection.execute(query, rows)


def count_by_dataset(connection: Connection, dataset_id: int | None) -> dict[int, int]:
    """How many jobs each dataset has left, for this dataset or for all."""
    query = select(jobs.c.dataset_id, func.count()).where(_of(dataset_id))
    return dict(connection.execute(query.group_by(jobs.c.dataset_id)).all())


def any_queued(connection: Connection, dataset_id: int | None) -> bool:
    query = select(jobs.c.id).where(jobs.c.state == "queued", _of(dataset_id))
    return connection.scalar(query.limit(1)) is not None


def claim(connection: Connection, worker: str, dataset_id: int | None) -> Job | None:
    queued = select(jobs.c.id).where(jobs.c.state == "queued", _of(dataset_id))
    first = queued.order_by(jobs.c.turn, jobs.c.id).limit(1).with_for_update(skip_locked=True)
    query = update(jobs).where(jobs.c.id == first.scalar_subquery())
    query = query.values(state="running", attempt=jobs.c.attempt + 1, worker=worker, **_lease())
    row = connection.execute(query.returning(*_COLUMNS)).first()
    return Job(*row) if row else None


def running(connection: Connection) -> list[Job]:
    rows = connection.execute(select(*_COLUMNS).where(jobs.c.state == "running"))
    return [Job(*row) for row in rows]


def renew(connection: Connection, job: Job) -> bool:
    """Extend the lease. False when this attempt is no longer the current one."""
    return connection.execute(update(jobs).where(_held(job)).values(_lease())).rowcount == 1


def requeue(connection: Connection, job: Job) -> None:
    connection.execute(update(jobs).where(_held(job)).values(state="queued"))


def finish(connection: Connection, job: Job) -> None:
    """Delete the job, and if it was its scan's last, release those that waited for that."""
    connection.execute(delete(jobs).where(_held(job)))
    same_scan = jobs.c.scan_id == job.scan_id
    active = select(jobs.c.id).where(same_scan, jobs.c.state.in_(["queued", "running"])).limit(1)
    if connection.scalar(active) is None:
        connection.execute(update(jobs).where(same_scan).values(state="queued"))


def _of(dataset_id: int | None) -> ColumnElement[bool]:
    return true() if dataset_id is None else jobs.c.dataset_id == dataset_id


def _held(job: Job) -> ColumnElement[bool]:
    return (jobs.c.id == job.id) & (jobs.c.attempt == job.attempt) & (jobs.c.state == "running")


def _lease() -> dict[str, float]:
    return {"lease_until": time.time() + LEASE_SECONDS}
