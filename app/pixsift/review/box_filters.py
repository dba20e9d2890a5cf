"""The filter over images, asked of their boxes, and the numbers that boxes are ranked by."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from pixsift.analysis.metrics import Metric
from pixsift.arrays import Array
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review.box_decisions import MARKS, REMOVED, Boxes
from pixsift.review.filters import (
    ImageFilter,
    Terms,
    action_of,
    is_in_range,
    matches,
    parse_range,
)
from pixsift.review.ranking import BY_PATH
from pixsift.review.results import Mask, Values
from pixsift.review.snapshot import Snapshot

WORST, CLASS_SCORE = "worst", "class_score"
BOX_METRICS = {
    metric.name: metric
    for metric in (
        Metric("box_size", "Size", "The side of a square of the box's area, in pixels."),
        Metric("box_width", "Width", "The box's width, in pixels."),
        Metric("box_height", "Height", "The box's height, in pixels."),
        Metric("box_aspect_ratio", "Aspect ratio", "The box's width over its height."),
        Metric(CLASS_SCORE, "Class score", "How much the box looks like its class, from 0 to 1."),
    )
}
# As COCO's evaluation has them: medium begins at an area of 32 x 32 pixels, and large at 96 x 96.
SIZES, SIZE_LIMITS = ("small", "medium", "large"), (32, 96)
# The parts of a filter over images that mean something else for a box.
_OF_THE_BOX = ("fault", "label", "suggested", "relabelled", "reviewed", "outcome", "action")


class BoxFilter(ImageFilter):
    """`fault`, `label`, `suggested`, `relabelled`, `reviewed`, `outcome` and `action` are about the
    box itself, and so is a `range` on one of its metrics. The other parts are about its image."""

    size: Terms = Field([], description="`small` (under 32 x 32 pixels), `medium` or `large`.")
    decision: Terms = Field([], description=f"One of these stands: {', '.join(MARKS)}.")
    image: int | None = Field(None, description="On the image of this id.")


def box_matches(snapshot: Snapshot, wanted: BoxFilter) -> Mask:
    boxes = snapshot.boxes.require_current()
    mask, images = np.ones(boxes.size, bool), image_matches(snapshot, wanted)
    if not images.all():
        mask &= images[boxes.image_row]
    for condition in _conditions(snapshot, wanted):
        mask &= condition
    return mask


def image_filter(wanted: BoxFilter) -> ImageFilter:
    """The parts that are about images. A box stays only if its image does."""
    parts = wanted.model_dump(include=set(ImageFilter.model_fields) - set(_OF_THE_BOX))
    ranges = [term for term in wanted.range if parse_range(term)[0] not in BOX_METRICS]
    outcome = "stays" if wanted.outcome == "stays" else None
    return ImageFilter.model_validate(parts | {"range": ranges, "outcome": outcome})


def image_matches(snapshot: Snapshot, wanted: BoxFilter) -> Mask:
    mask = matches(snapshot, image_filter(wanted))
    if wanted.image is not None:
        mask &= snapshot.results.mask_at(np.array(snapshot.results.row_of(wanted.image)))
    return mask


def staying(snapshot: Snapshot) -> Mask:
    """The boxes that an export holds."""
    boxes = snapshot.boxes
    return snapshot.verdict.stays.take(boxes.image_row) & ~boxes.marked(REMOVED)


def size_classes(boxes: Boxes) -> Array:
    """Each box's place in SIZES."""
    areas = boxes.pixels[:, 0] * boxes.pixels[:, 1]
    medium, large = (areas >= side**2 - 0.5 for side in SIZE_LIMITS)
    return np.asarray(medium.view(np.uint8) + large)


def box_order(boxes: Boxes, sort: str) -> Values | None:
    if sort == WORST:
        return boxes.extended(boxes.results.remember(WORST, lambda: _worst_first(boxes)), np.nan)
    return None if sort == BY_PATH else box_values(boxes, sort)


def box_values(boxes: Boxes, name: str) -> Values:
    if name == CLASS_SCORE:
        if boxes.scanned.class_score is None:
            raise ConflictError("The boxes' classes were not judged. That needs the deep pass.")
        return boxes.extended(boxes.scanned.class_score, np.nan)
    if name not in BOX_METRICS:
        known = ", ".join(BOX_METRICS)
        raise InvalidInputError(f"{name!r} is not a metric of boxes. Use one of: {known}.")
    width, height = boxes.pixels.T
    if name == "box_aspect_ratio":
        return np.asarray(width / np.where(height > 0, height, np.float32("nan")))
    if name == "box_size":
        return np.asarray(np.sqrt(width * height))
    return np.asarray(width if name == "box_width" else height)


def _worst_first(boxes: Boxes) -> Values:
    """By the first of its faults, and then by its class's score. No decision moves a box."""
    faults, scores = boxes.scanned.faults, boxes.scanned.class_score
    first = np.bitwise_count(~faults & (faults - np.uint16(1))).astype(np.float32)
    return np.asarray(first if scores is None else first + np.nan_to_num(scores, nan=1) / 2, "f4")


def _conditions(snapshot: Snapshot, wanted: BoxFilter) -> Iterator[Mask]:
    boxes, results = snapshot.boxes, snapshot.results

    def among(names: list[str]) -> Mask:
        """By place in the classes, with a spare at the end for -1."""
        return np.array([name in names for name in (*results.classes, None)])

    if wanted.fault:
        yield boxes.with_faults(wanted.fault)
    if wanted.label:
        yield among(wanted.label).take(boxes.label)
    if wanted.suggested:
        yield among(wanted.suggested).take(boxes.suggested)
    if wanted.relabelled is not None:
        yield boxes.is_relabelled == wanted.relabelled
    if wanted.reviewed is not None:
        yield (boxes.marks > 0) == wanted.reviewed
    if wanted.outcome:
        yield staying(snapshot) == (wanted.outcome == "stays")
    if wanted.size:
        yield _chosen(wanted.size, SIZES, "a size").take(size_classes(boxes))
    if wanted.decision:
        bits = np.packbits(_chosen(wanted.decision, MARKS, "a decision"), bitorder="little")
        yield boxes.marked(int(bits[0]))
    for name, low, high in map(parse_range, wanted.range):
        if name in BOX_METRICS:
            yield is_in_range(box_values(boxes, name), low, high)
    if wanted.action is not None:
        action = action_of(snapshot, wanted.action)
        rows = boxes.rows_of(action.related_ids[: None if action.kind == "boxes" else 0])
        yield boxes.mask_at(rows[rows >= 0])


def _chosen(names: list[str], known: tuple[str, ...], what: str) -> Mask:
    for name in set(names) - set(known):
        raise InvalidInputError(f"{name!r} is not {what}. Use one of: {', '.join(known)}.")
    return np.array([name in names for name in known])
