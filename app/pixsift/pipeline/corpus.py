"""A running scan's corpus, read from its blocks."""

import os
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pixsift.analysis.corpus import CorpusOptions
from pixsift.arrays import Array
from pixsift.db import scans
from pixsift.decoding.isolation import Decoder
from pixsift.errors import UnreadableImageError
from pixsift.jobs.work import Work
from pixsift.picture import WORKING_SIDE, Picture
from pixsift.pipeline import scratch
from pixsift.pipeline.recipe import block_versions
from pixsift.pipeline.scratch import SHARED_FROM_BYTES, Allocate
from pixsift.services.videos import still_holds, time_of
from pixsift.sources.extensions import is_video
from pixsift.sources.originals import content_hash, read_original
from pixsift.workspace import Workspace

# A worker takes turns between scans, and keeps the columns of this many.
SCANS_KEPT = 2


class StoredColumns:
    """Each row's measurements are those of the first image that has its content: its source.

    With `known`, they are a first look that is shared with no other job.
    """

    def __init__(self, work: Work, known: dict[str, Array] | None = None) -> None:
        self._work, self._is_shared = work, known is None
        self._measured = block_versions(work.scan.notes["model"])
        self._columns: dict[str, Array | None] = dict(known or {})
        self._stage: int | None = None

    @property
    def size(self) -> int:
        return len(self.required("source.id"))

    def column(self, name: str) -> Array | None:
        if name not in self._columns:
            self._columns[name] = self._load(name)
        return self._columns[name]

    def required(self, name: str) -> Array:
        found = self.column(name)
        if found is None:
            raise LookupError(f"The scan has no column {name}.")
        return found

    def path(self, row: int) -> str:
        start, end = self._path_ends[row : row + 2]
        return os.fsdecode(self.required("source.path")[start + 1 : end].tobytes())

    def begin_stage(self, stage: int | None) -> None:
        """Let go of large columns, which are mapped again for free. Look anew for absent ones."""
        if stage != self._stage:
            found = {k: v for k, v in self._columns.items() if v is not None}
            self._columns = {k: v for k, v in found.items() if v.nbytes < SHARED_FROM_BYTES}
            self._stage = stage

    @cached_property
    def _path_ends(self) -> Array:
        return np.append(-1, np.flatnonzero(self.required("source.path") == 0))

    def _load(self, name: str) -> Array | None:
        if name in self._measured:
            load = partial(self._measurement, name, self.size, self._places)
        else:
            load = partial(self._output, name)
        if not self._is_shared:
            return load(np.empty)
        folder = scratch.folder_of(self._work.workspace.settings.home, self._work.scan)
        return scratch.shared(folder, name, load)

    def _output(self, name: str, allocate: Allocate) -> Array | None:
        with self._work.workspace.database.read() as connection:
            parts = [part for _, part in self._work.blocks(connection, "stage").named(name)]
        if not parts:
            return None
        shape = (sum(map(len, parts)), *parts[0].shape[1:])
        dtype = np.result_type(*{part.dtype for part in parts})
        return np.concatenate(parts, out=allocate(shape, dtype))

    def _measurement(
        self, name: str, size: int, places: dict[int, tuple[Array, Array]], allocate: Allocate
    ) -> Array | None:
        column = None
        with self._work.workspace.database.read() as connection:
            for batch, block in self._work.blocks(connection, "batch").named(name):
                if batch in places:
                    if column is None:
                        column = allocate((size, *block.shape[1:]), block.dtype)
                    rows, offsets = places[batch]
                    column[rows] = block[offsets]
        return column

    @cached_property
    def _places(self) -> dict[int, tuple[Array, Array]]:
        """For each batch, the rows that it fills and where in its blocks they are."""
        ids, batches = self.required("source.id"), self.required("source.batch")
        order = np.argsort(batches)
        numbers, starts = np.unique(batches[order], return_index=True)
        rows = dict(zip(numbers.tolist(), np.split(order, starts[1:]), strict=False))
        with self._work.workspace.database.read() as connection:
            return {
                batch: (rows[batch], np.searchsorted(block, ids[rows[batch]]))
                for batch, block in self._work.blocks(connection, "batch").named("image_id")
                if batch in rows
            }


@dataclass
class StoredCorpus:
    """As one job sees it. `missed` says that a file was not there as it had been measured."""

    work: Work
    columns: StoredColumns
    decoder: Decoder
    missed: bool = False

    @property
    def size(self) -> int:
        return self.columns.size

    @property
    def options(self) -> CorpusOptions:
        return corpus_options(self.work)

    def column(self, name: str) -> Array | None:
        return self.columns.column(name)

    def picture(self, row: int, longest: int | None = WORKING_SIDE) -> Picture | None:
        path, white = self.columns.path(row), float(self.columns.required("white")[row])
        expected, dataset = self.columns.required("content_hash")[row].tobytes(), self.work.dataset
        try:
            if is_video(path):
                if still_holds(self.work.workspace.database, dataset, path, expected):
                    found = self.decoder.frame_from(dataset.root / path, time_of(expected), longest)
                    return found and found[1]
            elif content_hash(data := read_original(dataset.root, path)) == expected:
                return self.decoder.decode(path, data, longest, white or None).picture
        except OSError as error:
            self.work.leave_to_others(path, error)
        except UnreadableImageError:
            return None
        self.missed = True
        return None


def corpus_options(work: Work) -> CorpusOptions:
    """Diversity takes its number of clusters from the labels, unless a person gave one."""
    chosen = work.options.for_corpus
    return replace(chosen, classes=chosen.classes or work.scan.notes.get("classes"))


_kept: dict[tuple[int, int, float], StoredColumns] = {}


def columns_of(work: Work) -> StoredColumns:
    """A worker holds on to a scan's columns, which its next job most likely needs too."""
    key = (id(work.workspace), work.scan.id, work.scan.started_at)
    _kept[key] = columns = _kept.pop(key, None) or StoredColumns(work)
    if len(_kept) > SCANS_KEPT:
        del _kept[next(iter(_kept))]
    columns.begin_stage(work.job.payload.get("stage"))
    return columns


def forget_ended_scans(workspace: Workspace) -> None:
    """Give back their memory and their scratch files."""
    home = workspace.settings.home
    if not ((found := scratch.folders(home)) or _kept):
        return
    with workspace.database.read() as connection:
        running = scans.with_status(connection, "running")
    scratch.clear(set(found) - {scratch.folder_of(home, scan) for scan in running})
    for key in _kept.keys() - {(id(workspace), scan.id, scan.started_at) for scan in running}:
        del _kept[key]
