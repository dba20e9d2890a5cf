"""What annotates one object, in the units of its file."""

import json
import math
from collections.abc import Sequence
from typing import NamedTuple

from pixsift.annotations.parsed import Parsed

# The number that stands for a whole side of the image. With pixels, that is its size.
PIXELS, SHARES, PERCENT = 0, 1, 100
RECTANGLE, POLYGON, ROTATED = "rectangle", "polygon", "rotated box"
# What a reader meets where a shape's numbers should be.
NOT_A_SHAPE = (ValueError, TypeError, KeyError, IndexError, OverflowError, AttributeError)


class Shape(NamedTuple):
    """Only an area has `corners`. A tag, a point or a line gives a class and no box.

    `outline` has the numbers of which the corners are only the bounds: for a polygon, x and y of
    each point. `marks` are the faults that its reader saw.
    """

    label: str
    corners: Sequence[float] = ()
    unit: int = PIXELS
    kind: str = RECTANGLE
    outline: Sequence[float] = ()
    marks: int = 0

    @property
    def is_whole(self) -> bool:
        """What is in whole pixels has to stay so, since its readers may take nothing else."""
        return all(float(corner).is_integer() for corner in self.corners)

    def shares(self, size: Sequence[float]) -> list[float]:
        sides = (self.unit, self.unit) if self.unit else size
        return [corner / sides[at % 2] for at, corner in enumerate(self.corners)]


def bounds(points: Sequence[float]) -> tuple[float, float, float, float]:
    xs, ys = points[:-1:2], points[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def polygon(label: str, points: Sequence[float], unit: int = PIXELS, kind: str = POLYGON) -> Shape:
    return Shape(label, bounds(points), unit, kind, points)


def corner_points(corners: Sequence[float]) -> list[float]:
    left, top, right, bottom = corners
    return [left, top, right, top, right, bottom, left, bottom]


def rotated(
    shape: Shape, degrees: float, pivot: Sequence[float], size: Sequence[float] = (1, 1)
) -> Shape:
    """A rectangle, turned clockwise. Unless it is in pixels, that depends on the image's `size`."""
    if not degrees % 360:
        return shape
    turn, aspect = math.radians(degrees), size[0] / size[1]
    cos, sin, flat = math.cos(turn), math.sin(turn), corner_points(shape.corners)
    points = []
    for x, y in zip(flat[::2], flat[1::2], strict=True):
        x, y = (x - pivot[0]) * aspect, y - pivot[1]
        points += [pivot[0] + (x * cos - y * sin) / aspect, pivot[1] + x * sin + y * cos]
    return polygon(shape.label, points, shape.unit, ROTATED)


def ellipse(
    label: str, numbers: Sequence[float], unit: int = PIXELS, size: Sequence[float] = (1, 1)
) -> Shape:
    """From the x and y of its middle, its two radii and the degrees that it is turned."""
    x, y, across, down, degrees = numbers
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    half_width = math.hypot(across * cos, down * sin * size[1] / size[0])
    half_height = math.hypot(across * sin * size[0] / size[1], down * cos)
    corners = (x - half_width, y - half_height, x + half_width, y + half_height)
    return Shape(label, corners, unit, "ellipse", numbers)


def add_shape(parsed: Parsed, row: int, shape: Shape) -> None:
    if not shape.corners:
        parsed.add_label(row, shape.label)
        if shape.outline:  # Copies that differ in it are in conflict.
            parsed.add_caption(row, json.dumps([shape.label, *shape.outline]))
    elif shape.unit:
        parsed.add_box(row, shape.label, shape.shares(()), shape.marks, shape.outline)
    else:
        parsed.add_pixel_box(row, shape.label, shape.corners, shape.marks, shape.outline)
