"""Unpacking the archives that wait, and merging their files with the dataset's.

Each is unpacked in the stage first, since where its files belong depends on all of them.
"""

import fcntl
import filecmp
import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pixsift.db.datasets import Dataset
from pixsift.errors import InvalidInputError, LimitError
from pixsift.jobs.work import Work
from pixsift.services.uploads import stage
from pixsift.services.uploads.placing import Place, media_among, place_archive, top_name
from pixsift.services.uploads.problems import note_problem, still_skipped
from pixsift.services.uploads.receiving import nest, remove
from pixsift.services.uploads.stage import Contents, Incoming, Order
from pixsift.sources.archive_entries import NOT_A_FILE
from pixsift.sources.archives import (
    IN_THE_WAY,
    REFUSALS,
    UNCHECKED,
    NoRoomError,
    Unpacked,
    stem_of,
    unpack,
)
from pixsift.sources.folders import ListedFile, list_folder
from pixsift.sources.hashes import hashes_of
from pixsift.sources.marker import STAGE
from pixsift.sources.shards.index import sample_of
from pixsift.sources.shards.recognition import shard_files
from pixsift.sources.shards.tar import index_tar
from pixsift.sources.shards.window import Window
from pixsift.sources.source import FolderSource

FRESH = f"{STAGE}/fresh"
# Dated to the last scan. What is newer belongs to the upload that this scan follows.
SCANNED = f"{STAGE}/scanned"
MEGABYTE = 10**6

Files = dict[str, ListedFile]


def unpack_pending(work: Work) -> dict[str, int]:
    """Unpack what waits, and count all that this and earlier archives have left out."""
    root = work.dataset.folder
    if not root.is_dir():  # The listing will say so.
        return {}
    (root / STAGE).mkdir(exist_ok=True)
    with (root / STAGE / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # A scan that gave way may not have noticed yet.
        folder = root / stage.WAITING
        paths = sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())
        refusals = list(_unpack_all(work, paths)) if paths else []
        (root / SCANNED).touch()
        if refusals:
            raise refusals[0]
        if paths:
            work.begin("Listing files")
        return still_skipped(root)


def _unpack_all(work: Work, paths: list[str]) -> Iterator[Exception]:
    """Gives the refusals. Progress is in megabytes."""
    archives = [_Archive.waiting_at(work.dataset, path, paths) for path in paths]
    total, before, told = sum(each.file.size for each in archives) // MEGABYTE + 1, 0, -1

    def tell(share: float) -> None:
        nonlocal told
        if (done := int(before + share * archive.file.size) // MEGABYTE) != told:
            work.report(told := done, total)

    work.begin("Unpacking")
    for archive in archives:
        try:
            archive.unpack(tell)
        except (InvalidInputError, LimitError) as error:
            if isinstance(error, NoRoomError):
                raise
            yield error
        before += archive.file.size


def _waiting_file(root: Path, path: str) -> Incoming:
    status = (root / stage.WAITING / path).stat()
    return Incoming(path, status.st_size, status.st_mtime_ns // 10**6)


@dataclass(frozen=True)
class _Archive:
    dataset: Dataset
    file: Incoming
    order: Order
    fellows: list[str]  # the paths of those that wait in the same folder

    @classmethod
    def waiting_at(cls, dataset: Dataset, path: str, waiting: list[str]) -> "_Archive":
        record = stage.record_of(dataset.folder, stage.ORDERS, path)
        order = Order(**json.loads(record.read_bytes())) if record.exists() else Order()
        fellows = [p for p in waiting if p != path and Path(p).parent == Path(path).parent]
        return cls(dataset, _waiting_file(dataset.folder, path), order, fellows)

    def unpack(self, progress: Callable[[float], None]) -> None:
        """One that gives nothing fails the scan, unless it only lay in a folder."""
        root, path = self.dataset.folder, self.file.path
        shutil.rmtree(root / FRESH, ignore_errors=True)
        if (root / path).is_file():  # An earlier version, which stayed packed.
            (root / path).unlink()
        if self._is_shard():
            note_problem(root, path, "", {})
            self._finish(root / path)
            return
        try:
            unpacked = unpack(root / stage.WAITING / path, root / FRESH, progress)
            if unpacked.left_out and not unpacked.files:
                why = next(iter(unpacked.left_out.values()))
                raise InvalidInputError(
                    f"Cannot unpack {path}: no file in it can be used ({why}). Pack it again."
                )
            self._merge(unpacked)
        except (InvalidInputError, LimitError) as error:
            if isinstance(error, NoRoomError):
                raise
            note_problem(root, path, str(error).partition(": ")[2].removesuffix("."), {})
            self._finish(root / stage.KEPT / path)
            if not self.order.in_folder:
                raise
        finally:
            shutil.rmtree(root / FRESH, ignore_errors=True)

    def _is_shard(self) -> bool:
        """A tar of WebDataset stays packed, where a scan will read it so."""
        root, path = self.dataset.folder, self.file.path
        if not path.lower().endswith(".tar"):
            return False
        held, own = list_folder(root), ListedFile(path, self.file.size, 0, False)
        if own not in shard_files([*held.others, own], [*held.files, *held.videos]):
            return False
        index = index_tar(Window.onto(FolderSource(root / stage.WAITING), path, own.size), path)
        names = [name for name, _ in index.sizes()]
        return index.has_samples and len(names) >= 2 * len(set(map(sample_of, names))) - 1

    def _merge(self, unpacked: Unpacked) -> None:
        root, path = self.dataset.folder, self.file.path
        fresh, held = stage.held_files(root / FRESH), stage.held_files(root)
        owners = stage.owners_of(root, held)
        scanned_ns = self._last_scan_ns()
        recent = {name for name, file in held.items() if file.ctime_ns > scanned_ns}
        # The files that came with it are what the user has now. The archive may be an old backup.
        beside = set(held if self.order.in_folder else recent).difference(owners)
        if _repeats(root, fresh, [held[name] for name in beside]):
            note_problem(root, path, "", {})
            self._finish(root / path)
            return
        lost = {name for name, why in unpacked.left_out.items() if why not in REFUSALS}
        place = self._place(held, [*fresh, *lost])
        if place.nests:
            nest(self.dataset)
            self._merge(unpacked)
            return
        of_fellows = {name for name in recent if owners.get(name, path) != path}
        if any(place.of(name) in of_fellows and _differs(root, name, place) for name in fresh):
            place = Place(f"{self._folder}{stem_of(path)}/")
        left_out = {place.of(n) if n in lost else n: why for n, why in unpacked.left_out.items()}
        if self.order.replaces and not unpacked.flaw:
            earlier = {name for name, owner in owners.items() if owner == path}
            earlier |= set() if self.order.in_folder else place.covered(held)
            remove(root, earlier.difference(map(place.of, fresh), left_out))
        if not held and not self.fellows and not self._folder:
            stage.set_top(root, top_name(stem_of(path), fresh))
        protected = set(held) if unpacked.flaw == UNCHECKED else beside
        left_out |= dict.fromkeys(self._put_all(fresh, held, place, protected), IN_THE_WAY)
        note_problem(root, path, unpacked.flaw, left_out)
        is_spent = not unpacked.flaw and set(left_out.values()) <= {NOT_A_FILE, *REFUSALS}
        self._finish(None if is_spent else root / stage.KEPT / path)

    def _put_all(self, fresh: Files, held: Files, place: Place, protected: set[str]) -> list[str]:
        """Returns the paths that other files keep."""
        root = self.dataset.folder
        new = {name: place.of(name) for name in fresh if _differs(root, name, place)}
        given = {
            target: (fresh[name] if name in new else held.get(target, fresh[name])).mtime_ns
            for name in fresh
            if (target := place.of(name)) not in protected
        }
        # First, so that after a kill its files are not taken for ones that came beside it.
        contents = Contents(self.file.path, self.file.key, given)
        stage.save_record(root, stage.CONTENTS, self.file.path, contents)
        return [to for name, to in new.items() if to in protected or not _put(root, name, to)]

    @property
    def _folder(self) -> str:
        return "".join(self.file.path.rpartition("/")[:2])

    def _place(self, held: Files, names: list[str]) -> Place:
        """Below the top, or as part of a folder, it stays in the folder where it lies."""
        folder, stem = self._folder, stem_of(self.file.path)
        top = Path(folder).name if folder else stage.top_of(self.dataset)
        near = {name.removeprefix(folder) for name in held if name.startswith(folder)}
        place = place_archive(near, top, stem, names, map(stem_of, self.fellows))
        may_nest = not (folder or self.order.in_folder)
        return replace(place, prefix=folder + place.prefix, nests=place.nests and may_nest)

    def _last_scan_ns(self) -> float:
        with suppress(FileNotFoundError):
            return (self.dataset.folder / SCANNED).stat().st_mtime_ns
        return 0 if self.dataset.results_scan_id is None else float("inf")

    def _finish(self, kept_as: Path | None) -> None:
        root, path = self.dataset.folder, self.file.path
        if _waiting_file(root, path) != self.file:  # Another has arrived, for the next scan.
            return
        if kept_as:
            kept_as.parent.mkdir(parents=True, exist_ok=True)
            (root / stage.WAITING / path).replace(kept_as)
        else:
            remove(root, [f"{stage.KEPT}/{path}", f"{stage.WAITING}/{path}"])
        stage.write_whole(root / stage.UNPACKED / self.file.key, b"")


def _repeats(root: Path, fresh: Files, beside: list[ListedFile]) -> bool:
    """Whether most of the archive's images, or else of its files, lie beside it under any name."""
    own = [fresh[name] for name in media_among(fresh) or fresh]
    sizes = {file.size for file in own} & {file.size for file in beside}
    there = set(
        hashes_of(FolderSource(root), [file.path for file in beside if file.size in sizes])
    ) - {None}
    alike = hashes_of(FolderSource(root / FRESH), [file.path for file in own if file.size in sizes])
    return 2 * sum(found in there for found in alike) > len(own)


def _differs(root: Path, name: str, place: Place) -> bool:
    """Whether the unpacked file is not in its place already."""
    target = root / place.of(name)
    filecmp.clear_cache()  # It knows files by size and time.
    return not (target.is_file() and filecmp.cmp(root / FRESH / name, target, shallow=False))


def _put(root: Path, name: str, target: str) -> bool:
    """False where a file would have to be a folder, or a folder a file."""
    try:
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        (root / FRESH / name).replace(root / target)
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        return False
    return True
