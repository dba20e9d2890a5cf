"""The compressed pages of a Parquet file, as one run of bytes of which any part can be read."""

import os
import tempfile
import threading
import weakref
from bisect import bisect_right
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from struct import Struct
from typing import IO, NamedTuple

from cachetools import LRUCache, cached

from pixsift.sources.shards.window import AHEAD_IN_MEMBER, DamagedMemberError, Fetch, Window

# As a Parquet file calls them, and as pyarrow does.
CODECS = {"SNAPPY": "snappy", "GZIP": "gzip", "BROTLI": "brotli", "ZSTD": "zstd", "LZ4": "lz4_raw"}
# Writers fill a page with up to 1,024 images. Snappy starts afresh every 64 KB, so a large page
# is cut at some of those places.
CUT_FROM_BYTES, PIECE_BYTES = 2**22, 2**18
# A larger page of a codec that can only be read from its start is unpacked to a temporary file.
HELD_BYTES, SPILLED_PAGES, STREAMED = 2**24, 4, ("gzip", "brotli", "zstd")
_PIECE = Struct("<4q8s?")


class Piece(NamedTuple):
    """It lies at `start` in the file, and once unpacked at `at` in the run."""

    at: int
    size: int
    start: int
    packed: int
    codec: bytes
    is_cut: bool


@dataclass
class Pieces:
    """`table` has them in order. `key` tells this version of this file from all others."""

    key: Hashable
    fetch: Fetch
    table: bytes | bytearray

    def read(self, at: int, length: int) -> bytes:
        return b"".join(
            _unpacked(self, piece)[max(0, at - piece.at) : at + length - piece.at]
            for piece in self.holding(at, length)
        )

    def holding(self, at: int, length: int) -> Iterator[Piece]:
        count = len(self.table) // _PIECE.size
        first = bisect_right(range(count), at, key=lambda number: self._piece(number).at) - 1
        for piece in map(self._piece, range(first, count)):
            if piece.at >= at + length:
                return
            yield piece

    def add_page(self, file: Window, start: int, packed: int, size: int, codec: str) -> int:
        """Returns where it lies in the run."""
        last = self._piece(-1) if self.table else None
        at, is_cut = last.at + last.size if last else 0, codec == "SNAPPY" and size > CUT_FROM_BYTES
        cuts = _snappy_cuts(file, start, start + packed) if is_cut else [(start, 0)]
        for (first, made), (end, then) in pairwise([*cuts, (start + packed, size)]):
            piece = at + made, then - made, first, end - first, codec.encode(), is_cut
            self.table += _PIECE.pack(*piece)
        return at

    def _piece(self, number: int) -> Piece:
        return Piece(*_PIECE.unpack_from(self.table, number * _PIECE.size))


def read_varint(file: Window) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number
    raise ValueError("not a number")


class _Spilled:
    """An unpacked page in a temporary file that has no name."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for start in range(0, size, PIECE_BYTES):
            if not (data := stream.read(min(PIECE_BYTES, size - start))):
                raise ValueError("it ends early")
            self._file.write(data)
        self._file.flush()

    def __len__(self) -> int:
        """What it counts for among the pieces that are held."""
        return HELD_BYTES // SPILLED_PAGES

    def __getitem__(self, span: slice) -> bytes:
        return os.pread(self._file.fileno(), span.stop - span.start, span.start)


@cached(
    LRUCache(HELD_BYTES, lambda data: min(len(data), HELD_BYTES)),
    key=lambda pieces, piece: (pieces.key, piece),
    condition=threading.Condition(),
)
def _unpacked(pieces: Pieces, piece: Piece) -> bytes | _Spilled:
    import pyarrow as pa  # type: ignore[import-untyped, unused-ignore]

    codec = CODECS[piece.codec.rstrip(b"\0").decode()]
    file = Window(pieces.fetch, piece.packed, AHEAD_IN_MEMBER, piece.start)
    # Snappy's data starts with its size, in groups of which leading zeros do no harm.
    size = [piece.size >> shift & 0x7F | 0x80 * (shift < 28) for shift in range(0, 35, 7)]
    try:
        if piece.size > HELD_BYTES and codec in STREAMED:
            return _Spilled(pa.CompressedInputStream(file, codec), piece.size)
        data = bytes(size if piece.is_cut else ()) + file.read()
        return bytes(pa.decompress(data, piece.size, codec, asbytes=True))
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise DamagedMemberError("a damaged Parquet file: its page cannot be unpacked") from None


def _snappy_cuts(file: Window, start: int, end: int) -> list[tuple[int, int]]:
    """Places in the file before which nothing later is copied from, and the bytes made by then."""
    file.seek(start)
    read_varint(file)
    at, made = file.tell(), 0
    cuts = [(at, 0)]
    while at < end:
        # An element's own bytes are five at the most, and a footer follows every page.
        data, place, stop = file.take(at, 4100), 0, min(4096, end - at)
        while place < stop:
            if made and not made % PIECE_BYTES:
                cuts.append((at + place, made))
            count, kind = divmod(data[place], 4)
            if kind == 0:  # Bytes as they are.
                width = max(0, count - 59)
                count = (
                    int.from_bytes(data[place + 1 : place + 1 + width], "little")
                    if width
                    else count
                )
                place, made = place + width + count + 2, made + count + 1
                continue
            width = 1 << kind - 1
            back = int.from_bytes(data[place + 1 : place + 1 + width], "little")
            back, count = (
                (back | count >> 3 << 8, count % 8 + 4) if kind == 1 else (back, count + 1)
            )
            while made - back < cuts[-1][1]:
                cuts.pop()
            place, made = place + width + 1, made + count
        at += place
    return cuts
