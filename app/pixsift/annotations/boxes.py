"""Boxes as they are drawn, and whether two copies are annotated alike."""

from collections import Counter

import numpy as np

from pixsift.annotations.types import Annotations, Box
from pixsift.arrays import Array, Mask
from pixsift.decoding.raster import SWAPPING, TURNS, swaps_sides

# A share of the side. It covers rounding to whole pixels in a copy 50 pixels wide.
BOX_TOLERANCE = 0.02
# Tools drop a box of which a crop leaves less than this share of a side.
_IN_VIEW = 0.6
# The sine of about six degrees. Past it, the warped bounds have room enough of their own.
_USUAL_TILT = 0.1


def upright_boxes(annotations: Annotations, row: int, shape: tuple[int, int, int]) -> list[Box]:
    """The boxes on the picture as it is shown. `shape` is what `images.read_shape` gives."""
    boxes, turn = annotations.boxes(row), turn_of(annotations, row, shape)
    corners = turned(np.reshape([box[1:] for box in boxes], (-1, 4)), np.full(len(boxes), turn))
    return [Box(box.label, *own) for box, own in zip(boxes, corners.tolist(), strict=True)]


def turn_of(annotations: Annotations, row: int, shape: tuple[int, int, int]) -> int:
    """The orientation that takes an image's boxes, as written, to the upright picture."""
    *stored, turn = shape
    sides = np.array([stored[:: -1 if swaps_sides(turn) else 1]])
    declared = annotations.declared_size[[row]]
    return 1 if is_drawn_upright(annotations, declared, sides, np.array([turn]))[0] else turn


def is_drawn_upright(annotations: Annotations, declared: Array, sides: Array, turns: Array) -> Mask:
    """For each image, from its annotated size, its upright size and its EXIF orientation.

    Tools disagree about orientation. Under a quarter turn, the size in the annotation says which
    way its tool saw the image. Otherwise the format's custom decides.
    """
    agreement = np.diff(declared)[:, 0] * np.diff(sides)[:, 0]
    is_telling = np.isin(turns, SWAPPING) & (agreement != 0)
    return np.where(is_telling, agreement > 0, annotations.boxes_are_upright)


def turned(corners: Array, turns: Array) -> Array:
    """Rows of corners on the stored pixels, as they lie once each orientation is applied."""
    corners = corners.copy()
    for turn in np.unique(turns[turns > 1]).tolist():
        swap, reversed_axes = TURNS[turn]
        own = corners[turns == turn].reshape(-1, 2, 2)[:, :, :: -1 if swap else 1]
        for axis in reversed_axes:
            own[:, :, 1 - axis] = 1 - own[:, ::-1, 1 - axis]
        corners[turns == turn] = own.reshape(-1, 4)
    return corners


def labels_differ(
    annotations: Annotations, one: int, other: int, warp: Array | None = None
) -> bool:
    """Whether two rows disagree in labels or boxes. A copy without annotations never does.

    `warp` is the 3 x 3 transform from the one picture to the other, each spanning -1 to 1. Boxes
    move with it, and those that it moves out of view need no counterpart.
    """
    if not (annotations.annotated[one] and annotations.annotated[other]):
        return False
    ours, theirs = annotations.boxes(one), annotations.boxes(other)
    boxed = {box.label for box in (*ours, *theirs)}
    if set(annotations.labels(one)) - boxed != set(annotations.labels(other)) - boxed:
        return True
    warp = np.eye(3) if warp is None else warp
    return not (
        _all_matched(ours, theirs, warp) and _all_matched(theirs, ours, np.linalg.inv(warp))
    )


def _all_matched(ours: list[Box], theirs: list[Box], warp: Array) -> bool:
    """Whether each of our boxes in view has one of theirs, and they have as many of each class.

    A turn leaves only the bounds of a box, so two agree if each lies within the other's bounds.
    """
    own, other = (
        2 * np.reshape([box[1:] for box in each], (-1, 2, 2)) - 1 for each in (ours, theirs)
    )
    moved = _bounds(own, warp)
    seen = np.diff(moved.clip(-1, 1), axis=1) >= np.diff(moved, axis=1).clip(0) * _IN_VIEW
    labels = np.array([box.label for box in ours], object)[seen.all(axis=(1, 2))]
    own, others = own[seen.all(axis=(1, 2))], np.array([box.label for box in theirs], object)
    agree = _within(other, own, warp) & _within(own, other, np.linalg.inv(warp)).T
    agree &= labels[:, None] == others
    return bool(agree.any(axis=1).all()) and Counter(labels) <= Counter(others)


def _within(inner: Array, outer: Array, warp: Array) -> Array:
    """(outer, inner): whether a box lies within the warped bounds of another.

    A side that touches the picture's edge was cut off there, and may have gone on. Where both
    pictures were tilted, the bounds of one may have grown by more than the tilt between them.
    """
    cut = np.abs(outer) > 1 - BOX_TOLERANCE
    low, high = _bounds(np.where(cut, 3 * outer, outer), warp)[:, :, None].swapaxes(0, 1)
    tilt = min(np.abs(warp[:2, :2]).min(axis=1).max(), _USUAL_TILT)
    slack = 2 * BOX_TOLERANCE + tilt * np.diff(outer, axis=1)[..., ::-1]
    return np.asarray(((inner[:, 0] >= low - slack) & (inner[:, 1] <= high + slack)).all(axis=2))


def _bounds(boxes: Array, warp: Array) -> Array:
    """Of (n, 2, 2) boxes after the warp: each one's lowest corner and its highest."""
    middles = boxes.mean(axis=1) @ warp[:2, :2].T + warp[:2, 2]
    reaches = np.diff(boxes, axis=1)[:, 0] / 2 @ np.abs(warp[:2, :2]).T
    return np.stack([middles - reaches, middles + reaches], axis=1)
