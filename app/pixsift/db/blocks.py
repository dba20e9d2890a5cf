"""Arrays stored whole, which load a hundred times faster than a row for each value."""

import io
import json
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal, TypeVar

import msgspec
import numpy as np
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from pixsift.arrays import Array
from pixsift.db.tables import blocks, images
from pixsift.errors import InvalidInputError
from pixsift.review.scan_facts import ResultFacts

# batch: measurements, by batch. stage: a running scan's whole-set work, by part.
# result: what a finished scan shows, by scan. kept: whole-set work that the next scan reuses.
# map: where the map has each content, by the task that drew it.
# shard: where the members of each lie.
# vectors: those of larger models and imports, by job. layer: what is laid over the results.
Scope = Literal["batch", "stage", "result", "kept", "vectors", "layer", "map", "shard"]

T = TypeVar("T")
Allocate = Callable[[tuple[int, ...], np.dtype], Array]
# The block of results that holds their ResultFacts.
FACTS = "notes"

# The bytes of a block before its header, of which the last two are that header's length.
NPY_PREFIX = 10
# More parts than this are not worth naming in a query.
NAMED_PARTS = 500
# Both databases end at 1 GB for one value, and pg_dump writes each byte as two.
LARGEST_BLOCK = {"sqlite": 999_000_000, "postgresql": 530_000_000}


@dataclass(frozen=True)
class Places:
    """Where `size` images' measurements are: by batch, the rows that it fills and from where."""

    size: int
    by_batch: dict[int, tuple[Array, Array]]


@dataclass(frozen=True)
class Blocks:
    """The blocks of one scope in one dataset."""

    connection: Connection
    dataset_id: int
    scope: Scope

    def save(
        self, part: int, arrays: Mapping[str, Array], versions: Mapping[str, str] | None = None
    ) -> None:
        self.require_room(max((array.nbytes for array in arrays.values()), default=0))
        place = {"dataset_id": self.dataset_id, "scope": self.scope, "part": part}
        rows = [
            place | {"name": name, "version": (versions or {}).get(name, ""), "data": _pack(array)}
            for name, array in arrays.items()
        ]
        if rows:
            # An earlier attempt at the same job may have got this far.
            earlier = (blocks.c.part == part) & blocks.c.name.in_(list(arrays))
            self.connection.execute(delete(blocks).where(self._mine, earlier))
            self.connection.execute(insert(blocks), rows)

    def require_room(self, size: int) -> None:
        if size > (largest := LARGEST_BLOCK[self.connection.dialect.name]):
            raise InvalidInputError(
                f"The dataset is too large: one of its columns takes {size // 10**6:,} MB, and "
                f"the database holds {largest // 10**6} MB. Scan its folders as separate datasets."
            )

    def named(
        self, name: str, parts: Collection[int] | None = None, version: str = ""
    ) -> Iterator[tuple[int, Array]]:
        """Each part's block of that name whose version ends so, in order and one at a time."""
        query = select(blocks.c.part, blocks.c.data).where(
            self._among(parts), blocks.c.name == name
        )
        if version:
            query = query.where(blocks.c.version.endswith(version, autoescape=True))
        streamed = query.order_by(blocks.c.part).execution_options(yield_per=16, binary=True)
        with self.connection.execute(streamed) as rows:
            for part, data in rows:
                yield part, _unpack(data)

    def last_part(self, name: str, before: int) -> int | None:
        earlier = self._mine & (blocks.c.name == name) & (blocks.c.part < before)
        last: int | None = self.connection.scalar(select(func.max(blocks.c.part)).where(earlier))
        return last

    def keep(self, versions: Mapping[str, str], unchanged: Collection[str]) -> None:
        """These blocks take the place of all that were kept, except those that are `unchanged`."""
        kept = replace(self, scope="kept")._mine
        self.connection.execute(delete(blocks).where(kept, blocks.c.name.not_in(unchanged)))
        for name, version in versions.items():
            named = update(blocks).where(self._mine, blocks.c.name == name)
            self.connection.execute(named.values(scope="kept", version=version))

    def places(self, ids: Array, batches: Collection[int] | None = None) -> Places:
        """An image that was measured more than once is in the last of its batches."""
        order = np.argsort(ids)
        ordered, last, held = ids[order], np.full(len(ids), -1), {}
        for batch, block in self.named("image_id", batches):
            at = ordered.searchsorted(block).clip(max=len(ids) - 1)
            offsets = np.flatnonzero(ordered[at] == block)
            held[batch] = order[at[offsets]], offsets
            last[held[batch][0]] = batch
        by_batch = {
            batch: (rows[is_last], offsets[is_last])
            for batch, (rows, offsets) in held.items()
            if (is_last := last[rows] == batch).any()
        }
        return Places(len(ids), by_batch)

    def column(
        self, name: str, version: str, places: Places, allocate: Allocate = np.empty
    ) -> Array | None:
        """A measurement of the images. None unless all have it, in a version that ends so."""
        column, filled = None, 0
        few = places.by_batch if len(places.by_batch) <= NAMED_PARTS else None
        for batch, block in self.named(name, few, version):
            if batch in places.by_batch:
                if column is None:
                    column = allocate((places.size, *block.shape[1:]), block.dtype)
                rows, offsets = places.by_batch[batch]
                column[rows], filled = block[offsets], filled + len(rows)
        return column if filled == places.size else None

    def names_starting(self, prefix: str) -> list[str]:
        query = select(blocks.c.name).where(
            self._mine, blocks.c.name.startswith(prefix, autoescape=True)
        )
        return sorted(self.connection.scalars(query.distinct()))

    def index(self, parts: Collection[int]) -> list[tuple[str, int, str]]:
        """The name, part and version of each block."""
        query = select(blocks.c.name, blocks.c.part, blocks.c.version).where(self._among(parts))
        return sorted((name, part, at) for name, part, at in self.connection.execute(query))

    def delete_named(self, names: Collection[str], but_version: str | None = None) -> None:
        query = delete(blocks).where(self._mine, blocks.c.name.in_(names))
        self.connection.execute(query.where(blocks.c.version != but_version))

    def of_part(self, part: int) -> dict[str, Array]:
        query = select(blocks.c.name, blocks.c.data).where(self._mine, blocks.c.part == part)
        with self.connection.execute(query.execution_options(yield_per=4, binary=True)) as rows:
            return {name: _unpack(data) for name, data in rows}

    def parts_with(
        self,
        versions: Mapping[str, str],
        optional: Mapping[str, str],
        parts: Collection[int] | None = None,
    ) -> set[int]:
        """The parts that have every block at its version, and no optional one at another."""
        query = select(blocks.c.part, blocks.c.name, blocks.c.version).where(self._among(parts))
        found: Counter[int] = Counter()
        for part, name, version in self.connection.execute(query):
            found[part] += (versions.get(name) == version) - (
                optional.get(name, version) != version
            )
        return {part for part, count in found.items() if count == len(versions)}

    def delete(self, keep: Collection[int] = ()) -> None:
        self.connection.execute(delete(blocks).where(self._mine, blocks.c.part.not_in(keep)))

    def unused_batches(self) -> list[int]:
        """Those whose images have all been measured again since."""
        used = select(images.c.batch).where(images.c.dataset_id == self.dataset_id).distinct()
        stored = select(blocks.c.part).where(self._mine).distinct()
        return sorted({*self.connection.scalars(stored)} - {*self.connection.scalars(used)})

    def delete_parts(self, parts: Collection[int]) -> None:
        self.connection.execute(delete(blocks).where(self._among(parts)))

    def _among(self, parts: Collection[int] | None) -> ColumnElement[bool]:
        return self._mine if parts is None else self._mine & blocks.c.part.in_(list(parts))

    @property
    def _mine(self) -> ColumnElement[bool]:
        return (blocks.c.dataset_id == self.dataset_id) & (blocks.c.scope == self.scope)


def record_block(record: object) -> Array:
    """Through the standard library, since a file's name need not be valid text."""
    return np.frombuffer(json.dumps(msgspec.to_builtins(record)).encode(), np.uint8)


def record_in(block: Array, kind: type[T]) -> T:
    return msgspec.convert(json.loads(block.tobytes()), kind)


def facts_in(block: Array) -> ResultFacts:
    return record_in(block, ResultFacts)


def _pack(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _unpack(data: bytes) -> Array:
    """A read-only view of the bytes. NumPy's own reader would copy them."""
    start = NPY_PREFIX + int.from_bytes(data[NPY_PREFIX - 2 : NPY_PREFIX], "little")
    shape, by_columns, dtype = _header(bytes(data[:start]))
    return np.ndarray(shape, dtype, data, start, order="F" if by_columns else "C")


@lru_cache(maxsize=1024)
def _header(data: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Batches share their headers, and parsing one takes longer than fetching its block."""
    file = io.BytesIO(data)
    np.lib.format.read_magic(file)
    return np.lib.format.read_array_header_1_0(file)
