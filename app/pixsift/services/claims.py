"""Handing a queue's items out, a few to each reviewer and no item to two."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pixsift.db import datasets, queues
from pixsift.review import views
from pixsift.review.queues import Standing
from pixsift.review.results import Rows
from pixsift.review.tiers import undecided_copies
from pixsift.services.deciding import Review
from pixsift.services.queues import standing_of

# Long enough for a hard image. After it, what someone walked away from goes to others.
HOLD_SECONDS = 300
# As many as fit side by side.
GROUP_MEMBERS = 6


@dataclass(frozen=True)
class Item:
    """One image, or the first few of a duplicate group of `size`, its keeper first."""

    id: int
    size: int
    images: list[views.Image]


@dataclass(frozen=True)
class Hand:
    """`open` counts all the items that are not done, whoever holds them."""

    items: list[Item]
    open: int
    seconds: int = HOLD_SECONDS


def claim(
    review: Review, queue_id: int, count: int, first: Sequence[int] = (), skip: Sequence[int] = ()
) -> Hand:
    """What the person holds from now on: `first`, what they held, and then the next free ones."""
    # Whatever has to be loaded is loaded before others are made to wait.
    known, workspace = standing_of(review, queue_id), review.workspace
    item_ids = known.members.item_ids
    with workspace.database.write() as connection:
        dataset = datasets.lock(connection, review.dataset_id)
        queue = queues.get(connection, dataset.id, queue_id)
        now = Standing(workspace.snapshots.of(connection, dataset), queue, known.members)
        holders = queues.holders(connection, dataset.id)
        own = [each for each, holder in holders.items() if holder == review.user_id]
        barred = [each for each, holder in holders.items() if holder != review.user_id]
        chosen = _next_items(now, count, (first, own), [*barred, *skip])
        held = item_ids[chosen].tolist()
        queues.hold(connection, dataset.id, queue, review.user_id, held, HOLD_SECONDS)
    items = [_item(now, place) for place in chosen.tolist()]
    return Hand(items, int(np.count_nonzero(now.is_open)))


def give_back(review: Review, queue_id: int) -> None:
    with review.workspace.database.write() as connection:
        dataset = datasets.lock(connection, review.dataset_id)
        queue = queues.get(connection, dataset.id, queue_id)
        queues.hold(connection, dataset.id, queue, review.user_id, [], 0)


def _next_items(
    standing: Standing, count: int, preferred: Sequence[Sequence[int]], barred: Sequence[int]
) -> Rows:
    item_ids = standing.members.item_ids
    free = standing.is_open & ~np.isin(item_ids, barred)
    wanted = [free & np.isin(item_ids, ids) for ids in preferred if ids]
    places = (place for mask in (*wanted, free) for place in np.flatnonzero(mask)[:count].tolist())
    return np.array(list(dict.fromkeys(places))[:count], np.intp)


def _item(standing: Standing, place: int) -> Item:
    snapshot, span = standing.snapshot, standing.members.span(place)
    item_id, rows = int(standing.members.image_ids[span][0]), standing.rows[span]
    if standing.queue.kind != "groups":
        return Item(item_id, 1, views.images(snapshot, rows))
    rows = rows[rows >= 0]
    undecided = rows[undecided_copies(snapshot)[rows]]
    (group,) = views.duplicate_groups(snapshot, undecided[:1], GROUP_MEMBERS)
    return Item(item_id, group.size, group.members)
