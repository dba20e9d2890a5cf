"""What one pass over a shard found, by which a member is read without another."""

import errno
import os
import re
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import itemgetter
from struct import Struct
from typing import Any, Literal, NamedTuple, Protocol

import msgspec

from pixsift.sources.archive_entries import Entry
from pixsift.sources.archives import path_of

# Raise it when the same shard would give another index.
VERSION = 3
# The member that is made up for a shard's labels, so that they are read and edited as any list is.
LIST, IMAGES = "metadata.jsonl", "file_name"
# Most names need no cleaning, which takes longer than reading their header.
PLAIN_NAME = re.compile(r"[\w-][\w.-]*(/[\w-][\w.-]*){0,20}")
REPEATED = "a later member has its name"
_PLACE, _END = Struct("<4qI"), Struct("<q")

Record = dict[str, Any]


class Place(NamedTuple):
    """`packed` bytes from `start` on give `size` bytes, by the format's `method`."""

    start: int
    size: int
    packed: int = 0
    method: int = 0
    crc: int = 0


class Index(msgspec.Struct, dict=True):
    """With the format "", the file is no shard, or is one that cannot be read as it was written.

    `has_samples` says that members belong together, as in WebDataset and in a row of Parquet.
    `flaw` says what was not read. The members are in order of name, and `records` is the list.
    """

    format: Literal["tar", "zip", "parquet", ""] = ""
    flaw: str = ""
    is_damaged: bool = False
    has_samples: bool = False
    skipped: dict[str, int] = {}
    names: bytes = b""
    ends: bytes = bytes(_END.size)
    places: bytes = b""
    records: bytes = b""
    list_size: int = 0
    size: int = 0
    # Of a Parquet file: how many rows it has, and the parts that can be unpacked alone.
    rows: int = 0
    pieces: bytes = b""

    def find(self, name: str) -> Place | None:
        wanted, ends, names = os.fsencode(name + "\0"), self._ends, self.names
        at = bisect_left(range(len(ends) - 1), wanted, key=lambda n: names[ends[n] : ends[n + 1]])
        if names.startswith(wanted, ends[at]):
            return Place(*_PLACE.unpack_from(self.places, at * _PLACE.size))
        return None

    def place_of(self, name: str) -> Place:
        """Also of the list, which has only a size."""
        place = Place(0, self.list_size) if name == LIST and self.records else self.find(name)
        if place is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return place

    def sizes(self) -> Iterator[tuple[str, int]]:
        """Of the members that are really there."""
        sizes = map(itemgetter(1), _PLACE.iter_unpack(self.places))
        return zip(os.fsdecode(self.names).split("\0"), sizes, strict=False)

    def list_bytes(self) -> bytes:
        return zlib.decompress(self.records)

    @property
    def weight(self) -> int:
        return sum(map(len, (self.names, self.ends, self.places, self.records, self.pieces)))

    @cached_property
    def _ends(self) -> Sequence[int]:
        return memoryview(self.ends).cast("q")


class Members:
    """An index in the making."""

    def __init__(self) -> None:
        self.places: dict[str, Place] = {}
        self.skipped: Counter[str] = Counter()
        self.flaws: list[str] = []
        self._packer, self._records, self._list_size = zlib.compressobj(1), bytearray(), 0

    def add(self, name: str, place: Place) -> None:
        if name in self.places:  # As `tar --update` leaves it.
            self.skipped[REPEATED] += 1
        self.places[name] = place

    def add_record(self, line: bytes) -> None:
        self._records += self._packer.compress(line + b"\n")
        self._list_size += len(line) + 1

    def index(
        self, format: Literal["tar", "zip", "parquet"], remark: str = "", **more: Any
    ) -> Index:
        """The `remark` is about something that was not read, and is no damage."""
        flaws = filter(None, dict.fromkeys([*self.flaws, remark]))
        names = os.fsencode("\0".join(self.places)).split(b"\0")
        found = sorted(zip(names, self.places.values(), strict=False))
        ends = accumulate((len(name) + 1 for name, _ in found), initial=0)
        return Index(
            format,
            "; ".join(flaws).encode(errors="backslashreplace").decode(),
            is_damaged=bool(self.flaws),
            skipped=dict(self.skipped),
            names=b"".join(name + b"\0" for name, _ in found),
            ends=b"".join(map(_END.pack, ends)),
            places=b"".join(_PLACE.pack(*place) for _, place in found),
            records=bytes(self._records and self._records + self._packer.flush()),
            list_size=self._list_size,
            **more,
        )


class Store(Protocol):
    """Indexes by their shard's path, each with a stamp of the shard as it then was."""

    def stamp(self, shard: str) -> str | None: ...

    def load(self, shard: str, stamp: str) -> bytes | None: ...

    def save(self, shard: str, stamp: str, data: bytes) -> None: ...

    def keep_only(self, shards: Collection[str]) -> None: ...


def member_name(written: str) -> str:
    """Empty if no file may have that name."""
    return (
        written if PLAIN_NAME.fullmatch(written) else path_of(Entry(written.lstrip("/"), 0, None))
    )


def sample_of(name: str) -> str:
    """As WebDataset has it: the name up to the first dot after its folders."""
    return name[:dot] if (dot := name.find(".", name.rfind("/") + 1)) >= 0 else name
