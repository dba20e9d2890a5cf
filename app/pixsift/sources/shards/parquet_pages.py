"""Where each value of a binary column lies in a Parquet file.

pyarrow gives the values but not their places, and reads a row group from its start to reach one.
The numbers of fields are those of parquet.thrift.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from pixsift.sources.shards.index import Place
from pixsift.sources.shards.pieces import CODECS, PIECE_BYTES, Pieces, read_varint
from pixsift.sources.shards.window import DamagedMemberError, Window

# A place's method: in the file as it is, or in the run of unpacked pieces.
IN_FILE, IN_PIECES = 0, 1
DATA_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 = 0, 2, 3
DICTIONARY_ENCODINGS = (2, 8)
KNOWN_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}
# Enough to tell an image's format.
HEAD_BYTES = 48
# What nonsense in place of a page leads to.
NONSENSE = (
    *(DamagedMemberError, ValueError, LookupError, TypeError, OverflowError),
    *(RecursionError, struct.error),
)


class Value(NamedTuple):
    """`is_sure` unless something later in its page was found wrong."""

    place: Place
    head: bytes
    is_sure: bool = True


def is_readable(chunk: Any) -> bool:
    return chunk.compression in (*CODECS, "UNCOMPRESSED") and {*chunk.encodings} <= KNOWN_ENCODINGS


@dataclass
class Chunk:
    """One column of one row group, by pyarrow's descriptions of both."""

    file: Window
    pieces: Pieces
    column: Any
    chunk: Any
    is_damaged: bool = False
    _dictionary: list[Value] = field(default_factory=list)

    def values(self) -> Iterator[tuple[int, Value]]:
        """With their rows, which count from the group's first. A damaged page is passed over."""
        chunk, rows, seen = self.chunk, 0, 0
        at = chunk.dictionary_page_offset or chunk.data_page_offset
        try:
            while seen < chunk.num_values:
                self.file.seek(at)
                header = _thrift_struct(self.file)
                start = self.file.tell()
                if not start <= (at := start + header[3]) <= len(self.file):
                    raise ValueError("past the end")
                count = (header.get(5) or header.get(8) or {1: 0})[1]
                if not 0 <= count <= chunk.num_values - seen:
                    raise ValueError("too many values")
                try:
                    found, begun = self._page(header, start, count)
                except NONSENSE:
                    if self.column.max_repetition_level:  # Its number of rows is lost with it.
                        raise
                    found, begun, self.is_damaged = [], count, True
                yield from ((rows + row, value) for row, value in found)
                rows, seen = rows + begun, seen + count
        except NONSENSE:
            self.is_damaged = True

    def _page(self, header: Any, start: int, count: int) -> tuple[list[tuple[int, Value]], int]:
        """Its values by row, and how many rows begin in it."""
        if header[1] == DICTIONARY_PAGE:
            self._dictionary = self._plain(*self._body(start, header[3], header[2]), header[7][1])
        if header[1] not in (DATA_PAGE, DATA_PAGE_V2):
            return [], 0
        highest = self.column.max_repetition_level, self.column.max_definition_level
        if own := header.get(8):
            encoding, skip = own[4], own[5] + own[6]
            packed = [self.file.take(start, own[6]), self.file.take(start + own[6], own[5])]
            sizes = header[3] - skip, header[2] - skip
            body, origin = self._body(start + skip, *sizes, own.get(7, True))
        else:
            encoding, (body, origin) = header[5][2], self._body(start, header[3], header[2])
            packed = [body.read(_length(body.read(4))) if most else b"" for most in highest]
        repetition, definition = (
            _runs(data, most.bit_length(), count)
            for data, most in zip(packed, highest, strict=True)
        )
        rows = (np.cumsum(repetition == 0) - 1)[definition == highest[1]].tolist()
        if encoding in DICTIONARY_ENCODINGS and rows:
            numbers = _runs((data := body.read())[1:], data[0], len(rows)).tolist()
            known = self._dictionary
            found = [(r, known[n]) for r, n in zip(rows, numbers, strict=True) if n < len(known)]
        else:
            found = list(
                zip(rows, self._plain(body, origin, len(rows)) if rows else [], strict=False)
            )
        self.is_damaged |= len(found) < len(rows)
        return found, int(np.count_nonzero(repetition == 0))

    def _body(
        self, start: int, packed: int, size: int, is_packed: bool = True
    ) -> tuple[Window, Place]:
        """A page's data, and the place of its first byte."""
        if self.chunk.compression == "UNCOMPRESSED" or not (is_packed and packed):
            return Window(self.file.take, packed, 0, start), Place(start, 0, method=IN_FILE)
        at = self.pieces.add_page(self.file, start, packed, size, self.chunk.compression)
        return Window(self.pieces.read, size, PIECE_BYTES // 16, at), Place(at, 0, method=IN_PIECES)

    def _plain(self, body: Window, origin: Place, count: int) -> list[Value]:
        """Each value follows its length."""
        at, values = body.tell(), list[Value]()
        while len(values) < count and at + 4 <= len(body):
            head = body.take(at, 4 + HEAD_BYTES)
            if at + 4 + (size := _length(head)) > len(body):
                break
            place = Place(origin.start + at + 4, size, size, origin.method)
            values.append(Value(place, head[4 : 4 + size]))
            at += 4 + size
        # fastparquet pads a page with up to 8 bytes.
        if len(values) == count and len(body) - at <= 8:
            return values
        self.is_damaged = True
        return [value._replace(is_sure=False) for value in values]


def _length(data: bytes) -> int:
    return int.from_bytes(data[:4], "little")


def _runs(data: bytes, width: int, count: int) -> Any:
    """Numbers of `width` bits, in runs that either repeat one or pack groups of eight."""
    numbers, done = np.zeros(count, np.int64), 0
    file = Window(lambda start, length: data[start : start + length], len(data))
    while width and done < count:
        length, is_packed = divmod(read_varint(file), 2)
        if is_packed:
            bits = np.unpackbits(
                np.frombuffer(file.read(length * width), np.uint8), bitorder="little"
            )
            run, length = (bits.reshape(-1, width) @ (1 << np.arange(width))), 8 * length
            numbers[done : done + length] = run[: count - done]
        else:
            numbers[done : done + length] = int.from_bytes(file.read((width + 7) // 8), "little")
        done += length
    return numbers


def _thrift_struct(file: Window) -> dict[int, Any]:
    """In Thrift's compact protocol, with the types that a page's header has."""
    fields: dict[int, Any] = {}
    number = 0
    while byte := file.read(1)[0]:
        step, type = divmod(byte, 16)
        number = number + step if step else _signed(read_varint(file))
        if type in (1, 2):
            fields[number] = type == 1
        elif type in (4, 5, 6):
            fields[number] = _signed(read_varint(file))
        elif type == 8:
            file.seek(read_varint(file), 1)
        elif type == 12:
            fields[number] = _thrift_struct(file)
        else:
            raise ValueError("not a page's header")
    return fields


def _signed(number: int) -> int:
    return number >> 1 ^ -(number & 1)
