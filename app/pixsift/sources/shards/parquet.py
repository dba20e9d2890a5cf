"""Parquet with images: each is a member, named for its row, and the other cells are a list."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, islice
from typing import Any

import msgspec
import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]
from pyarrow import parquet

from pixsift.decoding.decoders import SIGNATURE
from pixsift.sources.archive_entries import is_damage
from pixsift.sources.extensions import IMAGE_EXTENSIONS, extension_of
from pixsift.sources.shards.index import IMAGES, Index, Members, Record
from pixsift.sources.shards.parquet_pages import Chunk, Value, is_readable
from pixsift.sources.shards.pieces import Pieces
from pixsift.sources.shards.window import Window

ROWS_AT_ONCE, BUFFER_BYTES = 512, 2**18
# A binary column holds images if half of its first values start as one does.
SAMPLED_VALUES = 8
EXTENSIONS = {"JPEG": "jpg", "JPEG2000": "jp2"}
# In the list, a longer cell only has to differ where the real ones do.
LONGEST_CELL = 200
UNREADABLE = (pa.ArrowException, OSError, ValueError)
NO_FOOTER = "it is damaged or cut short, and without its footer none of it can be read"
ODD_ENCODING = (
    "its images have an encoding that is not read. Write it again with pyarrow's defaults"
)

Change = Callable[[list[str], Any], Any]


class Table:
    """An open file. `flaws` grows as damage is met."""

    def __init__(self, file: Window, flaws: list[str]) -> None:
        self.file, self.flaws = file, flaws
        self.reader = parquet.ParquetFile(
            file.unbuffered(), buffer_size=BUFFER_BYTES, pre_buffer=False
        )
        self.schema, self.metadata = self.reader.schema_arrow, self.reader.metadata
        self.pieces = Pieces(object(), file.take, bytearray())

    @cached_property
    def features(self) -> dict[str, Any]:
        """How `datasets` describes each column."""
        with suppress(LookupError, TypeError, ValueError):
            return dict(json.loads(self.schema.metadata[b"huggingface"])["info"]["features"])
        return {}

    @cached_property
    def binary_leaves(self) -> dict[int, str]:
        """By number, the column that each belongs to."""
        tops = [field.name for field in self.schema for _ in range(_leaf_count(field.type))]
        leaves = map(self.metadata.schema.column, range(self.metadata.num_columns))
        return {
            at: tops[at]
            for at, leaf in enumerate(leaves)
            if leaf.physical_type == "BYTE_ARRAY" and leaf.logical_type.type == "NONE"
        }

    @cached_property
    def image_leaves(self) -> dict[int, str]:
        return {at: top for at, top in self.binary_leaves.items() if self._holds_images(at, top)}

    @cached_property
    def label_column(self) -> str | None:
        """The first of classes, where none is called so. The list has it as "label" too."""
        kinds = {
            name: each.get("_type")
            for name, each in self.features.items()
            if isinstance(each, dict)
        }
        found = (name for name, kind in kinds.items() if kind == "ClassLabel" and name != "split")
        return None if {"label", "labels"} & set(self.schema.names) else next(found, None)

    def groups(self) -> Iterator[tuple[int, range]]:
        """Each row group's number and rows."""
        first = 0
        for group in range(self.metadata.num_row_groups):
            count = self.metadata.row_group(group).num_rows
            yield group, range(first, first := first + count)

    def chunk(self, group: int, leaf: int, pieces: Pieces) -> Chunk:
        described = self.metadata.schema.column(leaf), self.metadata.row_group(group).column(leaf)
        return Chunk(self.file, pieces, *described)

    def cells(self, group: int, rows: range, field: Any, step: int = ROWS_AT_ONCE) -> Iterator[Any]:
        """A column in arrays of `step` rows, which are empty from any damage on."""
        done = 0
        try:
            for batch in self.reader.iter_batches(step, [group], [field.name], use_threads=False):
                if batch.num_rows != min(step, len(rows) - done):
                    break
                batch.validate(full=True)
                yield batch.column(0)
                done += batch.num_rows
        except UNREADABLE as error:
            _raise_unless_damage(error)
        if done < len(rows):
            self.note_damage(field.name)
            for start in range(done, len(rows), step):
                yield pa.nulls(min(step, len(rows) - start), field.type)

    def note_damage(self, column: str) -> None:
        self.flaws.append(f"its column {column} is damaged")

    def _holds_images(self, leaf: int, top: str) -> bool:
        if '"_type": "Image"' in json.dumps(self.features.get(top)):
            return True
        scratch = Pieces(object(), self.file.take, bytearray())
        chunks = (self.chunk(group, leaf, scratch) for group, _ in self.groups())
        values = chain.from_iterable(each.values() for each in chunks if is_readable(each.chunk))
        found = [bool(SIGNATURE.match(value.head)) for _, value in islice(values, SAMPLED_VALUES)]
        return 2 * sum(found) >= len(found) > 0


def index_parquet(file: Window) -> Index:
    members = Members()
    try:
        table = Table(file, members.flaws)
    except UNREADABLE as error:
        _raise_unless_damage(error)
        return Index("parquet", NO_FOOTER, has_samples=True)
    if not table.image_leaves:
        return Index()
    chunks = (
        table.chunk(g, at, table.pieces) for g, _ in table.groups() for at in table.image_leaves
    )
    if not all(is_readable(each.chunk) for each in chunks):
        return Index(flaw=ODD_ENCODING)
    fields = [field for field in table.schema if _is_listed(table, field)]
    without = 0
    for group, rows in table.groups():
        names = _add_images(members, table, group, rows)
        without += len(rows) - len(names)
        columns = [_listed(table, group, rows, field) for field in fields]
        for row, *cells in zip(rows, *columns, strict=True):
            if row in names and (fields or len(table.image_leaves) > 1 or _has_lists(table)):
                record = dict(zip((field.name for field in fields), cells, strict=True))
                members.add_record(_line(table, names[row], record))
    if not (members.places or members.flaws):  # It only has their paths.
        return Index()
    count, pieces = table.metadata.num_rows, bytes(table.pieces.table)
    if without and members.flaws:
        members.flaws.append(f"{without:,} of its {count:,} rows give no image")
    elif without:  # As img2dataset writes one for each download that failed.
        members.skipped["row without an image"] = without
    return members.index("parquet", has_samples=True, rows=count, pieces=pieces)


def stem_for(row: int, leaf: int, is_first: bool, place: int = 0) -> str:
    """A row's further images have their column's number, and their place in its list."""
    return f"{row:06}" + ("" if is_first else f".c{leaf}") + (f".i{place}" if place else "")


def with_classes(feature: Any, value: Any, change: Change) -> Any:
    """The cell with each class in it changed, by the names that `datasets` has for them."""
    feature = feature[0] if isinstance(feature, list) and feature else feature
    if value is None or not isinstance(feature, dict):
        return value
    if isinstance(value, list):
        return [with_classes(feature, each, change) for each in value]
    if (kind := feature.get("_type")) == "ClassLabel":
        return change(feature.get("names") or [], value)
    if isinstance(kind, str):
        return with_classes(feature.get("feature"), value, change)
    if isinstance(value, dict):
        return {key: with_classes(feature.get(key), each, change) for key, each in value.items()}
    return value


def _add_images(members: Members, table: Table, group: int, rows: range) -> dict[int, list[str]]:
    """Returns their names by row."""
    names: dict[int, list[str]] = {}
    for order, (leaf, top) in enumerate(table.image_leaves.items()):
        chunk, counts = table.chunk(group, leaf, table.pieces), Counter[int]()
        for row, value in chunk.values():
            if 0 <= row < len(rows) and (extension := _extension(value)):
                name = f"{stem_for(rows[row], leaf, not order, counts[row])}.{extension}"
                members.add(name, value.place)
                names.setdefault(rows[row], []).append(name)
                counts[row] += 1
        if chunk.is_damaged:
            table.note_damage(top)
    return names


def _extension(value: Value) -> str | None:
    """What is no image is still a member, and is found unreadable as a file would be."""
    if found := SIGNATURE.match(value.head):
        return EXTENSIONS.get(format := str(found.lastgroup), format.lower())
    return "jpg" if value.is_sure else None


def _has_lists(table: Table) -> bool:
    return any(table.metadata.schema.column(at).max_repetition_level for at in table.image_leaves)


def _is_listed(table: Table, field: Any) -> bool:
    """Neither bytes nor embeddings, nor a name that the list's own column would be taken for."""
    is_vector = pa.types.is_floating(getattr(field.type, "value_type", pa.null()))
    is_name = field.name.lower().replace("_", "").replace(" ", "") == IMAGES.replace("_", "")
    is_binary = field.name in table.binary_leaves.values()
    return not (is_binary or is_name or (is_vector and "box" not in field.name))


def _listed(table: Table, group: int, rows: range, field: Any) -> Iterator[Any]:
    feature = table.features.get(field.name)
    for array in table.cells(group, rows, field):
        for cell in (
            array.cast(pa.string()) if pa.types.is_temporal(field.type) else array
        ).to_pylist():
            yield _short(with_classes(feature, cell, _class_name))


def _class_name(names: list[str], number: Any) -> Any:
    """A test split has -1 for no class."""
    if not isinstance(number, int) or number >= len(names):
        return number
    return names[number] if number >= 0 else None


def _short(cell: Any) -> Any:
    """Boxes stay whole. A former file name could be taken for another row's image."""
    if isinstance(cell, str):
        is_short = len(cell) <= LONGEST_CELL and extension_of(cell) not in IMAGE_EXTENSIONS
    elif isinstance(cell, list | dict):
        is_names = isinstance(cell, list) and all(isinstance(c, str | int) for c in cell)
        if is_names and len(cell) <= LONGEST_CELL:
            return list(map(_short, cell))
        is_short = len(text := repr(cell)) <= LONGEST_CELL or "'bbox'" in text
    else:
        return cell
    return cell if is_short else hashlib.sha256(repr(cell).encode()).hexdigest()[:16]


def _line(table: Table, names: list[str], record: Record) -> bytes:
    if table.label_column in record:
        record["label"] = record[table.label_column]
    return msgspec.json.encode({IMAGES: names if names[1:] else names[0]} | record, enc_hook=str)


def _leaf_count(type: Any) -> int:
    type = getattr(type, "storage_type", type)
    return sum(_leaf_count(type.field(at).type) for at in range(type.num_fields)) or 1


def _raise_unless_damage(error: Exception) -> None:
    """pyarrow reports damage as an OSError without a number, and passes on that of the disk."""
    if isinstance(error, OSError) and not is_damage(error):
        raise error
