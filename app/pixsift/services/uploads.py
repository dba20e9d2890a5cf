"""Datasets whose files are uploaded, and kept in PIXSIFT_HOME.

A file grows in the dataset's stage, which scans pass over, and moves into place once it is whole.
An archive waits there for the next scan, which unpacks it.
"""

import fcntl
import hashlib
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError, InvalidInputError, LimitError, UnavailableError
from pixsift.formats.archives import NoRoomError, is_archive, require_room, unpack
from pixsift.formats.marker import MARKER, STAGE
from pixsift.services.datasets import checked_name, register
from pixsift.services.workspace import Workspace

# What file systems allow for one name. The whole path leaves room for PIXSIFT_HOME before it.
MAX_NAME_BYTES, MAX_PATH_BYTES, MAX_DEPTH = 255, 2048, 64
PARTS, WAITING, UNPACKED = (f"{STAGE}/{name}" for name in ("parts", "waiting", "unpacked"))
_NOT_NAMES = frozenset({b"", b".", b"..", MARKER.encode(), STAGE.encode()})
MEGABYTE = 10**6


@dataclass(frozen=True)
class Incoming:
    """A file on the sender's side. With `modified_ms`, it is known again when it is offered."""

    path: str
    size: int
    modified_ms: int | None = None

    @property
    def key(self) -> str:
        return hashlib.sha256(repr((self.path, self.size, self.modified_ms)).encode()).hexdigest()


def begin_upload(workspace: Workspace, name: str) -> Dataset:
    title, root = checked_name(name), workspace.uploads / uuid.uuid4().hex
    root.mkdir(parents=True)
    return register(workspace, root, "upload", title)


def require_uploaded(dataset: Dataset) -> None:
    if dataset.origin != "upload":
        raise ConflictError(f"{dataset.name} is a registered folder, which pixsift only reads.")


def received(dataset: Dataset, file: Incoming) -> int | None:
    """The offset to go on from, or None if the whole file is there."""
    require_uploaded(dataset)
    target = _target(dataset, file)
    if file.modified_ms is not None:
        if is_archive(file.path) and (dataset.root / UNPACKED / file.key).exists():
            return None
        with suppress(OSError):
            status = target.stat()
            if (status.st_size, status.st_mtime_ns // 10**6) == (file.size, file.modified_ms):
                return None
    with suppress(OSError):
        return (dataset.root / PARTS / file.key).stat().st_size
    return 0


def add_files(dataset: Dataset, files: Sequence[tuple[Incoming, BinaryIO]]) -> None:
    """Store each file under its relative path, whole or not at all. Sending one again is safe."""
    require_uploaded(dataset)
    targets = [_target(dataset, file) for file, _ in files]
    with _storing("these files"):
        require_room(dataset.root, sum(file.size for file, _ in files))
        (dataset.root / PARTS).mkdir(parents=True, exist_ok=True)
    part = dataset.root / PARTS / uuid.uuid4().hex
    try:
        for target, (file, content) in zip(targets, files, strict=True):
            with _storing(repr(file.path)):
                with part.open("xb") as copy:
                    shutil.copyfileobj(content, copy)
                _settle(part, file, target)
    finally:
        part.unlink(missing_ok=True)


def add_chunk(dataset: Dataset, file: Incoming, offset: int, chunk: bytes) -> int:
    """Write at any offset up to what has been received, and return where the chunk ends."""
    end, known = offset + len(chunk), received(dataset, file)
    if end > file.size:
        raise InvalidInputError(f"{file.path!r} goes on past its size of {file.size:,} bytes.")
    if known is None:
        return end
    if offset > known:
        raise ConflictError(f"Only {known} bytes of {file.path!r} are here. Go on from there.")
    part = dataset.root / PARTS / file.key
    with _storing(repr(file.path)):
        require_room(dataset.root, file.size - known)
        part.parent.mkdir(parents=True, exist_ok=True)
        part.touch()
        with part.open("r+b") as copy:
            copy.seek(offset)
            copy.write(chunk)
        if end == file.size:
            _settle(part, file, _target(dataset, file))
    return end


def is_waiting(dataset: Dataset) -> bool:
    """Whether an uploaded archive has yet to be unpacked."""
    return dataset.origin == "upload" and bool(_waiting(dataset))


def unpack_pending(dataset: Dataset, progress: Callable[[int, int], None]) -> dict[str, int]:
    """Unpack each uploaded archive where it would lie, and count the entries that were skipped.

    `progress` gets the megabytes done and in all, whenever the first changes. It may raise to stop.
    """
    if not is_waiting(dataset):
        return {}
    skipped: Counter[str] = Counter()
    with (dataset.root / STAGE / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # A scan that gave way may not have noticed yet.
        sizes = {path: path.stat().st_size for path in _waiting(dataset)}
        total, before, told = sum(sizes.values()) // MEGABYTE + 1, 0, -1

        def tell(share: float) -> None:
            nonlocal told
            if (done := int(before + share * sizes[archive]) // MEGABYTE) != told:
                progress(told := done, total)

        for archive in sizes:
            skipped.update(_unpack(dataset.root, archive, tell))
            before += sizes[archive]
    return {f"in an archive: {why}": count for why, count in skipped.items()}


def unpack_times(dataset: Dataset) -> list[float]:
    """When each archive's last file was in place."""
    return [path.stat().st_mtime for path in (dataset.root / UNPACKED).glob("*")]


def _waiting(dataset: Dataset) -> list[Path]:
    return sorted(filter(Path.is_file, (dataset.root / WAITING).rglob("*")))


def _unpack(root: Path, archive: Path, progress: Callable[[float], None]) -> dict[str, int]:
    path, status = archive.relative_to(root / WAITING), archive.stat()
    try:
        skipped = unpack(archive, root / path.parent, progress).skipped
    except (InvalidInputError, LimitError) as error:
        if not isinstance(error, NoRoomError):
            archive.unlink()  # It would fail every later scan too.
        raise
    file = Incoming(path.as_posix(), status.st_size, status.st_mtime_ns // 10**6)
    (root / UNPACKED).mkdir(exist_ok=True)
    (root / UNPACKED / file.key).touch()
    archive.unlink()
    return skipped


def _settle(part: Path, file: Incoming, target: Path) -> None:
    if file.modified_ms is not None:
        os.utime(part, ns=(file.modified_ms * 10**6,) * 2)
    target.parent.mkdir(parents=True, exist_ok=True)
    part.replace(target)


@contextmanager
def _storing(what: str) -> Iterator[None]:
    try:
        yield
    except NoRoomError as error:
        raise LimitError(f"Cannot store {what}: {error}") from None
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise ConflictError(f"{what} would be both a file and a folder.") from None
    except OSError as error:
        raise UnavailableError(f"Cannot store {what}: {error.strerror}.") from error


def _target(dataset: Dataset, file: Incoming) -> Path:
    names = [name.encode(errors="replace") for name in file.path.split("/")]
    fits = len(names) <= MAX_DEPTH and len(b"/".join(names)) <= MAX_PATH_BYTES
    if not fits or any(n in _NOT_NAMES or b"\0" in n or n[MAX_NAME_BYTES:] for n in names):
        raise InvalidInputError(f"{file.path[:200]!r} is not a usable path inside the dataset.")
    top = dataset.root / WAITING if is_archive(file.path) else dataset.root
    return top / os.fsdecode(b"/".join(names))
