"""Each dataset's snapshot, kept in memory and brought up to date with only what is newer."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock

from sqlalchemy import Connection

from pixsift.db import actions, datasets
from pixsift.db.blocks import Blocks
from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError
from pixsift.review.results import Results
from pixsift.review.snapshot import Snapshot

# A million images take about 600 MB while they are under review.
DATASETS_IN_MEMORY = 8


@dataclass
class _Slot:
    lock: Lock = field(default_factory=Lock)
    snapshot: Snapshot | None = None
    revision: int = -1


class Snapshots:
    def __init__(self) -> None:
        self._slot = lru_cache(DATASETS_IN_MEMORY)(lambda _dataset_id: _Slot())

    def current(self, connection: Connection, dataset_id: int) -> Snapshot:
        dataset = datasets.get(connection, dataset_id)
        slot = self._slot(dataset_id)
        with slot.lock:
            if slot.snapshot is None or slot.revision < dataset.revision:
                slot.snapshot = _updated(connection, dataset, slot.snapshot)
                slot.revision = dataset.revision
            return slot.snapshot

    def forget(self, dataset_id: int) -> None:
        self._slot(dataset_id).snapshot = None


def _updated(connection: Connection, dataset: Dataset, known: Snapshot | None) -> Snapshot:
    if dataset.results_scan_id is None:
        raise ConflictError(f"No scan of {dataset.name} has finished yet, so it has no results.")
    log = known.log if known else []
    newer = actions.after(connection, dataset.id, log[-1].revision if log else 0)
    method = dataset.options.get("method", "auto")
    if known and known.results.scan_id == dataset.results_scan_id:
        return known.after(newer, method)
    arrays = Blocks(connection, dataset.id, "result").of_part(dataset.results_scan_id)
    notes = json.loads(arrays.pop("notes").tobytes())
    return Snapshot(Results(dataset.results_scan_id, arrays, notes), [*log, *newer], method)
