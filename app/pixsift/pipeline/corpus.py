"""A running scan's corpus, read from its blocks."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from cachetools import LRUCache
from sqlalchemy import Connection

from pixsift.analysis.corpus import CorpusOptions, joined, required
from pixsift.arrays import Array
from pixsift.db import datasets, scans
from pixsift.db.blocks import Allocate, Places
from pixsift.db.datasets import Dataset
from pixsift.decoding.isolation import Decoder
from pixsift.errors import ConflictError, StorageError, UnavailableError, UnreadableImageError
from pixsift.jobs.work import Work
from pixsift.picture import WORKING_SIDE, Picture
from pixsift.pipeline import scratch
from pixsift.pipeline.scratch import SHARED_FROM_BYTES
from pixsift.pipeline.steps import FILE_FACTS, STEPS, Step, column_versions, kept_versions
from pixsift.services.pictures import scanned_picture
from pixsift.workspace import Workspace
from pixsift.workspace.reference import results_scan_of

# A worker takes turns between scans, and keeps the columns of this many.
SCANS_KEPT = 2
# A part's output where a file was not there as it had been measured.
MISSED = "missed"
MOST_PARTS = 10**9
# What gathering.py lines up for the steps. The labels and splits are by image, not by row.
GATHERED = {"size", "random", "next_is_same_video"}
GATHERED |= {"image.content", "image.split", "label_row", "label_id"}
_OUTPUTS = {name for step in STEPS for name in step.outputs}


class StoredColumns:
    """Each row's measurements are those of the first image that has its content.

    With `known`, they are a first look that is shared with no other job.
    """

    def __init__(self, work: Work, known: dict[str, Array] | None = None) -> None:
        self._work, self._is_shared = work, known is None
        self._measured = column_versions(work.scan.facts.model)
        reused = (step for step in STEPS if step.name in work.scan.facts.reused)
        self._reused = {name for step in reused for name in step.outputs}
        self._columns: dict[str, Array | None] = dict(known or {})
        self._previous: dict[str, Array | None] = {}
        self._stage: int | None = None
        # Of each stage output that was loaded, its last part.
        self._last_parts: dict[str, int | None] = {}

    @property
    def size(self) -> int:
        return len(required(self, "image_id"))

    def column(self, name: str) -> Array | None:
        if name not in self._columns:
            self._columns[name] = self._load(name)
        return self._columns[name]

    def previous(self, name: str) -> Array | None:
        if name not in self._previous:
            self._previous[name] = self._shared(f"previous-{name}", partial(self._kept, name))
        return self._previous[name]

    @cached_property
    def reference(self) -> "ReferenceColumns | None":
        return ReferenceColumns(self._work) if self._work.scan.facts.reference else None

    def is_input(self, name: str) -> bool:
        """Whether the column can be there before a step begins."""
        return name in self._measured or name in GATHERED or name in _OUTPUTS

    def path(self, row: int) -> str:
        start, end = self._path_ends[row : row + 2]
        return os.fsdecode(required(self, "path")[start + 1 : end].tobytes())

    def begin_stage(self, stage: int | None) -> None:
        """Let go of large columns, which are mapped again for free, and of those that can grow."""
        if stage != self._stage:
            self._stage, self._previous = stage, {}
            self._columns = {
                name: column
                for name, column in self._columns.items()
                if column is not None
                and column.nbytes < SHARED_FROM_BYTES
                and not self._last_parts.get(name)
            }

    @cached_property
    def _path_ends(self) -> Array:
        return np.append(-1, np.flatnonzero(required(self, "path") == 0))

    def _load(self, name: str) -> Array | None:
        if name in self._measured:
            return self._shared(name, partial(self._measurement, name))
        if name in self._reused:
            with self._work.workspace.database.read() as connection:
                return self._work.published(connection, name)
        # A stage does not see its own parts' outputs, which would depend on their order.
        before = 2**62 if self._stage is None else first_part(self._stage)
        with self._work.workspace.database.read() as connection:
            last = self._work.blocks(connection, "stage").last_part(name, before)
        self._last_parts[name] = last
        if last is None:
            return None
        return self._shared(f"{name}-{last}", partial(self._output, name, last))

    def _shared(self, key: str, load: Callable[[Allocate], Array | None]) -> Array | None:
        if not self._is_shared:
            return load(np.empty)
        folder = scratch.folder_of(self._work.workspace.settings.home, self._work.scan)
        return scratch.shared(folder, key, load)

    def _output(self, name: str, last: int, allocate: Allocate) -> Array | None:
        with self._work.workspace.database.read() as connection:
            blocks = self._work.blocks(connection, "stage").named(name)
            parts = [block for part, block in blocks if part <= last]
        return joined(parts, allocate) if parts else None

    def _kept(self, name: str, allocate: Allocate) -> Array | None:
        version = kept_versions(self._work.scan.facts.model)[name]
        with self._work.workspace.database.read() as connection:
            blocks = self._work.blocks(connection, "kept").named(name, version=version)
            parts = [block for _, block in blocks]
        return joined(parts, allocate) if parts else None

    def _measurement(self, name: str, allocate: Allocate) -> Array | None:
        places = self._places
        with self._work.workspace.database.read() as connection:
            blocks = self._work.blocks(connection, "batch")
            return blocks.column(name, self._measured[name], places, allocate)

    @cached_property
    def _places(self) -> Places:
        ids = required(self, "image_id")
        with self._work.workspace.database.read() as connection:
            return self._work.blocks(connection, "batch").places(ids)


class ReferenceColumns(StoredColumns):
    """Those of the other dataset, as its last results have them. Nothing of it is written."""

    def __init__(self, work: Work) -> None:
        assert work.scan.facts.reference
        self._facts = work.scan.facts.reference
        with work.workspace.database.read() as connection:
            self._require_same(connection)
            self.dataset = datasets.get(connection, self._facts.dataset_id)
        super().__init__(replace(work, dataset=self.dataset))

    def path(self, row: int) -> str:
        return super().path(self._first_images[row])

    @cached_property
    def _first_images(self) -> Array:
        contents, first = np.unique(required(self, "image.content"), return_index=True)
        return np.asarray(first[contents >= 0])

    def _load(self, name: str) -> Array | None:
        if name == "image_id":
            return np.asarray(required(self, "image.id")[self._first_images])
        if name not in self._measured or name in FILE_FACTS:
            return self._shared(name, partial(self._published, name))
        if (column := super()._load(name)) is None and name != "embedding":
            raise ConflictError(
                "An earlier release scanned the dataset to check against. Scan that one first."
            )
        return column

    def _published(self, name: str, _allocate: Allocate) -> Array | None:
        with self._work.workspace.database.read() as connection:
            return self._work.published(connection, "image.path" if name == "path" else name)

    def _shared(self, key: str, load: Callable[[Allocate], Array | None]) -> Array | None:
        column = super()._shared(f"reference-{key}", load)
        with self._work.workspace.database.read() as connection:
            self._require_same(connection)
        return column

    def _require_same(self, connection: Connection) -> None:
        """Columns of two of its scans would not line up, so this scan starts over."""
        if results_scan_of(connection, self._facts.dataset_id) != self._facts.scan_id:
            raise ReferenceChangedError


class ReferenceChangedError(Exception):
    """The other dataset was rescanned or removed under way."""


@dataclass
class ReferenceCorpus:
    """The other dataset, as one job of `corpus` sees it."""

    corpus: "StoredCorpus"
    columns: ReferenceColumns
    reference = None
    options = CorpusOptions()

    @property
    def size(self) -> int:
        return self.columns.size

    def column(self, name: str) -> Array | None:
        return self.columns.column(name)

    def previous(self, name: str) -> Array | None:
        return self.columns.previous(name)

    def picture(self, row: int, longest: int | None = WORKING_SIDE) -> Picture | None:
        """No error that leaves here names the other dataset's files."""
        try:
            if found := self.corpus.decode(self.columns.dataset, self.columns, row, longest):
                return found
        except StorageError as error:
            raise StorageError("read", "the dataset to check against", error.cause) from None
        except (OSError, UnavailableError, UnreadableImageError):
            pass
        self.corpus.missed = True
        return None


@dataclass
class StoredCorpus:
    """As one job sees it. `missed` says that a file was not there as it had been measured."""

    work: Work
    step: Step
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
        if self.columns.is_input(name) and name not in (*self.step.inputs, *self.step.outputs):
            raise LookupError(f"The step {self.step.name} does not name {name} among its inputs.")
        return self.columns.column(name)

    def previous(self, name: str) -> Array | None:
        return self.columns.previous(name)

    @cached_property
    def reference(self) -> ReferenceCorpus | None:
        return ReferenceCorpus(self, other) if (other := self.columns.reference) else None

    def picture(self, row: int, longest: int | None = WORKING_SIDE) -> Picture | None:
        try:
            if found := self.decode(self.work.dataset, self.columns, row, longest):
                return found
        except OSError as error:
            self.work.leave_to_others(self.columns.path(row), error)
        except UnreadableImageError:
            return None
        self.missed = True
        return None

    def decode(
        self, dataset: Dataset, columns: StoredColumns, row: int, longest: int | None
    ) -> Picture | None:
        content, white = (required(columns, name)[row] for name in ("content_hash", "white"))
        where = self.work.workspace.database, dataset, columns.path(row)
        return scanned_picture(*where, content.tobytes(), float(white), longest, self.decoder)


def first_part(stage: int) -> int:
    """Parts are numbered on through the stages, after the gathered part 0."""
    return (stage + 1) * MOST_PARTS


def corpus_options(work: Work) -> CorpusOptions:
    """Diversity takes its number of clusters from the labels, unless a person gave one."""
    chosen = work.options.for_corpus
    facts = work.scan.facts
    reference = facts.reference.stamp if facts.reference else None
    return replace(chosen, classes=chosen.classes or facts.classes, reference=reference)


_kept: LRUCache[tuple[int, int, float], StoredColumns] = LRUCache(SCANS_KEPT)


def columns_of(work: Work, stage: int | None) -> StoredColumns:
    """A worker holds on to a scan's columns, which its next job most likely needs too."""
    key = (id(work.workspace), work.scan.id, work.scan.started_at)
    _kept[key] = columns = _kept.get(key) or StoredColumns(work)
    columns.begin_stage(stage)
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
