"""What a person can decide, as it is written in the log."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pixsift.review.steps import Step

Ids = NDArray[np.int64]
Mode = Literal["exclude", "review", "off"]
Effect = Literal["exclude", "keep", "label"]
Kind = Literal["tag", "untag", "choose", "separate", "define_tag", "delete_tag", "settings", "undo"]

KEEP, REJECT, DUPLICATE = "Keep", "Reject", "Duplicate"
BUILT_IN_TAGS: dict[str, Effect] = {KEEP: "keep", REJECT: "exclude", DUPLICATE: "exclude"}
# Duplicates have a mode and a threshold beside the checks', under this name.
DUPLICATES = "duplicates"


def _no_ids() -> Ids:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Change:
    """A decision that is about to be logged.

    | kind | detail | related_ids, one for each image |
    | tag | tag | with Duplicate: the keeper at the time, or 0 |
    | untag | tag | |
    | choose | kept: the first so many images get Keep, the rest Duplicate | the chosen keeper |
    | separate | | its own id if it leaves identical files too, or 0 |
    | define_tag, delete_tag | tag, effect | |
    | settings | thresholds and modes by check; a threshold of None is automatic | |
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
            Step(deed, ids[part], related[part], self.revision, self.seen_scan)
            for deed, part in parts.items()
            if len(ids[part])
        ]


def place_in(log: Sequence[Action], action_id: int) -> int:
    """How many actions come before the one of this id. Ids rise along the log."""
    return bisect_left(log, action_id, key=lambda action: action.id)


def undone_by(log: Sequence[Action]) -> dict[int, int]:
    """Each undone action's id, with that of its undo. Undoing an undo brings the action back."""
    undone: dict[int, int] = {}
    for action in reversed(log):
        if action.kind == "undo" and action.id not in undone:
            undone[action.detail["action"]] = action.id
    return undone
