"""Removing a dataset: out of sight at once, and then deleted without holding up other writers."""

import os
import time
from pathlib import Path

from sqlalchemy import Connection, delete, select, update

from pixsift.db.database import Database
from pixsift.db.datasets import REMOVED, Dataset
from pixsift.db.tables import actions, blocks, datasets, grants, images, invites, queues, scans

# Rows to a statement. One block, action or queue can hold a million values.
_PIECES = {images: 1000, blocks: 8, actions: 8, queues: 8}
# How long SQLite's write lock is held at a time, and then left to others.
TURN_SECONDS, PAUSE_SECONDS = 0.05, 0.005


def hide(connection: Connection, dataset: Dataset) -> None:
    """Its jobs end, and its folder can be registered again. An upload's is still to be deleted."""
    root = os.fsencode(dataset.root if dataset.origin == "upload" else f"{REMOVED} {dataset.id}")
    connection.execute(update(datasets).filter_by(id=dataset.id).values(origin=REMOVED, root=root))
    for table in (scans, grants, invites):
        connection.execute(delete(table).filter_by(dataset_id=dataset.id))


def hidden(connection: Connection) -> dict[int, Path]:
    """The root of each, by id."""
    rows = connection.execute(select(datasets.c.id, datasets.c.root).filter_by(origin=REMOVED))
    return {dataset_id: Path(os.fsdecode(root)) for dataset_id, root in rows}


def erase(database: Database, dataset_id: int) -> None:
    """Postgres locks only the rows that it deletes, so there one statement does it all."""
    while database.is_sqlite and _erase_for_a_turn(database, dataset_id):
        time.sleep(PAUSE_SECONDS)
    with database.write() as connection:
        connection.execute(delete(datasets).filter_by(id=dataset_id))


def _erase_for_a_turn(database: Database, dataset_id: int) -> bool:
    """Whether there may be more."""
    with database.write() as connection:
        turn_ends_at = time.monotonic() + TURN_SECONDS
        for table, most in _PIECES.items():
            piece = select(table.c.id).filter_by(dataset_id=dataset_id).limit(most)
            query = delete(table).where(table.c.id.in_(piece))
            while connection.execute(query).rowcount:
                if time.monotonic() >= turn_ends_at:
                    return True
    return False
