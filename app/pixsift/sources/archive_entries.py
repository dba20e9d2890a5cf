"""The entries of a zip or a tar, one after another, as far as damage allows."""

import gzip
import lzma
import mmap
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any, NamedTuple, Protocol

DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError),
    *(EOFError, NotImplementedError, ValueError, OverflowError, struct.error),
)
DAMAGED, NOT_A_FILE = "damaged", "link or device"
ENCRYPTED, SIZES_FOLLOW, UTF8_NAME = 0x1, 0x8, 0x800
DEFLATE64, ZIP64_FIELD = 9, b"\1\0\x10\0"
# From section 4.3 of the zip format: flags, method, CRC, packed and full size, and two lengths.
LOCAL_HEADER, LOCAL_START, SIZES_START = struct.Struct("<6xHH4xIIIHH"), b"PK\3\4", b"PK\7\x08"
# The most that a byte can become under each method.
MAX_EXPANSION = {zipfile.ZIP_STORED: 1, zipfile.ZIP_DEFLATED: 1032}
# A tar's long names and attributes are read whole. Real ones take a few hundred bytes.
MAX_HEADER_BYTES = 2**20
EXTENDED_HEADERS = b"LKxgX"


class Entry(NamedTuple):
    """Without `open`, `why_not` says why. A hard link is the `same_as` an earlier entry."""

    name: str
    size: int
    open: Callable[[], Any] | None
    same_as: str | None = None
    why_not: str = NOT_A_FILE
    info: zipfile.ZipInfo | None = None

    @property
    def crc(self) -> int | None:
        return self.info.CRC if self.info else None


class Data(Protocol):
    """A whole file's bytes, which are only read as they are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, span: slice, /) -> bytes: ...

    def find(self, wanted: bytes, start: int, end: int = ..., /) -> int: ...


def is_damage(error: Exception) -> bool:
    """bzip2 reports it as an OSError that has no number."""
    return isinstance(error, DAMAGE) or (isinstance(error, OSError) and not error.errno)


def entries_of(file: IO[bytes]) -> Iterator[Entry]:
    """Folders are not given. If some entries may have been lost, an error follows the last."""
    if is_zip(file):
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield from zip_entries(file, data)
    else:
        yield from _tar_entries(file)


def is_zip(file: IO[bytes]) -> bool:
    """By its start, since a tar that ends in a zip would pass for that zip."""
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    return start in (LOCAL_START, b"PK\5\6")


def listed_entries(archive: zipfile.ZipFile) -> Iterator[Entry]:
    """Those of a zip's directory, which is at its end."""
    for info in sorted(archive.infolist(), key=lambda info: info.header_offset):
        yield from _zip_entry(info, partial(archive.open, info))


def zip_entries(file: IO[bytes], data: Data) -> Iterator[Entry]:
    """What a damaged directory does not list is found by the header before each file's data."""
    start, end, is_whole = 0, len(data), False
    if archive := _directory(file, data):
        yield from listed_entries(archive)
        start, end, is_whole = _end_of_listed(data, archive), archive.start_dir, True
    while (start := data.find(LOCAL_START, start, end)) >= 0:
        info, start = _local_header(data, start)
        yield from _zip_entry(info, partial(_open_at, file, start, info))
        start, is_whole = min(start + info.compress_size, end), False
    if not is_whole:
        raise zipfile.BadZipFile


def _directory(file: IO[bytes], data: Data) -> zipfile.ZipFile | None:
    """None if it cannot be read, or points past the files."""
    with suppress(*DAMAGE, OSError):
        archive = zipfile.ZipFile(file)
        starts = [info.header_offset for info in archive.infolist()]
        if not starts or any(data[at : at + 4] == LOCAL_START for at in starts):
            return archive
    return None


def _end_of_listed(data: Data, archive: zipfile.ZipFile) -> int:
    if not (infos := archive.infolist()):
        return 0
    last = max(infos, key=lambda info: info.header_offset)
    with suppress(*DAMAGE):
        lengths = _unpacked(LOCAL_HEADER.format, data, last.header_offset)[-2:]
        end: int = last.header_offset + LOCAL_HEADER.size + sum(lengths) + last.compress_size
        return min(len(data), end)
    return len(data)


def _local_header(data: Data, at: int) -> tuple[zipfile.ZipInfo, int]:
    """And where the file's data starts."""
    flags, method, crc, packed, size, *lengths = _unpacked(LOCAL_HEADER.format, data, at)
    name_at = at + LOCAL_HEADER.size
    extra_at, start = name_at + lengths[0], name_at + sum(lengths)
    wide_at = data.find(ZIP64_FIELD, extra_at, start)
    if wide_at >= 0:
        size, packed = _unpacked("<4xQQ", data, wide_at)
    end = start - 1
    while flags & SIZES_FOLLOW and (end := data.find(SIZES_START, end + 1)) >= 0:
        following = _unpacked("<4xIQQ" if wide_at >= 0 else "<4xIII", data, end)
        if following[1] == end - start:
            crc, packed, size = following
            break
    name = data[name_at:extra_at].decode("utf-8" if flags & UTF8_NAME else "cp437", "replace")
    info = zipfile.ZipInfo(name)
    info.flag_bits, info.compress_type, info.CRC, info.header_offset = flags, method, crc, at
    # Where the sizes never come, the file was cut short. No data expands to something.
    info.compress_size, info.file_size = (packed, size) if end >= 0 else (0, 1)
    return info, start


def _unpacked(format: str, data: Data, at: int) -> tuple[Any, ...]:
    return struct.unpack(format, data[at : at + struct.calcsize(format)])


def _open_at(file: IO[bytes], start: int, info: zipfile.ZipInfo) -> Any:
    file.seek(start)
    return zipfile.ZipExtFile(file, "r", info)


def _zip_entry(info: zipfile.ZipInfo, opener: Callable[[], Any]) -> Iterator[Entry]:
    name, most = _zip_name(info), MAX_EXPANSION.get(info.compress_type)
    if name.endswith(("/", "\\")) and not info.file_size:
        return
    if info.flag_bits & ENCRYPTED:
        why_not = "it has a password"
    elif info.compress_type == DEFLATE64:
        why_not = "it uses Deflate64, as Windows does for large zips"
    elif info.header_offset < 0 or (most and info.file_size > most * info.compress_size):
        why_not = DAMAGED
    elif stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG):
        why_not = NOT_A_FILE
    else:
        yield Entry(name, info.file_size, opener, info=info)
        return
    yield Entry(name, 0, None, why_not=why_not)


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so. Windows writes its DOS code page."""
    if not info.flag_bits & UTF8_NAME:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


class _Header(tarfile.TarInfo):
    """Notes on the archive whether it has reached its end mark, and has passed over damage."""

    @classmethod
    def fromtarfile(cls, archive: Any) -> Any:
        errors: Any = tarfile  # These are not in its stubs.
        try:
            header = super().fromtarfile(archive)
        except errors.EOFHeaderError:
            archive.has_ended = True
            raise
        except (errors.InvalidHeaderError, errors.SubsequentHeaderError) as error:
            archive.has_gap = archive.has_gap or not archive.has_ended
            raise errors.InvalidHeaderError(error) from None
        archive.has_ended = False
        return header

    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.type in EXTENDED_HEADERS and self.size > MAX_HEADER_BYTES:
            raise tarfile.ReadError("a header is too large")
        return super()._proc_member(archive)  # type: ignore[misc]


class _Tar(tarfile.TarFile):
    has_ended = has_gap = False


def _tar_entries(file: IO[bytes]) -> Iterator[Entry]:
    archive: Any = _Tar.open(fileobj=file, tarinfo=_Header)
    # From here on it looks for the next sound header, and reads on to a stream's checksum.
    archive.ignore_zeros = True
    with archive:
        while member := archive.next():
            archive.members.clear()
            if not member.isdir():
                opener = partial(archive.extractfile, member) if member.isreg() else None
                same_as = member.linkname if member.islnk() else None
                yield Entry(member.name, member.size, opener, same_as)
        if archive.has_gap:
            raise tarfile.ReadError("a header is damaged")
        if not archive.has_ended:
            raise EOFError
