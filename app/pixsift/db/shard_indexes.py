"""The indexes of a dataset's shards, kept where the server and every worker can reach them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from pixsift.db.blocks import Blocks
from pixsift.db.database import Database
from pixsift.db.images import pieces
from pixsift.db.tables import blocks, datasets


@dataclass(frozen=True)
class ShardIndexes:
    """A block is named by `ascii`, since a shard's path need not be valid text."""

    database: Database
    dataset_id: int

    def stamp(self, shard: str) -> str | None:
        place = {"dataset_id": self.dataset_id, "scope": "shard", "name": ascii(shard)}
        with self.database.read() as connection:
            found: str | None = connection.scalar(select(blocks.c.version).filter_by(**place))
        return found

    def load(self, shard: str, stamp: str) -> bytes | None:
        with self.database.read() as connection:
            found = dict(
                Blocks(connection, self.dataset_id, "shard").named(ascii(shard), None, stamp)
            )
        return found[0].tobytes() if found else None

    def save(self, shard: str, stamp: str, data: bytes) -> None:
        dataset = select(datasets.c.id).filter_by(id=self.dataset_id)
        with self.database.write() as connection:
            if connection.scalar(dataset.with_for_update(key_share=True)):
                array, name = np.frombuffer(data, np.uint8), ascii(shard)
                Blocks(connection, self.dataset_id, "shard").save(0, {name: array}, {name: stamp})

    def keep_only(self, shards: Collection[str]) -> None:
        with self.database.read() as connection:
            stored = Blocks(connection, self.dataset_id, "shard").names_starting("")
        for names in pieces(set(stored) - set(map(ascii, shards))):
            with self.database.write() as connection:
                Blocks(connection, self.dataset_id, "shard").delete_named(names)
