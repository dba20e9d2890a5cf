"""Ranged reads as a file that can seek, and as bytes that can be sliced."""

import errno
import io
from collections.abc import Callable
from functools import partial

from pixsift.errors import UnreadableImageError
from pixsift.sources.source import Source

# On a disk, what lies between two headers is better skipped. In a bucket, a request costs more.
AHEAD_ON_DISK, AHEAD_IN_BUCKET = 2**16, 2**24
# A video is read in small steps.
AHEAD_IN_MEMBER = 2**22

# Takes a start and a length.
Fetch = Callable[[int, int], bytes]


class DamagedMemberError(UnreadableImageError, OSError):
    """An image is then unreadable, and any other file cannot be opened."""

    def __init__(self, cause: str) -> None:
        OSError.__init__(self, errno.EIO, cause)

    def __str__(self) -> str:
        return str(self.strerror)


def whole(data: bytes, length: int) -> bytes:
    if len(data) < length:
        raise OSError(errno.EIO, "its shard has changed")
    return data


class Window(io.RawIOBase):
    """The `size` bytes from `base` on. Each fetch takes at least `ahead` of them."""

    def __init__(self, fetch: Fetch, size: int, ahead: int = 0, base: int = 0) -> None:
        self._fetch, self._size, self._ahead, self._base = fetch, size, ahead, base
        self._held, self._held_at, self._at = b"", 0, 0
        self._fetch_exactly = fetch

    @classmethod
    def onto(cls, source: Source, path: str, size: int) -> "Window":
        """For a pass over a whole shard. What comes from a bucket is kept for later reads."""
        ahead = AHEAD_ON_DISK if source.local_path() else AHEAD_IN_BUCKET
        window = cls(partial(source.read_range, path, keep=True), size, ahead)
        window._fetch_exactly = partial(source.read_range, path)
        return window

    def unbuffered(self) -> "Window":
        """With a position of its own, for a reader that jumps about."""
        return Window(self._fetch_exactly, self._size, 0, self._base)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, span: slice) -> bytes:
        return self.take(span.start, span.stop - span.start)

    def take(self, start: int, length: int) -> bytes:
        at = start - self._held_at
        if at >= 0 and at + length <= len(self._held):
            return self._held[at : at + length]
        wanted = min(max(length, self._ahead), self._size - start)
        if start < 0 or wanted <= 0:
            return b""
        self._held, self._held_at = whole(self._fetch(self._base + start, wanted), wanted), start
        return self._held[:length]

    def find(self, wanted: bytes, start: int, end: int | None = None) -> int:
        end = self._size if end is None else end
        for at in range(start, end, AHEAD_ON_DISK):
            if (found := self[at : min(end, at + AHEAD_ON_DISK + len(wanted))].find(wanted)) >= 0:
                return at + found
        return -1

    def read(self, size: int | None = -1, /) -> bytes:
        data = self.take(self._at, self._size - self._at if size is None or size < 0 else size)
        self._at += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if (at := offset + (0, self._at, self._size)[whence]) < 0:
            raise OSError("a position before the start")
        self._at = at
        return at

    def tell(self) -> int:
        return self._at

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
