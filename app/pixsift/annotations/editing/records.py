"""Edits to the boxes of a list, which has a record for each box or a cell for all of an image's."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from pixsift.annotations.cell_boxes import Entry, entries_in, number
from pixsift.annotations.editing.cells import CellEditor, Example, class_cells
from pixsift.annotations.editing.edits import FileEdits, numbers
from pixsift.annotations.json_patch import GONE, Patch
from pixsift.annotations.label_studio import PLACE, class_key
from pixsift.annotations.list_columns import (
    LABEL_COLUMNS,
    SAMPLED_RECORDS,
    Columns,
    is_absent,
    nested,
    text_of,
)
from pixsift.annotations.names import split_named, stem_of
from pixsift.annotations.shapes import NOT_A_SHAPE, RECTANGLE, Shape
from pixsift.annotations.sheets import UNCHANGED, Cells, Record, sheet_of


def edited(file: FileEdits, data: bytes, label_column: str | None) -> bytes:
    columns = Columns(sheet := sheet_of(file.path, data), file.finder, label_column)
    if not (columns.corners or columns.objects):
        return data
    table, changes = _Table(file, columns), dict[int, list[Cells]]()
    for row, records in table.records.items():
        if columns.corners:
            changes |= table.with_corners(row, records)
        for record in records:
            is_last = record is records[-1]
            if cells := dict(table.with_objects(row, record, is_last)):
                changes[record.start] = [c | cells for c in changes.get(record.start, UNCHANGED)]
    return sheet.edited(lambda record: changes.get(record.start, UNCHANGED))


class _Table:
    """It keeps the records of the edited images, and learns from all how a box is written."""

    def __init__(self, file: FileEdits, columns: Columns) -> None:
        self._file, self._columns = file, columns
        self.records: dict[int, list[Record]] = defaultdict(list)
        self._names: dict[str, Any] = {}
        self._spellings: dict[str, Cells] = {}
        self._example: Example | None = None
        self._class_columns = [c for c in LABEL_COLUMNS if c in columns.sample]
        self._class_columns = list(
            dict.fromkeys(filter(None, [columns.box_label, *self._class_columns]))
        )
        for record in (each for each in columns.sheet.records() if not each.fault):
            fields = record.fields
            if isinstance(header := fields.get("classnames"), dict):
                self._names = header
            elif (names := columns.names_of(fields)) and not is_absent(fields):
                self._learn(fields)
                if (row := file.finder.find(names[0])) is not None and file.wants(row):
                    self.records[row].append(record)
                    file.declare_size(row, fields.get("width"), fields.get("height"))

    def with_corners(self, row: int, records: list[Record]) -> dict[int, list[Cells]]:
        """A new box is a copy of its image's last record."""
        changes, boxes = dict[int, list[Cells]](), 0
        for record in records:
            for old in self._shapes(self._corners(record.fields), record.fields):
                new, boxes = self._file.edited(row, old), boxes + 1
                if new != old:
                    changes[record.start] = (
                        [self._cells(row, record.fields, new, old)] if new else []
                    )
        last = records[-1]
        if self._example and self._example.entry.form == "corners":
            unit, is_whole = self._example.shape.unit, self._example.shape.is_whole
            if new_shapes := self._file.added(row, unit, is_whole):
                added = [self._cells(row, last.fields, shape, None) for shape in new_shapes]
                changes[last.start] = [*changes.get(last.start, UNCHANGED if boxes else []), *added]
        is_unlisted = all(changes.get(record.start) == [] for record in records)
        if is_unlisted and (self._columns.split or split_named(stem_of(self._file.path))):
            # It would lose its split. So it stays without a box, as RetinaNet lists a background.
            empty = (*self._columns.corners, *self._class_columns)
            changes[last.start] = [
                {c: "" if isinstance(last.fields.get(c), str) else None for c in empty}
            ]
        return changes

    def with_objects(self, row: int, record: Record, adds: bool) -> Iterator[tuple[str, Any]]:
        file, example = self._file, self._example
        for column in self._columns.objects:
            cell = nested(record.fields.get(column))
            is_target = adds and example is not None and example.column == column
            is_blank = not isinstance(cell, list | dict)
            if example and is_target and is_blank:
                cell = _emptied(example.cell)
            editor = CellEditor(file, row, cell, self._names, self._spellings)
            for entry in entries_in(cell) or ():
                editor.edit(entry, self._shapes(entry, record.fields))
            if example and is_target:
                for shape in file.added(row, example.shape.unit, example.shape.is_whole):
                    editor.add(shape, example)
            if editor.patch and isinstance(cell, list) and "annotationid" in record.fields:
                yield from self._parallel_cells(record.fields, column, editor.patch)
            if editor.patch and example and is_blank:
                text = editor.patch.on_text(json.dumps(cell))
                yield column, text if example.is_text else json.loads(text)
            elif editor.patch:
                yield column, editor.patch

    def _learn(self, fields: Cells) -> None:
        found = [("", None, self._corners(fields))] if self._columns.corners else []
        for column in self._columns.objects:
            cell = nested(fields.get(column))
            found += ((column, cell, entry) for entry in entries_in(cell) or ())
        for column, cell, entry in found:
            for shape in (each for each in self._shapes(entry, fields) if each.corners):
                if shape.label not in self._spellings and entry.form not in ("line", "region"):
                    own = entry.value if column else fields
                    keys = LABEL_COLUMNS if column else self._class_columns
                    self._spellings[shape.label] = {key: own[key] for key in keys if key in own}
                if not self._example or _rank(shape) > _rank(self._example.shape):
                    is_text = isinstance(fields.get(column), str)
                    self._example = Example(column, cell, is_text, entry, shape)

    def _corners(self, fields: Cells) -> Entry:
        return Entry("corners", (), [fields.get(column) for column in self._columns.corners])

    def _shapes(self, entry: Entry, fields: Cells) -> list[Shape]:
        with suppress(*NOT_A_SHAPE):  # It is empty, or the scan has reported it.
            return entry.shapes((self._columns.labels_of(fields) or ["object"])[0], self._names)
        return []

    def _cells(self, row: int, fields: Cells, new: Shape, old: Shape | None) -> Cells:
        corners, cells = self._columns.corners, dict[str, Any]()
        if not old or new.label != old.label:
            if not self._class_columns and new.label != "object":
                self._file.refuse(row, "no column gives the class of a box.")
            cells |= self._spellings.get(new.label) or class_cells(
                fields, self._class_columns, new.label
            )
        written = [fields.get(column) for column in corners]
        has_commas = any(isinstance(cell, str) and "," in cell for cell in written)
        for at, (column, value) in enumerate(zip(corners, numbers(new.corners), strict=True)):
            if not text_of(cell := written[at]) or number(cell) != new.corners[at]:
                text = str(value).replace(".", ",") if has_commas else str(value)
                cells[column] = text if isinstance(cell, str) else value
        return cells

    def _parallel_cells(
        self, fields: Cells, column: str, changes: Patch
    ) -> Iterator[tuple[str, Patch]]:
        """JSON-MIN and CSV tie a region's bare shape to it by its place, and its text by order."""
        places = list(map(_place_of, nested(fields[column])))
        for other in (each for each in self._columns.sample if each != column and each in fields):
            patch, cell = Patch(), nested(fields[other])
            unmet: dict[int | None, dict[str, Any]] = dict(enumerate(places))
            for at, item in enumerate(cell if isinstance(cell, list) else ()):
                if (place := _place_of(item)) and not class_key(item):
                    own = next((n for n in unmet if unmet[n] == place), None)
                    unmet.pop(own, None)
                    for (n, *inner), new in changes.items():
                        if n == own and (new is GONE or inner[0] in place):
                            patch[at, *inner] = new
                elif changes.get((at,)) is GONE and (column, other) in self._ordered_alike:
                    patch[at,] = GONE
            if patch:
                yield other, patch

    @cached_property
    def _ordered_alike(self) -> set[tuple[str, str]]:
        """Each column of regions, with each that has a text for every one of them."""
        sheet, objects = self._columns.sheet, self._columns.objects
        pairs = {
            (c, other) for c in objects for other in self._columns.sample if other not in objects
        }
        for record in islice(sheet.records(), SAMPLED_RECORDS):
            cells = ((name, nested(cell)) for name, cell in record.fields.items())
            counts = {name: len(cell) for name, cell in cells if isinstance(cell, list)}
            pairs = {(c, other) for c, other in pairs if counts.get(other) in (None, counts.get(c))}
        return pairs


def _place_of(region: Any) -> dict[str, Any]:
    keys = (*PLACE, "points") if isinstance(region, dict) else ()
    return {key: region[key] for key in keys if key in region}


def _rank(shape: Shape) -> tuple[bool, bool]:
    """A plain rectangle is the best example, and one in pixels tells the units for sure."""
    return shape.kind == RECTANGLE, not shape.marks


def _emptied(cell: Any) -> Any:
    return [] if isinstance(cell, list) else {k: [] for k, v in cell.items() if isinstance(v, list)}
