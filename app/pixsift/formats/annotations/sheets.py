"""CSV and JSON Lines as records that remember their own lines."""

import csv
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pixsift.formats.annotations.names import words_of
from pixsift.formats.annotations.text import BrokenFileError
from pixsift.formats.extensions import IMAGE_EXTENSIONS, JSON_LINES_EXTENSIONS, extension_of

# Without case, spaces and underscores, the most telling first.
PATH_COLUMNS = (
    *("filename", "filepath", "path", "imagepath", "imgpath", "imagefilename", "imagefile"),
    *("relativepath", "filepaths", "filenames", "image", "img", "file", "fname", "imagename"),
    *("imgname", "imageid", "images", "id", "name"),
)
DELIMITERS = ",;\t|"
# A title and some notes may stand above the header.
HEADER_LINES = 20
# Characters: room for a column for each of thousands of classes.
MAX_HEADER = 100_000

# A cell can hold a run-length mask, which is past the module's own limit.
csv.field_size_limit(max(csv.field_size_limit(), 2**26))


class Record(NamedTuple):
    """It takes up `lines[start:end]`. `fault` says why it has no fields."""

    start: int
    end: int
    fields: dict[str, Any]
    fault: str = ""


def column_key(name: str) -> str:
    return "".join(words_of(name)) + "".join(filter(str.isdigit, name))


def records(path: str, lines: list[str]) -> Iterator[Record]:
    if extension_of(path) in JSON_LINES_EXTENSIONS:
        return _json_records(lines)
    return _csv_records(lines)


def titles(lines: list[str]) -> dict[str, str]:
    """A CSV file's columns, each with its name as it is written."""
    if (header := _header(lines)) is None or header[0] == 0:
        return {}
    return {column_key(cell): cell.strip() for cell in _cells(lines[header[0] - 1], header[1])}


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:MAX_HEADER]], delimiter=delimiter, skipinitialspace=True), [])


def _json_records(lines: list[str]) -> Iterator[Record]:
    keys: dict[str, str] = {}
    for start, line in enumerate(lines):
        if not line.strip():
            continue
        try:
            items = json.loads(line).items()
        except (ValueError, AttributeError, RecursionError):
            yield Record(start, start + 1, {}, "not a JSON object. Repair the line.")
        else:
            fields = {keys.get(k) or keys.setdefault(k, column_key(k)): v for k, v in items}
            yield Record(start, start + 1, fields)


def _csv_records(lines: list[str]) -> Iterator[Record]:
    if (header := _header(lines)) is None:
        return
    first, delimiter, columns = header
    reader = csv.reader(lines[first:], delimiter=delimiter, skipinitialspace=True)
    start = first
    try:
        for cells in reader:
            end = first + reader.line_num
            if end > start + 1 and "".join(lines[start:end]).count('"') % 2:
                raise BrokenFileError("a quote is never closed. Close it.", start + 1)
            if "".join(cells[len(columns) :]).strip():
                yield Record(start, end, {}, f"more cells than columns. Quote any {delimiter!r}.")
            elif "".join(cells).strip() and not _is_header(cells, columns):
                yield Record(start, end, dict(zip(columns, cells, strict=False)))
            start = end
    except csv.Error as error:
        raise BrokenFileError(f"not valid CSV: {error}. Repair it.", start + 1) from error


def _is_header(cells: list[str], columns: list[str]) -> bool:
    """Files that were joined repeat it."""
    return (
        "." not in cells[0]
        and cells[0][:1].lower() == columns[0][:1]
        and (list(map(column_key, cells)) == columns)
    )


def _header(lines: list[str]) -> tuple[int, str, list[str]] | None:
    """The first line of data, the delimiter and the columns."""
    best = None
    for number, line in enumerate(lines[:HEADER_LINES]):
        rows = {delimiter: _cells(line, delimiter) for delimiter in DELIMITERS}
        for delimiter, cells in sorted(rows.items(), key=lambda item: -len(item[1])):
            if any(extension_of(cell.strip()) in IMAGE_EXTENSIONS for cell in cells):
                is_bare = len(cells) <= 2 and extension_of(cells[0].strip()) in IMAGE_EXTENSIONS
                is_first = not "".join(lines[:number]).strip()
                return best or (
                    (number, delimiter, ["path", "label"]) if is_bare and is_first else None
                )
            columns = list(map(column_key, cells))
            if not set(columns).isdisjoint(PATH_COLUMNS):
                if best is None or sum(map(bool, columns)) > sum(map(bool, best[2])):
                    best = (number + 1, delimiter, columns)
                break
    return best
