"""Each dataset's snapshot, kept in memory and brought up to date with only what is newer."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

from sqlalchemy import Connection

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.metrics import METRICS
from pixsift.analysis.sampling import estimate_share
from pixsift.db import actions, datasets
from pixsift.db.blocks import Blocks
from pixsift.db.database import Database
from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError
from pixsift.review import views
from pixsift.review.actions import DUPLICATES
from pixsift.review.classes import before_and_after
from pixsift.review.distributions import histogram, method_cuts
from pixsift.review.folders import subfolders
from pixsift.review.paths import path_search
from pixsift.review.ranking import worst_contents
from pixsift.review.results import Results
from pixsift.review.snapshot import Snapshot
from pixsift.review.summary import summarise

# A million images take about 1 GB while they are under review.
DATASETS_IN_MEMORY = 8
# How soon a server notices that a scan has finished, perhaps in another process.
WATCH_SECONDS = 1.0


@dataclass
class _Slot:
    lock: Lock = field(default_factory=Lock)
    snapshot: Snapshot | None = None
    revision: int = -1


class Snapshots:
    def __init__(self) -> None:
        self._slots: dict[int, _Slot] = {}  # the one that was used last is last
        self._lock = Lock()

    def current(self, connection: Connection, dataset_id: int) -> Snapshot:
        return self.of(connection, datasets.get(connection, dataset_id))

    def of(self, connection: Connection, dataset: Dataset) -> Snapshot:
        if dataset.results_scan_id is None:
            raise ConflictError(
                f"No scan of {dataset.name} has finished yet, so it has no results."
            )
        slot = self._slot(dataset.id)
        with slot.lock:
            if slot.snapshot is None or slot.revision < dataset.revision:
                slot.snapshot = _updated(connection, dataset, slot.snapshot)
                slot.revision = dataset.revision
            return slot.snapshot

    def forget(self, dataset_id: int) -> None:
        with self._lock:
            self._slots.pop(dataset_id, None)

    def _slot(self, dataset_id: int) -> _Slot:
        with self._lock:
            slot = self._slots[dataset_id] = self._slots.pop(dataset_id, _Slot())
            if len(self._slots) > DATASETS_IN_MEMORY:
                del self._slots[next(iter(self._slots))]
            return slot


def _updated(connection: Connection, dataset: Dataset, known: Snapshot | None) -> Snapshot:
    assert dataset.results_scan_id is not None
    log = known.log if known else []
    newer = actions.after(connection, dataset.id, log[-1].revision if log else 0)
    method = dataset.options.get("method", "auto")
    if known and known.results.scan_id == dataset.results_scan_id:
        return known.after(newer, method) if newer or method != known.method else known
    arrays = Blocks(connection, dataset.id, "result").of_part(dataset.results_scan_id)
    notes = json.loads(arrays.pop("notes").tobytes())
    return Snapshot(Results(dataset.results_scan_id, arrays, notes), [*log, *newer], method)


@contextmanager
def kept_warm(database: Database, snapshots: Snapshots) -> Iterator[None]:
    """Load the dataset that was scanned last, now and after each scan, before anyone asks."""
    stop = Event()

    def watch() -> None:
        latest = None
        while not stop.is_set():
            try:
                latest = _warm_latest(database, snapshots, latest, stop)
            except Exception:
                logging.getLogger(__name__).exception("Datasets now load only when first opened.")
                return
            stop.wait(WATCH_SECONDS)

    thread = Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _warm_latest(
    database: Database, snapshots: Snapshots, warm_scan_id: int | None, stop: Event
) -> int | None:
    with database.read() as connection:
        found = datasets.newest_first(connection)
        latest = max(found, key=lambda dataset: dataset.results_scan_id or 0, default=None)
        if latest is None or latest.results_scan_id in (None, warm_scan_id):
            return warm_scan_id
        snapshot = snapshots.of(connection, latest)
    for _ in _first_answers(snapshot):
        if stop.is_set():
            break
    return latest.results_scan_id


def _first_answers(snapshot: Snapshot) -> Iterator[object]:
    """What is worked out once for a scan, in the order that a person comes to it."""
    yield summarise(snapshot)
    yield snapshot.results.paths
    ran = [name for name in CHECKS if snapshot.ran(name)]
    yield from (histogram(snapshot, name) for name in (*ran, DUPLICATES))
    yield from (worst_contents(snapshot.results, name) for name in ran)
    yield snapshot.groups.tiers, snapshot.groups.weakest, snapshot.groups.sizes
    yield views.image(snapshot, 0), snapshot.results.errors, before_and_after(snapshot, 0)
    yield from (histogram(snapshot, name) for name in METRICS if snapshot.ran(name))
    yield subfolders(snapshot.results, "", 1), snapshot.results.row_of(snapshot.results.ids[0])
    yield path_search(snapshot.results)
    yield from (method_cuts(snapshot, name) for name in ran)
    yield estimate_share(1, 2, 3)  # Loads SciPy, for a spot check's first result.
