"""Columns as files that code reads back exactly. A spreadsheet never runs the CSV."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple, TypeGuard

import msgspec
import numpy as np
from numpy.typing import NDArray

from pixsift.errors import InvalidInputError
from pixsift.output.sinks import Pipe

Column = NDArray[Any] | Sequence[str]
Table = Mapping[str, Column]

# About a megabyte of text at a time.
CHUNK_ROWS = 4096
# Large enough to compress well, and a few megabytes at most.
ROW_GROUP_ROWS = 65_536
# A float32 holds no more for certain. Whole digits, as of an area, are all kept.
SIGNIFICANT_DIGITS = 6
# A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
# Before such a cell. A path still opens the same file with its own.
PATH_GUARD, TEXT_GUARD = "./", "'"
PATH_COLUMNS = ("path", "file", "keeper_path")
# Spreadsheets also split at semicolons or tabs, by their locale.
NEEDS_QUOTES = re.compile(r'[,";\t\r\n]')
LINE_BREAK, NOT_UTF8 = re.compile("[\r\n]"), re.compile("[\ud800-\udfff]")


def csv_chunks(table: Table) -> Iterator[bytes]:
    """The header, then the rows a few thousand at a time. A name keeps its bytes, UTF-8 or not."""
    yield _lines([",".join(_csv_texts(list(table), TEXT_GUARD))])
    for part in _parts(table, CHUNK_ROWS):
        # Readers drop an empty line, which a single column can give.
        yield _lines([",".join(row) or '""' for row in zip(*_csv_columns(part), strict=True)])


def jsonl_chunks(table: Table) -> Iterator[bytes]:
    """An object on each line, in ASCII. Python reads even a name that is not UTF-8 back."""
    row, encoder = msgspec.defstruct("Row", list(table), gc=False), msgspec.json.Encoder()
    for part in _parts(table, CHUNK_ROWS):
        values = (_numbers(c) if _is_numbers(c) else _json_texts(c) for c in part.values())
        yield encoder.encode_lines(map(row, *values))


def list_chunks(table: Table) -> Iterator[bytes]:
    """The `path` column, a path on each line. A refusal comes before the first chunk."""
    paths = {"path": table["path"]}
    _refuse(paths, LINE_BREAK, "has a line break, which a plain list cannot hold")
    return (_lines(_texts(part["path"])) for part in _parts(paths, CHUNK_ROWS))


def parquet_chunks(table: Table) -> Iterator[bytes]:
    """A row group at a time. A refusal comes before the first chunk."""
    texts = {name: column for name, column in table.items() if not _is_numbers(column)}
    _refuse(texts, NOT_UTF8, "is not UTF-8, which Parquet cannot hold")
    return _row_groups(table)


class TableFormat(NamedTuple):
    chunks: Callable[[Table], Iterator[bytes]]
    extension: str
    media_type: str


TABLE_FORMATS = {
    "csv": TableFormat(csv_chunks, ".csv", "text/csv"),
    "jsonl": TableFormat(jsonl_chunks, ".jsonl", "application/jsonl"),
    "parquet": TableFormat(parquet_chunks, ".parquet", "application/vnd.apache.parquet"),
    "txt": TableFormat(list_chunks, ".txt", "text/plain"),
}


def _parts(table: Table, rows: int) -> Iterator[Table]:
    for start in range(0, max(map(len, table.values()), default=0), rows):
        yield {name: column[start : start + rows] for name, column in table.items()}


def _is_numbers(column: Column) -> TypeGuard[NDArray[Any]]:
    return isinstance(column, np.ndarray) and column.dtype.kind in "biuf"


def _texts(column: Column) -> Sequence[str]:
    return np.ma.filled(column, "").tolist() if isinstance(column, np.ndarray) else column


def _numbers(column: NDArray[Any]) -> list[Any]:
    """What is missing is None or NaN, both of which msgspec writes as null."""
    if column.dtype.kind != "f":
        return list(column.tolist())
    values = np.ma.filled(column, np.nan).astype(np.float64)
    # Rounded, a float's shortest text is short, and msgspec writes that far quicker than `%g`.
    with np.errstate(all="ignore"):
        places = np.nan_to_num(SIGNIFICANT_DIGITS - np.ceil(np.log10(abs(values))), posinf=0)
        scale = 10 ** places.clip(0)
        return list((np.rint(values * scale) / scale).tolist())


def _refuse(texts: Table, pattern: re.Pattern[str], reason: str) -> None:
    for part in _parts(texts, ROW_GROUP_ROWS):
        for column in map(_texts, part.values()):
            if pattern.search("".join(column)):
                text = next(filter(pattern.search, column))
                raise InvalidInputError(
                    f"{text!r} {reason}. Rename it, or export CSV or JSON Lines."
                )


def _lines(lines: Sequence[str]) -> bytes:
    return ("\n".join(lines) + "\n").encode("utf-8", "surrogateescape")


def _json_texts(column: Column) -> Iterator[msgspec.Raw]:
    """msgspec itself would refuse a name that is not UTF-8."""
    return map(msgspec.Raw, map(encode_basestring_ascii, _texts(column)))


def _csv_columns(part: Table) -> Iterator[Sequence[str]]:
    """Numbers that stand side by side come as one column: a JSON array without its brackets."""
    for are_numbers, names in groupby(part, lambda name: _is_numbers(part[name])):
        if are_numbers:
            rows = zip(*(_numbers(np.asanyarray(part[name])) for name in names), strict=True)
            text = msgspec.json.encode(list(rows)).decode().replace("null", "")
            yield text.replace(".0,", ",").replace(".0]", "]")[2:-2].split("],[")
        else:
            for name in names:
                guard = PATH_GUARD if name in PATH_COLUMNS else TEXT_GUARD
                yield _csv_texts(_texts(part[name]), guard)


def _csv_texts(texts: Sequence[str], guard: str) -> list[str]:
    cells = [guard + text if text.startswith(FORMULA_STARTS) else text for text in texts]
    if not NEEDS_QUOTES.search("".join(cells)):
        return cells
    return [_quoted(cell) if NEEDS_QUOTES.search(cell) else cell for cell in cells]


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _row_groups(table: Table) -> Iterator[bytes]:
    import pyarrow as arrow  # type: ignore[import-untyped, unused-ignore]
    from pyarrow import parquet

    def array(column: Column) -> Any:
        if not _is_numbers(column):
            return arrow.array(_texts(column), arrow.string())
        values = np.ma.getdata(column)
        return arrow.array(values, mask=np.ma.getmaskarray(column) | np.isnan(values))

    pipe, schema = Pipe(), arrow.schema((name, array(c[:0]).type) for name, c in table.items())
    with parquet.ParquetWriter(pipe, schema) as writer:
        for part in _parts(table, ROW_GROUP_ROWS):
            writer.write_table(arrow.table(list(map(array, part.values())), schema=schema))
            yield pipe.take()
    yield pipe.take()
