"""What an upload would change in a dataset. Nothing here changes it."""

import io
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from pixsift.db.datasets import Dataset
from pixsift.review.results import shown
from pixsift.services.datasets import list_datasets
from pixsift.services.uploads import stage
from pixsift.services.uploads.placing import (
    Place,
    Where,
    place_archive,
    place_folder,
    place_several,
)
from pixsift.services.uploads.receiving import received, require_uploaded
from pixsift.services.uploads.stage import Incoming
from pixsift.sources.archive_entries import DAMAGE, Entry, entries_of, listed_entries
from pixsift.sources.archives import CHUNK_BYTES, LIMITS, is_archive, path_of, stem_of
from pixsift.sources.folders import ListedFile, is_passed_over
from pixsift.workspace import Workspace


@dataclass(frozen=True)
class Move:
    source: str
    target: str


@dataclass(frozen=True)
class Changes:
    """To update the dataset: nest, remove `removed` and the moves' sources, and then send."""

    prefix: str  # what goes before each path of the upload
    nests: bool  # the files that are there must first move into a folder of their own
    held: int  # the files that are there now
    unchanged: int
    added: list[str]
    replaced: list[str]
    moved: list[Move]
    removed: list[str]


class _Sent(NamedTuple):
    """`mark` is a modification time or a checksum."""

    size: int
    mark: int | None


def uploads_of(workspace: Workspace, name: str) -> list[Dataset]:
    """The uploaded datasets that a folder or an archive of this name may be, newest first."""
    uploaded = (s.dataset for s in list_datasets(workspace) if s.dataset.origin == "upload")
    return [dataset for dataset in uploaded if name in (dataset.name, stage.top_of(dataset))]


def folder_changes(
    dataset: Dataset, name: str | None, files: Sequence[Incoming], where: Where = "auto"
) -> Changes:
    """`files` are those of the folder `name`, or without a name some loose ones."""
    require_uploaded(dataset)
    held, top = stage.held_files(dataset.folder), stage.top_of(dataset)
    files = [file for file in files if _is_kept(file.path)]
    paths = [file.path for file in files]
    place = (
        place_folder(held, top, name, paths, where)
        if name
        else place_several(held, top, paths, where)
    )
    sent = {place.of(file.path): _Sent(file.size, file.modified_ms) for file in files}
    owners = stage.owners_of(dataset.folder, held)
    # An archive of the folder stands for the files that it gave.
    unpacked = {path for path in owners.values() if path in sent}
    same = {
        path
        for path in filter(is_archive, sent)
        if received(dataset, Incoming(path, *sent[path])) is None
    }
    loose = {path: file for path, file in held.items() if owners.get(path) not in unpacked}
    loose |= {path: ListedFile(path, -1, 0, False) for path in unpacked}
    return _changes(
        _nested(loose, top, place), sent, place, lambda file: file.mtime_ns // 10**6, same
    )


def archive_changes(dataset: Dataset, name: str, size: int, tail: bytes) -> Changes | None:
    """From the archive's last bytes. None unless they hold a zip's directory, or a whole tar."""
    require_uploaded(dataset)
    try:
        sent = _sent_in(size, tail, is_tar=not name.lower().endswith(".zip"))
    except (*DAMAGE, OSError):
        return None
    held, top = stage.held_files(dataset.folder), stage.top_of(dataset)
    place = place_archive(held, top, stem_of(name), sent)

    def checksum(file: ListedFile) -> int:
        with dataset.source.open(file.path) as content:
            return _checksum(content)

    owned = [path for path, owner in stage.owners_of(dataset.folder, held).items() if owner == name]
    placed = {place.of(path): facts for path, facts in sent.items()}
    return _changes(_nested(held, top, place), placed, place, checksum, replaced_whole=owned)


def _nested(held: dict[str, ListedFile], top: str, place: Place) -> dict[str, ListedFile]:
    return {f"{top}/{path}": file for path, file in held.items()} if place.nests else held


def _is_kept(path: str) -> bool:
    return not any(map(is_passed_over, path.split("/")))


def _changes(
    held: dict[str, ListedFile],
    sent: dict[str, _Sent],
    place: Place,
    mark_of: Callable[[ListedFile], int],
    same: Collection[str] = (),
    replaced_whole: Iterable[str] = (),
) -> Changes:
    both = [path for path in sent if path in held and path not in same]
    replaced = [p for p in both if held[p].size != sent[p].size or mark_of(held[p]) != sent[p].mark]
    scope = place.covered(held) | (held.keys() & replaced_whole)
    # A browser can neither have sent a name that is not UTF-8, nor name it to remove it.
    gone = {path for path in scope - sent.keys() if shown(path) == path}
    new = [path for path in sent if path not in held and path not in same]
    sources = defaultdict(list)
    for path in sorted(gone, reverse=True):
        sources[os.path.basename(path), held[path].size].append(path)  # noqa: PTH119
    added, moved = [], []
    for path in new:
        if alike := sources[os.path.basename(path), sent[path].size]:  # noqa: PTH119
            moved.append(Move(alike.pop(), shown(path)))
        else:
            added.append(shown(path))
    return Changes(
        prefix=shown(place.prefix),
        nests=place.nests,
        held=len(held),
        unchanged=len(sent) - len(new) - len(replaced),
        added=added,
        replaced=list(map(shown, replaced)),
        moved=moved,
        removed=sorted(gone.difference(move.source for move in moved)),
    )


def _sent_in(size: int, tail: bytes, is_tar: bool) -> dict[str, _Sent]:
    file: Any = _Tail(size, tail)
    if is_tar and len(tail) < size:
        raise EOFError
    entries = entries_of(io.BytesIO(tail)) if is_tar else listed_entries(zipfile.ZipFile(file))
    sent: dict[str, _Sent] = {}
    total = 0
    for entry in entries:
        if is_tar and (total := total + entry.size + 512) > LIMITS.always_allowed_bytes:
            raise OverflowError
        if (path := path_of(entry)) and _is_kept(path):
            sent[path] = sent.get(entry.same_as or "") or _Sent(entry.size, _crc_of(entry))
    return sent


def _crc_of(entry: Entry) -> int | None:
    return _checksum(entry.open()) if entry.crc is None and entry.open else entry.crc


def _checksum(content: IO[bytes]) -> int:
    crc = 0
    while chunk := content.read(CHUNK_BYTES):
        crc = zlib.crc32(chunk, crc)
    return crc


class _Tail(io.BytesIO):
    """A file of which only the end can be read."""

    def __init__(self, size: int, tail: bytes) -> None:
        super().__init__(tail)
        self._start = size - len(tail)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        return self._start + super().seek(offset - (0 if whence else self._start), whence)

    def tell(self) -> int:
        return self._start + super().tell()
