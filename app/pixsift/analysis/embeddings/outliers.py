"""How far a picture lies from the rest of its set.

It is compared with a sample of the set at two k-distances, each averaged with its neighbours'. A
spread is the step from the sample's median distance to its 90th percentile. An outlier lies far
out on both: the near one spares a kind that fills a few percent of the set, and the far one a small
class that is no further off than the others. It also lies further out than the pictures around it,
which spares a kind that is merely more varied. The score is 0.5 at the cut.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from pixsift.analysis.embeddings.vectors import (
    Rows,
    Vectors,
    squared_distances,
    steady_sample,
    unit_vectors,
)
from pixsift.arrays import Array

# Ten pictures do not say what is usual.
FEWEST_ROWS = 11
# The sample that stands for the set. Strangers that make up 1% are about ten of it.
REFERENCES = 1024
# A kind of picture that fills this share of the set belongs to it, however far from the others.
OWN_KIND_SHARE, OWN_KIND_FEWEST = 0.03, 3
# A picture's nearest references: fewer than the 1% of strangers that may be all it has.
NEAREST_SHARE, NEAREST_FEWEST = 0.0075, 2
# No set counts as tighter than crops of one picture, so a frame that differs a little from a
# thousand identical ones is no outlier.
LEAST_USUAL_DISTANCE, LEAST_SPREAD = 0.32, 0.03
# In spreads. About 1% of the pictures in a healthy set lie further out, at most.
CUT = 1.25
# In spreads. A picture that lies no further out than those around it is of a loose kind.
LOCAL_CUT = 0.8
# A spread measured on n pictures is uncertain, and is widened by this over n.
SMALL_SET_WIDENING = 4
# Puts the usual picture's score at 0.96.
STEEPNESS = 2.0


@dataclass(frozen=True)
class _Neighbourhoods:
    """Of some rows, among the references.

    `k_distances` has two columns: how far a row must go to take in 3% of the references, and half.
    `kind` are the (row, reference) pairs within the first, and `nearest` the very closest.
    """

    k_distances: Array
    kind: Array
    nearest: Array


def outlier_scores(embedding: Array, rows: slice, random: Array) -> Array:
    """Scores from 0 to 1 for `rows`; an outlier's is below 0.5. `random` draws the references."""
    own = np.arange(len(embedding))[rows]
    if len(embedding) < FEWEST_ROWS:
        return np.ones(len(own), np.float32)
    references = np.sort(steady_sample(random, REFERENCES))
    around = partial(_neighbourhoods, embedding, references, unit_vectors(embedding[references]))
    usual = around(references).k_distances
    blocks = np.array_split(own, math.ceil(len(own) / REFERENCES))
    excess = [_excess(around(block), usual) for block in blocks]
    return np.asarray(1 / (1 + np.exp(STEEPNESS * np.concatenate(excess))), np.float32)


def _excess(around: _Neighbourhoods, usual: Array) -> Array:
    """Spreads beyond the cut, by the mildest of three measures: an outlier fails them all."""
    median, high = np.quantile(usual, (0.5, 0.9), axis=0)
    spread = np.maximum(high - median, LEAST_SPREAD) * (1 + SMALL_SET_WIDENING / len(usual))
    # An odd member of the set has ordinary neighbours; a stranger's are often strangers too.
    distances = (around.k_distances + _mean_among(around.nearest, usual)) / 2
    overall = (distances - np.maximum(median, LEAST_USUAL_DISTANCE)) / spread - CUT
    local = (distances - _mean_among(around.kind, usual)) / spread - LOCAL_CUT
    return np.asarray(np.minimum(overall.min(axis=1), local[:, 0]))


def _mean_among(pairs: Array, values: Array) -> Array:
    rows, references = pairs
    totals = [np.bincount(rows, column[references]) for column in values.T]
    return np.asarray((totals / np.bincount(rows)).T)


def _neighbourhoods(
    embedding: Array, references: Rows, vectors: Vectors, rows: Rows
) -> _Neighbourhoods:
    squared = squared_distances(unit_vectors(embedding[rows]), vectors)
    _, among_rows, among_references = np.intersect1d(rows, references, True, return_indices=True)
    squared[among_rows, among_references] = np.inf
    nearest = max(NEAREST_FEWEST, int(NEAREST_SHARE * len(references)))
    kind = max(OWN_KIND_FEWEST, round(OWN_KIND_SHARE * len(references)))
    limits = np.sort(squared, axis=1)[:, [nearest - 1, kind - 1, len(references) // 2]]
    within = np.flatnonzero(squared <= limits[:, [1]])
    pairs = np.array(np.divmod(within, len(references)))
    is_nearest = squared.ravel()[within] <= limits[pairs[0], 0]
    return _Neighbourhoods(np.sqrt(np.maximum(limits[:, 1:], 0)), pairs, pairs[:, is_nearest])
