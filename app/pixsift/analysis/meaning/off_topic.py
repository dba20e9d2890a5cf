"""Images that show something else than their class, and than any other.

An image's likeness to a class is its mean cosine with the nearest of that class's pictures, without
its own copies and variants. One that falls under its class's cut is tried in every other class. If
one would take it, it has a wrong label and is no outlier. The score is 0.5 at the cut.
"""

import numpy as np
from scipy.special import expit

from pixsift.analysis.embeddings.vectors import spread_rows, unit_vectors
from pixsift.analysis.meaning.labelled import Labelled
from pixsift.arrays import Array

# Ten pictures do not say what is usual.
FEWEST_PICTURES = 11
# How many pictures stand for a class or for the whole set, and the share of them that an image
# is compared with. A kind of picture that fills that share belongs there.
CLASS_REFERENCES, CLASS_SHARE = 256, 0.25
SET_REFERENCES, SET_SHARE = 2048, 0.04
# A class of many kinds, such as dogs of every breed, is tight only at this smaller scale.
NEAR_SHARE, FEWEST_NEAREST = 0.02, 3
# The cut, as a share of the usual likeness. Unrelated photographs have a fifth or so.
CUT_SHARE = 0.4
# Where all look alike, the cut is this many times as far under the median as the first decile.
CUT_SPREADS = 4
# It is never closer to the median than this, in cosine.
LEAST_GAP = 0.25
# A set without classes may have many subjects, some rare. Its cut is at most this share of its
# first decile.
MIXED_SET_SHARE = 0.7
# Puts the usual image's score at 0.96.
STEEPNESS = 3.2
# Only an image that scores under this in its own class is tried in the others.
DOUBTFUL = 0.8
ROWS_AT_ONCE = 4096


class _Topic:
    """A class, or the whole set, with its usual likeness and its cut at each of two scales."""

    def __init__(self, vectors: Array, groups: Array, rows: Array, most: int, share: float) -> None:
        rows = rows[spread_rows(len(rows), most)]
        self._units, self._groups = unit_vectors(vectors[rows]), groups[rows]
        self._nearest = [
            max(FEWEST_NEAREST, round(each * len(rows))) for each in (share, NEAR_SHARE)
        ]
        low, usual = np.quantile(self._likeness(self._units, self._groups), (0.1, 0.5), axis=0)
        self.gap = np.minimum((1 - CUT_SHARE) * usual, CUT_SPREADS * (usual - low)).clip(LEAST_GAP)
        self.cut, self.first_decile = usual - self.gap, low

    def scores(self, vectors: Array, groups: Array, rows: Array, cut: Array) -> Array:
        """By the scale at which an image fits worse."""
        blocks = np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1)
        likeness = np.vstack([self._likeness(unit_vectors(vectors[b]), groups[b]) for b in blocks])
        return np.asarray(expit(STEEPNESS * (likeness - cut) / self.gap).min(axis=1))

    def _likeness(self, units: Array, groups: Array) -> Array:
        """The mean cosine to the nearest references of other groups."""
        cosines = units @ self._units.T
        cosines[groups[:, None] == self._groups] = -1
        cosines.sort(axis=1)
        return np.column_stack([cosines[:, -count:].mean(axis=1) for count in self._nearest])


def off_topic_scores(vectors: Array, images: Labelled) -> Array:
    """From 0 to 1, and under 0.5 for an image that is off topic."""
    scores, distinct, groups = np.ones(len(vectors), np.float32), images.distinct, images.groups
    if len(np.unique(groups)) < FEWEST_PICTURES:
        return scores
    classes = images.classes_with(FEWEST_PICTURES)
    homes = np.where(np.isin(images.labels, classes), images.labels, -1)
    of_distinct = homes[distinct]
    topics = {
        label: _Topic(
            vectors, groups, distinct[of_distinct == label], CLASS_REFERENCES, CLASS_SHARE
        )
        for label in classes
    }
    if (homes < 0).any():
        topics[-1] = whole = _Topic(vectors, groups, distinct, SET_REFERENCES, SET_SHARE)
        whole.cut = np.minimum(whole.cut, MIXED_SET_SHARE * whole.first_decile)
    for label, home in topics.items():
        rows = np.flatnonzero(homes == label)
        scores[rows] = home.scores(vectors, groups, rows, home.cut)
    # An image that another class would take is wrongly labelled, but on topic. A class of odds
    # and ends would take anything, so none may ask less than most classes do.
    least_cut = np.median([topic.cut for topic in topics.values()], axis=0)
    doubtful = np.flatnonzero(scores < DOUBTFUL)
    for other in (topics[label] for label in classes):
        fit = other.scores(vectors, groups, doubtful, np.maximum(other.cut, least_cut))
        scores[doubtful] = np.maximum(scores[doubtful], np.minimum(fit, DOUBTFUL))
    return scores
