"""A Parquet file again, with its own schema, without some rows and with some cells changed.

Images are read by the index, as the scan read them. So no more of them are held than make a row
group, and a damaged page costs the export no more than it cost the scan.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
from pyarrow import parquet

from pixsift.output.shards.changes import Changes
from pixsift.output.sinks import Pipe
from pixsift.sources.shards.index import Record, sample_of
from pixsift.sources.shards.parquet import ROWS_AT_ONCE, Table, stem_for, with_classes
from pixsift.sources.shards.pieces import CODECS
from pixsift.sources.shards.window import Window

GROUP_BYTES = 2**24
# A page can end only after this many values. pyarrow's 1,024 photographs would be a large one.
VALUES_A_TURN = 8
# Of a column with lists of images, which pyarrow reads.
NESTED_ROWS = 16


def parquet_chunks(changes: Changes) -> Iterator[bytes]:
    """A refusal comes before the first chunk."""
    if not changes.edits and not changes.written:
        return _opened_late(changes)
    return _Rewriting(changes, Table(changes.window(), [])).checked().chunks()


def filtered(file: Window, columns: list[str], stays: Callable[[Record], bool]) -> Iterator[bytes]:
    """A table without images, of which `stays` sees those of these columns that it has."""
    table = Table(file, [])
    columns = [name for name in columns if name in table.schema.names]
    kept = (
        [batch.filter(pa.array(map(stays, batch.select(columns).to_pylist()), pa.bool_()))]
        for batch in table.reader.iter_batches(use_threads=False)
    )
    return _written(table, kept)


def _opened_late(changes: Changes) -> Iterator[bytes]:
    """So that the footers of all shards are not held at once."""
    yield from _Rewriting(changes, Table(changes.window(), [])).chunks()


@dataclass
class _Rewriting:
    changes: Changes
    table: Table

    @cached_property
    def _names(self) -> dict[str, str]:
        """By stem."""
        return {name.rpartition(".")[0]: name for name, _ in self.changes.index.sizes()}

    @cached_property
    def _flat(self) -> dict[str, tuple[int, bool]]:
        """The columns with one image a row: its leaf, and whether that is the first of images."""
        found, leaves = {}, self.table.image_leaves
        for order, (leaf, top) in enumerate(leaves.items()):
            type = self.table.schema.field(top).type
            parts = [part.name for part in type] if pa.types.is_struct(type) else []
            if not type.num_fields or sorted(parts) == ["bytes", "path"]:
                found[top] = leaf, not order
        return found

    @cached_property
    def _cells(self) -> dict[str, dict[int, Any]]:
        """By column and row, those that change."""
        table, cells = self.table, {name: dict[int, Any]() for name in self.table.schema.names}
        for key, edit in self.changes.edits.items():
            for title, cell in edit.items():
                column = table.label_column if title == "label" and table.label_column else title
                if column not in cells:
                    raise self.changes.refusal(f"it has no column {column!r}")
                cells[column][int(key)] = with_classes(
                    table.features.get(column), cell, self._number
                )
        return cells

    def checked(self) -> "_Rewriting":
        for column, cells in self._cells.items():
            try:
                pa.array(list(cells.values()), self.table.schema.field(column).type)
            except (pa.ArrowException, OverflowError):
                raise self.changes.refusal(
                    f"its column {column!r} cannot hold the new values"
                ) from None
        if self.changes.written and len(self._flat) < len(self.table.image_leaves):
            raise self.changes.refusal("an image among lists of images cannot be repaired")
        return self

    def chunks(self) -> Iterator[bytes]:
        return _written(self.table, self._groups())

    def _groups(self) -> Iterator[list[Any]]:
        """The row groups stay, but a large one is cut."""
        staying = (name for name in self._names.values() if name not in self.changes.going)
        self.changes.source.expect([f"{self.changes.shard}/{name}" for name in staying])
        for group, rows in self.table.groups():
            held, size = [], 0
            for batch in self._batches(group, rows):
                held.append(batch)
                if (size := size + batch.nbytes) >= GROUP_BYTES:
                    yield held
                    held, size = [], 0
            yield held

    def _batches(self, group: int, rows: range) -> Iterator[Any]:
        table = self.table
        step = ROWS_AT_ONCE if len(self._flat) == len(table.image_leaves) else NESTED_ROWS
        # Of a column of images, only the paths.
        fields = [
            pa.field(f"{f.name}.path", pa.struct([f.type.field("path")]))
            if f.name in self._flat
            else f
            for f in table.schema
            if f.name not in self._flat or f.type.num_fields
        ]
        columns = [table.cells(group, rows, field, step) for field in fields]
        for start, *arrays in zip(range(0, len(rows), step), *columns, strict=True):
            found = dict(zip((field.name for field in fields), arrays, strict=True))
            for some in self._staying(rows[start : start + step]):
                places = pa.array([row - rows[start] for row in some])
                own = {name: array.take(places) for name, array in found.items()}
                made = [self._column(field, some, own) for field in table.schema]
                yield pa.RecordBatch.from_arrays(made, schema=table.schema)

    def _staying(self, rows: range) -> Iterator[list[int]]:
        """As many at a time as are not too large."""
        some, size, index = [], 0, self.changes.index
        for row in rows:
            if self._stays.get(key := stem_for(row, 0, True), not index.is_damaged):
                some.append(row)
                size += place.size if (place := index.find(self._names.get(key, ""))) else 0
            if some and (size >= GROUP_BYTES // 4 or row == rows[-1]):
                yield some
                some, size = [], 0

    @cached_property
    def _stays(self) -> dict[str, bool]:
        """By sample. A row without an image stays, unless damage may have taken that."""
        return {sample_of(name): name not in self.changes.going for name in self._names.values()}

    def _column(self, field: Any, rows: list[int], read: dict[str, Any]) -> Any:
        if field.name not in self._flat:
            if (cells := self._cells[field.name]).keys().isdisjoint(rows):
                return read[field.name]
            old = zip(rows, read[field.name].to_pylist(), strict=True)
            return pa.array([cells.get(row, cell) for row, cell in old], field.type)
        images = [self._image(stem_for(row, *self._flat[field.name])) for row in rows]
        if not field.type.num_fields:
            return pa.array(images, field.type)
        paths = read[f"{field.name}.path"]
        parts = {"bytes": pa.array(images, field.type.field("bytes").type), "path": paths.field(0)}
        is_null = pa.array(
            [not (i is not None or p.is_valid) for i, p in zip(images, paths, strict=True)]
        )
        return pa.StructArray.from_arrays(
            [parts[f.name] for f in field.type], fields=[*field.type], mask=is_null
        )

    def _image(self, stem: str) -> bytes | None:
        if (name := self._names.get(stem)) is None:
            return None
        if name in self.changes.written:
            return b"".join(self.changes.written[name])
        with self.changes.source.open(f"{self.changes.shard}/{name}") as file:
            return file.read()

    def _number(self, names: list[str], name: Any) -> Any:
        if isinstance(name, str) and name not in names:
            raise self.changes.refusal(f"{name!r} is none of its classes")
        return names.index(name) if isinstance(name, str) else name


def _written(table: Table, groups: Iterable[list[Any]]) -> Iterator[bytes]:
    """Images are stored as they are, as `datasets` does. The rest keeps its compression."""
    metadata, pipe = table.metadata, Pipe()
    parquet.write_table(table.schema.empty_table(), probe := pa.BufferOutputStream())
    leaves = [leaf.path for leaf in parquet.read_metadata(pa.BufferReader(probe.getvalue())).schema]
    codecs = {
        path: codec if codec in CODECS else "NONE"
        for at, path in enumerate(leaves if metadata.num_row_groups else ())
        if at not in table.image_leaves and (codec := metadata.row_group(0).column(at).compression)
    }
    options = {"compression": codecs, "use_dictionary": [*codecs], "write_statistics": [*codecs]}
    with parquet.ParquetWriter(
        pipe, table.schema, write_batch_size=VALUES_A_TURN, write_page_index=True, **options
    ) as writer:
        for batches in groups:
            if any(batches):
                writer.write_table(pa.Table.from_batches(batches, table.schema))
                yield pipe.take()
        known = {b"ARROW:schema", *(table.schema.metadata or ())}
        writer.add_key_value_metadata(
            {k: v for k, v in (metadata.metadata or {}).items() if k not in known}
        )
    yield pipe.take()
