"""What a person can decide, as it is written in the log."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Effect = Literal["exclude", "keep", "label"]
Kind = Literal[
    "tag",
    "untag",
    "choose",
    "separate",
    "separate_sources",
    "define_tag",
    "delete_tag",
    "settings",
    "answer",
    "repair",
    "relabel",
    "boxes",
    "undo",
]

KEEP, REJECT, DUPLICATE = "Keep", "Reject", "Duplicate"
BUILT_IN_TAGS: dict[str, Effect] = {KEEP: "keep", REJECT: "exclude", DUPLICATE: "exclude"}
# A label that asks the owner. A dataset has it from its first use, and a decision takes it off.
UNSURE = "Unsure"
# Duplicates have a mode and a threshold beside the checks', under this name.
DUPLICATES = "duplicates"
# Sorting this many images costs about as much as an update of their own.
SMALL = 100


class Update(NamedTuple):
    """One operation, a kind of action and a tag, done once to each of some images."""

    operation: tuple[str, str]
    image_ids: Ids
    related_ids: Ids
    revision: Ids | int
    seen_scan: Ids | int
    user_id: Ids | int


@dataclass(frozen=True)
class Change:
    """A decision that is about to be logged.

    | kind | detail | related_ids, one for each image |
    | tag | tag, and with Unsure a note | with Duplicate: the keeper at the time, or 0 |
    | untag | tag | |
    | choose | kept: the first so many images get Keep, the rest Duplicate | the chosen keeper |
    | separate | | its own id if it leaves identical files too, or 0 |
    | separate_sources | of two images from each other, or of one from all others | |
    | define_tag, delete_tag | tag, effect | |
    | settings | thresholds and modes by check; a threshold of None is automatic | |
    | | folder, if the preferred one changes | |
    | answer | queue, check, and whether the image has that defect: yes | |
    | repair | accepted, or else withdrawn | the code of its accepted repair |
    | relabel | moves: pairs of the scanned class and the new one | the place of its move |
    | boxes | steps: each a verb, a class and a count | not by image: the steps' boxes |
    | | corners of the first so many, and of those added: image, its stamp, class | |
    | undo | action | |
    """

    kind: Kind
    detail: dict[str, Any]
    image_ids: Ids = field(default_factory=lambda: np.zeros(0, np.int64))
    related_ids: Ids = field(default_factory=lambda: np.zeros(0, np.int64))


@dataclass(frozen=True, kw_only=True)
class Action(Change):
    id: int
    revision: int
    seen_scan: int
    user_id: int
    user_name: str
    created_at: float

    @cached_property
    def updates(self) -> list[Update]:
        """What it does to images."""
        if self.kind == "boxes":
            return []
        ids, related = self.image_ids, self.related_ids
        if not len(related):
            related = np.broadcast_to(np.int64(0), len(ids))
        parts: dict[tuple[str, str], Any] = {(self.kind, self.detail.get("tag", "")): slice(None)}
        if self.kind == "relabel":
            moves = [("relabel", "\0".join(move)) for move in self.detail["moves"]]
            ends = np.bincount(related, minlength=len(moves)).cumsum()
            parts = dict(zip(moves, np.split(np.argsort(related), ends), strict=False))
        if self.kind == "choose":
            kept = self.detail["kept"]
            parts = {("choose", KEEP): slice(kept), ("tag", DUPLICATE): slice(kept, None)}
        return [
            Update(operation, ids[part], related[part], self.revision, self.seen_scan, self.user_id)
            for operation, part in parts.items()
            if len(ids[part])
        ]

    @cached_property
    def box_updates(self) -> list[Update]:
        """What an action of the kind "boxes" does, with the ids of boxes in place of images'."""
        updates, end = [], 0
        for verb, label, count in self.detail["steps"]:
            ids, end = self.related_ids[end : end + count], end + count
            updates.append(Update((verb, label), ids, ids, self.revision, 0, self.user_id))
        return updates


def place_in(log: Sequence[Action], action_id: int) -> int:
    """How many actions come before the one of this id. Ids rise along the log."""
    return bisect_left(log, action_id, key=lambda action: action.id)


def since(log: Sequence[Action], revision: int) -> Sequence[Action]:
    return log[bisect_right(log, revision, key=lambda action: action.revision) :]


def at_revision(log: Sequence[Action], revision: int) -> Action:
    return log[bisect_left(log, revision, key=lambda action: action.revision)]


def behind_undos(log: Sequence[Action], action: Action) -> tuple[Action, int]:
    """The action that a chain of undos is about, and the chain's length."""
    undos = 0
    while action.kind == "undo":
        action, undos = log[place_in(log, action.detail["action"])], undos + 1
    return action, undos


def undone_by(log: Sequence[Action]) -> dict[int, int]:
    """Each undone action's id, with that of its undo. Undoing an undo brings the action back."""
    undone: dict[int, int] = {}
    for action in reversed(log):
        if action.kind == "undo" and action.id not in undone:
            undone[action.detail["action"]] = action.id
    return undone


def batched(updates: Sequence[Update]) -> Iterator[Update]:
    """Fewer, so that replay is quick. Each image meets the same operations in the same order."""
    for small, run in groupby(updates, lambda update: len(update.image_ids) <= SMALL):
        together = list(run)
        yield from _in_rounds(together) if small and len(together) > 1 else together


def _in_rounds(updates: Sequence[Update]) -> Iterator[Update]:
    """The first operation on every image, then the second on those that have one, and so on."""
    # zip(*updates) would make an iterator for each update, and so set off the garbage collector.
    operations, ids, related, revisions, scans, users = (
        list(map(attrgetter(name), updates)) for name in Update._fields
    )
    lengths = np.fromiter(map(len, ids), np.intp)
    numbers = {operation: number for number, operation in enumerate(dict.fromkeys(operations))}
    update_of = np.repeat(np.arange(len(updates)), lengths)
    columns = [np.concatenate(ids), np.concatenate(related)]
    columns += [np.array(values)[update_of] for values in (revisions, scans, users)]
    number = np.fromiter(map(numbers.get, operations), np.intp)[update_of]
    turn = _earlier_mentions(columns[0]) * len(numbers) + number
    order = np.argsort(turn)
    for part in np.split(order, np.flatnonzero(np.diff(turn[order])) + 1):
        yield Update(operations[update_of[part[0]]], *(column[part] for column in columns))


def _earlier_mentions(ids: Ids) -> NDArray[np.intp]:
    order = np.argsort(ids, kind="stable")
    ordered, counts = ids[order], np.empty(len(ids), np.intp)
    counts[order] = np.arange(len(ids)) - np.searchsorted(ordered, ordered)
    return counts
