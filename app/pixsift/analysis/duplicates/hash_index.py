"""Nearest pHashes by Hamming distance: exact in a small set, from faiss's inverted file beyond."""

import math

import numpy as np

from pixsift.analysis.embeddings.vectors import load_faiss, spread_rows
from pixsift.arrays import Array

BITS = 64
# Up to here, comparing every pair costs no more than training an index.
EXACT_UP_TO = 3000
# These set the cost and the recall, which benchmarks/hash_index.py measures.
_CELLS_PER_ROOT, PROBES, FEW_PROBES = 2, 16, 3
_TRAINING_ROWS_PER_CELL, _TRAINING_ROUNDS = 30, 4
# A search stops after this many times its usual work, so a crowd of equal hashes is not quadratic.
_CROWDED = 3


def build(hashes: Array) -> Array:
    """A seeded index of (n, 8) hashes, as bytes that every worker can load."""
    faiss = load_faiss()
    cells = math.ceil(_CELLS_PER_ROOT * math.sqrt(len(hashes)))
    index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(BITS), BITS, cells)
    index.cp.niter, index.cp.min_points_per_centroid = _TRAINING_ROUNDS, 1
    index.train(hashes[spread_rows(len(hashes), cells * _TRAINING_ROWS_PER_CELL)])
    index.add(hashes)
    return np.asarray(faiss.serialize_index_binary(index))


def nearest(
    hashes: Array, built: Array | None, queries: Array, count: int, probes: int = PROBES
) -> tuple[Array, Array]:
    """The distances and rows of each query's nearest hashes; -1 pads the rows.

    Without a `built` index, every pair is compared.
    """
    faiss = load_faiss()
    if built is None:
        index = faiss.IndexBinaryFlat(BITS)
        index.add(hashes)
    else:
        index = faiss.deserialize_index_binary(np.array(built))
        index.nprobe = probes
        index.max_codes = _CROWDED * probes * len(hashes) // index.nlist
    distances, rows = index.search(queries, count)
    return distances, rows
