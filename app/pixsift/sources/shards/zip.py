"""A zip's members."""

import zipfile
import zlib
from contextlib import suppress
from typing import IO, Any, cast

from pixsift.sources.archive_entries import (
    DAMAGE,
    LOCAL_HEADER,
    LOCAL_START,
    NOT_A_FILE,
    is_damage,
    zip_entries,
)
from pixsift.sources.archives import OUTSIDE
from pixsift.sources.shards.index import Index, Members, Place, member_name
from pixsift.sources.shards.window import AHEAD_IN_MEMBER, DamagedMemberError, Fetch, Window

# A member's header is fetched with its data if it is no longer than this, as nearly all are.
USUAL_HEADER = 1024
MEMBER_DAMAGED = "a damaged ZIP file: this member cannot be unpacked"


def index_zip(file: Window) -> Index:
    members = Members()
    try:
        for entry in zip_entries(cast(IO[bytes], file), file):
            name, info = member_name(entry.name), entry.info
            if name and info:
                packing = info.compress_size, info.compress_type, info.CRC
                members.add(name, Place(info.header_offset, info.file_size, *packing))
                continue
            members.skipped[entry.why_not if name else OUTSIDE] += 1
            if name and entry.why_not != NOT_A_FILE and not members.flaws:
                members.flaws.append(f"some members are lost, such as {name} ({entry.why_not})")
    except (*DAMAGE, OSError) as error:
        if not is_damage(error):
            raise
        members.flaws.append("it is damaged or cut short, so files may be missing")
    return members.index("zip")


def read_member(fetch: Fetch, place: Place, shard_size: int) -> bytes:
    """The usual methods are unpacked at once. All else, and damage, is left to the library."""
    if place.method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and place.size:
        found = fetch(place.start, min(place.packed + USUAL_HEADER, shard_size - place.start))
        with suppress(*DAMAGE):
            start = LOCAL_HEADER.size + sum(LOCAL_HEADER.unpack_from(found)[-2:])
            data = found[start : start + place.packed]
            if place.method:
                data = zlib.decompressobj(-zlib.MAX_WBITS).decompress(data, place.size)
            if zlib.crc32(data) == place.crc:
                return data
    with open_member(fetch, place, shard_size) as member:
        return member.read()


def open_member(fetch: Fetch, place: Place, shard_size: int) -> IO[bytes]:
    ahead = min(place.packed + USUAL_HEADER, AHEAD_IN_MEMBER)
    file = Window(fetch, shard_size - place.start, ahead, place.start)
    header = file.read(LOCAL_HEADER.size)
    if len(header) < LOCAL_HEADER.size or not header.startswith(LOCAL_START):
        raise DamagedMemberError(MEMBER_DAMAGED)
    file.seek(LOCAL_HEADER.size + sum(LOCAL_HEADER.unpack(header)[-2:]))
    info = zipfile.ZipInfo()
    info.file_size, info.compress_size, info.compress_type, info.CRC = place[1:]
    try:
        return cast(IO[bytes], _Member(file, info))
    except NotImplementedError:
        raise DamagedMemberError("packed by a method of zip that is not read") from None


class _Member(zipfile.ZipExtFile):
    def __init__(self, file: Any, info: zipfile.ZipInfo) -> None:
        super().__init__(file, "r", info)
        self._size = info.file_size

    def read(self, n: int | None = -1) -> bytes:
        """No more is unpacked than the zip said there is, since that size was checked."""
        try:
            return super().read(self._size if n is None or n < 0 else n)
        except (*DAMAGE, OSError) as error:
            if is_damage(error):
                raise DamagedMemberError(MEMBER_DAMAGED) from None
            raise
