"""What a person can decide, as it is written in the log."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pixsift.review.steps import Ids as Ids
from pixsift.review.steps import Step

Effect = Literal["exclude", "keep", "label"]
Kind = Literal[
    "tag",
    "untag",
    "choose",
    "separate",
    "define_tag",
    "delete_tag",
    "settings",
    "answer",
    "repair",
    "undo",
]

KEEP, REJECT, DUPLICATE = "Keep", "Reject", "Duplicate"
BUILT_IN_TAGS: dict[str, Effect] = {KEEP: "keep", REJECT: "exclude", DUPLICATE: "exclude"}
# A label that asks the owner. A dataset has it from its first use, and a decision takes it off.
UNSURE = "Unsure"
# Duplicates have a mode and a threshold beside the checks', under this name.
DUPLICATES = "duplicates"


def _no_ids() -> Ids:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Change:
    """A decision that is about to be logged.

    | kind | detail | related_ids, one for each image |
    | tag | tag, and with Unsure a note | with Duplicate: the keeper at the time, or 0 |
    | untag | tag | |
    | choose | kept: the first so many images get Keep, the rest Duplicate | the chosen keeper |
    | separate | | its own id if it leaves identical files too, or 0 |
    | define_tag, delete_tag | tag, effect | |
    | settings | thresholds and modes by check; a threshold of None is automatic | |
    | answer | queue, check, and whether the image has that defect: yes | |
    | repair | accepted, or else withdrawn | the code of its accepted repair |
    | undo | action | |
    """

    kind: Kind
    detail: dict[str, Any]
    image_ids: Ids = field(default_factory=_no_ids)
    related_ids: Ids = field(default_factory=_no_ids)


@dataclass(frozen=True, kw_only=True)
class Action(Change):
    id: int
    revision: int
    seen_scan: int
    user_id: int
    user_name: str
    created_at: float

    @cached_property
    def steps(self) -> list[Step]:
        """What it does to images."""
        ids, related = self.image_ids, self.related_ids
        if not len(related):
            related = np.broadcast_to(np.int64(0), len(ids))
        parts = {(str(self.kind), self.detail.get("tag", "")): slice(None)}
        if self.kind == "choose":
            kept = self.detail["kept"]
            parts = {("choose", KEEP): slice(kept), ("tag", DUPLICATE): slice(kept, None)}
        return [
            Step(deed, ids[part], related[part], self.revision, self.seen_scan, self.user_id)
            for deed, part in parts.items()
            if len(ids[part])
        ]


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
