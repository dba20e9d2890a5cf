"""Queries on review queues, and on who holds which item."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, and_, delete, insert, select

from pixsift.db.database import Now
from pixsift.db.datasets import LARGEST_ID, Dataset
from pixsift.db.tables import claims, queues, users
from pixsift.errors import NotFoundError
from pixsift.review.queues import Kind, Members, Queue

_ID = np.dtype("<i8")
_QUEUES = select(*(queues.c[each.name] for each in fields(Queue))).order_by(queues.c.id.desc())


class Holder(NamedTuple):
    """A person in one queue, in one of their tabs."""

    queue_id: int
    user_id: int
    tab: str


def add(
    connection: Connection,
    dataset: Dataset,
    name: str,
    kind: Kind,
    members: Members,
    detail: dict[str, Any],
) -> int:
    # The first image of each item is stored as the negative of its id.
    signed = members.image_ids.astype(_ID)
    signed[slice(None) if members.starts is None else members.starts] *= -1
    values = {"name": name, "kind": kind, "detail": detail, "members": signed.tobytes()}
    query = insert(queues).values(dataset_id=dataset.id, revision=dataset.revision, **values)
    return int(connection.execute(query.returning(queues.c.id)).scalar_one())


def newest_first(connection: Connection, dataset_id: int) -> list[Queue]:
    return [Queue(*row) for row in connection.execute(_QUEUES.filter_by(dataset_id=dataset_id))]


def get(connection: Connection, dataset_id: int, queue_id: int) -> Queue:
    query = _QUEUES.filter_by(dataset_id=dataset_id, id=queue_id)
    row = connection.execute(query).first() if 0 < queue_id <= LARGEST_ID else None
    if row is None:
        raise NotFoundError(f"This dataset has no queue {queue_id}. It may have been deleted.")
    return Queue(*row)


def members(connection: Connection, queue: Queue) -> Members:
    stored = connection.execute(select(queues.c.members).filter_by(id=queue.id)).scalar_one()
    signed = np.frombuffer(stored, _ID)
    is_first = signed < 0
    return Members(np.abs(signed), None if is_first.all() else np.flatnonzero(is_first))


def remove(connection: Connection, queue: Queue) -> None:
    connection.execute(delete(queues).filter_by(id=queue.id))


def holders(connection: Connection, dataset_id: int) -> dict[Holder, list[int]]:
    """The items that are out, in any of the dataset's queues."""
    query = select(claims.c.image_id, *(claims.c[name] for name in Holder._fields))
    query = query.where(claims.c.dataset_id == dataset_id, claims.c.until > Now())
    found: dict[Holder, list[int]] = {}
    for image_id, *holder in connection.execute(query):
        found.setdefault(Holder(*holder), []).append(image_id)
    return found


def held_by_name(connection: Connection, queue: Queue) -> dict[str, list[int]]:
    query = select(users.c.name, claims.c.image_id).join_from(claims, users)
    query = query.where(claims.c.queue_id == queue.id, claims.c.until > Now())
    found: dict[str, list[int]] = {}
    for name, image_id in connection.execute(query):
        found.setdefault(name, []).append(image_id)
    return found


def hold(
    connection: Connection, dataset_id: int, holder: Holder, item_ids: Sequence[int], seconds: float
) -> None:
    """Exactly these, in place of what the holder had. Under the dataset's lock."""
    own = and_(*(claims.c[name] == value for name, value in holder._asdict().items()))
    over = own | (claims.c.until <= Now())
    connection.execute(delete(claims).where(claims.c.dataset_id == dataset_id, over))
    if item_ids:
        shared = {"dataset_id": dataset_id, "until": Now() + seconds, **holder._asdict()}
        connection.execute(insert(claims).values(shared), [{"image_id": each} for each in item_ids])
