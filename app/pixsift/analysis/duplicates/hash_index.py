"""Nearest pHashes by Hamming distance: exact in a small set, and from sorted tables beyond.

Each table holds the hashes in order, with their bits permuted, and a query is compared with those
around its own place (Charikar, 2002). Nothing is trained, so a new hash changes few other answers.
"""

import hashlib
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pixsift.analysis.embeddings.vectors import load_faiss
from pixsift.arrays import Array

BITS, TABLES = 64, 8
# Up to here, every pair is compared.
EXACT_UP_TO = 3000
# High frequencies lie near the median and flip first. A bit's chance to lead a table falls with
# this power of its frequency, and is less where it is among the leading bits of an earlier one.
_FALL, _LEADING = 3, 16
# A distance and a row share one 32-bit number.
_ROW_BITS = 25
# Comparisons that fit the processor's cache.
_BLOCK = 2**16


class Effort(NamedTuple):
    """These set the cost and the recall, which benchmarks/hash_index.py measures."""

    tables: int
    window: int


QUICK, THOROUGH, WIDE = Effort(3, 24), Effort(TABLES, 64), Effort(TABLES, 512)


def build(hashes: Array, table: int) -> Array:
    """(1, 2, n): one table's keys and their rows, for (n, 8) hashes."""
    (keys,) = _permuted(hashes, _permutations()[[table]])
    rows = keys.argsort(kind="stable")
    return np.array([[keys[rows], rows.astype(np.uint64)]])


def nearest(
    hashes: Array, tables: Array | None, queries: Array, count: int, effort: Effort = THOROUGH
) -> tuple[Array, Array]:
    """The distances and rows of each query's nearest hashes; -1 pads the rows.

    Without `tables`, every pair is compared.
    """
    if tables is None:
        index = load_faiss().IndexBinaryFlat(BITS)
        index.add(hashes)
        distances, rows = index.search(queries, count)
        return distances, rows
    used = tables[: effort.tables]
    wanted = _permuted(queries, _permutations()[: effort.tables])
    starts = np.array(list(map(_places, used[:, 0], wanted))) - effort.window // 2
    starts = starts.clip(0, len(hashes) - effort.window)
    windows = sliding_window_view(used, effort.window, axis=2)
    step = max(1, _BLOCK // (effort.tables * effort.window))
    blocks = (np.s_[:, at : at + step] for at in range(0, len(queries), step))
    found = np.vstack([_best(windows, wanted[each], starts[each], count) for each in blocks])
    return found >> _ROW_BITS, (found & (2**_ROW_BITS - 1)).astype(np.int64)


def _places(keys: Array, wanted: Array) -> Array:
    """Searching in order is several times quicker."""
    order, places = wanted.argsort(), np.empty(len(wanted), np.intp)
    places[order] = keys.searchsorted(wanted[order])
    return places


def _best(windows: Array, wanted: Array, starts: Array, count: int) -> Array:
    found = np.empty((starts.shape[1], len(windows), windows.shape[-1]), np.uint32)
    for table, (keys, rows) in enumerate(windows):
        distances = np.bitwise_count(keys[starts[table]] ^ wanted[table, :, None]).astype(np.uint32)
        found[:, table] = distances << _ROW_BITS | rows[starts[table]].astype(np.uint32)
    best = np.sort(found.reshape(len(found), -1))[:, : count * len(windows)]
    # Several tables may have found one row.
    best[:, 1:][best[:, 1:] == best[:, :-1]] = np.iinfo(np.uint32).max
    return np.sort(best)[:, :count]


def _permuted(hashes: Array, permutations: Array) -> Array:
    """(tables, n): the hashes' keys."""
    by_byte = zip(permutations.swapaxes(0, 1), hashes.T.astype(np.intp, order="C"), strict=True)
    return np.asarray(sum((values.take(byte, axis=1) for values, byte in by_byte), np.uint64(0)))


@cache
def _permutations() -> Array:
    """(tables, 8, 256): what each value of each byte of a hash adds to its key."""
    # A hash gives the same numbers for ever; NumPy's generators do not promise that.
    draws = np.frombuffer(hashlib.shake_128(b"pixsift").digest(2 * TABLES * BITS), "<u2")
    gumbel = -np.log(-np.log((draws.reshape(TABLES, BITS) + 0.5) / 2**16))
    weights = -_FALL * np.log1p(np.hypot(*np.divmod(np.arange(BITS), 8)))
    weights[0] = -np.inf  # The mean is always above the median.
    places = np.empty((TABLES, BITS), np.uint64)
    for table in range(TABLES):
        order = np.argsort(weights + gumbel[table])
        places[table, order] = np.uint64(1) << np.arange(BITS, dtype=np.uint64)
        weights[order[-_LEADING:]] -= 1
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0)
    return np.asarray(places.reshape(TABLES, 8, 8) @ bits)
