"""Handing a queue's items out, a few to each reviewer and no item to two."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from pixsift.db import datasets, queues
from pixsift.db.queues import Holder
from pixsift.review import views
from pixsift.review.actions import Ids
from pixsift.review.group_lists import undecided_copies
from pixsift.review.queues import QueueState
from pixsift.review.results import Mask, Rows
from pixsift.services.deciding import Review
from pixsift.services.queues import state_at, state_of

# Long enough for a hard image. After it, what someone walked away from goes to others.
HOLD_SECONDS = 300
# As many as fit side by side.
GROUP_MEMBERS = 6

ItemIds = Annotated[list[Annotated[int, Field(ge=1, lt=2**63)]], Field(max_length=10_000)]
Tab = Annotated[
    str,
    Field(
        pattern=r"^[\w.-]{0,64}$",
        description="A name for one of your windows or programs. Each holds for itself.",
    ),
]


class Claim(BaseModel, extra="forbid"):
    count: int = Field(5, ge=1, le=50)
    first: ItemIds = Field([], description="Items to hand out before any others, if they are free.")
    skip: ItemIds = Field([], description="Items to leave to others.")


@dataclass(frozen=True)
class Item:
    """One image, or the first few of a duplicate group of `size`, its keeper first."""

    id: int
    size: int
    images: list[views.Image]


@dataclass(frozen=True)
class ClaimedItems:
    """`open` counts all the items that are not done, whoever holds them."""

    items: list[Item]
    open: int
    seconds: int


def claim(review: Review, queue_id: int, wanted: Claim, tab: str) -> ClaimedItems:
    """What the person holds from now on: `first`, what they held, and then the next free ones."""
    # Whatever has to be loaded is loaded before others are made to wait.
    known, workspace = state_of(review, queue_id), review.workspace
    item_ids, holder = known.members.item_ids, Holder(queue_id, review.user_id, tab)
    with workspace.database.write() as connection:
        dataset = datasets.lock(connection, review.dataset_id)
        queue = queues.get(connection, dataset.id, queue_id)
        now = QueueState(workspace.snapshots.of(connection, dataset), queue, known.members)
        own: list[int] = []
        theirs: defaultdict[int, list[int]] = defaultdict(list)
        for each, ids in queues.holders(connection, dataset.id).items():
            (own if each.user_id == review.user_id else theirs[each.queue_id]).extend(ids)
        taken = np.zeros(now.snapshot.results.size, bool)
        for other, ids in theirs.items():
            its = state_at(connection, now.snapshot, queues.get(connection, dataset.id, other))
            taken |= its.images_of(ids)
        free = now.is_open & ~now.showing(taken) & ~np.isin(item_ids, wanted.skip)
        chosen = _next_items(item_ids, free, wanted.count, (wanted.first, own))
        queues.hold(connection, dataset.id, holder, item_ids[chosen].tolist(), HOLD_SECONDS)
    items = [_item(now, place) for place in chosen.tolist()]
    return ClaimedItems(items, int(np.count_nonzero(now.is_open)), HOLD_SECONDS)


def give_back(review: Review, queue_id: int, tab: str) -> None:
    with review.workspace.database.write() as connection:
        dataset = datasets.lock(connection, review.dataset_id)
        queue = queues.get(connection, dataset.id, queue_id)
        queues.hold(connection, dataset.id, Holder(queue.id, review.user_id, tab), [], 0)


def items_of(state: QueueState, item_ids: Sequence[int]) -> list[Item]:
    """Those of them that are still open, as they stand now."""
    wanted = state.is_open & np.isin(state.members.item_ids, item_ids)
    return [_item(state, place) for place in np.flatnonzero(wanted).tolist()]


def _next_items(item_ids: Ids, free: Mask, count: int, preferred: Sequence[Sequence[int]]) -> Rows:
    wanted = [free & np.isin(item_ids, ids) for ids in preferred if ids]
    places = (place for mask in (*wanted, free) for place in np.flatnonzero(mask)[:count].tolist())
    return np.array(list(dict.fromkeys(places))[:count], np.intp)


def _item(state: QueueState, place: int) -> Item:
    snapshot, span = state.snapshot, state.members.span(place)
    item_id, rows = int(state.members.image_ids[span][0]), state.rows[span]
    if state.queue.kind != "groups":
        return Item(item_id, 1, views.images(snapshot, rows))
    rows = rows[rows >= 0]
    undecided = rows[undecided_copies(snapshot)[rows]]
    (group,) = views.duplicate_groups(snapshot, undecided[:1], GROUP_MEMBERS)
    return Item(item_id, group.size, group.members)
