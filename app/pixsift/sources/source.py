"""The one way to a dataset's files. Nothing else opens them, and nothing ever writes them."""

import errno
import hashlib
import io
import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from pixsift.decoding.limits import check_bytes
from pixsift.errors import UnavailableError
from pixsift.locations import Location
from pixsift.sources.extensions import MEDIA_EXTENSIONS
from pixsift.sources.folders import PASSED_OVER, Listing, is_inside, list_folder, require_folder
from pixsift.sources.marker import is_litter

# These say something about this machine or its mount, and nothing about the file.
NOT_THE_FILES_FAULT = frozenset(
    {errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.ESTALE, errno.ETIMEDOUT, errno.ENOTCONN}
    | {errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENODEV}
)
# Linux follows no longer chain of links.
MOST_HOPS = 40
# Opening a named pipe would wait for a writer.
NO_WAIT = getattr(os, "O_NONBLOCK", 0)
# By extension, files that a person may well expect to be read as shards.
ADVICE = {
    ".arrow": "Arrow files are not read. Write them as Parquet, with `to_parquet` of `datasets`.",
    ".parquet": "Parquet must hold the images' bytes. If it has paths, scan the folder they name.",
}

# The places outside which nothing may be read, if there is such a limit.
Allowed = Sequence[Location] | None


class Version(NamedTuple):
    """It changes when the file does. `linked_ns` is when a link was made, and 0 for no link."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int
    linked_ns: int = 0
    mode: int = 0o100644


class Source(ABC):
    """Paths are relative, with "/". A source can be hashed, and pickled for another process.

    A file's own trouble is an OSError. That of the whole source is an UnavailableError.
    """

    @abstractmethod
    def list(
        self, allowed: Allowed = None, include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> Listing: ...

    @abstractmethod
    def version(self, path: str) -> Version: ...

    @abstractmethod
    def require_present(self) -> None: ...

    @abstractmethod
    def _open(self, path: str) -> tuple[IO[bytes], int]:
        """The file, which can seek, and its size."""

    def local_path(self, path: str = "") -> Path | None:
        """Where a link to the file would lead, if the source is on a disk."""
        return None

    def is_member(self, path: str) -> bool:
        """Whether the file lies in a shard."""
        return False

    def prefetch(self, files: Iterable[tuple[bytes, int, int]]) -> None:  # noqa: B027
        """By path, and size and inode as listed, a batch that is read next. Only a hint."""

    def expect(self, paths: Sequence[str]) -> None:  # noqa: B027
        """Any number of files that are read next, in this order. Only a hint."""

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes]]:
        with self._reading(path), self._open(path)[0] as file:
            yield file

    def read(self, path: str, check_size: Callable[[int], None] = check_bytes) -> bytes:
        """`check_size` refuses a file before it is read, by default one too large for an image."""
        with self._reading(path):
            file, size = self._open(path)
            with file:
                check_size(size)
                return file.read()

    def read_content(self, path: str, content: bytes | None) -> bytes | None:
        """The bytes that have this SHA-256, perhaps from a cache, or None if it has changed."""
        data = self.read(path)
        return data if hashlib.sha256(data).digest() == content else None

    def read_range(self, path: str, start: int, length: int, keep: bool = False) -> bytes:
        """Fewer bytes at the file's end. From object storage it is one request, for just those.

        With `keep`, whole blocks are fetched and kept on the local disk, for any later read.
        """
        with self.open(path) as file:
            file.seek(start)
            return file.read(length)

    def versions(self, paths: Iterable[str]) -> Iterator[Version | None]:
        """None for a file that is gone. Object storage gives them all in one listing."""
        for path in paths:
            try:
                yield self.version(path)
            except OSError:
                yield None

    def require_images(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        """Refuse now what a scan would find empty."""
        self.list_images(None, include, exclude)

    def require_readable(self) -> None:
        """Refuse now a place that cannot be listed. It may be empty."""
        self.require_present()

    def is_within(self, path: str, allowed: Allowed) -> bool:
        """Whether no link leads from the path to outside the allowed folders."""
        return allowed is None or not (local := self.local_path(path)) or is_inside(local, allowed)

    def follow_links(self, path: str) -> tuple[int, str]:
        """How many links lead from the path to its file, and where that really is."""
        if (local := self.local_path(path)) is None:
            return 0, path
        hops, place = 0, local
        with suppress(OSError):  # It is no link.
            while hops < MOST_HOPS:
                place, hops = place.parent / place.readlink(), hops + 1
        return hops, os.path.realpath(local)

    def list_images(
        self, allowed: Allowed, include: Sequence[str], exclude: Sequence[str]
    ) -> Listing:
        return with_images(self.list(allowed, include, exclude), str(self))

    @contextmanager
    def _reading(self, path: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.require_present()
            if error.errno in NOT_THE_FILES_FAULT:
                raise UnavailableError(
                    f"Cannot read {self}/{path} for now: {error.strerror}. "
                    "Nothing has been lost: scan again once that is put right."
                ) from None
            raise


@dataclass(frozen=True)
class SourceFile:
    """For a decoder that opens the file itself, as that of videos does."""

    source: Source
    path: str

    def __str__(self) -> str:
        return f"{self.source}/{self.path}"

    def open(self, _mode: str, /) -> AbstractContextManager[IO[bytes]]:
        return self.source.open(self.path)


@dataclass(frozen=True)
class FolderSource(Source):
    root: Path

    def __str__(self) -> str:
        return str(self.root)

    def list(
        self, allowed: Allowed = None, include: Sequence[str] = (), exclude: Sequence[str] = ()
    ) -> Listing:
        return list_folder(self.root, allowed, include, exclude)

    def version(self, path: str) -> Version:
        with self._reading(path):
            entry = os.lstat(name := f"{self.root}/{path}")
            status = Path(name).stat() if stat.S_ISLNK(entry.st_mode) else entry
        linked_ns = 0 if status is entry else entry.st_ctime_ns
        times = status.st_mtime_ns, status.st_ctime_ns
        return Version(status.st_size, *times, status.st_ino, linked_ns, status.st_mode)

    def require_present(self) -> None:
        """An unmounted disk leaves an empty folder behind."""
        with suppress(OSError), os.scandir(self.root) as entries:
            if any(entries):
                return
        raise UnavailableError(
            f"The folder {self} is gone, or cannot be seen from here. "
            "Nothing has been lost: scan again once it is back."
        )

    def _open(self, path: str) -> tuple[IO[bytes], int]:
        file = io.FileIO(f"{self.root}/{path}", opener=lambda n, f: os.open(n, f | NO_WAIT))
        if not stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
            file.close()
            raise OSError(errno.EINVAL, "not a regular file")
        return file, status.st_size

    def local_path(self, path: str = "") -> Path:
        return self.root / path

    def prefetch(self, files: Iterable[tuple[bytes, int, int]]) -> None:
        """Whatever is wrong with a file shows when it is read."""
        folder = os.fsencode(self.root) + b"/"
        with suppress(OSError):
            for path, size, _ in files if hasattr(os, "posix_fadvise") else ():
                descriptor = os.open(folder + path, os.O_RDONLY | NO_WAIT)
                try:
                    os.posix_fadvise(descriptor, 0, size, os.POSIX_FADV_WILLNEED)
                finally:
                    os.close(descriptor)

    def require_images(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        """The first image usually settles it."""
        for folder, folders, names in () if include or exclude else os.walk(self.root):
            folders[:] = set(folders) - PASSED_OVER
            paths = (Path(folder, name) for name in names if not is_litter(name))
            if any(p.suffix.lower() in MEDIA_EXTENSIONS and os.access(p, os.F_OK) for p in paths):
                return
        super().require_images(include, exclude)

    def require_readable(self) -> None:
        require_folder(self.root)


def with_images(listing: Listing, place: str) -> Listing:
    """An unmounted disk looks like an empty folder, or one of dead links. Those are refused."""
    files = [*listing.files, *listing.videos]
    if any(file.size or not file.is_link for file in files):
        return listing
    counts = {"link that leads nowhere": len(files)} | listing.skipped
    skipped = ", ".join([f"{count:,} x {why}" for why, count in counts.items() if count][:5])
    said = listing.shard_problems[:5] or [ADVICE[kind] for kind in ADVICE if kind in counts]
    advice = " ".join(said) or "Check the path, and that its disk is mounted."
    raise UnavailableError(
        f"There are no images in {place}{skipped and f' (skipped: {skipped})'}. {advice}"
    )


def storable(number: int) -> int:
    """A signed 64-bit column holds neither every inode nor a wrong clock's date after 2262."""
    return number % 2**63
