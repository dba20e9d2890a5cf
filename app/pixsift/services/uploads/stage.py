"""What an uploaded dataset's stage remembers: the name of its top, and what its archives gave."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from pixsift.db.datasets import Dataset
from pixsift.sources.folders import ListedFile, list_folder
from pixsift.sources.marker import STAGE

# Files that are still arriving, and archives before they are unpacked and after that went wrong.
PARTS, WAITING, KEPT = (f"{STAGE}/{name}" for name in ("parts", "waiting", "kept"))
# An empty file for each archive that was unpacked, by key, dated to then.
UNPACKED = f"{STAGE}/unpacked"
# A JSON record for each archive, by path.
ORDERS, CONTENTS, PROBLEMS = (f"{STAGE}/{name}" for name in ("orders", "contents", "problems"))
TOP = f"{STAGE}/top"


@dataclass(frozen=True)
class Incoming:
    """A file on the sender's side. With `modified_ms`, it is known again when it is offered."""

    path: str
    size: int
    modified_ms: int | None = None

    @property
    def key(self) -> str:
        return hashlib.sha256(repr((self.path, self.size, self.modified_ms)).encode()).hexdigest()


@dataclass(frozen=True)
class Order:
    """How an archive was sent: as one file of a folder, and to remove what it no longer holds."""

    in_folder: bool = False
    replaces: bool = False


@dataclass(frozen=True)
class Contents:
    """The files that an archive gave, each with the time that it has until it is replaced."""

    archive: str
    key: str
    files: dict[str, int]


def held_files(folder: Path) -> dict[str, ListedFile]:
    """All that a scan or an export would take, by path."""
    listing = list_folder(folder)
    return {file.path: file for file in chain(listing.files, listing.videos, listing.others)}


def top_of(dataset: Dataset) -> str:
    """The name of the folder that was uploaded first, whatever the dataset is called by now."""
    with suppress(FileNotFoundError):
        return os.fsdecode((dataset.folder / TOP).read_bytes())
    return dataset.name


def set_top(root: Path, name: str) -> None:
    write_whole(root / TOP, os.fsencode(name))


def unpack_times(dataset: Dataset) -> list[float]:
    """When each archive's last file was in place."""
    marks = (dataset.folder / UNPACKED).glob("*") if dataset.origin == "upload" else ()
    return [path.stat().st_mtime for path in marks]


def is_unpacked(root: Path, file: Incoming) -> bool:
    """Whether this very archive was unpacked whole, and its files are still as it gave them."""
    if not (root / UNPACKED / file.key).exists() or (root / KEPT / file.path).exists():
        return False
    with suppress(OSError):
        given = Contents(**json.loads(record_of(root, CONTENTS, file.path).read_bytes()))
        times = ((root / path).stat().st_mtime_ns == at for path, at in given.files.items())
        return given.key == file.key and all(times)
    return False


def owners_of(root: Path, held: dict[str, ListedFile]) -> dict[str, str]:
    """For each file that is still as an archive gave it, that archive's path."""
    return {
        path: given.archive
        for given in all_contents(root)
        for path, at in given.files.items()
        if path in held and held[path].mtime_ns == at
    }


def all_contents(root: Path) -> Iterator[Contents]:
    return (Contents(**record) for record in records(root, CONTENTS))


def records(root: Path, kind: str) -> Iterator[dict[str, Any]]:
    for path in sorted((root / kind).glob("*.json")):
        with suppress(FileNotFoundError):
            yield json.loads(path.read_bytes())


def record_of(root: Path, kind: str, archive: str) -> Path:
    return root / kind / f"{hashlib.sha256(os.fsencode(archive)).hexdigest()}.json"


def save_record(root: Path, kind: str, archive: str, record: Any) -> None:
    write_whole(record_of(root, kind, archive), json.dumps(asdict(record)).encode())


def write_whole(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.urandom(4).hex()}")
    draft.write_bytes(data)
    draft.replace(path)
