"""What the log adds up to: tags, separations, thresholds and modes as they stand."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from pixsift.review.actions import (
    BUILT_IN_TAGS,
    DUPLICATE,
    UNSURE,
    Action,
    Effect,
    Ids,
    Update,
    batched,
    behind_undos,
    undone_by,
)
from pixsift.review.box_decisions import Boxes
from pixsift.review.modes import Mode
from pixsift.review.results import Mask, Results, Rows

# How a person said that an image is no duplicate: with its identical files, or all alone.
NOT_SEPARATED, WITH_IDENTICAL, ALONE = 0, 1, 2
# In place of a user's id, where more than one person made the same decision.
SEVERAL = -1
# In place of the second row, for an image that shares its source with no other.
ALL_OTHERS = -1


@dataclass
class Decisions:
    """Arrays follow the rows of one `Results`. Only this module changes them, and on a copy."""

    outdated: Mask  # the file's content changed after the last decision about it
    decided_at: NDArray[np.int32]  # the revision of that decision, or 0
    decided_by: NDArray[np.int32]  # who stands behind it: a user's id, SEVERAL, or 0
    unsure_at: NDArray[np.int32]  # the revision at which it was last tagged Unsure, or 0
    unsure_since: NDArray[np.int32]  # and at which it was first, with nothing settled since
    original: Ids  # the keeper that it was tagged a Duplicate of, or 0
    copy_since: NDArray[np.int32]  # the scan whose results were shown when it was tagged so
    chosen: Mask  # picked as the keeper of its group
    separation: NDArray[np.uint8]
    repair: Ids  # the code of the repair that was accepted for its present content, or 0
    label: NDArray[np.int32]  # the class that a person gave it or found right, or -1
    labelled_at: NDArray[np.int32]  # the revision at which they did, or 0
    tag_masks: dict[str, Mask]  # for each of `tags`
    boxes: Boxes
    tags: dict[str, Effect] = field(default_factory=lambda: dict(BUILT_IN_TAGS))
    thresholds: dict[str, float] = field(default_factory=dict)
    modes: dict[str, Mode] = field(default_factory=dict)
    preferred_folder: str = ""  # whose images are keepers before others. The top one prefers none
    other_sources: list[tuple[int, int]] = field(default_factory=list)  # rows not of one source

    def tagged(self, tag: str) -> Mask:
        return self.tag_masks[tag] if tag in self.tag_masks else np.zeros_like(self.outdated)

    def with_effect(self, effect: Effect, but: str = "") -> Mask:
        found = np.zeros_like(self.outdated)
        for tag, marked in self.tag_masks.items():
            if self.tags[tag] == effect and tag != but:
                found |= marked
        return found


def replay(results: Results, log: Sequence[Action]) -> Decisions:
    size = results.size
    decisions = Decisions(
        outdated=np.zeros(size, bool),
        decided_at=np.zeros(size, np.int32),
        decided_by=np.zeros(size, np.int32),
        unsure_at=np.zeros(size, np.int32),
        unsure_since=np.zeros(size, np.int32),
        original=np.zeros(size, np.int64),
        copy_since=np.zeros(size, np.int32),
        chosen=np.zeros(size, bool),
        separation=np.zeros(size, np.uint8),
        repair=np.zeros(size, np.int64),
        label=np.full(size, -1, np.int32),
        labelled_at=np.zeros(size, np.int32),
        tag_masks={tag: np.zeros(size, bool) for tag in BUILT_IN_TAGS},
        boxes=Boxes(results),
    )
    _apply(decisions, results, _standing(log))
    return decisions


def after_undo(before: Decisions, results: Results, log: Sequence[Action]) -> Decisions:
    """The log ends in it. Only the side that it is about is replayed: the boxes, or all else."""
    if (about := behind_undos(log, log[-1])[0]).kind == "boxes":
        return replace(before, boxes=before.boxes.replayed(about, _standing(log)))
    others = replay(results, [action for action in log if action.kind != "boxes"])
    return replace(others, boxes=before.boxes)


def _standing(log: Sequence[Action]) -> list[Action]:
    undone = undone_by(log)
    return [action for action in log if action.id not in undone]


def extend(decisions: Decisions, results: Results, newer: Sequence[Action]) -> Decisions:
    """The decisions after some more actions, none of which is an undo."""
    extended = deepcopy(decisions)
    _apply(extended, results, newer)
    return extended


def _apply(decisions: Decisions, results: Results, actions: Sequence[Action]) -> None:
    """Updates wait to be applied together, until a tag's meaning changes."""
    waiting: list[Update] = []
    for action in actions:
        waiting += action.updates
        match action.kind:
            case "tag" if action.detail["tag"] not in decisions.tags:
                _define(decisions, action.detail["tag"], "label")
            case "define_tag" | "delete_tag":
                _apply_updates(decisions, results, waiting)
                waiting = []
                _define(decisions, action.detail["tag"], action.detail.get("effect"))
            case "separate_sources":
                _separate_sources(decisions, results, action)
            case "settings":
                cuts = decisions.thresholds | action.detail["thresholds"]
                decisions.thresholds = {name: at for name, at in cuts.items() if at is not None}
                decisions.modes |= action.detail["modes"]
                decisions.preferred_folder = action.detail.get("folder", decisions.preferred_folder)
    _apply_updates(decisions, results, waiting)
    decisions.boxes = decisions.boxes.after(actions)


def _define(decisions: Decisions, tag: str, effect: Effect | None) -> None:
    """With no effect, the tag is deleted."""
    if effect:
        decisions.tags[tag], decisions.tag_masks[tag] = effect, decisions.tagged(tag)
    elif tag in decisions.tags:
        del decisions.tags[tag], decisions.tag_masks[tag]


def _apply_updates(decisions: Decisions, results: Results, updates: Sequence[Update]) -> None:
    for whole in batched(updates):
        rows, update = _present(results, whole)
        kind, tag = update.operation
        if kind == "separate":
            _separate(decisions, results, rows, update)
        elif kind == "relabel":
            _relabel(decisions, results, rows, update)
        elif kind == "repair":
            same_file = results.changed_in_scan[rows] <= update.seen_scan
            decisions.repair[rows] = np.where(same_file, update.related_ids, 0)
        elif tag in decisions.tags:
            if decisions.tags[tag] != "label":
                _record_author(decisions, rows, update)
                if kind != "untag":
                    _apply_decisive_tag(decisions, results, rows, update)
            elif update.operation == ("tag", UNSURE):
                decisions.unsure_at[rows] = update.revision
                decisions.unsure_since[rows] = np.where(
                    decisions.tag_masks[tag][rows], decisions.unsure_since[rows], update.revision
                )
            decisions.tag_masks[tag][rows] = kind != "untag"


def _record_author(decisions: Decisions, rows: Rows, update: Update) -> None:
    """Before the update's own mark is set. Whoever agrees with a decision joins its author."""
    (kind, tag), before = update.operation, decisions.decided_by[rows]
    others = (before != 0) & (before != update.user_id)
    effect = decisions.tags.get(tag)
    if effect is None or kind == "untag":
        # Their decision stands unless this is the very tag that is taken off.
        joins = others & ~decisions.tagged(tag or DUPLICATE)[rows]
    else:
        alike = [
            marked[rows]
            for name, marked in decisions.tag_masks.items()
            if decisions.tags[name] == effect
        ]
        joins = others & np.logical_or.reduce(alike)
    decisions.decided_by[rows] = np.where(joins, SEVERAL, update.user_id)
    decisions.decided_at[rows] = update.revision


def _apply_decisive_tag(decisions: Decisions, results: Results, rows: Rows, update: Update) -> None:
    """All else that follows from a tag that keeps or excludes."""
    kind, tag = update.operation
    excludes = decisions.tags[tag] == "exclude"
    for other, marked in decisions.tag_masks.items():
        if decisions.tags[other] == ("keep" if excludes else "exclude") or other == UNSURE:
            marked[rows] = False
    decisions.outdated[rows] = results.changed_in_scan[rows] > update.seen_scan
    if excludes or kind == "choose":
        decisions.chosen[rows] = not excludes
    if tag == DUPLICATE:
        decisions.original[rows] = update.related_ids
        decisions.copy_since[rows] = update.seen_scan


def _separate(decisions: Decisions, results: Results, rows: Rows, update: Update) -> None:
    # What was said of a picture does not hold for another that has since replaced it.
    same = results.changed_in_scan[rows] <= update.seen_scan
    decisions.separation[rows[same]] = np.where(update.related_ids[same], ALONE, WITH_IDENTICAL)
    _record_author(decisions, rows, update)
    for tag in {DUPLICATE, UNSURE} & decisions.tag_masks.keys():
        decisions.tag_masks[tag][rows] = False


def _relabel(decisions: Decisions, results: Results, rows: Rows, update: Update) -> None:
    """It holds while the picture and its scanned label are as the person saw them."""
    old, new = (results.class_places.get(name, -1) for name in update.operation[1].split("\0"))
    holds = (results.changed_in_scan[rows] <= update.seen_scan) & results.has_one_class[rows]
    holds &= np.isin(results.label[rows], (old, new)) & (new >= 0)
    decisions.label[rows] = np.where(holds, new, -1)
    decisions.labelled_at[rows] = np.where(holds, update.revision, 0)
    if UNSURE in decisions.tag_masks:
        decisions.tag_masks[UNSURE][rows[holds]] = False


def _separate_sources(decisions: Decisions, results: Results, action: Action) -> None:
    rows = results.rows_of(action.image_ids)
    if results.is_as_seen(rows, action.seen_scan).all() and results.readable[rows].all():
        decisions.other_sources.append(
            (int(rows[0]), int(rows[1]) if rows[1:].size else ALL_OTHERS)
        )


def _present(results: Results, update: Update) -> tuple[Rows, Update]:
    """The update and its rows, less the files that are missing or have since been restored."""
    rows = results.rows_of(update.image_ids)
    present = (rows >= 0) & ~results.showed_other_content(rows, update.seen_scan)
    if present.all():
        return rows, update
    columns = (np.broadcast_to(column, len(rows))[present] for column in update[1:])
    return rows[present], Update(update.operation, *columns)
