"""The bytes of a bucket's objects, from the local cache where that has the right version."""

import errno
import io
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from pixsift.decoding.isolation import clock_stopped
from pixsift.errors import UnavailableError
from pixsift.sources.buckets.cache import Cache, Entry
from pixsift.sources.buckets.client import Bucket
from pixsift.sources.buckets.read_ahead import POOL, ReadAhead
from pixsift.sources.folders import ListedFile

BLOCK_BYTES = 4 * 2**20
# Up to here an object comes in one request, and beyond it in blocks, several at once.
WHOLE_BYTES = 32 * 2**20

# A reader waits for an object that is already on its way into the cache.
_arriving: WeakValueDictionary[str, threading.RLock] = WeakValueDictionary()


@dataclass(frozen=True)
class Objects:
    """A `file` is an object as it was listed, with its key for a path."""

    bucket: Bucket
    cache: Cache | None

    def whole(self, file: ListedFile) -> bytes:
        """As it is now, if it has changed since."""
        if file.size > WHOLE_BYTES:
            return self.range(file, 0, file.size, keep=True)
        with _arriving.setdefault(self._name(file.path, 0), threading.RLock()):
            kept = self._kept_range(file, 0, file.size)
            return self.fresh(file.path, lambda size: None, file) if kept is None else kept

    def fresh(
        self, key: str, check_size: Callable[[int], None], listed: ListedFile | None = None
    ) -> bytes:
        data, file = self.bucket.get(key, most=WHOLE_BYTES)
        check_size(file.size)
        if data is None:
            return self.whole(self.bucket.head(key))
        if listed and not file.inode and file.size == listed.size:
            file = listed
        for start in range(0, len(data), BLOCK_BYTES):
            self._keep(file, start // BLOCK_BYTES, data[start : start + BLOCK_BYTES])
        return data

    def last_kept(self, key: str) -> bytes | None:
        """Of whichever version."""
        if not (first := self.cache and self.cache.get(self._name(key, 0))):
            return None
        file = ListedFile(key, first.size, 0, False, 0, first.inode)
        rest = self._kept_range(file, len(first.data), first.size)
        return None if rest is None else first.data + rest

    def range(self, file: ListedFile, start: int, end: int, keep: bool) -> bytes:
        if (end := min(end, file.size)) <= start:
            return b""
        if keep:
            numbers = _blocks(start, end)
            fetch = POOL.map if len(numbers) > 1 else map
            return _cut(list(fetch(partial(self.block, file), numbers)), start, end)
        kept = self._kept_range(file, start, end)
        return self._span(file, start, end) if kept is None else kept

    def block(self, file: ListedFile, number: int) -> bytes:
        if (data := self._kept(file, number)) is None:
            start = number * BLOCK_BYTES
            data = self._span(file, start, min(start + BLOCK_BYTES, file.size))
            self._keep(file, number, data)
        return data

    def _span(self, file: ListedFile, start: int, end: int) -> bytes:
        """Pieces of two versions would look like a damaged file."""
        data, now = self.bucket.get(file.path, (start, end))
        if data is None or now.size != file.size or now.inode not in (0, file.inode):
            raise OSError(errno.ESTALE, "it changed while it was read")
        return data

    def _kept_range(self, file: ListedFile, start: int, end: int) -> bytes | None:
        blocks = []
        for number in _blocks(start, end):
            if (data := self._kept(file, number)) is None:
                return None
            blocks.append(data)
        return _cut(blocks, start, end)

    def _kept(self, file: ListedFile, number: int) -> bytes | None:
        entry = self.cache and self.cache.get(self._name(file.path, number))
        return entry.data if entry and entry[:2] == (file.size, file.inode) else None

    def _keep(self, file: ListedFile, number: int, data: bytes) -> None:
        if self.cache:
            self.cache.put(self._name(file.path, number), Entry(file.size, file.inode, data))

    def _name(self, key: str, number: int) -> str:
        return f"{number} {self.bucket.url / key}"


class ObjectFile(io.RawIOBase):
    """A large object, read by blocks.

    A decoder may take a failed read for the end of the file, so closing fails for it again.
    """

    def __init__(self, objects: Objects, file: ListedFile) -> None:
        sizes = dict.fromkeys(_blocks(0, file.size), BLOCK_BYTES)
        self._blocks = ReadAhead(sizes, partial(objects.block, file))
        self._size, self._at = file.size, 0
        self._held = -1, b""
        self._failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (at := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError(errno.EINVAL, "before the start of the file")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        if self._at >= self._size:
            return 0
        if self._failure:
            raise self._failure
        number, start = divmod(self._at, BLOCK_BYTES)
        if number != self._held[0]:
            try:
                with clock_stopped():
                    self._held = number, self._blocks.take(number)
            except (UnavailableError, OSError) as error:
                self._failure = error
                raise
        piece = memoryview(self._held[1])[start : start + len(buffer)]
        buffer[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)

    def close(self) -> None:
        super().close()
        failure, self._failure = self._failure, None
        if failure:
            raise failure


def _blocks(start: int, end: int) -> range:
    return range(start // BLOCK_BYTES, -(-end // BLOCK_BYTES) if end > start else 0)


def _cut(blocks: list[bytes], start: int, end: int) -> bytes:
    return b"".join(blocks)[start % BLOCK_BYTES :][: end - start]
