"""Vectors laid out in two dimensions, so that images which look alike lie together.

t-SNE (van der Maaten and Hinton, 2008) places a sample, and all others go beside their nearest
neighbours in it (Kobak and Berens, 2019). So the time hardly grows with the set.
"""

from collections.abc import Callable

import numpy as np

from pixsift.analysis.embeddings.vectors import (
    Vectors,
    closest_centres,
    kmeans,
    spread_rows,
    unit_vectors,
)
from pixsift.arrays import Array, Columns

# Both coordinates are whole numbers below this.
SIDE = 4096
# t-SNE takes about ten seconds for this many, and its picture changes little after these rounds.
SAMPLE, ROUNDS = 5000, 500
# The usual choices for t-SNE.
COMPONENTS, PERPLEXITY = 50, 30
NEIGHBOURS = 5
# Neighbours further apart than this share of the map lie on different islands.
ISLAND = 0.03
# More than anyone reads down.
MOST_CLUSTERS = 40
EXAMPLES = 6
ROWS_AT_ONCE = 50_000


def lay_out(stored: Array, report: Callable[[int, int], None]) -> Columns:
    """Each row's `place` and `cluster`, from 1 for the largest, and each cluster's `examples`.

    A row of zeros stands for a missing vector, and is in cluster 0.
    """
    rows = np.flatnonzero(stored.view(np.uint16).any(axis=1))
    size = len(stored)
    places, clusters, examples = _laid_out(stored if len(rows) == size else stored[rows], report)
    place, cluster = np.zeros((size, 2), np.uint16), np.zeros(size, np.uint8)
    place[rows], cluster[rows] = np.rint(places * (SIDE - 1)), clusters + 1
    examples = np.where(examples < 0, -1, rows[examples])
    return {"place": place, "cluster": cluster, "examples": examples}


def _laid_out(stored: Array, report: Callable[[int, int], None]) -> tuple[Array, Array, Array]:
    from sklearn.decomposition import PCA

    size = len(stored)
    sample = spread_rows(size, SAMPLE)
    vectors = unit_vectors(stored[sample])
    if size < NEIGHBOURS or not np.ptp(vectors, axis=0).any():
        turns = 2 * np.pi * np.arange(size) / size
        places = 0.5 + 0.25 * np.stack([np.cos(turns), np.sin(turns)], axis=1)
    else:
        pca = PCA(min(COMPONENTS, *vectors.shape), random_state=0)
        reduced = pca.fit_transform(vectors)
        placed, places = _tsne(reduced), np.zeros((size, 2))
        for start in range(0, size if size > SAMPLE else 0, ROWS_AT_ONCE):
            report(start, size)
            rows = slice(start, start + ROWS_AT_ONCE)
            places[rows] = _beside(pca.transform(unit_vectors(stored[rows])), reduced, placed)
        places[sample] = placed
    cluster = _clusters(places.astype(np.float32), sample)
    examples = [_examples(vectors, sample, cluster[sample] == n) for n in range(cluster.max() + 1)]
    return places, cluster, np.array(examples)


def _tsne(vectors: Vectors) -> Array:
    """In the middle of the unit square."""
    from sklearn.manifold import TSNE

    perplexity = min(PERPLEXITY, (len(vectors) - 1) / 3)
    start = "pca" if vectors.shape[1] > 1 else "random"
    tsne = TSNE(perplexity=perplexity, max_iter=ROUNDS, init=start, random_state=0)
    places = tsne.fit_transform(vectors)
    low, high = places.min(axis=0), places.max(axis=0)
    return np.asarray(0.5 + (places - (low + high) / 2) / (high - low).max()).clip(0, 1)


def _beside(vectors: Vectors, sample: Vectors, placed: Array) -> Array:
    """A mean of the neighbours' places, which must not fall in the gap between two islands."""
    distances, nearest = closest_centres(vectors, sample, NEIGHBOURS + 1)
    # Weights fall to 0 at the first neighbour that is left out, so places vary smoothly.
    weights = distances[:, -1:] - distances[:, :-1] + np.finfo(np.float32).eps
    around = placed[nearest[:, :-1]]
    weights *= np.linalg.norm(around - around[:, :1], axis=2) < ISLAND
    return np.asarray((around * weights[..., None]).sum(1) / weights.sum(1, keepdims=True))


def _clusters(places: Vectors, sample: Array) -> Array:
    """On the map and not on the vectors, so that each is one patch of it."""
    count = int(np.clip(round(len(places) ** 0.5 / 2), 1, MOST_CLUSTERS))
    centres = kmeans(places[sample], count, rounds=20, tries=3)
    nearest = closest_centres(places, centres, 1)[1][:, 0]
    by_size = np.argsort(-np.bincount(nearest), kind="stable")
    return np.asarray(np.argsort(by_size)[nearest], np.uint8)


def _examples(vectors: Vectors, rows: Array, members: Array) -> Array:
    """Spread over the more typical half, as the very first are often copies. -1 pads them."""
    own = vectors[members]
    typical = rows[members][np.argsort(-(own @ own.sum(axis=0)))]
    chosen = typical[:: max(1, len(typical) // (2 * EXAMPLES))][:EXAMPLES]
    return np.pad(chosen, (0, EXAMPLES - len(chosen)), constant_values=-1)
