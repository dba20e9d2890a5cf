"""A Parquet file as a list of records."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
from pyarrow import parquet

from pixsift.annotations.json_patch import Patch
from pixsift.annotations.sheets import UNCHANGED, Change, Record, Sheet, column_key
from pixsift.annotations.text import BrokenFileError

ROWS_AT_ONCE = 1000


class ParquetSheet(Sheet):
    unit = "row"

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        try:
            self._table = parquet.ParquetFile(pa.BufferReader(data)).read()
        except (pa.ArrowException, OSError, ValueError) as error:
            raise BrokenFileError("not a valid Parquet file. Write it again.") from error
        self.titles = {column_key(name): name for name in self._table.column_names}

    def records(self) -> Iterator[Record]:
        for start in range(0, self._table.num_rows, ROWS_AT_ONCE):
            rows = self._table.slice(start, ROWS_AT_ONCE).to_pylist()
            for at, row in enumerate(rows, start):
                yield Record(at, at + 1, {key: row[name] for key, name in self.titles.items()})

    def edited(self, change: Change) -> bytes:
        changes = list(map(change, self.records()))
        if all(each == UNCHANGED for each in changes):
            return self.data
        rows = pa.array([at for at, copies in enumerate(changes) for _ in copies], pa.int64())
        table, kept = self._table.take(rows), [cells for copies in changes for cells in copies]
        for key in {key for each in kept for key in each}:
            old = zip(kept, table[name := self.titles[key]].to_pylist(), strict=True)
            cells = [_changed(cell, each.get(key, cell)) for each, cell in old]
            with _fitting():
                column = pa.array(cells, (field := table.field(name)).type)
            table = table.set_column(table.column_names.index(name), field, column)
        return _written(table)

    def with_column(self, title: str) -> bytes:
        return _written(self._table.append_column(title, pa.repeat("", self._table.num_rows)))

    def extended(self, others: Sequence["ParquetSheet"]) -> bytes:
        tables = [each._table for each in (self, *others)]
        with _fitting():
            return _written(pa.concat_tables(tables, promote_options="permissive"))


def _changed(old: Any, new: Any) -> Any:
    if not isinstance(new, Patch):
        return new
    return new.on_text(old) if isinstance(old, str) else json.loads(new.on_text(json.dumps(old)))


@contextmanager
def _fitting() -> Iterator[None]:
    try:
        yield
    except pa.ArrowException as error:
        raise BrokenFileError(f"a column cannot hold its new values: {error}.") from error


def _written(table: Any) -> bytes:
    parquet.write_table(table, file := pa.BufferOutputStream())
    return bytes(file.getvalue())
