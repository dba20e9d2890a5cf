"""The job queue. A job is waiting, then queued, then running, and is deleted when it commits."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, true, update

from pixsift.db import workers
from pixsift.db.database import Now
from pixsift.db.tables import jobs

# Renewed several times within this span, so it only runs out when its process is gone.
LEASE_SECONDS = 20.0
# Past the turn of any scan's last job.
LATE_TURN = 10**9


@dataclass(frozen=True)
class NewJob:
    """`waits` holds a job back until its scan has no others. `weight` is its share of progress.

    One that `yields` runs only when no other kind is queued.
    """

    kind: str
    payload: dict[str, Any] = field(default_factory=dict)
    weight: int = 0
    waits: bool = False
    yields: bool = False


@dataclass(frozen=True)
class Claim:
    """One process's attempt at a job. Only the current one can commit."""

    id: int
    attempt: int
    process: str


@dataclass(frozen=True)
class Job(Claim):
    """`deaths` counts the earlier attempts whose process was lost."""

    dataset_id: int
    scan_id: int
    kind: str
    payload: dict[str, Any]
    weight: int
    deaths: int
    worker: str


_COLUMNS = [jobs.c[column.name] for column in fields(Job)]
_RUNNING = select(jobs.c.id, jobs.c.attempt, jobs.c.process, jobs.c.lease_until < Now()).where(
    jobs.c.state == "running"
)
_LEASE = {"lease_until": Now() + LEASE_SECONDS}


def add(connection: Connection, dataset_id: int, scan_id: int, new: Sequence[NewJob]) -> None:
    """Jobs run in order of turn across scans, so a small scan does not wait behind a huge one."""
    rows = [
        {
            "kind": job.kind,
            "payload": job.payload,
            "weight": job.weight,
            "turn": 0 if job.waits else turn + job.yields * LATE_TURN,
            "state": "waiting" if job.waits else "queued",
        }
        for turn, job in enumerate(new)
    ]
    if rows:
        query = insert(jobs).values(dataset_id=dataset_id, scan_id=scan_id, attempt=0, deaths=0)
        connection.execute(query, rows)


def count_by_dataset(connection: Connection, dataset_id: int | None) -> dict[int, int]:
    """How many jobs each dataset has left, for this dataset or for all."""
    query = select(jobs.c.dataset_id, func.count()).where(_of(dataset_id))
    return dict(connection.execute(query.group_by(jobs.c.dataset_id)).all())


def count_by_worker(connection: Connection, scan_id: int) -> dict[str | None, int]:
    """How many of the scan's jobs each worker is running. The rest stand under None."""
    query = select(jobs.c.worker, func.count()).where(jobs.c.scan_id == scan_id)
    return dict(connection.execute(query.group_by(jobs.c.worker)).all())


def any_queued(connection: Connection, worker: str, dataset_id: int | None) -> bool:
    return connection.scalar(_first_queued(worker, dataset_id)) is not None


def claim(connection: Connection, worker: str, process: str, dataset_id: int | None) -> Job | None:
    first = _first_queued(worker, dataset_id).with_for_update(skip_locked=True)
    query = update(jobs).where(jobs.c.id == first.scalar_subquery()).values(_LEASE)
    query = query.values(state="running", attempt=jobs.c.attempt + 1)
    row = connection.execute(query.values(worker=worker, process=process).returning(*_COLUMNS))
    found = row.first()
    return Job(*found) if found else None


def running(connection: Connection) -> dict[Claim, bool]:
    """Each claim, and whether its lease has run out."""
    return {Claim(*claim): bool(lapsed) for *claim, lapsed in connection.execute(_RUNNING)}


def renew(connection: Connection, claim: Claim) -> bool:
    """Extend the lease. False when this attempt is no longer the current one."""
    return connection.execute(update(jobs).where(_held(claim)).values(_LEASE)).rowcount == 1


def requeue(connection: Connection, claim: Claim, died: bool = False) -> None:
    values = {"state": "queued", "worker": None, "deaths": jobs.c.deaths + int(died)}
    connection.execute(update(jobs).where(_held(claim)).values(values))


def finish(connection: Connection, job: Job) -> bool:
    """Delete the job. True if it was its scan's last, and released those that waited for that."""
    connection.execute(delete(jobs).where(_held(job)))
    same_scan = jobs.c.scan_id == job.scan_id
    active = select(jobs.c.id).where(same_scan, jobs.c.state.in_(["queued", "running"])).limit(1)
    if connection.scalar(active) is not None:
        return False
    return connection.execute(update(jobs).where(same_scan).values(state="queued")).rowcount > 0


def _first_queued(worker: str, dataset_id: int | None) -> Select[int]:
    refused = jobs.c.scan_id.in_(workers.lately_refused_by(worker))
    queued = select(jobs.c.id).where(jobs.c.state == "queued", _of(dataset_id), ~refused)
    return queued.order_by(jobs.c.turn, jobs.c.id).limit(1)


def _of(dataset_id: int | None) -> ColumnElement[bool]:
    return true() if dataset_id is None else jobs.c.dataset_id == dataset_id


def _held(claim: Claim) -> ColumnElement[bool]:
    """The process counts too: after a restore from a backup, an attempt's number comes again."""
    same_attempt = (jobs.c.id == claim.id) & (jobs.c.attempt == claim.attempt)
    return same_attempt & (jobs.c.process == claim.process) & (jobs.c.state == "running")
