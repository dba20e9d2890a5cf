"""Deciding about boxes. Only exports hold the result: the dataset's own files stay as they are."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pixsift.analysis.boxes.faults import UNKNOWN_CLASS, UNUSABLE
from pixsift.errors import InvalidInputError
from pixsift.review.actions import Change
from pixsift.review.box_changes import Steps, box_change, relabelling_steps
from pixsift.review.box_decisions import ADDED, KEPT, MOVED, RELABELLED, REMOVED, Boxes
from pixsift.review.box_filters import CLASS_SCORE, BoxFilter, box_matches, box_values
from pixsift.review.filters import ImageFilter
from pixsift.review.labels import class_place
from pixsift.review.results import Mask, Rows, shown
from pixsift.review.snapshot import Snapshot
from pixsift.services.deciding import Receipt, Review
from pixsift.services.relabelling import require_seen_suggestions
from pixsift.services.tagging import Selection, require_match, require_owner_for_filter

Decision = Literal["keep", "remove", "clip", "relabel", "suggested", "reset"]


@dataclass(frozen=True)
class BoxReceipt(Receipt):
    box_count: int = 0


def selected_boxes(snapshot: Snapshot, selection: Selection) -> Mask:
    """The selection's ids, and its filter, are those of boxes."""
    boxes, which = snapshot.boxes, selection.images
    if isinstance(which, ImageFilter):
        assert isinstance(which, BoxFilter)
        mask = box_matches(snapshot, which)
    else:
        mask = boxes.mask_at(boxes.known_rows(which))
    require_match(boxes.ids, mask, selection.match, "boxes")
    return mask & ~boxes.mask_at(boxes.known_rows(selection.except_ids))


def decide_boxes(
    review: Review,
    selection: Selection,
    decision: Decision,
    label: str = "",
    seen: int | None = None,
) -> BoxReceipt:
    """Boxes that it would not change are passed over.

    A clip or a class brings a removed box back only if that is the one box named.
    `seen` is the revision of the suggestions that a person saw.
    """
    require_owner_for_filter(review, selection)
    is_one = not isinstance(selection.images, ImageFilter) and len(selection.images) == 1
    count, caution = 0, None

    def decide(snapshot: Snapshot) -> Change | None:
        nonlocal count, caution
        boxes, mask = snapshot.boxes, selected_boxes(snapshot, selection)
        if decision in ("clip", "relabel", "suggested") and not is_one:
            mask &= ~boxes.marked(REMOVED)
        if decision == "suggested":
            box_values(boxes, CLASS_SCORE)
            require_seen_suggestions(snapshot, seen)
        if decision == "clip":
            mask, caution = _to_clip(boxes, np.flatnonzero(mask))
        change = box_change(boxes, _steps(boxes, mask, decision, label))
        count = len(change.related_ids) if change else 0
        return change

    receipt = review.record(decide)
    return BoxReceipt(receipt.action_id, receipt.image_count, caution, count)


def _steps(boxes: Boxes, mask: Mask, decision: Decision, label: str) -> Steps:
    match decision:
        case "suggested":
            rows = np.flatnonzero(mask & (boxes.suggested >= 0))
            return relabelling_steps(boxes, rows, boxes.suggested[rows])
        case "relabel":
            place = _known_class(boxes, label)
            label = boxes.results.classes[place]
            mask &= (boxes.label != place) | (boxes.marks & (RELABELLED | REMOVED) != RELABELLED)
            return {(decision, label): np.flatnonzero(mask)}
        case "reset":
            mask &= (boxes.marks > 0) & ~boxes.marked(ADDED)
        case "keep" | "remove":
            mask &= ~boxes.marked(KEPT if decision == "keep" else REMOVED)
    return {(decision, ""): np.flatnonzero(mask)}


def _known_class(boxes: Boxes, name: str) -> int:
    place, scanned = class_place(boxes.results, name), boxes.scanned
    of_class = scanned.faults[scanned.label == place]
    if len(of_class) and (of_class & UNKNOWN_CLASS > 0).all():
        raise InvalidInputError(f"The dataset's list of classes lacks {shown(name)}. Use another.")
    return place


def _to_clip(boxes: Boxes, rows: Rows) -> tuple[Mask, str | None]:
    """Those that reach past an edge and leave something inside, and a word about the others."""
    corners = boxes.corners(rows)
    is_past = (np.abs(corners - 0.5) > 0.5).any(axis=1)
    rows, inside = rows[is_past], corners[is_past].clip(0, 1)
    faults = boxes.extended(boxes.scanned.faults, 0)[rows]
    is_usable = (faults & UNUSABLE == 0) | (boxes.marks[rows] & MOVED > 0)
    is_usable &= (inside[:, 2:] > inside[:, :2]).all(axis=1)
    clipped, left = int(is_usable.sum()), int((~is_usable).sum())
    why = "no usable part inside the image. Remove"
    if left and not clipped:
        raise InvalidInputError(
            f"This box has {why} it instead." if left == 1 else f"These boxes have {why} them."
        )
    caution = f"Clipped {clipped:,}, but not the {left:,} with {why} those." if left else None
    return boxes.mask_at(rows[is_usable]), caution
