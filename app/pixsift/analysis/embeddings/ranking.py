"""Two orders of a set: by diversity, where any first N are typical and balanced, and uniqueness."""

import numpy as np

from pixsift.analysis.embeddings.vectors import Vectors, kmeans, spread_rows, unit_vectors
from pixsift.arrays import Array

DEFAULT_CLUSTERS = 10
# The centres come from a sample: this many rows, or a few a cluster where there are thousands.
TRAINING_ROWS, TRAINING_ROWS_PER_CLUSTER = 8000, 8
# One bad start matters among a few clusters, and averages out among many.
TRIES, FEW_CLUSTERS = 3, 30
# Further rounds of k-means move the centres very little.
KMEANS_ROUNDS = 10

# With the default model, a mirrored or marked copy falls about this far short of a cosine of 1.
# The nearest unrelated photograph falls four or five times as far.
COPY_SHORTFALL = 0.03


def train_clusters(embedding: Array, classes: int | None) -> Vectors:
    clusters = min(classes or DEFAULT_CLUSTERS, len(embedding))
    rows = spread_rows(len(embedding), max(TRAINING_ROWS, clusters * TRAINING_ROWS_PER_CLUSTER))
    tries = TRIES if clusters <= FEW_CLUSTERS else 1
    return kmeans(unit_vectors(embedding[rows]), clusters, KMEANS_ROUNDS, tries)


def diversity(cluster: Array, distance: Array) -> Array:
    """Each row's place, from 0 to 1, when the clusters take turns from their centres outward."""
    outward = np.lexsort((distance, cluster))
    in_order = cluster[outward]
    turn = np.arange(len(cluster)) - np.searchsorted(in_order, in_order)
    scores = np.empty(len(cluster), np.float32)
    scores[outward[np.argsort(turn, kind="stable")]] = np.linspace(0, 1, len(cluster))
    return scores


def uniqueness(nearest_similarity: Array) -> Array:
    """One over the number of pictures like this one, itself included.

    An identical neighbour counts as one, a marked copy as half, and an unrelated one as nothing.
    """
    shortfall = 1 - nearest_similarity.astype(np.float32)
    look_alikes = np.exp2(-np.square(shortfall / COPY_SHORTFALL)).sum(axis=1)
    return np.asarray(1 / (1 + look_alikes), np.float32)
