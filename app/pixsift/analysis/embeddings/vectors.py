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
    clustering = load_faiss().Kmeans(
        vectors.shape[1],
        count,
        niter=rounds,
        seed=1,
        min_points_per_centroid=1,
        max_points_per_centroid=len(vectors),
    )
    rng, found = np.random.default_rng(1), {}
    for _ in range(tries):
        start = vectors[:count] if seeded else _kmeans_plus_plus(vectors, count, rng)
        loss = clustering.train(vectors, init_centroids=start)
        found[loss] = np.asarray(clustering.centroids)
    return found[min(found)]


def _kmeans_plus_plus(vectors: Vectors, count: int, rng: np.random.Generator) -> Vectors:
    """Arthur and Vassilvitskii (2007). No faiss that has it runs on macOS 13."""
    lengths, rows = np.square(vectors).sum(axis=1), [rng.integers(len(vectors))]
    nearest = np.full(len(vectors), np.inf)
    for share in rng.random(count - 1):
        distances = lengths + lengths[rows[-1]] - 2 * (vectors @ vectors[rows[-1]])
        totals = np.minimum(nearest, distances.clip(0), out=nearest).cumsum()
        rows.append(totals.searchsorted(share * totals[-1]))
    return vectors[rows]
