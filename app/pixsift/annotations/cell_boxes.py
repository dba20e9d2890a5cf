"""Boxes in the cells of a list, as each tool writes them."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pixsift.analysis.boxes.faults import UNKNOWN_CLASS
from pixsift.annotations.list_columns import LABEL_COLUMNS, text_of
from pixsift.annotations.parsed import SHARES_BY_GUESS, Parsed
from pixsift.annotations.text import shown
from pixsift.annotations.yolo import parse_label

# As spreadsheets write it in much of the world. Before three digits it could mark thousands.
DECIMAL_COMMA = re.compile(r"(?<=^0),|,(?!\d{3}(?!\d))")
ULTRALYTICS_KEYS = ("boxes", "segments", "obb", "pose")
NOT_A_BOX = (ValueError, TypeError, KeyError, IndexError, OverflowError, AttributeError)

# What stands in the cell, and how to add it.
Shape = tuple[object, Callable[[], None]]


class CellBoxes:
    """`names` are those of the class numbers, where the list has a header that gives them."""

    def __init__(self, parsed: Parsed) -> None:
        self._parsed = parsed
        self.names: dict[str, Any] = {}

    def add_corners(self, row: int, cells: list[Any], label: str, place: str) -> None:
        if any(map(text_of, cells)):
            self._add_all([(cells, lambda: self._box(row, label, list(map(number, cells))))], place)

    def add_cell(self, row: int, cell: Any, label: str, place: str) -> bool:
        """Whether the cell holds shapes in a form that is known."""
        try:
            shapes = list(self._shapes(row, cell, label))
        except (*NOT_A_BOX, RecursionError):
            return False
        self._parsed.annotated[row] |= bool(shapes)
        return self._add_all(shapes, place) and bool(shapes)

    def _add_all(self, shapes: Sequence[Shape], place: str) -> bool:
        problems = self._parsed.problems
        before = problems.count
        for written, add in shapes:
            try:
                add()
            except NOT_A_BOX:
                problems.add(f"{place}: {shown(written)} is not a box of 4 numbers. Repair it.")
        return problems.count == before

    def _shapes(self, row: int, cell: Any, label: str) -> Iterator[Shape]:
        if isinstance(cell, dict) and not cell.keys().isdisjoint(ULTRALYTICS_KEYS):
            for key in ULTRALYTICS_KEYS:
                for line in cell.get(key, ()):
                    yield line, partial(self._yolo, row, line, key == "pose")
        elif isinstance(cell, dict) and "classification" in cell:
            for name in map(self._name, cell["classification"]):
                yield name, partial(self._parsed.add_label, row, name)
        elif isinstance(cell, dict) and "bbox" in cell:  # Hugging Face, with a list for each field.
            columns = ["bbox", *(column for column in LABEL_COLUMNS if column in cell)]
            rows = zip(*(cell[column] for column in columns), strict=True)
            yield from self._shapes(row, [dict(zip(columns, r, strict=True)) for r in rows], label)
        elif isinstance(cell, dict):
            yield from self._object(row, cell, label)
        else:
            for each in cell:
                yield from self._object(row, each, label)

    def _object(self, row: int, each: dict[str, Any], label: str) -> Iterator[Shape]:
        name = next((text_of(each[key]) for key in LABEL_COLUMNS if key in each), label)
        if "bbox" in each:
            yield each["bbox"], lambda: self._sized(row, name, *each["bbox"])
        elif "coordinates" in each:  # Create ML gives the middle.
            yield each["coordinates"], lambda: self._centred(row, name, each["coordinates"])
        elif "result" in each:  # Label Studio's whole annotation.
            for result in each["result"]:
                yield from self._object(row, result["value"], label)
        elif names := next((v for k, v in each.items() if k.endswith(("labels", "choices"))), None):
            for own in [names] if isinstance(names, str) else names:
                yield each, partial(self._percentages, row, str(own), each)
        else:
            raise ValueError("not a known form")

    def _percentages(self, row: int, name: str, value: dict[str, Any]) -> None:
        """Label Studio's rectangles and polygons. Its other shapes give only their class."""
        if "height" in value:
            xs, ys = ((value[a], value[a] + value[b]) for a, b in (("x", "width"), ("y", "height")))
        elif "points" in value:
            xs, ys = zip(*value["points"], strict=True)
        else:
            self._parsed.add_caption(row, json.dumps(value, default=str) if len(value) > 1 else "")
            return self._parsed.add_label(row, name)
        corners = (min(xs), min(ys), max(xs), max(ys))
        return self._parsed.add_box(row, name, [corner / 100 for corner in corners])

    def _yolo(self, row: int, line: list[Any], has_keypoints: bool) -> None:
        label, corners, marks, outline = parse_label(line, has_keypoints)
        marks |= UNKNOWN_CLASS if self.names and str(label) not in self.names else 0
        self._parsed.add_box(row, self._name(label), corners, marks, outline)

    def _name(self, label: object) -> str:
        return str(self.names.get(str(label), label))

    def _centred(self, row: int, name: str, at: dict[str, float]) -> None:
        width, height = at["width"], at["height"]
        self._sized(row, name, at["x"] - width / 2, at["y"] - height / 2, width, height)

    def _sized(self, row: int, name: str, x: float, y: float, width: float, height: float) -> None:
        self._box(row, name, (x, y, x + width, y + height))

    def _box(self, row: int, name: str, corners: Sequence[float]) -> None:
        """No box lies within the first pixel, so such corners are shares, as in Open Images."""
        if max(corners) <= 1:
            self._parsed.add_box(row, name, corners, SHARES_BY_GUESS if any(corners) else 0)
        else:
            self._parsed.add_pixel_box(row, name, corners)


def number(value: Any) -> float:
    return float(DECIMAL_COMMA.sub(".", value) if isinstance(value, str) else value)


def nested(cell: Any) -> Any:
    """A CSV cell that holds JSON, as what it stands for."""
    if isinstance(cell, str) and cell[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
