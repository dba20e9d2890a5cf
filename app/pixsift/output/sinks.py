"""Where an export goes: a folder (`OutputFolder.sink`) or a zip that is streamed."""

import hashlib
import io
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import Any, Protocol

from pixsift.errors import ForbiddenError, InvalidInputError, UnavailableError
from pixsift.output.ownership import checked
from pixsift.sources.real_paths import real_folder

CHUNK_BYTES = 2**20


class Sink(Protocol):
    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        """A new file. The chunks may be taken later."""

    def place(self, source: Path, paths: Iterable[str]) -> None:
        """Originals under `source`, each at its own relative path."""


class ZipSink:
    """Takes note of what is written and placed. Iterating reads it all and gives the zip's bytes.

    With `allowed`, no link is followed outside those folders. A stream that stops early has no
    central directory, so no reader takes it for a whole zip. `last_check` may raise to stop it
    once every file has been read, and `check_hash` when it gets an original's path and SHA-256.
    """

    def __init__(
        self,
        allowed: Sequence[Path] | None = None,
        last_check: Callable[[], None] = lambda: None,
        check_hash: Callable[[str, bytes], None] = lambda path, found: None,
    ) -> None:
        self._roots = None if allowed is None else tuple(map(real_folder, allowed))
        self._last_check, self._check_hash = last_check, check_hash
        self._prefix = ""
        self._entries: list[tuple[str, str, Path | Iterable[bytes]]] = []

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        self._entries.append((self._prefix, _zip_name(name), chunks))

    def place(self, source: Path, paths: Iterable[str]) -> None:
        self._entries.extend((self._prefix, _zip_name(path), source) for path in paths)

    def sink(self, name: str) -> "ZipSink":
        """A folder of this same zip."""
        inner = copy(self)
        inner._prefix += f"{_zip_name(name)}/"
        return inner

    def __iter__(self) -> Iterator[bytes]:
        pipe = Pipe()
        with zipfile.ZipFile(pipe, "w") as archive:
            for prefix, name, content in self._entries:
                info, chunks = self._entry(prefix + name, name, content)
                with archive.open(info, "w", force_zip64=not isinstance(content, Path)) as entry:
                    for chunk in chunks:
                        entry.write(chunk)
                        if len(pipe.held) >= CHUNK_BYTES:
                            yield pipe.take()
            self._last_check()
        yield pipe.take()

    def _entry(
        self, name: str, original: str, content: Path | Iterable[bytes]
    ) -> tuple[zipfile.ZipInfo, Iterable[bytes]]:
        if not isinstance(content, Path):
            info = zipfile.ZipInfo(name, time.localtime()[:6])
            info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
            return info, content
        path = content / original
        if self._roots is not None and not real_folder(path).startswith(self._roots):
            raise ForbiddenError(f"{path} leads outside the allowed folders. Scan again.")
        if not path.is_file():
            raise UnavailableError(f"Cannot copy {path}: it is gone. Scan the folder again.")
        info = zipfile.ZipInfo.from_file(path, name, strict_timestamps=False)
        return info, self._checked(original, _chunks(path))

    def _checked(self, original: str, chunks: Iterable[bytes]) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for chunk in chunks:
            digest.update(chunk)
            yield chunk
        self._check_hash(original, digest.digest())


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


def _chunks(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk
    except OSError as error:
        raise UnavailableError(f"Cannot copy {path}: {error.strerror}. Check it.") from error


def _zip_name(name: str) -> str:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise InvalidInputError(
            f"A zip cannot hold the name {name!r}, which is not UTF-8. "
            "Rename the file, or export to a folder."
        ) from None
    return checked(name)
