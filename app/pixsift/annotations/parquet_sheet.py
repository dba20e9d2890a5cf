"""A Parquet file as a list of records."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
from pyarrow import parquet

from pixsift.annotations.sheets import Change, Record, Sheet, column_key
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
        if all(each == {} for each in changes):
            return self.data
        table = self._table.filter(pa.array([each is not None for each in changes]))
        if renamed := {old: new for each in changes for old, new in (each or {}).items()}:
            table = pa.Table.from_pydict(_renamed(table.to_pydict(), renamed), table.schema)
        file = pa.BufferOutputStream()
        parquet.write_table(table, file)
        return bytes(file.getvalue())


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(each, names) for key, each in value.items()}
    if isinstance(value, list):
        return [_renamed(each, names) for each in value]
    return names.get(value, value) if isinstance(value, str) else value
