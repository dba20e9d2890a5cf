"""Where an export goes: a folder (`OutputFolder.sink`) or a zip that is streamed."""

import hashlib
import io
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from typing import Any, Protocol

from pixsift.errors import ForbiddenError, InvalidInputError, UnavailableError
from pixsift.output.ownership import checked
from pixsift.sources.source import Allowed, Source

CHUNK_BYTES = 2**20
# A zip has dates from 1980 to 2107. These lie within them in any time zone.
FIRST_TIME, LAST_TIME = 315_619_200, 4_354_000_000


# Files of a source: each at its own path, or by the name that it gets.
Originals = Iterable[str] | Mapping[str, str]
# Gets an original's path and SHA-256 once it has been copied, and may refuse it.
CheckHash = Callable[[str, bytes], None]


def unchecked(path: str, found: bytes) -> None:
    pass


def by_name(paths: Originals) -> Iterable[tuple[str, str]]:
    return paths.items() if isinstance(paths, Mapping) else ((path, path) for path in paths)


class Sink(Protocol):
    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        """A new file. The chunks may be taken later."""

    def place(self, source: Source, paths: Originals) -> None: ...


class Tree(Protocol):
    """An output folder, on a disk or in a bucket."""

    def write(self, name: str, chunks: Iterable[bytes]) -> None: ...

    def mirror(self, name: str, source: Source, paths: Originals, copy: bool) -> None: ...

    def sink(self, name: str, copy: bool = False) -> Sink: ...


class ZipSink:
    """Takes note of what is written and placed. Iterating reads it all and gives the zip's bytes.

    With `allowed`, no link is followed outside those folders. A stream that stops early has no
    central directory, so no reader takes it for a whole zip. `last_check` may raise to stop it
    once every file has been read.
    """

    def __init__(
        self,
        allowed: Allowed = None,
        last_check: Callable[[], None] = lambda: None,
        check_hash: CheckHash = unchecked,
    ) -> None:
        self._allowed = allowed
        self._last_check, self._check_hash = last_check, check_hash
        self._prefix = ""
        self._entries: list[tuple[str, str, Source | Iterable[bytes]]] = []

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self._entries.append((self._prefix + _zip_name(name), "", chunks))

    def place(self, source: Source, paths: Originals) -> None:
        entries = [(self._prefix + _zip_name(n), p, source) for n, p in by_name(paths)]
        source.expect([path for _, path, _ in entries])
        self._entries += entries

    def sink(self, name: str) -> "ZipSink":
        """A folder of this same zip."""
        inner = copy(self)
        inner._prefix += f"{_zip_name(name)}/"
        return inner

    def __iter__(self) -> Iterator[bytes]:
        return streamed_zip(self._members())

    def _members(self) -> Iterator[tuple[zipfile.ZipInfo, Iterable[bytes], bool]]:
        for name, original, content in self._entries:
            yield *self._entry(name, original, content), not isinstance(content, Source)
        self._last_check()

    def _entry(
        self, name: str, original: str, content: Source | Iterable[bytes]
    ) -> tuple[zipfile.ZipInfo, Iterable[bytes]]:
        if not isinstance(content, Source):
            info = zipfile.ZipInfo(name, time.localtime()[:6])
            info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            return info, content
        if not content.is_within(original, self._allowed):
            raise ForbiddenError(
                f"{content}/{original} leads outside the allowed folders. Scan again."
            )
        with copying(content, original):
            version = content.version(original)
        changed = time.localtime(min(max(version.mtime_ns / 10**9, FIRST_TIME), LAST_TIME))
        info = zipfile.ZipInfo(name, changed[:6])
        info.file_size, info.external_attr = version.size, version.mode << 16
        return info, checked_chunks(content, original, self._check_hash)


class Pipe(io.RawIOBase):
    """Holds what a library writes until it is taken. It cannot seek, so nothing is rewritten."""

    def __init__(self) -> None:
        self.held = bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.held += data
        return len(data)

    def take(self) -> bytes:
        taken, self.held = bytes(self.held), bytearray()
        return taken


def streamed_zip(
    members: Iterable[tuple[zipfile.ZipInfo, Iterable[bytes], bool]],
) -> Iterator[bytes]:
    """Each member says whether its size is unknown, and so may need ZIP64."""
    pipe = Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for info, chunks, is_unbounded in members:
            with archive.open(info, "w", force_zip64=is_unbounded) as member:
                for chunk in chunks:
                    member.write(chunk)
                    if len(pipe.held) >= CHUNK_BYTES:
                        yield pipe.take()
    yield pipe.take()


def checked_chunks(source: Source, path: str, check_hash: CheckHash) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in chunks_of(source, path):
        digest.update(chunk)
        yield chunk
    check_hash(path, digest.digest())


def chunks_of(source: Source, path: str) -> Iterator[bytes]:
    with copying(source, path), source.open(path) as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


@contextmanager
def copying(source: Source, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "it is gone" if isinstance(error, FileNotFoundError) else error.strerror or error
        raise UnavailableError(f"Cannot copy {source}/{path}: {cause}. Scan again.") from error


def _zip_name(name: str) -> str:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise InvalidInputError(
            f"A zip cannot hold the name {name!r}, which is not UTF-8. "
            "Rename the file, or export to a folder."
        ) from None
    return checked(name)
