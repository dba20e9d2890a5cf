"""Reading a table of paths with numbers: CSV, JSON Lines, Parquet or NumPy's .npz."""

import csv
import io
import json
import zipfile
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as arrow  # type: ignore[import-untyped, unused-ignore]
from pyarrow import compute, parquet
from pyarrow import csv as arrow_csv
from pyarrow import json as arrow_json

from pixsift.annotations.names import has_image_extension
from pixsift.annotations.sheets import DELIMITERS, HEADER_LINES, PATH_COLUMNS, column_key
from pixsift.annotations.text import Text
from pixsift.arrays import Array
from pixsift.errors import InvalidInputError, LimitError

MAX_BYTES = 2 * 10**9
# Room for one row of thousands of numbers.
BLOCK_BYTES = 2**24
TIME = "timestamp_ms"
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_DECIMAL_COMMA = r"^( *[+-]?\d*),(\d+(?:[eE][+-]?\d+)? *)$"


@dataclass(frozen=True)
class Numbers:
    """By title, a float32 column or a matrix with a row for each path. What is missing is NaN.

    `times` tell a video's frames apart, and are -1 for a still.
    """

    paths: list[str]
    times: Array
    columns: dict[str, Array]


def read_numbers(source: Any) -> Numbers:
    """From a file's bytes, or from what Arrow takes for a table, such as a data frame."""
    try:
        table = _table(source) if isinstance(source, bytes) else arrow.table(source)
    except (
        arrow.ArrowException,
        OSError,
        ValueError,
        TypeError,
        RecursionError,
        csv.Error,
        zipfile.BadZipFile,
    ) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InvalidInputError(
            f"That is not a table in CSV, JSON Lines, Parquet or .npz: {cause}"
        ) from None
    titles = [title.strip() for title in table.column_names]
    if any(map(has_image_extension, titles)):
        raise InvalidInputError("The table has no titles. Add a first line such as: path,loss")
    if repeated := [title for at, title in enumerate(titles) if title and title in titles[:at]]:
        raise InvalidInputError(f"Two columns have the title {repeated[0]!r}. Rename one.")
    place = _path_column(table, titles)
    paths = [path or "" for path in table.column(place).cast(arrow.string()).to_pylist()]
    named = np.array([bool(path.strip()) for path in paths], bool)
    columns = {
        title: numbers[named]
        for at, title in enumerate(titles)
        if at != place and not _is_index(title)
        if (numbers := _numbers(table.column(at), title, paths)) is not None
    }
    times = np.nan_to_num(columns.pop(TIME, np.full(named.sum(), -1)), nan=-1).astype(np.int64)
    with np.errstate(over="ignore"):
        columns = {
            title: column.astype(np.float32, copy=False) for title, column in columns.items()
        }
    if not (columns and named.any()):
        raise InvalidInputError(
            "The table has no numbers. It needs paths with numbers beside them."
        )
    return Numbers([path for path in paths if path.strip()], times, columns)


def read_file(path: Path) -> Numbers:
    try:
        _require_within_limit(path.stat().st_size)
        return read_numbers(path.read_bytes())
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None


def _require_within_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitError(f"An import has at most {MAX_BYTES // 10**9} GB.")


def _table(data: bytes) -> arrow.Table:
    if data.startswith(b"PAR1"):
        return parquet.ParquetFile(arrow.BufferReader(data)).read()
    if data.startswith(b"\x93NUMPY"):
        raise ValueError("an .npy file has no paths. Use numpy.savez(file, path=..., vector=...).")
    if data.startswith(b"PK"):
        return _arrays(data)
    text = Text.of(data).text.lstrip("\r\n ")
    if text.startswith("["):
        return arrow.Table.from_struct_array(arrow.array(json.loads(text)))
    if text.startswith("{"):
        options = arrow_json.ReadOptions(block_size=BLOCK_BYTES)
        return arrow_json.read_json(arrow.BufferReader(text.encode()), options)
    return _csv(text)


def _arrays(data: bytes) -> arrow.Table:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not all(name.endswith(".npy") for name in archive.namelist()):
            raise ValueError("it is an archive or a workbook. Save the table as CSV.")
        _require_within_limit(sum(entry.file_size for entry in archive.infolist()))

    def column(array: Array) -> Any:
        if array.ndim != 2:
            return array
        return arrow.FixedSizeListArray.from_arrays(array.ravel(), array.shape[1])

    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return arrow.table({name: column(array) for name, array in arrays.items()})


def _csv(text: str) -> arrow.Table:
    """Every cell as text, so that a name keeps its zeros and a bad number can be named."""
    lines = list(islice(io.StringIO(text[:BLOCK_BYTES], newline=""), HEADER_LINES)) or [""]
    rows = [
        (at, delimiter, next(csv.reader([line], delimiter=delimiter), []))
        for at, line in enumerate(lines)
        for delimiter in DELIMITERS
    ]
    titled = [row for row in rows if not set(map(column_key, row[2])).isdisjoint(PATH_COLUMNS)]
    first, delimiter, titles = max(titled or rows[: len(DELIMITERS)], key=lambda row: len(row[2]))
    table = arrow_csv.read_csv(
        arrow.BufferReader(text[sum(map(len, lines[:first])) :].encode()),
        arrow_csv.ReadOptions(block_size=BLOCK_BYTES),
        arrow_csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            invalid_row_handler=lambda row: (
                "error" if row.text.strip(f" \t{delimiter}") else "skip"
            ),
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(titles, arrow.string())),
    )
    if delimiter != ";":
        return table
    # Spreadsheets write semicolons where the comma is the decimal sign.
    columns = [
        compute.replace_substring_regex(each, _DECIMAL_COMMA, r"\1.\2") for each in table.columns
    ]
    return arrow.table(columns, names=table.column_names)


def _path_column(table: arrow.Table, titles: list[str]) -> int:
    keys = list(map(column_key, titles))
    for key in ("path", "paths", *PATH_COLUMNS):
        if key in keys and not arrow.types.is_nested(table.schema.types[keys.index(key)]):
            return keys.index(key)
    for at, column in enumerate(table.columns):
        if len(column) and has_image_extension(str(column[0].as_py()).strip()):
            return at
    raise InvalidInputError("The table has no column of paths. Give that one the title path.")


def _is_index(title: str) -> bool:
    """What pandas writes for its row numbers."""
    return not title or title.startswith(("Unnamed: ", "__index_level_"))


def _numbers(column: arrow.ChunkedArray, title: str, paths: list[str]) -> Array | None:
    """None for a column of words."""
    kind, types = column.type, arrow.types
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return _matrix(column, title, paths) if _is_number(kind.value_type) else None
    if types.is_string(kind) or types.is_large_string(kind):
        cells = compute.utf8_lower(compute.utf8_trim_whitespace(column.fill_null("")))
        is_number = compute.match_substring_regex(cells, _NUMBER).to_numpy()
        is_word = ~is_number & ~compute.is_in(cells, arrow.array(_MISSING)).to_numpy()
        if is_word.sum() >= is_number.sum():
            return None
        if is_word.any():
            cell, path = column[row := int(is_word.argmax())].as_py(), paths[row]
            raise InvalidInputError(
                f"{title} of {path[:200]!r} is {cell[:60]!r}, which is not a number."
            )
        column = compute.if_else(is_number, cells, None)
    elif not _is_number(kind):
        return None
    return np.asarray(column.cast(arrow.float64(), safe=False).to_numpy())


def _matrix(column: arrow.ChunkedArray, title: str, paths: list[str]) -> Array | None:
    lengths = compute.list_value_length(column).fill_null(0).to_numpy()
    if not (width := int(lengths.max(initial=0))):
        return None
    if (lengths != width).any():
        row = int(np.argmax(lengths != width))
        raise InvalidInputError(
            f"{title} of {paths[row][:200]!r} has {lengths[row]} numbers, and others have {width}."
        )
    flat = compute.list_flatten(column).cast(arrow.float32(), safe=False)
    return np.asarray(flat.to_numpy()).reshape(-1, width)


def _is_number(kind: arrow.DataType) -> bool:
    types = arrow.types
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind))
