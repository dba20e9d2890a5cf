"""Each picture's nearest others, from an inverted file: k-means cuts the set into cells, and a
picture is compared with the members of the cells closest to it.

The search goes cell by cell, not query by query as faiss's own IVF index does. That makes it
matrix products, and a worker needs no float32 copy of the whole set.

The cells hardly move when pictures are added. So a rescan compares only the pairs that the last
scan did not, and still finds just what a fresh scan would.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pixsift.analysis.embeddings.vectors import (
    Rows,
    Vectors,
    closest_centres,
    kmeans,
    load_faiss,
    spread_rows,
    steady_sample,
    unit_vectors,
)
from pixsift.arrays import Array

NEIGHBOURS = 10
# Up to here, comparing every pair costs no more than the index.
EXACT_UP_TO = 8000
# These two set the cost and the recall, which benchmarks/neighbours.py measures.
CELLS_PER_ROOT, MOST_PROBES = 1.5, 20
# As cells grow, fewer are searched: about this many rows, which keeps the cost near linear.
ROWS_COMPARED, FEWEST_PROBES = 10_000, 8
# Each further round of k-means doubles the share of rows that a rescan finds in another cell.
TRAINING_ROWS_PER_CELL, TRAINING_ROUNDS = 64, 1
# A cell over this many times the mean size is a crowd that k-means could not part.
CROWDED = 4
# Below any cosine.
_NO_MATCH = -2.0
# About what the processor's cache holds.
_COSINES_AT_ONCE = 2**19
# Sums of products of multiples of one over this are exact in float32.
_STEPS = 2**11

# A row's neighbours, best first and padded with -1, and a spare one for when another goes. No
# other that it was compared with is more similar than `bound`.
_HELD = NEIGHBOURS + 1
FOUND = np.dtype([("rows", "i4", _HELD), ("cosines", "f4", _HELD), ("bound", "f4")])
Searches = Iterator[tuple[Rows, Rows]]


@dataclass(frozen=True)
class LastSearch:
    """The last scan's `cells` and what it `found`, with the number then of each row and cell."""

    cells: Array
    found: Array
    row: Array
    cell: Array


class _Known(NamedTuple):
    """A visit is `repeated` if the row searched that cell last time too, and a member `settled` if
    it was in it. Such pairs are skipped, and so is whatever is no better than a row's `floor`.
    """

    repeated: Array
    settled: Array
    floor: Array


def train_cells(embedding: Array, random: Array) -> Vectors:
    # The share of rows that seed a cell falls in steps, so that a set that grows keeps its seeds.
    share = CELLS_PER_ROOT / 2 ** (round(2 * math.log2(len(embedding))) / 4)
    cells = max(1, int((random < share).sum()))
    drawn = max(cells, int((random < share * TRAINING_ROWS_PER_CELL).sum()))
    sample = unit_vectors(embedding[steady_sample(random, drawn)])
    centres = kmeans(sample, cells, TRAINING_ROUNDS, seeded=True)
    # Identical vectors attract many centres and fill one. The empty ones would waste probes.
    _, home = closest_centres(sample, centres, 1)
    return centres[np.unique(home)]


def closest_cells(embedding: Array, rows: slice, centres: Vectors) -> Array:
    """The cells to search for each of `rows`. The first is the one that it belongs to."""
    affordable = max(FEWEST_PROBES, ROWS_COMPARED * len(centres) // len(embedding))
    probes = min(affordable, MOST_PROBES, len(centres))
    _, cells = closest_centres(unit_vectors(embedding[rows]), centres, probes)
    return cells.astype(np.uint16)


def search_all(embedding: Array, rows: slice) -> Array:
    """What is FOUND for `rows` by comparing every pair."""
    return _among_all(embedding, np.arange(len(embedding))[rows], embedding[rows])


def search_from_outside(
    stored: Array, embedding: Array, centres: Vectors | None, cells: Array | None
) -> Array:
    """What is FOUND for another set's vectors, in this one's cells if it has any."""
    own = np.full(len(stored), -1)
    if centres is None or cells is None:
        return _among_all(embedding, own, stored)
    _, visited = closest_centres(unit_vectors(stored), centres, cells.shape[1])
    return _best(own, *_compared(embedding, cells, own, guests=(stored, visited)))


def _among_all(embedding: Array, own: Rows, stored: Array) -> Array:
    searches = iter([(np.arange(len(own)), np.arange(len(embedding)))])
    return _best(
        own, *_most_similar(unit_vectors(stored), embedding, unit_vectors, searches, _HELD)
    )


def search_cells(embedding: Array, rows: slice, cells: Array, last: LastSearch | None) -> Array:
    """What is FOUND for `rows` in their cells. The `last` search only makes that quicker."""
    own = np.arange(len(embedding))[rows]
    if last is None:
        return _best(own, *_compared(embedding, cells, own))
    then, cells_then = last.row[own], last.cell[cells[own]]
    is_whole = ~(_crowded(cells)[cells[own]] | np.isin(cells_then, _crowded(last.cells).nonzero()))
    repeated = (cells_then[:, :, None] == last.cells[then][:, None]).any(axis=2)
    repeated &= is_whole & (then >= 0)[:, None]
    settled = (last.row >= 0) & (last.cells[last.row, 0] == last.cell[cells[:, 0]])
    # The last entry is for -1, which is no row.
    row_now = np.full(len(last.cells) + 1, -1, np.int32)
    row_now[last.row[settled]] = np.flatnonzero(settled)
    before = last.found[then]
    known = row_now[before["rows"]]
    visited = np.where(repeated, cells[own].astype(np.int32), -1)
    known[~(cells[known, 0][:, :, None] == visited[:, None]).any(axis=2)] = -1
    skipped_some = repeated.any(axis=1)
    floor = np.where(skipped_some, before["bound"], _NO_MATCH)
    cosines, others = _compared(embedding, cells, own, _Known(repeated, settled, floor))
    found = _best(own, np.hstack([cosines, before["cosines"]]), np.hstack([others, known]))
    found["bound"] = np.maximum(found["bound"], floor)
    # Where a neighbour has gone, one of the skipped pairs may be the next best.
    if (again := skipped_some & (found["cosines"][:, NEIGHBOURS - 1] <= found["bound"])).any():
        found[again] = _best(own[again], *_compared(embedding, cells, own[again]))
    return found


def _compared(
    embedding: Array,
    cells: Array,
    own: Rows,
    known: _Known | None = None,
    guests: tuple[Array, Array] | None = None,
) -> tuple[Array, Array]:
    """`guests` are the vectors and cells of queries that are no rows of this set."""
    stored, visited = guests or (embedding[own], cells[own])

    def searches() -> Searches:
        crowded, limit = _crowded(cells), _limit(cells)
        visitors, residents = (_by_cell(c.ravel(), len(crowded)) for c in (visited, cells[:, 0]))
        for visits, members, is_crowded in zip(visitors, residents, crowded, strict=False):
            asking = visits // cells.shape[1]
            if is_crowded and len(asking):
                for among, block in _sliced(embedding, stored[asking], own[asking], members, limit):
                    yield asking[among], block
            elif known is None:
                yield asking, members
            else:
                again = known.repeated.ravel()[visits]
                yield asking[~again], members
                yield asking[again], members[~known.settled[members]]

    queries = _rounded(stored)
    queries[:, -2:] = queries[:, :-3:-1]
    floor = known.floor[:, None] if known else _NO_MATCH
    # One more is the row itself, and one more gives the bound.
    return _most_similar(queries, embedding, _rounded, searches(), _HELD + 2, floor)


def _rounded(stored: Array) -> Vectors:
    """Vectors whose products are exact, and so the same in a first scan and in a rescan.

    Two more values take the rounding's change of length out again. A query has them swapped.
    """
    vectors = np.rint(unit_vectors(stored) * _STEPS) / _STEPS
    shortfall = (1 - np.einsum("ij,ij->i", vectors, vectors)) / 2
    return np.column_stack([vectors, shortfall, np.ones_like(shortfall)])


def _most_similar(
    queries: Vectors,
    stored: Array,
    as_vectors: Callable[[Array], Vectors],
    searches: Searches,
    count: int,
    floor: Array | float = _NO_MATCH,
) -> tuple[Vectors, Rows]:
    """The cosines and rows of each query's best among `stored`, in no order; -1 pads the rows.

    Each search names some queries, and the rows that they are compared with.
    """
    best = load_faiss().ResultHeap(len(queries), count, keep_max=True)
    best.D[:] = floor
    for asking, rows in searches:
        if len(asking) and len(rows):
            candidates, step = (
                as_vectors(stored.take(rows, 0)),
                max(1, _COSINES_AT_ONCE // len(rows)),
            )
            for start in range(0, len(asking), step):
                block = asking[start : start + step]
                best.add_result_subset(block, queries.take(block, 0) @ candidates.T, rows)
    return best.D, best.I


def _limit(cells: Array) -> int:
    return CROWDED * max(len(cells) // (int(cells.max()) + 1), NEIGHBOURS)


def _crowded(cells: Array) -> Array:
    return np.bincount(cells[:, 0], minlength=int(cells.max()) + 1) > _limit(cells)


def _by_cell(cells: Array, count: int) -> list[Rows]:
    ends = np.bincount(cells, minlength=count).cumsum()
    return np.split(np.argsort(cells, kind="stable"), ends[:-1])


def _sliced(
    embedding: Array, stored: Array, asking: Rows, members: Rows, limit: int
) -> Iterator[tuple[Rows, Rows]]:
    """Cut a crowd along its widest axis, and send each query to the one slice that it falls in."""
    axis = unit_vectors(embedding[members[spread_rows(len(members), limit)]]).var(axis=0).argmax()

    def place(values: Array, rows: Rows) -> Array:
        # Complex numbers sort by their real part first, so the row parts equal vectors.
        return np.asarray(values.astype(np.float64) + 1j * rows)

    ordered = members[np.argsort(place(embedding[members, axis], members))]
    blocks = np.array_split(ordered, math.ceil(len(members) / limit))
    firsts = np.array([block[0] for block in blocks[1:]])
    starts = place(embedding[firsts, axis], firsts)
    chosen = np.searchsorted(starts, place(stored[:, axis], asking), side="right")
    for among, block in zip(_by_cell(chosen, len(blocks)), blocks, strict=True):
        if len(among):
            yield among, block


def _best(own: Rows, cosines: Array, rows: Array) -> Array:
    rows = np.where(rows == own[:, None], -1, rows).astype(np.int32)
    # One whole number holds the cosine and then the row, so a plain sort also settles ties.
    shortfall = np.maximum(1 - np.where(rows < 0, np.float32(_NO_MATCH), cosines), 0)
    keys = np.sort(shortfall.view(np.int32).astype(np.int64) << 32 | rows.view(np.uint32), axis=1)
    cosines = 1 - (keys >> 32).astype(np.int32).view(np.float32)
    found = np.empty(len(own), FOUND)
    found["rows"], found["cosines"] = keys[:, :_HELD], cosines[:, :_HELD]
    found["bound"] = cosines[:, : _HELD + 1][:, -1]
    return found
