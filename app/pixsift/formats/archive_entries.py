"""The entries of a zip or a tar, one after another."""

import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any, NamedTuple

from pixsift.errors import InvalidInputError

ENCRYPTED, UTF8_NAME = 0x1, 0x800
DEFLATE64 = 9
# A tar's long names and attributes are read whole. Real ones take a few hundred bytes.
MAX_HEADER_BYTES = 2**20
EXTENDED_HEADERS = b"LKxgX"


class Entry(NamedTuple):
    """`open` is None for a link or a device. A hard link is the `same_as` an earlier entry."""

    name: str
    size: int
    open: Callable[[], Any] | None
    same_as: str | None = None


def entries_of(file: IO[bytes]) -> Iterator[Entry]:
    """Folders are not given. A zip's entries can all be taken before any is opened."""
    return _zip_entries(file) if is_zip(file) else _tar_entries(file)


def is_zip(file: IO[bytes]) -> bool:
    """By its start, since a tar that ends in a zip would pass for that zip."""
    file.seek(0)
    start = file.read(4)
    file.seek(0)
    return start in (b"PK\3\4", b"PK\5\6")


def _zip_entries(file: IO[bytes]) -> Iterator[Entry]:
    archive = zipfile.ZipFile(file)
    for info in sorted(archive.infolist(), key=lambda info: info.header_offset):
        if (name := _zip_name(info)).endswith(("/", "\\")):
            continue
        if info.flag_bits & ENCRYPTED:
            raise InvalidInputError("it has a password. Pack it again without one.")
        if info.compress_type == DEFLATE64:
            raise InvalidInputError(
                "it uses Deflate64, as Windows does for large zips. Pack it with tar or 7-Zip."
            )
        is_file = stat.S_IFMT(info.external_attr >> 16) in (0, stat.S_IFREG)
        yield Entry(name, info.file_size, partial(archive.open, info) if is_file else None)


def _zip_name(info: zipfile.ZipInfo) -> str:
    """macOS and Linux write UTF-8 without saying so. Windows writes its DOS code page."""
    if not info.flag_bits & UTF8_NAME:
        with suppress(UnicodeError):
            return info.filename.encode("cp437").decode()
    return info.filename


class _BoundedHeader(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        if self.type in EXTENDED_HEADERS and self.size > MAX_HEADER_BYTES:
            raise tarfile.ReadError("a header is too large")
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_entries(file: IO[bytes]) -> Iterator[Entry]:
    archive: Any = tarfile.open(fileobj=file, tarinfo=_BoundedHeader)  # noqa: SIM115
    with archive:
        while member := archive.next():
            archive.members.clear()
            if not member.isdir():
                opener = partial(archive.extractfile, member) if member.isreg() else None
                same_as = member.linkname if member.islnk() else None
                yield Entry(member.name, member.size, opener, same_as)
        # tarfile takes a header that is cut short or damaged for the end.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it ends early")
        archive.fileobj.read(MAX_HEADER_BYTES)  # Reaches the checksum of a compressed stream.
