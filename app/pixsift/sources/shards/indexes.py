"""Each shard's index: made once, stored for other processes, and held in this one."""

import re
import stat
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, cast

import msgspec
from cachetools import LRUCache

from pixsift.sources.archive_entries import is_zip
from pixsift.sources.archives import STREAMS
from pixsift.sources.extensions import (
    MEDIA_EXTENSIONS,
    SHARD_EXTENSIONS,
    TEXT_EXTENSIONS,
    extension_of,
)
from pixsift.sources.folders import ListedFile
from pixsift.sources.shards.index import VERSION, Index, Store
from pixsift.sources.shards.recognition import is_parquet
from pixsift.sources.shards.tar import index_tar
from pixsift.sources.shards.window import Window
from pixsift.sources.shards.zip import index_zip
from pixsift.sources.source import Source, Version

IN_A_SHARD = re.compile(rf"\.(?:{'|'.join(e[1:] for e in SHARD_EXTENSIONS)})(?=/)", re.IGNORECASE)
COMPRESSED = "a compressed tar cannot be read in place. Decompress it to a plain .tar, or unpack it"
LFS_POINTER = b"version https://git-lfs"
# Shards that are read from a bucket at once.
THREADS = 4
# The indexes that a process holds on to, which is about a million members.
HELD_BYTES = 2**26

_held: LRUCache[tuple[Any, ...], Index] = LRUCache(
    HELD_BYTES, lambda i: min(i.weight + 1, HELD_BYTES)
)
_holding = threading.Lock()


class Indexes:
    """It goes by the shards as it first saw them, so one serves for a job or a request."""

    def __init__(self, inner: Source, store: Store | None) -> None:
        self.inner, self.store = inner, store
        self._stamps: dict[str, str] = {}
        self._last: dict[tuple[str, str], Index] = {}

    def shard_of(self, path: str) -> tuple[str, str]:
        """The shard and the name in it, or "" and the path of a loose file."""
        end = 0
        while found := IN_A_SHARD.search(path, end):
            if self._first_seen(shard := path[: (end := found.end())]):
                return shard, path[end + 1 :]
        return "", path

    def of(self, shard: str) -> Index:
        if (index := self._last.get((shard, self._first_seen(shard)))) is not None:
            return index
        if (index := self._known(shard)) is None:
            self._stamps[shard] = self.stamp(shard)
        if (index := index or self._known(shard)) is None:
            index = _index_of(self.window(shard), shard)
            if self.store:
                self.store.save(shard, self._stamps[shard], msgspec.msgpack.encode(index))
            self._hold(shard, index)
        self._last.clear()
        self._last[shard, self._stamps[shard]] = index
        return index

    def forget(self) -> None:
        """So that every shard is read again."""
        with _holding:
            _held.clear()
        if self.store:
            self.store.keep_only(())

    def drop_unseen(self) -> None:
        if self.store:
            self.store.keep_only(self._stamps)

    def window(self, shard: str) -> Window:
        return Window.onto(self.inner, shard, self.inner.version(shard).size)

    def of_each(self, shards: Sequence[ListedFile]) -> Iterator[tuple[ListedFile, Index | OSError]]:
        def index_of(file: ListedFile) -> Index | OSError:
            if extension_of(file.path) not in SHARD_EXTENSIONS:
                return Index(flaw=COMPRESSED)
            self._stamps[file.path] = _stamp_of(file)
            try:
                return self.of(file.path)
            except OSError as error:
                return error

        pool = ThreadPoolExecutor(1 if self.inner.local_path() else THREADS)
        try:
            yield from zip(shards, pool.map(index_of, shards), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)

    def stamp(self, shard: str) -> str:
        """Empty if it is no file: a folder may be called like a shard."""
        with suppress(OSError):
            if stat.S_ISREG((version := self.inner.version(shard)).mode):
                return _stamp_of(version)
        return ""

    def _first_seen(self, shard: str) -> str:
        if shard not in self._stamps:
            self._stamps[shard] = (self.store and self.store.stamp(shard)) or self.stamp(shard)
        return self._stamps[shard]

    def _known(self, shard: str) -> Index | None:
        with _holding:
            index = _held.get(self.key(shard))
        if index is None and self.store and (data := self.store.load(shard, self._stamps[shard])):
            self._hold(shard, index := msgspec.msgpack.decode(data, type=Index))
        return index

    def _hold(self, shard: str, index: Index) -> None:
        with _holding:
            _held[self.key(shard)] = index

    def key(self, shard: str) -> tuple[Any, ...]:
        return str(self.inner), self.store, shard, self._first_seen(shard)


def _stamp_of(file: ListedFile | Version) -> str:
    return f"{VERSION} {file.size} {file.mtime_ns} {file.ctime_ns} {file.inode}"


def _index_of(file: Window, shard: str) -> Index:
    """An archive with neither images nor mainly labels stays a file like any other."""
    if file.take(0, len(LFS_POINTER)) == LFS_POINTER:
        return Index("tar", "it is only a pointer of Git LFS. Run `git lfs pull`")
    if is_parquet(shard):
        from pixsift.sources.shards.parquet import index_parquet

        return index_parquet(file)
    index = index_zip(file) if is_zip(cast(IO[bytes], file)) else None
    index = index or index_tar(file, shard)
    if not index.names and file.take(0, 8).startswith(STREAMS):
        return Index(flaw=COMPRESSED)
    kinds = [extension_of(name) for name, _ in index.sizes()]
    is_of_labels = 2 * sum(map(TEXT_EXTENSIONS.__contains__, kinds)) >= len(kinds) > 0
    is_shard = index.flaw or is_of_labels or not MEDIA_EXTENSIONS.isdisjoint(kinds)
    return msgspec.structs.replace(index, size=len(file)) if is_shard else Index()
