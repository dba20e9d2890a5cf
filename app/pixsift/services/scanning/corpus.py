"""A running scan's corpus, read from its blocks."""

from functools import cached_property

import numpy as np

from pixsift.analysis.corpus import Array, CorpusOptions
from pixsift.errors import UnreadableImageError
from pixsift.formats.images import read_picture
from pixsift.picture import WORKING_SIDE, Picture
from pixsift.review.results import split_texts
from pixsift.services.originals import content_hash, read_original
from pixsift.services.scanning.deadline import deadline
from pixsift.services.scanning.recipe import block_versions
from pixsift.services.scanning.work import Work

_latest: dict[tuple[int, float], "StoredCorpus"] = {}


class StoredCorpus:
    """Each row's measurements are those of the first image that has its content: its source."""

    def __init__(self, work: Work, known: dict[str, Array] | None = None) -> None:
        self._work = work
        self._measured = block_versions(work.scan.notes["model"])
        self._columns = dict(known or {})

    @property
    def size(self) -> int:
        return len(self.required("source.id"))

    @property
    def options(self) -> CorpusOptions:
        return self._work.options.for_corpus

    def column(self, name: str) -> Array | None:
        if name not in self._columns:
            loaded = self._measurement(name) if name in self._measured else self._output(name)
            if loaded is None:
                return None
            self._columns[name] = loaded
        return self._columns[name]

    def required(self, name: str) -> Array:
        found = self.column(name)
        if found is None:
            raise LookupError(f"The scan has no column {name}.")
        return found

    def picture(self, row: int, longest: int | None = WORKING_SIDE) -> Picture | None:
        try:
            with deadline(self._work.workspace.settings.decode_seconds):
                data = read_original(self._work.dataset.root, self._paths[row])
                if content_hash(data) != self.required("content_hash")[row].tobytes():
                    return None
                return read_picture(data, longest, float(self.required("white")[row]) or None)
        except (OSError, UnreadableImageError):
            return None

    @cached_property
    def _paths(self) -> list[str]:
        return split_texts(self.required("source.path"))

    def _output(self, name: str) -> Array | None:
        with self._work.workspace.database.read() as connection:
            parts = [part for _, part in self._work.blocks(connection, "stage").named(name)]
        return np.concatenate(parts) if parts else None

    def _measurement(self, name: str) -> Array | None:
        places, column = self._places, None
        with self._work.workspace.database.read() as connection:
            for batch, block in self._work.blocks(connection, "batch").named(name):
                if batch in places:
                    if column is None:
                        column = np.empty((self.size, *block.shape[1:]), block.dtype)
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


def corpus_of(work: Work) -> StoredCorpus:
    """A worker holds on to the last scan's columns, which its next job most likely needs too."""
    key = (work.scan.id, work.scan.started_at)
    if key not in _latest:
        _latest.clear()
        _latest[key] = StoredCorpus(work)
    return _latest[key]
