"""How alike each stored vector is to one other."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from pixsift.analysis.embeddings.vectors import Vectors, load_faiss, unit_vectors
from pixsift.arrays import Array
from pixsift.settings import usable_cores

# About what the processor's cache holds.
VALUES_AT_ONCE = 2**18
# A person waits for this, and a million vectors are more than one core reads in time.
MOST_THREADS = 4


def mean_direction(vectors: Array) -> Vectors:
    """What several examples have in common, at length 1."""
    return np.asarray(unit_vectors(unit_vectors(vectors).sum(axis=0, keepdims=True))[0])


def cosines(stored: Array, query: Vectors) -> Vectors:
    """For unit vectors in float16. A row of zeros stands for a missing one, and gets NaN."""
    faiss, width = load_faiss(), stored.shape[1]
    # Nearly three times as quick as NumPy's own conversion.
    widen = faiss.ScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16).decode
    codes, step = np.ascontiguousarray(stored).view(np.uint8), max(1, VALUES_AT_ONCE // width)
    found = np.empty(len(stored), np.float32)

    def fill(first: int) -> None:
        for start in range(first * step, len(codes), threads * step):
            found[start : start + step] = widen(codes[start : start + step]) @ query

    threads = min(usable_cores(), MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(threads)))
    found.clip(-1, 1, out=found)
    zeros = np.flatnonzero(found == 0)
    found[zeros[~stored[zeros].any(axis=1)]] = np.nan
    return found
