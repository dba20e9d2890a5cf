"""Each picture's nearest others, from an inverted file: k-means cuts the set into cells, and a
picture is compared with the members of the cells closest to it.

The search goes cell by cell, not query by query as faiss's own IVF index does. That makes it
matrix products, and a worker needs no float32 copy of the whole set.
"""

import math
from collections.abc import Iterator

import numpy as np

from pixsift.analysis.embeddings.vectors import (
    Rows,
    Vectors,
    closest_centres,
    kmeans,
    most_similar,
    spread_rows,
    unit_vectors,
)
from pixsift.arrays import Array

NEIGHBOURS = 10
# Up to here, comparing every pair costs no more than the index.
EXACT_UP_TO = 8000
# These two set the cost and the recall, which benchmarks/neighbours.py measures.
CELLS_PER_ROOT, MOST_PROBES = 1.5, 16
# As cells grow, fewer are searched: about this many rows, which keeps the cost near linear.
ROWS_COMPARED, FEWEST_PROBES = 8000, 6
# About the fewest points a centre that faiss advises.
TRAINING_ROWS_PER_CELL = 32
# A cell over this many times the mean size is a crowd that k-means could not part.
CROWDED = 4
# Below any cosine.
_NO_MATCH = -2.0


def train_cells(embedding: Array) -> Vectors:
    cells = math.ceil(CELLS_PER_ROOT * math.sqrt(len(embedding)))
    sample = unit_vectors(embedding[spread_rows(len(embedding), cells * TRAINING_ROWS_PER_CELL)])
    centres = kmeans(sample, cells, spread_out=False)
    # Identical vectors attract many centres and fill one. The empty ones would waste probes.
    _, home = closest_centres(sample, centres, 1)
    return centres[np.unique(home)]


def closest_cells(embedding: Array, rows: slice, centres: Vectors) -> Array:
    """The cells to search for each of `rows`. The first is the one that it belongs to."""
    affordable = max(FEWEST_PROBES, ROWS_COMPARED * len(centres) // len(embedding))
    probes = min(affordable, MOST_PROBES, len(centres))
    _, cells = closest_centres(unit_vectors(embedding[rows]), centres, probes)
    return cells.astype(np.uint16)


def nearest(embedding: Array, rows: slice, cells: Array | None) -> tuple[Array, Array]:
    """The nearest rows to each of `rows` and their cosines, best first and padded with -1.

    Without `cells`, every pair is compared.
    """
    cells = np.zeros((len(embedding), 1), np.uint16) if cells is None else cells
    own = np.arange(len(embedding))[rows]
    searches = _searches(embedding, own, cells)
    cosines, found = most_similar(
        unit_vectors(embedding[rows]), embedding, searches, NEIGHBOURS + 1
    )
    found[found == own[:, None]] = -1
    return _best(found.astype(np.int32), np.where(found < 0, np.float32(_NO_MATCH), cosines))


def _searches(embedding: Array, own: Rows, cells: Array) -> Iterator[tuple[Rows, Rows]]:
    """Pairs of positions in `own` and the rows that they are compared with."""
    count = int(cells.max()) + 1
    limit = max(CROWDED * len(embedding) // count, CROWDED * NEIGHBOURS)
    visitors, residents = _by_cell(cells[own].ravel(), count), _by_cell(cells[:, 0], count)
    for visits, members in zip(visitors, residents, strict=True):
        asking = visits // cells.shape[1]
        if len(members) > limit and len(asking):
            for among, block in _sliced(embedding, own[asking], members, limit):
                yield asking[among], block
        elif len(members) and len(asking):
            yield asking, members


def _by_cell(cells: Array, count: int) -> list[Rows]:
    ends = np.bincount(cells, minlength=count).cumsum()
    return np.split(np.argsort(cells, kind="stable"), ends[:-1])


def _sliced(
    embedding: Array, asking: Rows, members: Rows, limit: int
) -> Iterator[tuple[Rows, Rows]]:
    """Cut a crowd along its widest axis, and send each query to the one slice that it falls in."""
    axis = unit_vectors(embedding[members[spread_rows(len(members), limit)]]).var(axis=0).argmax()

    def place(rows: Rows) -> Array:
        # Complex numbers sort by their real part first, so the row parts equal vectors.
        return np.asarray(embedding[rows, axis].astype(np.float64) + 1j * rows)

    blocks = np.array_split(members[np.argsort(place(members))], math.ceil(len(members) / limit))
    starts = place(np.array([block[0] for block in blocks[1:]]))
    chosen = np.searchsorted(starts, place(asking), side="right")
    for among, block in zip(_by_cell(chosen, len(blocks)), blocks, strict=True):
        if len(among):
            yield among, block


def _best(found: Array, cosines: Array) -> tuple[Array, Array]:
    # One whole number holds the cosine and then the row, so a plain sort also settles ties.
    shortfall = np.maximum(1 - cosines, 0).view(np.int32).astype(np.int64)
    keys = np.sort(shortfall << 32 | found.view(np.uint32), axis=1)[:, :NEIGHBOURS]
    best = 1 - (keys >> 32).astype(np.int32).view(np.float32)
    return keys.astype(np.int32), np.maximum(best, -1).astype(np.float16)
