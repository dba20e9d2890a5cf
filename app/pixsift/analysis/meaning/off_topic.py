"""Images that show something else than their class, and than any other. See docs/deep.md."""

from dataclasses import dataclass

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
FEWEST_NEAREST = 3
# The cut, as a share of the usual likeness. Unrelated photographs have a fifth or so.
CUT_SHARE = 0.4
# Where all look alike, the cut is this many times as far under the median as the first decile.
CUT_SPREADS = 4
# It is never closer to the median than this, in cosine.
LEAST_GAP = 0.25
# Puts the usual image's score at 0.96.
STEEPNESS = 3.2
# Only an image that scores under this in its own class is tried in the others.
DOUBTFUL = 0.8
ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class _Topic:
    """A class, or the whole set."""

    units: Array
    groups: Array
    nearest: int

    def likeness(self, units: Array, groups: Array) -> Array:
        """The mean cosine to the nearest references of other groups."""
        cosines = units @ self.units.T
        cosines[groups[:, None] == self.groups] = -1
        return np.asarray(np.partition(cosines, -self.nearest)[:, -self.nearest :].mean(axis=1))


def off_topic_scores(vectors: Array, images: Labelled) -> Array:
    """From 0 to 1, and under 0.5 for an image that is off topic."""
    scores, distinct = np.ones(len(vectors), np.float32), images.distinct
    if len(np.unique(images.groups)) < FEWEST_PICTURES:
        return scores
    classes = images.classes_with(FEWEST_PICTURES)
    homes = np.where(np.isin(images.labels, classes), images.labels, -1)

    def topic(rows: Array, most: int, share: float) -> tuple[_Topic, float, float]:
        rows = rows[spread_rows(len(rows), most)]
        nearest = max(FEWEST_NEAREST, round(share * len(rows)))
        made = _Topic(unit_vectors(vectors[rows]), images.groups[rows], nearest)
        return made, *_usual_and_cut(made.likeness(made.units, made.groups))

    def score(rows: Array, at: _Topic, usual: float, cut: float) -> Array:
        blocks = np.array_split(rows, len(rows) // ROWS_AT_ONCE + 1)
        likeness = [at.likeness(unit_vectors(vectors[b]), images.groups[b]) for b in blocks]
        return np.asarray(expit(STEEPNESS * (np.concatenate(likeness) - cut) / (usual - cut)))

    of_distinct = homes[distinct]
    topics = {n: topic(distinct[of_distinct == n], CLASS_REFERENCES, CLASS_SHARE) for n in classes}
    if (homes < 0).any():
        topics[-1] = topic(distinct, SET_REFERENCES, SET_SHARE)
    for label, home in topics.items():
        rows = np.flatnonzero(homes == label)
        scores[rows] = score(rows, *home)
    # An image that another class would take is wrongly labelled, but on topic. A class of odds
    # and ends would take anything, so none may ask less than most classes do.
    least_cut = float(np.median([cut for _, _, cut in topics.values()]))
    doubtful = np.flatnonzero(scores < DOUBTFUL)
    for label in classes:
        other, usual, cut = topics[label]
        raised = max(0.0, least_cut - cut)
        fit = score(doubtful, other, usual + raised, cut + raised)
        scores[doubtful] = np.maximum(scores[doubtful], np.minimum(fit, DOUBTFUL))
    return scores


def _usual_and_cut(likeness: Array) -> tuple[float, float]:
    low, usual = np.quantile(likeness, (0.1, 0.5)).tolist()
    gap = min((1 - CUT_SHARE) * usual, CUT_SPREADS * (usual - low))
    return usual, usual - max(gap, LEAST_GAP)
