"""Boxes in the cells of a list, as each tool writes them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from pixsift.annotations import label_studio
from pixsift.annotations.json_patch import Pointer
from pixsift.annotations.list_columns import LABEL_COLUMNS, text_of
from pixsift.annotations.parsed import SHARES_BY_GUESS, Parsed
from pixsift.annotations.shapes import NOT_A_SHAPE, SHARES, Shape, add_shape
from pixsift.annotations.text import shown
from pixsift.annotations.yolo import shape_of

# As spreadsheets write it in much of the world. Before three digits it could mark thousands.
DECIMAL_COMMA = re.compile(r"(?<=^0),|,(?!\d{3}(?!\d))")
ULTRALYTICS_KEYS = ("boxes", "segments", "obb", "pose")


class Entry(NamedTuple):
    """What one object is written as, and where in its cell.

    | form | value |
    | corners | the cells of four columns |
    | line, class | Ultralytics' numbers, as in a line of YOLO, and its number of a class |
    | bbox | an object with x, y, width and height, as Hugging Face has it |
    | fields | the same, gathered from a list for each field. `pointer` is its place in those |
    | coordinates | Create ML's object, with the box's middle |
    | region | Label Studio's value |
    """

    form: Literal["corners", "line", "class", "bbox", "fields", "coordinates", "region"]
    pointer: Pointer
    value: Any

    def shapes(self, label: str, names: Mapping[str, Any]) -> list[Shape]:
        """`label` is the record's own class, and `names` are those of class numbers."""
        form, value = self.form, self.value
        if form == "region":
            return label_studio.shapes_of(value, label)
        if form == "corners":
            return [_box(label, list(map(number, value)))]
        if form == "class":
            return [Shape(str(names.get(str(value), value)))]
        if form == "line":
            return [shape_of(value, names, self.pointer[0] == "pose")]
        name = next((text_of(value[key]) for key in LABEL_COLUMNS if key in value), label)
        if form == "coordinates":
            x, y, width, height = (value[form][key] for key in ("x", "y", "width", "height"))
            x, y = x - width / 2, y - height / 2
        else:
            x, y, width, height = value["bbox"]
        return [_box(name, (x, y, x + width, y + height))]


def entries_in(cell: Any) -> list[Entry] | None:
    """None unless the cell holds objects in a form that is known."""
    try:
        return list(_entries(cell))
    except (*NOT_A_SHAPE, RecursionError):
        return None


def _entries(cell: Any) -> Iterator[Entry]:
    if not isinstance(cell, dict):
        for at, each in enumerate(cell):
            yield from _object((at,), each)
    elif not cell.keys().isdisjoint(ULTRALYTICS_KEYS):
        for key in ULTRALYTICS_KEYS:
            yield from (Entry("line", (key, at), line) for at, line in enumerate(cell.get(key, ())))
    elif "classification" in cell:
        yield from (Entry("class", (), each) for each in cell["classification"])
    elif "bbox" in cell:
        keys = [key for key in ("bbox", "area", *LABEL_COLUMNS) if cell.get(key) is not None]
        for at, values in enumerate(zip(*(cell[key] for key in keys), strict=True)):
            yield Entry("fields", (at,), dict(zip(keys, values, strict=True)))
    else:
        yield from _object((), cell)


def _object(pointer: Pointer, each: dict[str, Any]) -> Iterator[Entry]:
    if "bbox" in each.keys():  # noqa: SIM118
        yield Entry("bbox", pointer, each)
    elif "coordinates" in each:
        yield Entry("coordinates", pointer, each)
    elif "result" in each:
        for inner, region in label_studio.regions(each):
            yield Entry("region", (*pointer, *inner), region)
    elif label_studio.class_key(each) or label_studio.SIZE[0] in each:
        yield Entry("region", pointer, each)
    else:
        raise ValueError("not a known form")


def _box(name: str, corners: Sequence[float]) -> Shape:
    """No box lies within the first pixel, so such corners are shares, as in Open Images."""
    if max(corners) > 1:
        return Shape(name, corners)
    return Shape(name, corners, SHARES, marks=SHARES_BY_GUESS if any(corners) else 0)


class CellBoxes:
    """`names` are those of the class numbers, where the list has a header that gives them."""

    def __init__(self, parsed: Parsed) -> None:
        self._parsed = parsed
        self.names: dict[str, Any] = {}

    def add_corners(self, row: int, cells: list[Any], label: str, place: str) -> None:
        if any(map(text_of, cells)):
            self._add(row, Entry("corners", (), cells), label, place)

    def add_cell(self, row: int, cell: Any, label: str, place: str) -> bool:
        """Whether the cell holds objects in a form that is known."""
        if (entries := entries_in(cell)) is None:
            return False
        is_background = isinstance(cell, list) and any(map(label_studio.is_submitted, cell))
        self._parsed.annotated[row] |= bool(entries) or is_background
        return all([self._add(row, entry, label, place) for entry in entries])  # noqa: C419

    def _add(self, row: int, entry: Entry, label: str, place: str) -> bool:
        parsed, value = self._parsed, entry.value
        try:
            shapes = entry.shapes(label, self.names)
            if entry.form == "region" and (size := label_studio.size_of(value)):
                parsed.declare_size(row, *size)
            if entry.form == "region" and not any(shape.corners for shape in shapes):
                # A text, a keypoint or a brush stroke. Copies that differ in it are in conflict.
                said = {k: v for k, v in value.items() if k not in label_studio.SIZE}
                is_class = shapes and len(said) == 1
                parsed.add_caption(row, "" if is_class else json.dumps(said, default=str))
            for shape in shapes:
                add_shape(parsed, row, shape)
        except NOT_A_SHAPE:
            written = value.get("bbox", value) if isinstance(value, dict) else value
            parsed.problems.add(f"{place}: {shown(written)} is not a box of 4 numbers. Repair it.")
            return False
        return True


def number(value: Any) -> float:
    return float(DECIMAL_COMMA.sub(".", value) if isinstance(value, str) else value)
