"""Columns as CSV that code reads back exactly and a spreadsheet never runs."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Column = NDArray[Any] | Sequence[str]

# About a megabyte of text at a time.
CHUNK_ROWS = 4096
# A spreadsheet takes a cell that starts with one of these for a formula.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
# Spreadsheets also split at semicolons or tabs, by their locale.
NEEDS_QUOTES = re.compile(r'[,";\t\r\n]')
BOOLEANS = np.array(["false", "true"], object)


def csv_chunks(columns: Mapping[str, Column]) -> Iterator[bytes]:
    """The header, then the rows a few thousand at a time. A name keeps its bytes, UTF-8 or not."""
    yield _encoded([",".join(_texts(list(columns), "'"))])
    for start in range(0, max(map(len, columns.values()), default=0), CHUNK_ROWS):
        cells = [
            _cells(name, column[start : start + CHUNK_ROWS]) for name, column in columns.items()
        ]
        # Readers drop an empty line, which a single column can give.
        yield _encoded([",".join(row) or '""' for row in zip(*cells, strict=True)])


def _encoded(lines: list[str]) -> bytes:
    return ("\n".join(lines) + "\n").encode("utf-8", "surrogateescape")


def _cells(name: str, column: Column) -> list[str]:
    guard = "./" if name == "path" else "'"
    if not isinstance(column, np.ndarray):
        return _texts(column, guard)
    values, missing = np.ma.getdata(column), np.ma.getmaskarray(column)
    if values.dtype.kind == "f":
        missing = missing | np.isnan(values)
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
