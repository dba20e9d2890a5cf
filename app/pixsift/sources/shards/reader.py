"""A member's bytes, from where its shard's index says that they lie."""

import io
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import IO, cast

from pixsift.sources.shards import zip as zips
from pixsift.sources.shards.expected import Expected, Following, Range
from pixsift.sources.shards.index import LIST, Index, Place
from pixsift.sources.shards.indexes import Indexes
from pixsift.sources.shards.pieces import Pieces
from pixsift.sources.shards.window import AHEAD_IN_MEMBER, Fetch, Window, whole


class Reader:
    def __init__(self, indexes: Indexes) -> None:
        self._indexes, self._inner = indexes, indexes.inner
        self._expected: Expected | Following | None = None

    def expect(self, paths: Iterable[str]) -> None:
        if self._inner.local_path():
            self._expected = Following(self._inner)
        else:
            members = [path for path in paths if self._indexes.shard_of(path)[0]]
            self._expected = Expected(self._inner, members, self._ranges)

    def read(self, shard: str, name: str, check_size: Callable[[int], None]) -> bytes:
        """Without making a file of it, which takes longer than reading a small member."""
        index = self._indexes.of(shard)
        check_size((place := index.place_of(name)).size)
        if name == LIST and index.records:
            return index.list_bytes()
        fetch = self._fetcher(shard, name, index, place)
        if index.format == "zip":
            return zips.read_member(fetch, place, index.size)
        return whole(fetch(place.start, place.size), place.size)

    def open(self, shard: str, name: str) -> tuple[IO[bytes], int]:
        place = (index := self._indexes.of(shard)).place_of(name)
        if name == LIST and index.records:
            return io.BytesIO(index.list_bytes()), place.size
        fetch = self._fetcher(shard, name, index, place)
        if index.format == "zip":
            return zips.open_member(fetch, place, index.size), place.size
        return cast(IO[bytes], Window(fetch, place.size, AHEAD_IN_MEMBER, place.start)), place.size

    def _fetcher(self, shard: str, name: str, index: Index, place: Place) -> Fetch:
        if isinstance(expected := self._expected, Expected):
            expected.reach(f"{shard}/{name}")
        is_packed = index.format == "parquet" and place.method
        return self._pieces(shard).read if is_packed else partial(self._fetch, shard)

    def _fetch(self, shard: str, start: int, length: int) -> bytes:
        data = self._expected.read(shard, start, length) if self._expected else None
        return self._inner.read_range(shard, start, length) if data is None else data

    def _pieces(self, shard: str) -> Pieces:
        indexes = self._indexes
        return Pieces(indexes.key(shard), partial(self._fetch, shard), indexes.of(shard).pieces)

    def _ranges(self, path: str) -> Sequence[Range]:
        """What is read for a member."""
        shard, name = self._indexes.shard_of(path)
        if (place := (index := self._indexes.of(shard)).find(name)) is None:
            return []
        if index.format == "zip":
            return [Range(shard, place.start, place.packed + zips.USUAL_HEADER)]
        if not place.method:
            return [Range(shard, place.start, place.size)]
        pieces = self._pieces(shard).holding(place.start, place.size)
        return [Range(shard, piece.start, piece.packed) for piece in pieces]
