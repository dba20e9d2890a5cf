"""Datasets whose files are uploaded, and kept in PIXSIFT_HOME."""

import os
import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from pixsift.db.datasets import Dataset
from pixsift.errors import ConflictError, InvalidInputError, UnavailableError
from pixsift.services.datasets import checked_name, register
from pixsift.services.workspace import Workspace

# What file systems allow for one name. The whole path leaves room for PIXSIFT_HOME before it.
MAX_NAME_BYTES, MAX_PATH_BYTES, MAX_DEPTH = 255, 2048, 64


def begin_upload(workspace: Workspace, name: str) -> Dataset:
    title, root = checked_name(name), workspace.uploads / uuid.uuid4().hex
    root.mkdir(parents=True)
    return register(workspace, root, "upload", title)


def add_files(dataset: Dataset, files: Sequence[tuple[str, BinaryIO]]) -> None:
    """Store each file under its relative path, whole or not at all. Sending one again is safe."""
    if dataset.origin != "upload":
        raise ConflictError(f"{dataset.name} is a registered folder, which pixsift only reads.")
    targets = [dataset.root / _inside(path) for path, _ in files]
    for target, (path, file) in zip(targets, files, strict=True):
        try:
            _store(file, target, dataset.root.with_name(f".{uuid.uuid4().hex}"))
        except (FileExistsError, NotADirectoryError, IsADirectoryError):
            raise ConflictError(f"{path!r} would be both a file and a folder.") from None
        except OSError as error:
            raise UnavailableError(f"Cannot store {path!r}: {error.strerror}.") from error


def _store(file: BinaryIO, target: Path, partial: Path) -> None:
    try:
        with partial.open("xb") as copy:
            shutil.copyfileobj(file, copy)
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _inside(path: str) -> Path:
    names = [name.encode(errors="replace") for name in path.split("/")]
    fits = len(names) <= MAX_DEPTH and len(b"/".join(names)) <= MAX_PATH_BYTES
    if not fits or any(n in (b"", b".", b"..") or b"\0" in n or n[MAX_NAME_BYTES:] for n in names):
        raise InvalidInputError(f"{path[:200]!r} is not a usable path inside the dataset.")
    return Path(os.fsdecode(b"/".join(names)))
