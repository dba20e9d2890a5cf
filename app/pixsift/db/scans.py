"""Queries on scans and tasks: their status and progress."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeVar

import msgspec
import numpy as np
from sqlalchemy import Connection, delete, insert, select, update

from pixsift.db.database import Now
from pixsift.db.tables import jobs, refusals, scans
from pixsift.locations import stored_location
from pixsift.review.scan_facts import ScanFacts
from pixsift.sources.source import Allowed

T = TypeVar("T")

Status = Literal["running", "done", "failed", "cancelled"]
# All but the first are tasks. A dataset runs at most one of each kind.
Kind = Literal["scan", "validation", "repairs", "deep", "phrase", "map"]

_SCANS = select(scans, Now())
# What a step counts, by its first word. The other steps count jobs, which mean nothing to a person.
_UNITS = {"Embedding": "images", "Measuring": "images", "Rechecking": "files", "Unpacking": "MB"}
# A step's first jobs also load libraries, and those under way do not count yet. So its pace is
# known after this many seconds, or after a few once this share is done.
PACED_AFTER, SHORTEST_PACED, PACED_FROM_SHARE = 30, 6, 0.25
# From the first two or three of a step's jobs, the time left came out two or three times too long.
PACED_FROM_DONE = 8


@dataclass(frozen=True)
class Scan:
    """`error` is why it failed, or what hinders it while it runs. Times are the database's."""

    id: int
    dataset_id: int
    status: Status
    options: dict[str, Any]
    notes: dict[str, Any]
    error: str | None
    step: str
    done: int
    total: int
    step_started_at: float
    started_at: float
    finished_at: float | None
    kind: Kind = "scan"
    read_at: float = field(default_factory=time.time, compare=False)

    def noted(self, record: type[T]) -> T:
        """What `set_notes` stored: a scan's facts, or a task's result."""
        return msgspec.convert(self.notes, record)

    @property
    def chosen(self) -> dict[str, Any]:
        """The options that a person chose."""
        return {name: value for name, value in self.options.items() if name != "allowed"}

    @property
    def allowed(self) -> Allowed:
        roots = self.options["allowed"]
        return None if roots is None else list(map(stored_location, roots))

    @cached_property
    def facts(self) -> ScanFacts:
        return self.noted(ScanFacts)

    @property
    def seconds_left(self) -> float | None:
        """For the present step, at its pace so far. None until that pace can be trusted."""
        if self.status != "running" or not PACED_FROM_DONE <= self.done < self.total:
            return None
        share, taken = self.done / self.total, self.read_at - self.step_started_at
        if self.step.startswith("Measuring") and self.total == self.facts.read:
            marks = self.facts.work_by_share or [0, 1]
            share = float(np.interp(share, np.linspace(0, 1, len(marks)), marks))
        if not share or taken < (PACED_AFTER if share < PACED_FROM_SHARE else SHORTEST_PACED):
            return None
        return taken * (1 - share) / share

    @property
    def progress(self) -> str:
        """Such as "Measuring images: 1,500 of 5,000 images, 12 s left in this step"."""
        if self.status == "running" and self.error:
            return f"{self.step}: waiting. {self.error}"
        if self.total < 2:
            return self.step
        counts = f"{self.step}: {100 * self.done // self.total}%"
        if unit := _UNITS.get(self.step.partition(" ")[0]):
            counts = f"{self.step}: {self.done:,} of {self.total:,} {unit}"
        if (left := self.seconds_left) is None:
            return counts
        time_left = f"{left:.0f} s" if left < 120 else f"{left / 60:.0f} min"
        return f"{counts}, {time_left} left in this step"


def add(
    connection: Connection, dataset_id: int, options: dict[str, Any], step: str, kind: Kind = "scan"
) -> Scan:
    values = {"dataset_id": dataset_id, "status": "running", "options": options, "notes": {}}
    query = insert(scans).values(values | _step(step, 0) | {"started_at": Now(), "kind": kind})
    return Scan(**connection.execute(query.returning(scans)).one()._asdict())


def get(connection: Connection, scan_id: int) -> Scan | None:
    row = connection.execute(_SCANS.where(scans.c.id == scan_id)).first()
    return Scan(*row) if row else None


def latest(
    connection: Connection,
    dataset_id: int,
    kind: Kind = "scan",
    status: Status | None = None,
    before: int | None = None,
) -> Scan | None:
    query = _SCANS.where(scans.c.dataset_id == dataset_id, scans.c.kind == kind)
    if before:
        query = query.where(scans.c.id < before)
    if status:
        query = query.where(scans.c.status == status)
    row = connection.execute(query.order_by(scans.c.id.desc()).limit(1)).first()
    return Scan(*row) if row else None


def with_status(connection: Connection, status: Status, most: int | None = None) -> list[Scan]:
    """Newest first."""
    query = _SCANS.where(scans.c.status == status).order_by(scans.c.id.desc()).limit(most)
    return [Scan(*row) for row in connection.execute(query)]


def begin_step(connection: Connection, scan_id: int, step: str, total: int) -> None:
    _change(connection, scan_id, _step(step, total))


def advance(connection: Connection, scan_id: int, amount: int) -> None:
    _change(connection, scan_id, {"done": scans.c.done + amount, "error": None})


def set_progress(connection: Connection, scan_id: int, done: int, total: int) -> None:
    _change(connection, scan_id, {"done": done, "total": total, "error": None})


def set_notes(connection: Connection, scan_id: int, record: object) -> None:
    _change(connection, scan_id, {"notes": msgspec.to_builtins(record)})


def set_hindrance(connection: Connection, scan_id: int, error: str) -> None:
    """It stands until the scan moves on."""
    _change(connection, scan_id, {"error": error})


def end(connection: Connection, scan_id: int, status: Status, error: str | None = None) -> None:
    """Its jobs go with it, so work that is still under way can no longer commit."""
    _change(connection, scan_id, {"status": status, "error": error, "finished_at": Now()})
    connection.execute(delete(jobs).where(jobs.c.scan_id == scan_id))
    connection.execute(delete(refusals).where(refusals.c.scan_id == scan_id))


def forget_before(connection: Connection, task: Scan) -> None:
    """Its dataset's earlier tasks of the same kind, with their results."""
    same = (scans.c.dataset_id == task.dataset_id) & (scans.c.kind == task.kind)
    connection.execute(delete(scans).where(same, scans.c.id < task.id))


def _step(step: str, total: int) -> dict[str, Any]:
    return {"step": step, "done": 0, "total": total, "step_started_at": Now(), "error": None}


def _change(connection: Connection, scan_id: int, values: dict[str, Any]) -> None:
    running = (scans.c.id == scan_id) & (scans.c.status == "running")
    connection.execute(update(scans).where(running).values(values))
