"""Which shape of a file each decision is about, and what that shape becomes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple
from unicodedata import normalize

from pixsift.annotations.lookup import Finder, Images
from pixsift.annotations.parsed import UPRIGHT_FORMATS, size_in_header
from pixsift.annotations.shapes import NOT_A_SHAPE, POLYGON, RECTANGLE, Shape, polygon
from pixsift.annotations.types import Annotations, Box, Format
from pixsift.sources.source import Source

# A scan keeps corners as float32.
SAME_SHARE = 1e-6
# Pixels by which another format's copy of a box may differ, as it is rounded or counts from 1.
COPY_PIXELS = 1.6
PIXEL_DIGITS, SHARE_DIGITS = 2, 6


class Edit(NamedTuple):
    """`place` is among the image's boxes as they were read, or None for a new box.

    `label` and `corners` are None where they stay. Corners are shares, as in `Annotations.boxes`.
    """

    place: int | None
    removed: bool = False
    label: str | None = None
    corners: Sequence[float] | None = None
    clipped: bool = False


@dataclass
class Edits:
    """By row of the annotations. `refusals` collects why some images cannot be edited so."""

    source: Source
    annotations: Annotations
    by_row: Mapping[int, Sequence[Edit]]
    refusals: dict[int, str] = field(default_factory=dict)
    # By row and place, the bounds of a polygon that was cut, which may have shrunk on any side.
    cut: dict[tuple[int, int], list[float]] = field(default_factory=dict)
    # The formats and rows that have got their new boxes.
    extended: set[tuple[Format, int]] = field(default_factory=set)

    @cached_property
    def images(self) -> Images:
        return Images(self.annotations.paths, self.annotations.masks)

    def additions(self, row: int) -> list[Box]:
        new = (edit for edit in self.by_row.get(row, ()) if edit.place is None)
        return [Box(edit.label or "", *edit.corners or ()) for edit in new]

    def expected(self, row: int) -> list[Box]:
        """The image's boxes once they are edited."""
        boxes = dict(enumerate(self.annotations.boxes(row)))
        for edit in self.by_row.get(row, ()):
            if edit.place is not None and (old := boxes.pop(edit.place)) and not edit.removed:
                corners = _clamped(old[1:], (1, 1)) if edit.clipped else edit.corners or old[1:]
                corners = self.cut.get((row, edit.place), corners)
                boxes[edit.place] = Box(edit.label or old.label, *corners)
        return [*(boxes[place] for place in sorted(boxes)), *self.additions(row)]


class FileEdits:
    """For one file, which is asked about its shapes in their order.

    A shape is known by its class and corners, so a decision also reaches a second file's copy.
    """

    def __init__(self, edits: Edits, path: str, format: Format) -> None:
        self.edits, self.path, self.format = edits, path, format
        self.finder, self.is_main = Finder(edits.images, path), format == edits.annotations.format
        self._unmet: dict[int, dict[int, tuple[Box, Edit | None]]] = {}
        self._met: dict[int, int] = defaultdict(int)
        self._sizes: dict[int, Sequence[float]] = {}

    def wants(self, row: int | None) -> bool:
        return row in self.edits.by_row

    def refuse(self, row: int, cause: str) -> None:
        self.edits.refusals.setdefault(row, f"in {self.path}, {cause}")

    def declare_size(self, row: int, width: Any, height: Any) -> None:
        with suppress(*NOT_A_SHAPE):
            if float(width) > 0 and float(height) > 0:
                self._sizes[row] = float(width), float(height)

    def size(self, row: int) -> Sequence[float]:
        """In pixels, as the scan took it."""
        if row not in self._sizes:
            size = self.edits.annotations.declared_size[row].tolist()
            if not (self.is_main and size[0]):
                path = self.edits.images.paths[row]
                size = size_in_header(self.edits.source, path, self.format in UPRIGHT_FORMATS)
            self._sizes[row] = size
        return self._sizes[row]

    def edited(self, row: int, shape: Shape) -> Shape | None:
        """None if it goes, and an equal shape if it stays as it is."""
        if not shape.corners or (edit := self._edit_of(row, shape)) is None:
            return shape
        if edit.removed:
            return None
        shape = shape._replace(label=edit.label or shape.label)
        if edit.clipped:
            return self._clipped(row, shape, edit.place or 0)
        return self._moved(row, shape, edit.corners) if edit.corners else shape

    def has_additions(self, row: int) -> bool:
        """They go into one file of a format. Another format's must have shown that it is a copy."""
        is_due = (self.format, row) not in self.edits.extended
        return is_due and (self.is_main or self._met[row] > 0) and bool(self.edits.additions(row))

    def added(self, row: int, unit: int, is_whole: bool = False) -> list[Shape]:
        if not self.has_additions(row):
            return []
        self.edits.extended.add((self.format, row))
        return [
            Shape(box.label, self._in_units(row, box[1:], unit, is_whole), unit)
            for box in self.edits.additions(row)
        ]

    def _edit_of(self, row: int, shape: Shape) -> Edit | None:
        if row not in self._unmet:
            own = {edit.place: edit for edit in self.edits.by_row[row]}
            read = enumerate(self.edits.annotations.boxes(row))
            self._unmet[row] = {place: (box, own.get(place)) for place, box in read}
        unmet, label = self._unmet[row], normalize("NFC", shape.label)
        shares = shape.shares(() if shape.unit else self.size(row))
        boxes = ((place, box) for place, (box, _) in unmet.items() if box.label == label)
        place = next((place for place, box in boxes if is_near(box, shares)), None)
        if place is None and self.is_main:  # A correction of the layout may have renamed its class.
            place = next((at for at, (box, _) in unmet.items() if is_near(box, shares)), None)
        elif place is None:
            slack = [COPY_PIXELS / side for side in self.size(row)]
            alike = {at: box for at, (box, _) in unmet.items() if box.label == label}
            near = (at for at, box in alike.items() if is_near(box, shares, slack))
            place = min(near, key=lambda at: _distance(alike[at], shares), default=None)
        if place is None:
            return None
        self._met[row] += 1
        return unmet.pop(place)[1]

    def _clipped(self, row: int, shape: Shape, place: int) -> Shape:
        sides = (shape.unit, shape.unit) if shape.unit else self.size(row)
        if (corners := _clamped(shape.corners, sides)) == list(shape.corners):
            return shape
        if shape.kind == RECTANGLE:
            return shape._replace(corners=corners)
        if shape.kind != POLYGON:
            self.refuse(row, f"a {shape.kind} cannot be clipped, as it would be one no longer.")
            return shape
        points = _cut(shape.outline, sides)
        # YOLO's rotated boxes have to keep their four points.
        if len(shape.outline) == 8 != len(points) and shape.unit == 1:
            points = _clamped(shape.outline, sides)
        if len(points) < 6:
            self.refuse(row, "a polygon lies wholly outside the image, so a clip leaves nothing.")
            return shape
        # Only the numbers that the cut has made are rounded.
        pairs = zip(points, _rounded(points, shape.unit, shape.is_whole), strict=True)
        own = set(shape.outline)
        new = polygon(shape.label, [n if n in own else short for n, short in pairs], shape.unit)
        if self.is_main:
            self.edits.cut[row, place] = new.shares(sides)
        return new

    def _moved(self, row: int, shape: Shape, shares: Sequence[float]) -> Shape:
        old, new = shape.corners, self._in_units(row, shares, shape.unit, shape.is_whole)
        # A side that was not moved keeps its number.
        written = shape.shares(() if shape.unit else self.size(row))
        pairs = zip(old, new, written, shares, strict=True)
        new = [a if abs(was - now) < SAME_SHARE else b for a, b, was, now in pairs]
        if shape.kind == RECTANGLE:
            return shape._replace(corners=new)
        sides = [dict(zip(old[axis::2], new[axis::2], strict=True)) for axis in (0, 1)]
        points = [sides[at % 2].get(number) for at, number in enumerate(shape.outline)]
        is_rectangle = len(set(zip(points[::2], points[1::2], strict=False))) == 4
        if shape.kind == POLYGON and is_rectangle and None not in points:
            return polygon(shape.label, [number or 0 for number in points], shape.unit)
        self.refuse(row, f"the box only bounds a {shape.kind}, so it cannot get other corners.")
        return shape

    def _in_units(
        self, row: int, shares: Sequence[float], unit: int, is_whole: bool
    ) -> list[float]:
        sides = (unit, unit) if unit else self.size(row)
        return _rounded([share * sides[at % 2] for at, share in enumerate(shares)], unit, is_whole)


def is_near(box: Box, corners: Sequence[float], slack: Sequence[float] = (0, 0)) -> bool:
    return all(
        abs(ours - theirs) <= slack[at % 2] + SAME_SHARE * max(1, abs(ours))
        for at, (ours, theirs) in enumerate(zip(box[1:], corners, strict=True))
    )


def numbers(new: Iterable[float], old: Sequence[Any] = ()) -> list[Any]:
    """As they are written: the old one where it is the same, and else without needless digits."""
    found = []
    for at, number in enumerate(new):
        if at < len(old) and abs(float(old[at]) - number) < SAME_SHARE / 10:
            found.append(old[at])
        else:
            short = round(float(number), SHARE_DIGITS) + 0
            is_float = at < len(old) and isinstance(old[at], float)
            found.append(int(short) if short.is_integer() and not is_float else short)
    return found


def outline_numbers(new: Sequence[float], old: Sequence[Any]) -> list[Any]:
    """A point that stays keeps its spelling, though a cut may have changed its number."""
    written = {float(each): each for each in old}
    return [written.get(number, short) for number, short in zip(new, numbers(new), strict=True)]


def sized(corners: Sequence[float], is_centred: bool = False) -> list[float]:
    """The x and y of the first corner or of the middle, the width and the height."""
    left, top, right, bottom = corners
    x, y = ((left + right) / 2, (top + bottom) / 2) if is_centred else (left, top)
    return [x, y, right - left, bottom - top]


def pairs_of(flat: Sequence[Any]) -> list[list[Any]]:
    return [list(flat[at : at + 2]) for at in range(0, len(flat) - 1, 2)]


def _distance(box: Box, corners: Sequence[float]) -> float:
    return sum(abs(ours - theirs) for ours, theirs in zip(box[1:], corners, strict=True))


def _rounded(values: Iterable[float], unit: int, is_whole: bool) -> list[float]:
    digits = SHARE_DIGITS if unit else 0 if is_whole else PIXEL_DIGITS
    return [round(value, digits) for value in values]


def _clamped(flat: Sequence[float], sides: Sequence[float]) -> list[float]:
    return [min(max(number, 0), sides[at % 2]) for at, number in enumerate(flat)]


def _cut(flat: Sequence[float], sides: Sequence[float]) -> list[float]:
    """The part of a polygon that lies in the image, by Sutherland and Hodgman's method."""
    points = pairs_of(flat)
    for axis, edge, inwards in ((0, 0, 1), (1, 0, 1), (0, sides[0], -1), (1, sides[1], -1)):
        kept = []
        for last, point in zip(points[-1:] + points[:-1], points, strict=True):
            before, depth = ((each[axis] - edge) * inwards for each in (last, point))
            if before * depth < 0:
                along = before / (before - depth)
                kept.append([a + along * (b - a) for a, b in zip(last, point, strict=True)])
            if depth >= 0:
                kept.append(point)
        points = kept
    return [number for point in points for number in point]
