"""What the log adds up to: tags, separations, thresholds and modes as they stand."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from pixsift.review.actions import (
    BUILT_IN_TAGS,
    DUPLICATE,
    KEEP,
    Action,
    Effect,
    Ids,
    Mode,
    undone_by,
)
from pixsift.review.results import Mask, Results, Rows

# How a person said that an image is no duplicate: with its identical files, or all alone.
TOGETHER, APART, ALONE = 0, 1, 2


@dataclass
class Decisions:
    """Arrays follow the rows of one `Results`. Only this module changes them, and on a copy."""

    outdated: Mask  # the file's content changed after the last decision about it
    decided_at: NDArray[np.int32]  # the revision of that decision, or 0
    original: Ids  # the keeper that it was tagged a Duplicate of, or 0
    original_changed: Mask  # that keeper's content has changed since
    separation: NDArray[np.uint8]
    marks: dict[str, Mask] = field(default_factory=dict)
    tags: dict[str, Effect] = field(default_factory=lambda: dict(BUILT_IN_TAGS))
    thresholds: dict[str, float] = field(default_factory=dict)
    modes: dict[str, Mode] = field(default_factory=dict)

    def tagged(self, tag: str) -> Mask:
        return self.marks[tag] if tag in self.marks else np.zeros_like(self.outdated)

    def with_effect(self, effect: Effect, but: str = "") -> Mask:
        found = np.zeros_like(self.outdated)
        for tag, marked in self.marks.items():
            if self.tags[tag] == effect and tag != but:
                found |= marked
        return found


def replay(results: Results, log: Sequence[Action]) -> Decisions:
    size = results.size
    decisions = Decisions(
        outdated=np.zeros(size, bool),
        decided_at=np.zeros(size, np.int32),
        original=np.zeros(size, np.int64),
        original_changed=np.zeros(size, bool),
        separation=np.zeros(size, np.uint8),
    )
    undone = undone_by(log)
    for action in log:
        if action.id not in undone:
            _apply(decisions, results, action)
    return decisions


def extend(decisions: Decisions, results: Results, newer: Sequence[Action]) -> Decisions:
    """The decisions after some more actions, none of which is an undo."""
    extended = deepcopy(decisions)
    for action in newer:
        _apply(extended, results, action)
    return extended


def _apply(decisions: Decisions, results: Results, action: Action) -> None:
    tag = action.detail.get("tag", "")
    match action.kind:
        case "tag":
            _tag(decisions, results, action, tag, slice(None))
        case "choose":
            _tag(decisions, results, action, KEEP, slice(action.detail["kept"]))
            _tag(decisions, results, action, DUPLICATE, slice(action.detail["kept"], None))
        case "untag" if tag in decisions.marks:
            rows, _ = _present(results, action, slice(None))
            decisions.marks[tag][rows] = False
            if decisions.tags[tag] != "label":
                decisions.decided_at[rows] = action.revision
        case "separate":
            _separate(decisions, results, action)
        case "define_tag":
            decisions.tags[tag] = action.detail["effect"]
        case "delete_tag":
            decisions.tags.pop(tag, None)
            decisions.marks.pop(tag, None)
        case "settings":
            chosen = decisions.thresholds | action.detail["thresholds"]
            decisions.thresholds = {name: at for name, at in chosen.items() if at is not None}
            decisions.modes |= action.detail["modes"]


def _tag(decisions: Decisions, results: Results, action: Action, tag: str, part: slice) -> None:
    rows, related = _present(results, action, part)
    effect = decisions.tags.setdefault(tag, "label")
    decisions.marks.setdefault(tag, decisions.tagged(tag))[rows] = True
    if effect == "label":
        return
    opposite = "keep" if effect == "exclude" else "exclude"
    for other, marked in decisions.marks.items():
        if decisions.tags[other] == opposite:
            marked[rows] = False
    changed_in_scan = results.arrays["image.changed_in_scan"]
    decisions.outdated[rows] = changed_in_scan[rows] > action.seen_scan
    decisions.decided_at[rows] = action.revision
    if tag == DUPLICATE:
        decisions.original[rows] = related
        changed = changed_in_scan[results.rows_of(related)] > action.seen_scan
        decisions.original_changed[rows] = changed


def _separate(decisions: Decisions, results: Results, action: Action) -> None:
    rows, related = _present(results, action, slice(None))
    # What was said of a picture does not hold for another that has since replaced it.
    same_picture = results.arrays["image.changed_in_scan"][rows] <= action.seen_scan
    decisions.separation[rows[same_picture]] = np.where(related[same_picture], ALONE, APART)
    decisions.decided_at[rows] = action.revision
    if DUPLICATE in decisions.marks:
        decisions.marks[DUPLICATE][rows] = False


def _present(results: Results, action: Action, part: slice) -> tuple[Rows, Ids]:
    """The rows and related ids of the action's images, less those whose files are missing."""
    rows = results.rows_of(action.image_ids[part])
    present = rows >= 0
    related = action.related_ids[part]
    return rows[present], related[present] if len(related) else related
