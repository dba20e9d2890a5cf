"""Queries on datasets."""

import os
import time
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import Connection, Row, Select, bindparam, insert, select, update

from pixsift.db.database import Database
from pixsift.db.shard_indexes import ShardIndexes
from pixsift.db.tables import datasets
from pixsift.errors import NotFoundError
from pixsift.locations import Location, stored_location
from pixsift.sources.opening import source_at
from pixsift.sources.shards.source import ShardedSource

# How the folder came to pixsift: named on the command line, registered on the server, or uploaded.
Origin = Literal["command", "server", "upload"]
LARGEST_ID = 2**63 - 1

# In place of an origin, while a dataset's rows are being deleted. Nobody sees it any more.
REMOVED = "removed"

_PRESENT = select(datasets).where(datasets.c.origin != REMOVED)
_BY_ID = _PRESENT.where(datasets.c.id == bindparam("id"))
# FOR NO KEY UPDATE, so that rows which refer to the dataset can still be written.
_LOCKED = _BY_ID.with_for_update(key_share=True)


@dataclass(frozen=True)
class Dataset:
    id: int
    name: str
    root: Location
    origin: Origin
    options: dict[str, Any]
    revision: int
    results_scan_id: int | None
    results_signature: str | None
    image_count: int
    created_at: float
    database: Database = field(compare=False, repr=False)

    @cached_property
    def source(self) -> ShardedSource:
        """It may remember what it has listed, for the job or request that loaded this record."""
        return source_at(self.root, ShardIndexes(self.database, self.id))

    @property
    def top(self) -> Location:
        """What its paths are relative to. Those in a shard begin with the shard's name."""
        return self.root.parent if self.source.only else self.root

    @property
    def folder(self) -> Path:
        """The root of an upload, which is always on the server's disk."""
        assert isinstance(self.root, Path)
        return self.root


def add(connection: Connection, name: str, root: Location, origin: Origin) -> Dataset:
    values = {"name": name, "root": os.fsencode(root), "origin": origin, "options": {}}
    counters = {"revision": 0, "image_count": 0, "created_at": time.time()}
    added = connection.execute(insert(datasets).values(values | counters).returning(datasets))
    return _dataset(connection, added.one())


def get(connection: Connection, dataset_id: int) -> Dataset:
    return _one(connection, _BY_ID, dataset_id)


def _one(connection: Connection, query: Select[*tuple[Any, ...]], dataset_id: int) -> Dataset:
    possible = 0 < dataset_id <= LARGEST_ID
    row = connection.execute(query, {"id": dataset_id}).first() if possible else None
    if row is None:
        raise NotFoundError(f"There is no dataset {dataset_id}. It may have been removed.")
    return _dataset(connection, row)


def at_root(connection: Connection, root: Location) -> Dataset | None:
    row = connection.execute(select(datasets).where(datasets.c.root == os.fsencode(root))).first()
    return _dataset(connection, row) if row else None


def newest_first(connection: Connection) -> list[Dataset]:
    rows = connection.execute(_PRESENT.order_by(datasets.c.id.desc()))
    return [_dataset(connection, row) for row in rows]


def followers(connection: Connection, dataset_id: int) -> list[Dataset]:
    """Those that are checked against this one."""
    rows = connection.execute(
        _PRESENT.where(datasets.c.options["against"].as_integer() == dataset_id)
    )
    return [_dataset(connection, row) for row in rows]


def lock(connection: Connection, dataset_id: int) -> Dataset:
    """Make other writers of this dataset wait. Every write takes this lock before any other."""
    return _one(connection, _LOCKED, dataset_id)


def revise(connection: Connection, dataset_id: int, **changes: Any) -> int:
    """Apply the changes and return the dataset's new revision."""
    query = update(datasets).where(datasets.c.id == dataset_id)
    query = query.values(revision=datasets.c.revision + 1, **changes)
    return int(connection.execute(query.returning(datasets.c.revision)).scalar_one())


def _dataset(connection: Connection, row: Row[Any]) -> Dataset:
    values = row._asdict()
    values["root"] = stored_location(os.fsdecode(values["root"]))
    return Dataset(**values, database=Database.of(connection))
