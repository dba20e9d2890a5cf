"""Which blocks there are, without loading any."""

from sqlalchemy import select

from pixsift.db.blocks import Blocks
from pixsift.db.tables import blocks


def names_starting(store: Blocks, prefix: str) -> list[str]:
    mine = (blocks.c.dataset_id == store.dataset_id) & (blocks.c.scope == store.scope)
    query = select(blocks.c.name).where(mine, blocks.c.name.startswith(prefix)).distinct()
    return sorted(store.connection.scalars(query))
