"""A list of images with labels and splits, such as metadata.csv: a record for each."""

import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pixsift.annotations.cell_boxes import CellBoxes, entries_in, number
from pixsift.annotations.export import Document
from pixsift.annotations.json_patch import Patch
from pixsift.annotations.label_studio import CHOICES
from pixsift.annotations.list_columns import ONE_HOT, Columns, is_absent, names_in, nested, text_of
from pixsift.annotations.lookup import Finder, Images
from pixsift.annotations.names import has_image_extension, split_named, stem_of
from pixsift.annotations.parsed import Parsed
from pixsift.annotations.sheets import Cells, Record, Sheet, column_key, sheet_of
from pixsift.annotations.split_lists import add_split_values
from pixsift.annotations.text import MB, BrokenFileError, read_bytes, shown, whole_lines
from pixsift.annotations.types import Annotations
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.sources.extensions import LIST_EXTENSIONS, extension_of
from pixsift.sources.source import Allowed, Source

USUAL_NAME = re.compile(
    r"metadata|labels?|_?classes|_?annotations?|train|val|valid|validation|test"
)
# A competition's sample of an answer has a made-up label for each test image.
SUBMISSION = re.compile(r"(sample.?)?submission(.?format)?")
# An array of objects, or an object on each line.
JSON_RECORDS = re.compile(rb"\W*\[\s*\{|\W*\{.*\}\s*\n\s*\{")


def read(parsed: Parsed, texts: Sequence[str]) -> None:
    for path in texts:
        if extension_of(path) in LIST_EXTENSIONS or extension_of(path) == ".json":
            with parsed.reading(path):
                if sheet := _opened(parsed, path):
                    _read_list(parsed, path, sheet)


def rewrite(*documents: Document) -> Iterator[bytes]:
    first, *others = map(_edited, documents)
    if others:
        more = [sheet_of(documents[0].path, data) for data in others]
        first = sheet_of(documents[0].path, first).extended(more)
    yield first


def column_values(
    source: Source, annotations: Annotations, title: str, allowed: Allowed
) -> dict[str, str]:
    """By image, its cell in this column of the dataset's lists."""
    images, key = Images(annotations.paths, annotations.masks), column_key(title)
    values: dict[str, str] = {}
    titles: dict[str, None] = {}
    for path, kind in annotations.documents.items():
        if kind != "list" or not source.is_within(path, allowed):
            continue
        try:
            columns = Columns(sheet_of(path, read_bytes(source, path)), Finder(images, path))
            titles |= dict.fromkeys(map(columns.sheet.title, columns.sample))
            for record in columns.sheet.records() if key in columns.sample else ():
                names, value = columns.names_of(record.fields), text_of(record.fields.get(key))
                if names and value and (file := columns.finder.file(names[0])):
                    values.setdefault(file, value)
        except BrokenFileError as error:
            raise ConflictError(f"Cannot read {error.message(path)} Then scan again.") from error
    if not values:
        known = f"Use one of: {', '.join(list(titles)[:30])}." if titles else "There is no list."
        raise InvalidInputError(f"No list of images has values in a column {shown(title)}. {known}")
    return values


def _edited(document: Document) -> bytes:
    """Records are taken out, and only the cells that must change are written anew."""
    sheet = sheet_of(document.path, document.read())
    if not (columns := Columns(sheet, document.finder, document.label_column)).images:
        raise BrokenFileError("it has changed since the scan.")
    if document.needs_split_column and "split" not in columns.sample:
        sheet = sheet_of(document.path, sheet.with_column("split"))
        columns = Columns(sheet, document.finder, document.label_column)
    title = columns.split or ""
    values = (text_of(record.fields.get(title)) for record in (sheet.records() if title else ()))
    split_cell = document.split_cells(title, values)

    def change(record: Record) -> list[Cells]:
        fields = record.fields
        written = [name for column in columns.images for name in names_in(fields.get(column))]
        if (edit := document.edit(columns.names_of(fields), written)) is None:
            return []
        cells = {c: _replaced(fields.get(c), edit.names) for c in columns.images if edit.names}
        if title in fields:
            value = text_of(fields[title])
            cells[title] = _replaced(fields[title], {value: split_cell(value, edit.split)})
        if edit.label:
            cells |= _relabelled(columns, fields, *edit.label)
        return [{c: new for c, new in cells.items() if c in fields and new is not fields[c]}]

    return sheet.edited(change)


def _relabelled(columns: Columns, fields: Cells, old: str, new: str) -> Cells:
    if columns.classes:
        one_hot = {old: {"1": "0", "1.0": "0.0"}, new: {"": "1", "0": "1", "0.0": "1.0"}}
        titles = columns.classes.items()
        return {c: _replaced(fields.get(c), one_hot[name]) for c, name in titles if name in one_hot}
    if choices := dict(_chosen_anew(fields, old, new, columns.objects)):
        return choices
    column = columns.label or columns.likely_label or ""
    cell = fields.get(column)
    if isinstance(cell, str) and nested(cell) == [old]:
        return {column: json.dumps([new], ensure_ascii=False)}
    return {column: _replaced(cell, {old: new, unicodedata.normalize("NFD", old): new})}


def _chosen_anew(
    fields: Cells, old: str, new: str, columns: list[str]
) -> Iterator[tuple[str, Patch]]:
    """In Label Studio's full JSON, the class is one of an annotation's results."""
    for column in columns:
        entries = entries_in(nested(fields.get(column))) or ()
        places = (
            e.pointer for e in entries if e.form == "region" and e.value.get(CHOICES) == [old]
        )
        if patch := Patch({(*place, CHOICES, 0): new for place in places}):
            yield column, patch


def _replaced(cell: Any, texts: dict[str, str]) -> Any:
    """A number stays a number, and a truth a truth, where the new text is one."""
    if isinstance(cell, list):
        each = [_replaced(one, texts) for one in cell]
        return cell if each == cell else each
    if (new := texts.get(text_of(cell), text_of(cell))) == text_of(cell):
        return cell
    with suppress(ValueError):
        return json.loads(new.lower()) if isinstance(cell, int | float) else new
    return new


def _is_expected(parsed: Parsed, path: str) -> bool:
    return parsed.is_chosen or bool(USUAL_NAME.fullmatch(stem_of(path).lower()))


def _opened(parsed: Parsed, path: str) -> Sheet | None:
    """None for a file whose start shows that it is about something else."""
    head, extension = read_bytes(parsed.source, path, head=MB), extension_of(path)
    if extension == ".json" and not JSON_RECORDS.match(head.replace(b"\0", b"")):
        return None
    if extension == ".parquet" and not _is_expected(parsed, path):
        with suppress(BrokenFileError):  # A large one holds the pictures themselves.
            return sheet_of(path, read_bytes(parsed.source, path, 100 * MB))
        return None
    if extension != ".json" and len(head) == MB and not _is_expected(parsed, path):
        start = sheet_of(path, whole_lines(head))
        if not Columns(start, Finder(parsed.images, path)).images:
            return None
    return sheet_of(path, read_bytes(parsed.source, path))


def _read_list(parsed: Parsed, path: str, sheet: Sheet) -> None:
    columns = Columns(sheet, Finder(parsed.images, path), parsed.choice.label_column)
    if not columns.images:
        if _is_expected(parsed, path):
            _report_unmatched(parsed, path, sheet)
        return
    reader, rows, splits = _Reader(parsed, columns, _is_expected(parsed, path)), [], []
    is_placeholder = SUBMISSION.fullmatch(stem_of(path).lower())
    for record in sheet.records():
        place = f"{path}, {sheet.unit} {record.start + 1}"
        if (row := reader.row_of(record, place)) is not None and not is_placeholder:
            reader.add(row, record.fields, place)
            rows.append(row)
            splits.append((row, text_of(record.fields.get(columns.split or ""))))
    has_splits = bool(columns.split) and add_split_values(parsed, path, columns.split or "", splits)
    label = columns.label or columns.likely_label
    parts: dict[str, Sequence[str | None]] = {
        "images": columns.images,
        "labels": [label],
        "splits": [columns.split if has_splits else None],
        "nothing": [] if label or columns.classes else columns.others[:5],
    }
    found = {part: [shown(sheet.title(c)) for c in own if c] for part, own in parts.items()}
    how = "; ".join(f"{part} from {', '.join(own)}" for part, own in found.items() if own)
    parsed.add_document(path, "list", [] if has_splits else rows, how)


def _report_unmatched(parsed: Parsed, path: str, sheet: Sheet) -> None:
    if (first := next(sheet.records(), None)) is None:
        parsed.suspect(path, "it has no rows. Export it again.", labels=True, splits=False)
        return
    if first.fault and not first.fields:
        raise BrokenFileError(first.fault, first.start + 1)
    has_file = any(map(has_image_extension, map(text_of, first.fields.values())))
    if "classes" in stem_of(path).lower() and not has_file:
        return  # A legend.
    cause = 'no column names images of this dataset. Call the column of paths "file_name".'
    of_splits = bool(split_named(stem_of(path))) or "split" in first.fields
    parsed.suspect(path, cause, labels=True, splits=of_splits)


class _Reader:
    def __init__(self, parsed: Parsed, columns: Columns, is_expected: bool) -> None:
        self._parsed, self._columns, self._boxes = parsed, columns, CellBoxes(parsed)
        self._classes = columns.classes if is_expected else {}
        self._has_corners = bool(columns.corners)
        self._nested = columns.objects

    def row_of(self, record: Record, place: str) -> int | None:
        parsed, columns = self._parsed, self._columns
        names = columns.names_of(record.fields)
        if record.fault:
            parsed.add_doubt(f"{place}: {record.fault}")
        elif isinstance(header := record.fields.get("classnames"), dict):  # Ultralytics'.
            self._boxes.names = header
        elif not names:
            parsed.problems.add(f"{place}: it names no image. Fill in the path.")
        elif (first := columns.finder.file(names[0])) is None:
            parsed.orphans.add(f"{place}: {names[0]}")
        elif rows := parsed.add_row([first, *map(columns.finder.file, names[1:])]):
            return rows[0]
        return None

    def add(self, row: int, fields: dict[str, Any], place: str) -> None:
        parsed, columns = self._parsed, self._columns
        if is_absent(fields):
            parsed.annotated[row] = True
            return
        labels = columns.labels_of(fields)
        if labels and labels[0].startswith('[{"'):  # A spreadsheet cuts a long cell.
            parsed.add_doubt(f"{place}: its regions are damaged or cut short. Export again.")
            return
        for name in labels:
            parsed.add_label(row, name)
        if self._classes:
            marked = (
                n for key, n in self._classes.items() if ONE_HOT.get(text_of(fields.get(key)))
            )
            parsed.possible_labels[row] = list(marked)
        elif columns.likely_label and not columns.box_label:
            parsed.possible_labels.setdefault(row, []).extend(
                names_in(fields.get(columns.likely_label))
            )
        understood = self._add_boxes(row, fields, labels[0] if labels else "object", place)
        for column in {*columns.descriptions, *self._nested} - understood:
            if (cell := fields.get(column)) and cell == cell:
                text = cell if isinstance(cell, str) else json.dumps(cell, default=str)
                parsed.add_caption(row, text)

    def _add_boxes(self, row: int, fields: dict[str, Any], label: str, place: str) -> set[str]:
        """Returns the columns whose objects were all understood."""
        if not (self._has_corners or self._nested):
            return set()
        with suppress(ValueError, TypeError, OverflowError):  # The image's header has the size too.
            self._parsed.declare_size(row, *map(number, map(fields.get, ("width", "height"))))
        self._boxes.add_corners(row, list(map(fields.get, self._columns.corners)), label, place)
        # Label Studio leaves out the cell of an annotation that found nothing.
        is_looked_at = fields.get("objects") is not None or text_of(fields.get("annotationid"))
        self._parsed.annotated[row] |= bool(is_looked_at)
        cells = {column: nested(fields.get(column)) for column in self._nested}
        return {c for c, cell in cells.items() if self._boxes.add_cell(row, cell, label, place)}
