"""The vector arithmetic that the whole-set steps share: faiss, seeded and on one thread."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixsift.arrays import Array

Vectors = NDArray[np.float32]
Rows = NDArray[np.intp]

# Further rounds of k-means move the centres very little.
KMEANS_ROUNDS = 10
# About what the processor's cache holds.
COSINES_AT_ONCE = 2**19


def load_faiss() -> Any:
    import faiss

    faiss.omp_set_num_threads(1)
    return faiss


def unit_vectors(stored: Array) -> Vectors:
    """Stored vectors at length 1 again: float16's rounding would reorder very close ones."""
    vectors = stored.astype(np.float32, order="C")
    load_faiss().normalize_L2(vectors)
    return vectors


def spread_rows(size: int, count: int) -> Rows:
    """Up to `count` evenly spaced rows. Rows are in hash order, so this is a random sample."""
    count = min(size, count)
    return np.arange(count) * size // count


def most_similar(
    queries: Vectors, stored: Array, searches: Iterable[tuple[Rows, Rows]], count: int
) -> tuple[Vectors, Rows]:
    """The cosines and rows of each query's best among `stored`, in no order; -1 pads the rows.

    Each search names some queries, and the rows that they are compared with.
    """
    best = load_faiss().ResultHeap(len(queries), count, keep_max=True)
    for asking, rows in searches:
        candidates = unit_vectors(stored[rows])
        step = max(1, COSINES_AT_ONCE // len(rows))
        for start in range(0, len(asking), step):
            block = asking[start : start + step]
            best.add_result_subset(block, queries[block] @ candidates.T, rows)
    return best.D, best.I


def closest_centres(vectors: Vectors, centres: Vectors, count: int) -> tuple[Vectors, Rows]:
    """The squared distances and positions of each vector's closest centres, closest first."""
    distances, positions = load_faiss().knn(vectors, centres, count)
    return distances, positions


def squared_distances(queries: Vectors, candidates: Vectors) -> Vectors:
    return np.asarray(load_faiss().pairwise_distances(queries, candidates))


def kmeans(vectors: Vectors, count: int, *, spread_out: bool, tries: int = 1) -> Vectors:
    """`count` centres. `spread_out` starts from k-means++, which finds separate clusters;
    a random start gives cells of more equal size.
    """
    faiss = load_faiss()
    start = (
        faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS
        if spread_out
        else faiss.ClusteringInitMethod_RANDOM
    )
    clustering = faiss.Kmeans(
        vectors.shape[1],
        count,
        niter=KMEANS_ROUNDS,
        nredo=tries,
        seed=1,
        init_method=start,
        min_points_per_centroid=1,
        max_points_per_centroid=len(vectors),
    )
    clustering.train(vectors)
    return np.asarray(clustering.centroids)
