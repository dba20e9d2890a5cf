"""What a snapshot reads from the store only when it is asked for: vectors, and the map."""

import zlib
from functools import cached_property
from threading import Lock

import numpy as np
from cachetools import LRUCache

from pixsift.analysis.embeddings.likeness import cosines, mean_direction
from pixsift.arrays import Array
from pixsift.db import scans
from pixsift.db.blocks import Blocks
from pixsift.db.database import Database
from pixsift.db.layers import IMPORT
from pixsift.errors import ConflictError, InvalidInputError
from pixsift.review.image_map import DrawnFrom, ImageMap
from pixsift.review.likeness import Likeness, parse_likeness
from pixsift.review.results import Results, Values
from pixsift.workspace.paging import Pager
from pixsift.workspace.vectors import DEEP, IMPORTED, PLAIN, stored_vectors

# Paging, cutting and tagging repeat a search. Each that is kept costs 4 bytes for every image.
RECENT_SEARCHES = 16
MISSING = {
    PLAIN: "The embeddings for that are missing or out of date. Scan the dataset again.",
    DEEP: "The dataset has changed since that file was sent. Send it again.",
    "phrase": "The phrase model has yet to see these images. Search by a phrase in the gallery, "
    "with `pixsift search`, or after POST /phrase.",
}


class StoredLookups:
    """For one set of results, and for any thread."""

    def __init__(self, database: Database, dataset_id: int, results: Results, pager: Pager) -> None:
        self._allocate = pager.zeros
        self._database, self._dataset_id, self._results = database, dataset_id, results
        self._vectors: dict[str, Array] = {}
        self._likenesses: LRUCache[str, Values] = LRUCache(RECENT_SEARCHES)
        self._map: ImageMap | None = None
        self._reading, self._lock = Lock(), Lock()

    @cached_property
    def drawn_from(self) -> DrawnFrom:
        """The vectors that judged the results, where there are any, and else the scan's own."""
        layers = self._results.layers
        name = (layers.findings and layers.findings.vectors) or PLAIN
        imported = next((at for each, _, at in layers.stamp if each == IMPORT + "vectors"), "")
        contents = zlib.crc32(self._results.arrays["content_hash"].data)
        return DrawnFrom(contents, name, imported if name == IMPORTED else "")

    def vectors(self, model: str | None = None) -> Array:
        """A row for each content, by default of the best model there is."""
        model = model or self.drawn_from.vectors
        with self._reading:
            if model not in self._vectors:
                with self._database.read() as connection:
                    found = stored_vectors(
                        connection, self._dataset_id, self._results, model, self._allocate
                    )
                if found is None:
                    raise ConflictError(MISSING.get(model, MISSING[PLAIN]))
                self._vectors[model] = found
            return self._vectors[model]

    def has_vectors(self, model: str) -> bool:
        try:
            self.vectors(model)
        except ConflictError:
            return False
        return True

    def likeness(self, name: str) -> Values:
        with self._lock:
            values = self._likenesses.get(name)
        if values is None:
            wanted = parse_likeness(name)
            vectors = self.vectors(wanted.model)
            values = self._results.spread(cosines(vectors, self._query(wanted, vectors)), np.nan)
            with self._lock:
                self._likenesses[name] = values
        return values

    def image_map(self) -> ImageMap | None:
        """None unless the last one that was drawn is of exactly these contents."""
        with self._database.read() as connection:
            task = scans.latest(connection, self._dataset_id, "map", "done")
            if task is None or task.noted(DrawnFrom).contents != self.drawn_from.contents:
                return None
            if self._map is None or self._map.version != task.id:
                layout = Blocks(connection, self._dataset_id, "map").of_part(task.id)
                self._map = ImageMap(self._results, layout, task.id, task.noted(DrawnFrom))
            return self._map

    def _query(self, wanted: Likeness, vectors: Array) -> Array:
        if wanted.phrase:
            from pixsift.analysis.embeddings.phrases import phrase_vector

            return phrase_vector(wanted.phrase)
        if wanted.image_ids:
            contents = self._results.content[list(map(self._results.row_of, wanted.image_ids))]
            examples = vectors[contents[contents >= 0]]
            if not examples.any():
                raise InvalidInputError("That file could not be read, or has no vector.")
            return mean_direction(examples)
        if len(wanted.vector) != vectors.shape[1]:
            raise InvalidInputError("That file's metric does not fit. Send the file again.")
        return mean_direction(np.frombuffer(wanted.vector, np.int8)[None])
