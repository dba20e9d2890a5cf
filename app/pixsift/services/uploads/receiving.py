"""Receiving an upload's files, whole or in chunks, and moving or removing them."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError, InvalidInputError, LimitError, UnavailableError
from pixsift.services.datasets import checked_name, register
from pixsift.services.uploads import stage
from pixsift.services.uploads.stage import ORDERS, PARTS, WAITING, Incoming, Order
from pixsift.sources.archives import NoRoomError, is_archive, require_room
from pixsift.sources.marker import MARKER, STAGE
from pixsift.workspace import Workspace

# What file systems allow for one name. The whole path leaves room for PIXSIFT_HOME before it.
MAX_NAME_BYTES, MAX_PATH_BYTES, MAX_DEPTH = 255, 2048, 64
_NOT_NAMES = frozenset({b"", b".", b"..", MARKER.encode(), STAGE.encode()})
ALONE = Order()


def begin_upload(workspace: Workspace, name: str) -> Dataset:
    title, root = checked_name(name), workspace.uploads / uuid.uuid4().hex
    stage.set_top(root, title)
    return register(workspace, root, "upload", title)


def require_uploaded(dataset: Dataset) -> None:
    if dataset.origin != "upload":
        raise ConflictError(f"{dataset.name} is a registered folder, which pixsift only reads.")


def received(dataset: Dataset, file: Incoming) -> int | None:
    """The offset to go on from, or None if the whole file is there."""
    require_uploaded(dataset)
    root, target = dataset.folder, _target(dataset, file)
    with suppress(OSError):
        return (root / PARTS / file.key).stat().st_size
    if file.modified_ms is not None:
        # An archive that stayed packed is a file like any other.
        for path in {target, root / checked_path(file.path)}:
            with suppress(OSError):
                status = path.stat()
                if (status.st_size, status.st_mtime_ns // 10**6) == (file.size, file.modified_ms):
                    return None
    is_known = file.modified_ms is not None and is_archive(file.path)
    return None if is_known and stage.is_unpacked(root, file) else 0


def add_files(dataset: Dataset, files: Sequence[tuple[Incoming, BinaryIO]]) -> None:
    """Store each file under its relative path, whole or not at all. Sending one again is safe."""
    require_uploaded(dataset)
    targets = [_target(dataset, file) for file, _ in files]
    with storing("these files"):
        require_room(dataset.folder, sum(file.size for file, _ in files))
        (dataset.folder / PARTS).mkdir(parents=True, exist_ok=True)
    part = dataset.folder / PARTS / uuid.uuid4().hex
    try:
        for target, (file, content) in zip(targets, files, strict=True):
            with storing(repr(file.path)):
                with part.open("xb") as copy:
                    shutil.copyfileobj(content, copy)
                _settle(dataset.folder, part, file, target)
    finally:
        part.unlink(missing_ok=True)


def add_chunk(
    dataset: Dataset, file: Incoming, offset: int, chunk: bytes, order: Order = ALONE
) -> int:
    """Write at any offset up to what has been received, and return where the chunk ends."""
    end, known = offset + len(chunk), received(dataset, file)
    if end > file.size:
        raise InvalidInputError(f"{file.path!r} goes on past its size of {file.size:,} bytes.")
    # A last chunk may come twice. A first one may bring other content under the same size and time.
    if known is None and offset:
        return end
    known = known or 0
    if offset > known:
        raise ConflictError(f"Only {known} bytes of {file.path!r} are here. Go on from there.")
    part = dataset.folder / PARTS / file.key
    with storing(repr(file.path)):
        require_room(dataset.folder, file.size - known)
        part.parent.mkdir(parents=True, exist_ok=True)
        # If another request has finished the file meanwhile, a new part would start with zeros.
        if not offset:
            part.touch()
        with part.open("r+b") as copy:
            copy.seek(offset)
            copy.write(chunk)
        if end == file.size:
            _settle(dataset.folder, part, file, _target(dataset, file), order)
    return end


def remove_files(dataset: Dataset, paths: Iterable[str]) -> None:
    """Their decisions stay, and follow a picture that comes back under any name."""
    require_uploaded(dataset)
    with storing("the change"):
        remove(dataset.folder, list(map(checked_path, paths)))


def remove(root: Path, paths: Iterable[str]) -> None:
    """A folder goes with its last file."""
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            (root / path).unlink()
        with suppress(OSError):
            for folder in Path(path).parents[:-1]:
                (root / folder).rmdir()


def nest(dataset: Dataset) -> None:
    """Move all files down into a folder named for the top, unless there is one."""
    require_uploaded(dataset)
    root, top = dataset.folder, checked_path(stage.top_of(dataset))
    if "/" in top:
        raise ConflictError(f"{top!r} cannot be the name of a folder.")
    if os.path.isdir(root / top):  # noqa: PTH112
        return
    with storing(repr(top)):
        entries = [entry for entry in root.iterdir() if entry.name != STAGE]
        (root / top).mkdir()
        for entry in entries:
            entry.rename(root / top / entry.name)
        for given in stage.all_contents(root):
            files = {f"{top}/{path}": at for path, at in given.files.items()}
            stage.save_record(root, stage.CONTENTS, given.archive, replace(given, files=files))


def _settle(root: Path, part: Path, file: Incoming, target: Path, order: Order = ALONE) -> None:
    if is_archive(file.path):
        stage.save_record(root, ORDERS, checked_path(file.path), order)
    if file.modified_ms is not None:
        os.utime(part, ns=(file.modified_ms * 10**6,) * 2)
    target.parent.mkdir(parents=True, exist_ok=True)
    part.replace(target)


@contextmanager
def storing(what: str) -> Iterator[None]:
    try:
        yield
    except NoRoomError as error:
        raise LimitError(f"Cannot store {what}: {error}") from None
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        raise ConflictError(f"{what} would be both a file and a folder.") from None
    except OSError as error:
        raise UnavailableError(f"Cannot store {what}: {error.strerror}.") from error


def checked_path(path: str) -> str:
    names = [name.encode(errors="replace") for name in path.split("/")]
    fits = len(names) <= MAX_DEPTH and len(b"/".join(names)) <= MAX_PATH_BYTES
    if not fits or any(n in _NOT_NAMES or b"\0" in n or n[MAX_NAME_BYTES:] for n in names):
        raise InvalidInputError(f"{path[:200]!r} is not a usable path inside the dataset.")
    return os.fsdecode(b"/".join(names))


def _target(dataset: Dataset, file: Incoming) -> Path:
    top = dataset.folder / WAITING if is_archive(file.path) else dataset.folder
    return top / checked_path(file.path)
