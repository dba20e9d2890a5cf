"""Each dataset's snapshot, kept in memory and brought up to date with only what is newer."""

from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock

from cachetools import LRUCache
from sqlalchemy import Connection

from pixsift.db import actions, datasets, layers
from pixsift.db.blocks import FACTS, Blocks, facts_in
from pixsift.db.database import Database
from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError
from pixsift.review.results import Results
from pixsift.review.snapshot import Snapshot
from pixsift.workspace.lookups import StoredLookups
from pixsift.workspace.paging import Pager
from pixsift.workspace.reference import followed, results_scan_of

# A million images take under 1 GB while they are under review.
DATASETS_IN_MEMORY = 8


@dataclass
class _Slot:
    lock: Lock = field(default_factory=Lock)
    snapshot: Snapshot | None = None
    revision: int = -1


class Snapshots:
    def __init__(self, database: Database, folder: Path | None = None) -> None:
        """Large arrays are paged out to files in `folder`."""
        self._database, self.pager = database, Pager(folder)
        self._slots: LRUCache[int, _Slot] = LRUCache(DATASETS_IN_MEMORY)
        self._lock = Lock()

    def current(self, connection: Connection, dataset_id: int) -> Snapshot:
        return self.of(connection, datasets.get(connection, dataset_id))

    def of(self, connection: Connection, dataset: Dataset) -> Snapshot:
        if dataset.results_scan_id is None:
            raise ConflictError(
                f"No scan of {dataset.name} has finished yet, so it has no results."
            )
        with self._lock:
            slot = self._slots.setdefault(dataset.id, _Slot())
        with slot.lock:
            other = slot.snapshot and slot.snapshot.results.facts.reference
            if other and other.scan_id != results_scan_of(connection, other.dataset_id):
                slot.snapshot = None
            if slot.snapshot is None or slot.revision < dataset.revision:
                slot.snapshot = self._updated(connection, dataset, slot.snapshot)
                slot.revision = dataset.revision
            return slot.snapshot

    def forget(self, dataset_id: int) -> None:
        with self._lock:
            self._slots.pop(dataset_id, None)

    def _updated(
        self, connection: Connection, dataset: Dataset, known: Snapshot | None
    ) -> Snapshot:
        assert dataset.results_scan_id is not None
        log = known.log if known else []
        newer = actions.after(connection, dataset.id, log[-1].revision if log else 0)
        method = dataset.options.get("method", "auto")
        if known and known.results.scan_id == dataset.results_scan_id:
            results = known.results
        else:
            arrays = Blocks(connection, dataset.id, "result").of_part(dataset.results_scan_id)
            facts = followed(connection, arrays, facts_in(arrays.pop(FACTS)))
            results = Results(dataset.results_scan_id, self.pager.moved(arrays), facts)
        results = layers.laid_over(connection, dataset.id, results)
        if known and known.results is results:
            return known.after(newer, method) if newer or method != known.method else known
        lookups = StoredLookups(self._database, dataset.id, results, self.pager)
        return Snapshot(results, [*log, *newer], method, lookups=lookups)
