"""The members that are read next from shards, fetched together."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pixsift.sources.shards.window import AHEAD_ON_DISK
from pixsift.sources.source import Source

# What is fetched in one go, with this many requests at once.
MOST_BYTES, MOST_MEMBERS, THREADS = 2**25, 1000, 16
# Between two members, less than this costs less than another request.
GAP_BYTES = 2**16
# A range of this size wastes little of the blocks in which it is kept on the local disk.
KEPT_FROM_BYTES = 2**21
# A reader that passes over more members than this is taking samples.
MOST_SKIPPED = 16


class Range(NamedTuple):
    shard: str
    start: int
    length: int


class Expected:
    """For a bucket. `ranges_of` tells what is read for a member."""

    def __init__(
        self, inner: Source, paths: Sequence[str], ranges_of: Callable[[str], Sequence[Range]]
    ) -> None:
        self._inner, self._paths, self._ranges_of = inner, paths, ranges_of
        self._order = {path: at for at, path in enumerate(paths)}
        self._last, self._covered = -1, range(0)
        self._held: list[tuple[Range, bytes]] = []

    def reach(self, path: str) -> None:
        """This one is about to be read."""
        if (at := self._order.get(path)) is None:
            return
        is_next, self._last = 0 < at - self._last <= MOST_SKIPPED, at
        if is_next and at not in self._covered:
            ranges, size, end = list[Range](), 0, at
            while end < min(len(self._paths), at + MOST_MEMBERS) and size < MOST_BYTES:
                own = set(self._ranges_of(self._paths[end])).difference(ranges[-1:])
                ranges += sorted(part for part in own if part.length <= MOST_BYTES)
                size, end = size + sum(part.length + GAP_BYTES // 8 for part in own), end + 1
            self._held, self._covered, wanted = [], range(at, end), list(_joined(ranges))
            with ThreadPoolExecutor(THREADS) as pool:
                self._held = list(zip(wanted, pool.map(self._fetch, wanted), strict=True))

    def read(self, shard: str, start: int, length: int) -> bytes | None:
        held = self._held
        if at := bisect_right(held, (shard, start), key=lambda each: each[0][:2]):
            part, data = held[at - 1]
            if part.shard == shard and start + length <= part.start + len(data):
                return data[start - part.start : start - part.start + length]
        return None

    def _fetch(self, part: Range) -> bytes:
        return self._inner.read_range(*part, part.length >= KEPT_FROM_BYTES)


class Following:
    """For a disk: with a small member come those that lie after it."""

    def __init__(self, inner: Source) -> None:
        self._inner, self._held = inner, ("", 0, b"")

    def read(self, shard: str, start: int, length: int) -> bytes | None:
        if 4 * length > AHEAD_ON_DISK:
            return None
        of, first, data = self._held
        if of != shard or not first <= start <= first + len(data) - length:
            first, data = start, self._inner.read_range(shard, start, AHEAD_ON_DISK)
            self._held = shard, first, data
        return data[start - first : start - first + length]


def _joined(ranges: Iterable[Range]) -> Iterator[Range]:
    run = None
    for part in sorted(ranges):
        if run and run.shard == part.shard and part.start <= run.start + run.length + GAP_BYTES:
            run = run._replace(length=max(run.length, part.start + part.length - run.start))
            continue
        if run:
            yield run
        run = part
    if run:
        yield run
