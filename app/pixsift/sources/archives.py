"""Unpacking a zip or a tar into a folder, and nowhere else."""

import errno
import filecmp
import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from pixsift.errors import InvalidInputError, LimitError, UnavailableError
from pixsift.sources.archive_entries import DAMAGE, DAMAGED, Entry, entries_of, is_damage, is_zip
from pixsift.sources.marker import MARKER, STAGE

ARCHIVE_EXTENSIONS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
GB = 10**9
CHUNK_BYTES = 2**20
# Real datasets nest under ten folders. Python recurses once for each that it makes.
MAX_DEPTH = 100
ABSOLUTE = re.compile(r"[/\\]|[A-Za-z]:")
IN_THE_WAY = "another file has its name"
OUTSIDE = "path outside the folder"
UNUSABLE_NAME = "name that the disk cannot hold"
OWN_FILE = "pixsift's own file"
# Of a name, wherever it would go.
REFUSALS = (OUTSIDE, UNUSABLE_NAME, OWN_FILE)
DRAFT = "entry"
# How a tar starts when it is one compressed stream, with a checksum only for large parts of it.
STREAMS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
INCOMPLETE = "it is damaged or cut short, so files may be missing"
UNCHECKED = (
    "it is damaged, so files may be missing, and those that were unpacked may be damaged too"
)


class NoRoomError(LimitError):
    """Unlike the other limits, this says nothing against the file."""


@dataclass(frozen=True)
class ArchiveLimits:
    # A million images, each with a label file, a mask and a `._` file.
    entries: int = 5_000_000
    # Images barely compress, and bitmaps and XML about twentyfold.
    expansion: int = 200
    # Any archive may unpack to this much.
    always_allowed_bytes: int = GB
    # Room for the database and the thumbnails.
    free_bytes: int = GB // 2


@dataclass(frozen=True)
class Unpacked:
    """`files` includes those that an earlier run left. `left_out` has why, by name.

    `flaw` is INCOMPLETE or UNCHECKED if damage went beyond the entries that are named.
    """

    files: int
    left_out: dict[str, str]
    flaw: str = ""


LIMITS = ArchiveLimits()


def is_archive(name: str) -> bool:
    return name.lower().endswith(ARCHIVE_EXTENSIONS)


def unpack(
    archive: Path, folder: Path, progress: Callable[[float], None] = lambda share: None
) -> Unpacked:
    """Add the archive's sound files to the folder. None there is overwritten, or left half.

    `progress` gets the share done after every megabyte or file, and may raise to stop. Only one
    call at a time may unpack into a folder.
    """
    name = archive.name
    try:
        with archive.open("rb") as file:
            (folder / STAGE).mkdir(parents=True, exist_ok=True)
            return _Unpacking(file, folder, progress).run()
    except (InvalidInputError, LimitError) as error:
        raise type(error)(f"Cannot unpack {name}: {error}") from error
    except (*DAMAGE, OSError) as error:
        if isinstance(error, OSError) and not is_damage(error):
            cause = f"{error.strerror}. Check the file and the disk."
            raise UnavailableError(f"Cannot unpack {name}: {cause}") from error
        raise InvalidInputError(
            f"Cannot unpack {name}: it is damaged, cut short, or not a zip or tar. Pack it again."
        ) from error
    finally:
        with suppress(OSError):  # An upload keeps its own unfinished files there.
            (folder / STAGE / DRAFT).unlink(missing_ok=True)
            (folder / STAGE).rmdir()


def stem_of(path: str) -> str:
    """An archive's name without its folder and its extension."""
    name = path.rpartition("/")[2]
    return name[: -len(next(filter(name.lower().endswith, ARCHIVE_EXTENSIONS)))]


def path_of(entry: Entry) -> str:
    """Where it is unpacked to. Empty if no file may have its name."""
    return "" if _refusal(entry.name) else "/".join(_parts(entry.name))


def require_room(folder: Path, size: int) -> None:
    if shutil.disk_usage(folder).free - size < LIMITS.free_bytes:
        free = LIMITS.free_bytes / GB
        raise NoRoomError(f"the disk would have under {free:g} GB left. Free some space.")


class _Unpacking:
    def __init__(self, file: IO[bytes], folder: Path, progress: Callable[[float], None]) -> None:
        self._file, self._folder = file, folder.resolve()
        self._progress = progress
        self._size = os.fstat(file.fileno()).st_size
        self._draft = self._folder / STAGE / DRAFT
        self._safe_folders: dict[str, Path] = {}
        self._left_out: dict[str, str] = {}
        self._errors: list[Exception] = []
        self._is_zip = is_zip(file)
        self._written: set[Path] = set()

    def run(self) -> Unpacked:
        if self._is_zip:  # A zip lists its sizes, so it is refused before any is written.
            sizes: list[int] = []
            with suppress(*DAMAGE):
                sizes.extend(entry.size for entry in entries_of(self._file))
            self._check_limits(len(sizes), sum(sizes))
        files, total, flaw = 0, 0, ""
        try:
            for count, entry in enumerate(map(self._followed, entries_of(self._file)), start=1):
                total += entry.size
                self._check_limits(count, total)
                if reason := self._outcome(entry):
                    self._left_out[path_of(entry) or entry.name] = reason
                files += not reason
        except (*DAMAGE, OSError) as error:
            if not (files and is_damage(error)):
                raise
            flaw = self._flaw(self._errors[0] if self._errors else error)
        self._progress(1.0)
        return Unpacked(files, self._left_out, flaw)

    def _flaw(self, first: Exception) -> str:
        """A stream that only ends early is sound up to there."""
        is_stream = os.pread(self._file.fileno(), 8, 0).startswith(STREAMS)
        return UNCHECKED if is_stream and not isinstance(first, EOFError) else INCOMPLETE

    def _check_limits(self, count: int, total: int) -> None:
        if count > LIMITS.entries:
            raise LimitError(f"it has over {LIMITS.entries:,} entries. Split it.")
        if total > max(LIMITS.always_allowed_bytes, LIMITS.expansion * self._size):
            raise LimitError(
                f"it expands more than {LIMITS.expansion} times. Pack it without compression."
            )

    def _followed(self, entry: Entry) -> Entry:
        """tar stores a file's second name as a hard link. It becomes a copy of the first."""
        path = entry.same_as and path_of(entry._replace(name=entry.same_as))
        if not path or path in self._left_out:
            return entry
        with suppress(OSError):
            first = Path(os.path.realpath(self._folder / path))
            if first.is_relative_to(self._folder) and first.is_file():
                return Entry(entry.name, first.stat().st_size, partial(first.open, "rb"))
        return entry

    def _outcome(self, entry: Entry) -> str:
        """The reason if the entry is skipped."""
        if (refusal := _refusal(entry.name)) or entry.open is None:
            return refusal or entry.why_not
        try:
            return self._place(entry.open, entry.size, entry.name)
        except (FileExistsError, NotADirectoryError):
            return IN_THE_WAY
        except (*DAMAGE, OSError) as error:
            if is_damage(error):
                self._errors.append(error)
                return DAMAGED
            if isinstance(error, OSError) and error.errno in (errno.ENAMETOOLONG, errno.EILSEQ):
                return UNUSABLE_NAME
            raise

    def _place(self, open_entry: Callable[[], IO[bytes]], size: int, name: str) -> str:
        inner, _, last = "/".join(_parts(name)).rpartition("/")
        if inner not in self._safe_folders:
            if not (parent := self._folder / inner).resolve().is_relative_to(self._folder):
                return OUTSIDE
            parent.mkdir(parents=True, exist_ok=True)
            self._safe_folders[inner] = parent
        draft, target = self._drafted(open_entry, size), self._safe_folders[inner] / last
        # `tar --update` appends a file's new version.
        if not os.path.lexists(target) or target in self._written:
            draft.rename(target)
            if not self._is_zip:
                self._written.add(target)
            return ""
        filecmp.clear_cache()  # It knows files by size and time, and the draft is used again.
        return "" if target.is_file() and filecmp.cmp(draft, target, shallow=False) else IN_THE_WAY

    def _drafted(self, open_entry: Callable[[], IO[bytes]], size: int) -> Path:
        require_room(self._folder, size)
        with open_entry() as source, self._draft.open("wb") as copy:
            while chunk := source.read(CHUNK_BYTES):
                copy.write(chunk)
                self._progress(min(1.0, self._file.tell() / self._size))
        return self._draft


def _parts(name: str) -> list[str]:
    return [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]


def _refusal(name: str) -> str:
    """Why no file may have this name, if so."""
    parts = _parts(name)
    if not parts or ".." in parts or ABSOLUTE.match(name):
        return OUTSIDE
    if len(parts) > MAX_DEPTH or "\0" in name:
        return UNUSABLE_NAME
    return OWN_FILE if MARKER in parts or STAGE in parts else ""
