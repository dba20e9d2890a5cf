"""The repairs that a search has found."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, insert, select

from pixsift.db.tables import offers


def add(connection: Connection, task_id: int, pairs: Sequence[tuple[int, int]]) -> None:
    data = np.array(pairs, "<i8").tobytes()
    connection.execute(insert(offers).values(scan_id=task_id, pairs=data))


def of_task(connection: Connection, task_id: int) -> NDArray[np.int64]:
    """A row for each offer: the image's id and the repair's code."""
    found = connection.scalars(select(offers.c.pairs).where(offers.c.scan_id == task_id))
    return np.frombuffer(b"".join(found), "<i8").reshape(-1, 2)
