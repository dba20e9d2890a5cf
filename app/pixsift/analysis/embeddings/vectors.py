"""The vector arithmetic that the whole-set steps share: faiss, seeded and on one thread."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pixsift.arrays import Array

Vectors = NDArray[np.float32]
Rows = NDArray[np.intp]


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


def steady_sample(random: Array, count: int) -> Rows:
    """Up to `count` rows, by the number that each content has drawn, the lowest first.

    Adding 1% to a set changes 1% of this sample, and nearly all of an evenly spaced one.
    """
    return np.argsort(random, kind="stable")[:count]


def closest_centres(vectors: Vectors, centres: Vectors, count: int) -> tuple[Vectors, Rows]:
    """The squared distances and positions of each vector's closest centres, closest first."""
    distances, positions = load_faiss().knn(vectors, centres, count)
    return distances, positions


def squared_distances(queries: Vectors, candidates: Vectors) -> Vectors:
    return np.asarray(load_faiss().pairwise_distances(queries, candidates))


def kmeans(
    vectors: Vectors, count: int, rounds: int, tries: int = 1, seeded: bool = False
) -> Vectors:
    """`count` centres. They start from k-means++, or from the first vectors if `seeded`."""
    faiss = load_faiss()
    clustering = faiss.Kmeans(
        vectors.shape[1],
        count,
        niter=rounds,
        nredo=tries,
        seed=1,
        init_method=faiss.ClusteringInitMethod_KMEANS_PLUS_PLUS,
        min_points_per_centroid=1,
        max_points_per_centroid=len(vectors),
    )
    clustering.train(vectors, init_centroids=vectors[:count] if seeded else None)
    return np.asarray(clustering.centroids)
