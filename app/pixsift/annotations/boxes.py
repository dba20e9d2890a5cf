"""Boxes as they are drawn, and whether two copies are annotated alike."""

import numpy as np

from pixsift.annotations.types import Annotations, Box
from pixsift.decoding.raster import TURNS

# A share of the side. It covers rounding to whole pixels in a copy 50 pixels wide.
BOX_TOLERANCE = 0.02


def upright_boxes(annotations: Annotations, row: int, shape: tuple[int, int, int]) -> list[Box]:
    """The boxes on the picture as it is shown. `shape` is what `images.read_shape` gives.

    Tools disagree about EXIF orientation. Under a quarter turn, the size in the annotation says
    which way its tool saw the image. Otherwise the format's custom decides.
    """
    width, height, orientation = shape
    swap, reversed_axes = TURNS.get(orientation, (False, ()))
    declared_width, declared_height = annotations.declared_size[row].tolist()
    is_upright = annotations.boxes_are_upright
    if swap and width != height and declared_width != declared_height:
        is_upright = (declared_width > declared_height) != (width > height)
    boxes = annotations.boxes(row)
    return boxes if is_upright else [_turned(box, swap, reversed_axes) for box in boxes]


def labels_differ(
    annotations: Annotations, one: int, other: int, tolerance: float = BOX_TOLERANCE
) -> bool:
    """Whether two rows disagree in labels or boxes. A copy without annotations never does."""
    if not (annotations.annotated[one] and annotations.annotated[other]):
        return False
    if annotations.labels(one) != annotations.labels(other):
        return True
    first, second = (slice(*annotations.box_starts[row : row + 2]) for row in (one, other))
    classes = annotations.box_classes
    if not np.array_equal(np.sort(classes[first]), np.sort(classes[second])):
        return True
    return not (
        _all_matched(annotations, first, second, tolerance)
        and _all_matched(annotations, second, first, tolerance)
    )


def _all_matched(annotations: Annotations, these: slice, those: slice, tolerance: float) -> bool:
    classes, corners = annotations.box_classes, annotations.box_corners
    return all(
        (np.abs(corners[those][classes[those] == label] - box).max(axis=1) <= tolerance).any()
        for label, box in zip(classes[these], corners[these], strict=True)
    )


def _turned(box: Box, swap: bool, reversed_axes: tuple[int, ...]) -> Box:
    label, left, top, right, bottom = box
    if swap:
        left, top, right, bottom = top, left, bottom, right
    if 0 in reversed_axes:
        top, bottom = 1 - bottom, 1 - top
    if 1 in reversed_axes:
        left, right = 1 - right, 1 - left
    return Box(label, left, top, right, bottom)
