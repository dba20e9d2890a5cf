"""Queries on workers: which are connected, and which cannot do a scan's jobs."""

from dataclasses import dataclass
from importlib import import_module
from typing import Literal

from sqlalchemy import Connection, Select, delete, insert, or_, select, update

from pixsift.db.database import Now
from pixsift.db.tables import refusals, workers

# A worker beats several times within this span, so only one that is gone stays silent for it.
SILENT_SECONDS = 20.0
# A worker that refused a scan leaves its jobs to others for this long, and then tries again.
REFUSED_SECONDS = 5.0


@dataclass(frozen=True)
class Worker:
    """One command with its processes. With `dataset_id`, it runs only that dataset's jobs."""

    name: str
    kind: Literal["local", "celery"]
    processes: int
    dataset_id: int | None = None


_IS_CONNECTED = workers.c.seen_at > Now() - SILENT_SECONDS


def beat(connection: Connection, worker: Worker) -> None:
    # Only the dialect in use is loaded: the other would slow every start.
    upsert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert
    values = vars(worker) | {"seen_at": Now()}
    query = upsert(workers).values(values)
    connection.execute(query.on_conflict_do_update(index_elements=["name"], set_=values))


def leave(connection: Connection, name: str) -> None:
    """Those that went without a word are forgotten too."""
    connection.execute(delete(workers).where(or_(workers.c.name == name, ~_IS_CONNECTED)))


def connected(connection: Connection, dataset_id: int | None = None) -> list[Worker]:
    """All of them, or those that would take this dataset's jobs."""
    query = select(workers.c.name, workers.c.kind, workers.c.processes, workers.c.dataset_id)
    rows = connection.execute(query.where(_IS_CONNECTED).order_by(workers.c.name))
    found = [Worker(*row) for row in rows]
    return [each for each in found if dataset_id is None or each.dataset_id in (None, dataset_id)]


def refuse(connection: Connection, scan_id: int, name: str, reason: str, of_one_file: bool) -> None:
    """Under the dataset's lock."""
    key = {"scan_id": scan_id, "worker": name}
    values = {"reason": reason, "of_one_file": of_one_file, "refused_at": Now()}
    if not connection.execute(update(refusals).filter_by(**key).values(values)).rowcount:
        connection.execute(insert(refusals).values(key | values))


def withdraw_refusal(connection: Connection, scan_id: int, name: str) -> None:
    """Not that of one file, or each file that nobody can open would go round all the workers."""
    connection.execute(delete(refusals).filter_by(scan_id=scan_id, worker=name, of_one_file=False))


def refusals_of(connection: Connection, scan_id: int, of_files_too: bool) -> dict[str, str]:
    """Each worker's reason."""
    query = select(refusals.c.worker, refusals.c.reason).where(refusals.c.scan_id == scan_id)
    wanted = query if of_files_too else query.where(~refusals.c.of_one_file)
    return dict(connection.execute(wanted.order_by(refusals.c.worker)).all())


def lately_refused_by(name: str) -> Select[int]:
    lately = refusals.c.refused_at > Now() - REFUSED_SECONDS
    return select(refusals.c.scan_id).where(refusals.c.worker == name, lately)
