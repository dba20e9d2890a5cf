"""Columns as files that code reads back exactly. A spreadsheet never runs the CSV."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pixsift.errors import InvalidInputError, UnavailableError
from pixsift.formats.sinks import Pipe

Column = NDArray[Any] | Sequence[str]

# About a megabyte of text at a time.
CHUNK_ROWS = 4096
# Large enough to compress well, and a few megabytes at most.
ROW_GROUP_ROWS = 65_536
# A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
# Spreadsheets also split at semicolons or tabs, by their locale.
NEEDS_QUOTES = re.compile(r'[,";\t\r\n]')
BOOLEANS = np.array(["false", "true"], object)
NOT_UTF8 = re.compile("[\ud800-\udfff]")


def csv_chunks(columns: Mapping[str, Column]) -> Iterator[bytes]:
    """The header, then the rows a few thousand at a time. A name keeps its bytes, UTF-8 or not."""
    yield _encoded([",".join(_texts(list(columns), "'"))])
    for start in range(0, _length(columns), CHUNK_ROWS):
        cells = [
            _cells(name, column[start : start + CHUNK_ROWS]) for name, column in columns.items()
        ]
        # Readers drop an empty line, which a single column can give.
        yield _encoded([",".join(row) or '""' for row in zip(*cells, strict=True)])


def jsonl_chunks(columns: Mapping[str, Column]) -> Iterator[bytes]:
    """An object on each line, in ASCII. Python reads even a name that is not UTF-8 back."""
    encode = json.JSONEncoder(separators=(",", ":")).encode
    for start in range(0, _length(columns), CHUNK_ROWS):
        cells = [_json_values(column[start : start + CHUNK_ROWS]) for column in columns.values()]
        rows = zip(*cells, strict=True)
        yield _encoded([encode(dict(zip(columns, row, strict=True))) for row in rows])


def list_chunks(columns: Mapping[str, Column]) -> Iterator[bytes]:
    """The `path` column, a path on each line. A refusal comes before the first chunk."""
    paths = columns["path"]
    _refuse(paths, re.compile("[\r\n]"), "has a line break, which a plain list cannot hold")
    starts = range(0, len(paths), CHUNK_ROWS)
    return (_encoded(list(paths[start : start + CHUNK_ROWS])) for start in starts)


def parquet_chunks(columns: Mapping[str, Column]) -> Iterator[bytes]:
    """A row group at a time. A refusal comes before the first chunk."""
    for column in columns.values():
        if not isinstance(column, np.ndarray) or column.dtype.kind in "OU":
            _refuse(column, NOT_UTF8, "is not UTF-8, which Parquet cannot hold")
    try:
        import pyarrow.parquet  # type: ignore[import-untyped, unused-ignore]
    except ImportError as error:
        raise UnavailableError("Parquet needs pyarrow. Run `pip install pyarrow`.") from error
    return _row_groups(pyarrow, columns)


class TableFormat(NamedTuple):
    chunks: Callable[[Mapping[str, Column]], Iterator[bytes]]
    extension: str
    media_type: str


TABLE_FORMATS = {
    "csv": TableFormat(csv_chunks, ".csv", "text/csv"),
    "jsonl": TableFormat(jsonl_chunks, ".jsonl", "application/jsonl"),
    "parquet": TableFormat(parquet_chunks, ".parquet", "application/vnd.apache.parquet"),
    "txt": TableFormat(list_chunks, ".txt", "text/plain"),
}


def _length(columns: Mapping[str, Column]) -> int:
    return max(map(len, columns.values()), default=0)


def _refuse(texts: Column, pattern: re.Pattern[str], reason: str) -> None:
    for text in texts:
        if isinstance(text, str) and pattern.search(text):
            raise InvalidInputError(f"{text!r} {reason}. Rename it, or export CSV or JSON Lines.")


def _json_values(column: Column) -> list[Any]:
    if not isinstance(column, np.ndarray):
        return list(column)
    if column.dtype.kind != "f":
        return list(column.tolist())
    return [float(cell) if cell else None for cell in _cells("", np.ma.masked_invalid(column))]


def _row_groups(arrow: Any, columns: Mapping[str, Column]) -> Iterator[bytes]:
    def group(start: int) -> Any:
        span = slice(start, start + ROW_GROUP_ROWS)
        return arrow.table({name: _arrow(arrow, column[span]) for name, column in columns.items()})

    pipe = Pipe()
    with arrow.parquet.ParquetWriter(pipe, group(_length(columns)).schema) as writer:
        for start in range(0, _length(columns), ROW_GROUP_ROWS):
            writer.write_table(group(start))
            yield pipe.take()
    yield pipe.take()


def _arrow(arrow: Any, column: Column) -> Any:
    if not isinstance(column, np.ndarray):
        return arrow.array(list(column), arrow.string())
    kind = arrow.string() if column.dtype.kind in "OU" else None
    return arrow.array(np.ma.getdata(column), kind, mask=_missing(column))


def _missing(column: NDArray[Any]) -> NDArray[np.bool_]:
    missing = np.ma.getmaskarray(column)
    return missing | np.isnan(np.ma.getdata(column)) if column.dtype.kind == "f" else missing


def _encoded(lines: list[str]) -> bytes:
    return ("\n".join(lines) + "\n").encode("utf-8", "surrogateescape")


def _cells(name: str, column: Column) -> list[str]:
    guard = "./" if name in ("path", "file", "keeper_path") else "'"
    if not isinstance(column, np.ndarray):
        return _texts(column, guard)
    values, missing = np.ma.getdata(column), _missing(column)
    if not missing.any():
        return _formatted(values, guard)
    cells = np.full(len(values), "", object)
    cells[~missing] = _formatted(values[~missing], guard)
    return list(cells)


def _formatted(values: NDArray[Any], guard: str) -> list[str]:
    match values.dtype.kind:
        case "b":
            return list(BOOLEANS[values.astype(np.uint8)].tolist())
        case "f":
            return ("%.6g " * len(values) % tuple(values.tolist())).split()
        case "i" | "u":
            return list(map(str, values.tolist()))
    return _texts(values.tolist(), guard)


def _texts(texts: Sequence[str], guard: str) -> list[str]:
    cells = [guard + text if text.startswith(FORMULA_STARTS) else text for text in texts]
    if not NEEDS_QUOTES.search("".join(cells)):
        return cells
    return [_quoted(cell) if NEEDS_QUOTES.search(cell) else cell for cell in cells]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
