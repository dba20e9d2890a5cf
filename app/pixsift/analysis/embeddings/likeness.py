"""How alike each stored vector is to one other."""

import numpy as np

from pixsift.analysis.embeddings.vectors import Vectors, load_faiss, unit_vectors
from pixsift.arrays import Array

# About what the processor's cache holds.
VALUES_AT_ONCE = 2**17


def mean_direction(vectors: Array) -> Vectors:
    """What several examples have in common, at length 1."""
    return np.asarray(unit_vectors(unit_vectors(vectors).sum(axis=0, keepdims=True))[0])


def cosines(stored: Array, query: Vectors) -> Vectors:
    """For unit vectors in float16. A row of zeros stands for a missing one, and gets NaN."""
    faiss, width = load_faiss(), stored.shape[1]
    # Nearly three times as quick as NumPy's own conversion.
    widen = faiss.ScalarQuantizer(width, faiss.ScalarQuantizer.QT_fp16).decode
    codes, step = np.ascontiguousarray(stored).view(np.uint8), max(1, VALUES_AT_ONCE // width)
    parts = [widen(codes[start : start + step]) @ query for start in range(0, len(codes), step)]
    found: Vectors = np.clip(np.concatenate([np.zeros(0, np.float32), *parts]), -1, 1)
    zeros = np.flatnonzero(found == 0)
    found[zeros[~stored[zeros].any(axis=1)]] = np.nan
    return found
