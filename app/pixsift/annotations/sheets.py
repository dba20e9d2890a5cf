"""CSV, JSON Lines and JSON arrays as records that remember their place, so that one can be cut."""

import csv
import io
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from pixsift.annotations import lenient_json
from pixsift.annotations.json_patch import GONE, Patch, Pointer
from pixsift.annotations.names import has_image_extension, words_of
from pixsift.annotations.text import BrokenFileError, Text, joined_lines, lines_of
from pixsift.sources.extensions import JSON_LINES_EXTENSIONS, extension_of

# Without case, spaces and underscores, the most telling first.
PATH_COLUMNS = (
    *("filename", "filepath", "path", "imagepath", "imgpath", "imagefilename", "imagefile"),
    *("relativepath", "filepaths", "filenames", "image", "img", "file", "fname", "imagename"),
    *("imgname", "imageid", "images", "id", "name"),
)
# The columns of a file without a header, by their number. Six are Keras RetinaNet's.
UNTITLED = {1: ["path"], 2: ["path", "label"], 6: ["path", "xmin", "ymin", "xmax", "ymax", "label"]}
DELIMITERS = ",;\t|"
# A title and some notes may stand above the header.
HEADER_LINES = 20
# Characters: room for a column for each of thousands of classes.
MAX_HEADER = 100_000

# A cell can hold a run-length mask, which is past the module's own limit.
csv.field_size_limit(max(csv.field_size_limit(), 2**26))


class Record(NamedTuple):
    """It takes up the lines or rows from `start` to `end`. `fault` says why it cannot be used."""

    start: int
    end: int
    fields: dict[str, Any]
    fault: str = ""


Cells = dict[str, Any]
# For each copy of a record that is to stand in its place, the cells that change, by column. A cell
# of JSON may change by a `Patch`.
Change = Callable[[Record], list[Cells]]
UNCHANGED: list[Cells] = [{}]


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    return "".join(words_of(name)) + "".join(filter(str.isdigit, name))


class Sheet(ABC):
    unit = "line"

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.titles: dict[str, str] = {}

    def title(self, column: str) -> str:
        """A column's name as it is written."""
        return self.titles.get(column, column)

    @abstractmethod
    def records(self) -> Iterator[Record]: ...

    @abstractmethod
    def edited(self, change: Change) -> bytes:
        """The same bytes, where nothing changes."""

    @abstractmethod
    def extended(self, others: Sequence[Any]) -> bytes:
        """With the records of these sheets of its kind after its own."""

    @abstractmethod
    def with_column(self, title: str) -> bytes:
        """With one more, which is empty, if it has titles."""

    def _object(self, at: int, text: str | bytes) -> Record:
        try:
            fields = json.loads(text)
            # Label Studio keeps a task's own columns under "data".
            inner = fields.pop("data") if isinstance(fields.get("data"), dict) else {}
        except (ValueError, AttributeError, RecursionError):
            return Record(at, at + 1, {}, f"not a JSON object. Repair the {self.unit}.")
        keys = {name: column_key(name) for name in fields | inner}
        self.titles |= {key: name for name, key in keys.items()}
        return Record(at, at + 1, {keys[name]: cell for name, cell in (fields | inner).items()})


def sheet_of(path: str, data: bytes) -> Sheet:
    """JSON is an array or an object on each line by its content, whatever its extension."""
    if (extension := extension_of(path)) == ".parquet":
        from pixsift.annotations.parquet_sheet import ParquetSheet

        return ParquetSheet(data)
    if extension != ".json" and extension not in JSON_LINES_EXTENSIONS:
        return _Csv(data)
    return _JsonArray(data) if re.match(rb"[^\w{]*\[", data) else _JsonLines(data)


class _Lines(Sheet):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._text = Text.of(data)
        self._lines = lines_of(self._text.text)

    def edited(self, change: Change) -> bytes:
        kept = list(self._lines)
        for record in self.records():
            if (copies := change(record)) != UNCHANGED:
                span = slice(record.start, record.end)
                text = joined_lines([self._with("".join(kept[span]), record, c) for c in copies])
                kept[span] = [text] + [""] * (record.end - record.start - 1)
        return self._text.encode("".join(kept))

    def extended(self, others: Sequence["_Lines"]) -> bytes:
        more = ("".join(each._lines[r.start : r.end]) for each in others for r in each.records())
        return self._text.encode(joined_lines([*self._lines, *more]))

    def _with(self, text: str, record: Record, cells: Cells) -> str:
        return _patch_of(text, cells, self.titles).on_text(text)


class _JsonLines(_Lines):
    def records(self) -> Iterator[Record]:
        return (self._object(at, line) for at, line in enumerate(self._lines) if line.strip())

    def with_column(self, title: str) -> bytes:
        return self._text.encode("".join(_with_key(line, title) for line in self._lines))


class _JsonArray(Sheet):
    unit = "entry"

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        entries = lenient_json.parse(lenient_json.standard(data), list[msgspec.Raw])
        self._entries = [lenient_json.restored(bytes(entry)).decode() for entry in entries]

    def records(self) -> Iterator[Record]:
        return (self._object(at, entry) for at, entry in enumerate(self._entries))

    def edited(self, change: Change) -> bytes:
        patch = Patch()
        for at, copies in enumerate(map(change, self.records())):
            text = self._entries[at]
            own = _patch_of(text, copies[0], self.titles) if copies else {(): GONE}
            patch |= {(at, *pointer): value for pointer, value in own.items()}
            for cells in copies[1:]:
                patch.append((), json.loads(_patch_of(text, cells, self.titles).on_text(text)))
        return patch.on_file(self.data)

    def extended(self, others: Sequence["_JsonArray"]) -> bytes:
        return self._of(entry for each in (self, *others) for entry in each._entries)

    def with_column(self, title: str) -> bytes:
        return self._of(_with_key(entry, title) for entry in self._entries)

    def _of(self, entries: Iterable[str]) -> bytes:
        return Text.of(self.data).encode("[" + ",\n".join(entries) + "]\n")


class _Csv(_Lines):
    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._first, self._delimiter, titles = _header(self._lines)
        self._columns = list(map(column_key, titles))
        self.titles = {column_key(title): title.strip() for title in titles}

    def records(self) -> Iterator[Record]:
        lines, columns, delimiter, start = self._lines, self._columns, self._delimiter, self._first
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        try:
            for cells in reader if columns else ():
                end, fields = self._first + reader.line_num, dict(zip(columns, cells, strict=False))
                if end > start + 1 and "".join(lines[start:end]).count('"') % 2:
                    raise BrokenFileError("a quote is never closed. Close it.", start + 1)
                if "".join(cells[len(columns) :]).strip() and not cells[0].startswith("#"):
                    fault = f"more cells than columns. Quote any {delimiter!r}."
                    yield Record(start, end, fields, fault)
                elif "".join(cells).strip() and not _is_header(cells, columns):
                    yield Record(start, end, fields)
                start = end
        except csv.Error as error:
            raise BrokenFileError(f"not valid CSV: {error}. Repair it.", start + 1) from error

    def extended(self, others: Sequence[Any]) -> bytes:
        """Where the columns differ, the table is written anew with all of them."""
        form = self._columns, self._delimiter
        if not self._first or all((each._columns, each._delimiter) == form for each in others):
            return super().extended(others)
        titles = {k: v for each in (self, *others) for k, v in (each.titles | self.titles).items()}
        writer = csv.writer(table := io.StringIO(), delimiter=self._delimiter, lineterminator="\n")
        writer.writerow(titles.values())
        for each in (self, *others):
            writer.writerows(map(record.fields.get, titles) for record in each.records())
        return self._text.encode("".join(self._lines[: self._first - 1]) + table.getvalue())

    def with_column(self, title: str) -> bytes:
        if not self._first:
            return self.data
        lines, width = list(self._lines), len(self._columns)
        added = {r.end - 1: self._delimiter * (width + 1 - len(r.fields)) for r in self.records()}
        for at, more in (added | {self._first - 1: self._delimiter + title}).items():
            text = lines[at].rstrip("\r\n")
            lines[at] = text + more + lines[at][len(text) :]
        return self._text.encode("".join(lines))

    def _with(self, text: str, record: Record, cells: Cells) -> str:
        ends = re.escape(self._delimiter)
        pattern = rf'(?:^|(?<={ends})) *("(?:[^"]|"")*"[^{ends}\r\n]*|[^{ends}\r\n]*)'
        for column, old in reversed(list(zip(self._columns, re.finditer(pattern, text)))):  # noqa: B905
            if (new := cells.get(column)) is not None:
                new = new.on_text(record.fields[column]) if isinstance(new, Patch) else new
                if old[1].startswith('"') or re.search(rf'[{ends}"\r\n]', new):
                    new = '"' + new.replace('"', '""') + '"'
                text = text[: old.start(1)] + new + text[old.end(1) :]
        return text


def _with_key(text: str, key: str) -> str:
    return re.sub(r"(?<=[^\s{])(?=\s*\}\s*\Z)", f', "{key}": ""', text, count=1)


def _patch_of(text: str, cells: Cells, titles: dict[str, str]) -> Patch:
    """Of the JSON object that has these cells."""
    patch, fields = Patch(), json.loads(text) if cells else {}
    inner = fields["data"] if isinstance(fields.get("data"), dict) else {}
    places: dict[str, tuple[Pointer, Any]]
    places = {column_key(name): ((name,), old) for name, old in fields.items()}
    places |= {column_key(name): (("data", name), old) for name, old in inner.items()}
    for column, new in cells.items():
        place, old = places.get(column, ((titles.get(column, column),), None))
        if isinstance(new, Patch) and isinstance(old, str):
            patch[place] = new.on_text(old)
        elif isinstance(new, Patch):
            patch |= {(*place, *pointer): value for pointer, value in new.items()}
        else:
            patch[place] = new
    return patch


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:MAX_HEADER]], delimiter=delimiter, skipinitialspace=True), [])


def _is_header(cells: list[str], columns: list[str]) -> bool:
    """Files that were joined repeat it."""
    is_likely = "." not in cells[0] and cells[0][:1].lower() == columns[0][:1]
    return is_likely and list(map(column_key, cells)) == columns


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The first line of data, the delimiter and the titles.

    The header is the fullest line above the first that names a file, if possible one with a usual
    title for the column of paths.
    """
    best: tuple[int, str, list[str]] = (0, ",", [])
    best_rank = (False, 0)
    for number, line in enumerate(lines[:HEADER_LINES]):
        rows = sorted(((d, _cells(line, d)) for d in DELIMITERS), key=lambda row: -len(row[1]))
        for delimiter, cells in rows:
            is_file = [has_image_extension(cell.strip()) for cell in cells]
            if any(is_file):
                if best_rank[0] or len(best[2]) >= len(cells):
                    return best
                titles = UNTITLED.get(len(cells)) if is_file[0] else None
                return number, delimiter, titles or [f"column {n + 1}" for n in range(len(cells))]
        for delimiter, cells in rows:
            keys = list(map(column_key, cells))
            if (rank := (not set(keys).isdisjoint(PATH_COLUMNS), sum(map(bool, keys)))) > best_rank:
                best, best_rank = (number + 1, delimiter, cells), rank
    return best
