"""How far a picture lies from the rest of its set. docs/embeddings.md explains the rule."""

import math

import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.analysis.embeddings.vectors import Rows, spread_rows, squared_distances, unit_vectors

# Ten pictures do not say what is usual.
FEWEST_ROWS = 11
# The sample that stands for the set. Strangers that make up 1% are about ten of it.
REFERENCES = 1024
# A kind of picture that fills this share of the set belongs to it, however far from the others.
OWN_KIND_SHARE, OWN_KIND_FEWEST = 0.03, 3
# A picture's closest companions: fewer than the 1% of strangers that may be all it has.
COMPANY_SHARE, COMPANY_FEWEST = 0.0075, 2
# No set counts as tighter than crops of one picture, so a frame that differs a little from a
# thousand identical ones is no outlier.
LEAST_USUAL_DISTANCE, LEAST_SPREAD = 0.32, 0.03
# In spreads. Under 0.5% of the pictures in healthy sets lie further out.
CUT = 1.6
# A spread measured on n pictures is uncertain, and is widened by this over n.
SMALL_SET_DOUBT = 4
# Puts the usual picture's score at 0.96.
STEEPNESS = 2.0


def outlier_scores(embedding: Array, rows: slice) -> Array:
    """Scores from 0 to 1 for `rows`; an outlier's is below 0.5."""
    own = np.arange(len(embedding))[rows]
    if len(embedding) < FEWEST_ROWS:
        return np.ones(len(own), np.float32)
    references = spread_rows(len(embedding), REFERENCES)
    usual, _ = _reaches(embedding, references, references)
    blocks = np.array_split(own, math.ceil(len(own) / REFERENCES))
    remoteness = np.concatenate(
        [_remoteness(embedding, each, references, usual) for each in blocks]
    )
    return np.asarray(1 / (1 + np.exp(STEEPNESS * (remoteness - CUT))), np.float32)


def _remoteness(embedding: Array, rows: Rows, references: Rows, usual: Array) -> Array:
    """In spreads beyond the usual. A picture is only as remote as the lesser of its reaches."""
    reaches, company = _reaches(embedding, rows, references)
    # An odd member of the set has ordinary companions; a stranger's are strangers too.
    totals = np.stack([np.einsum("ij,j->i", company, column) for column in usual.T], axis=1)
    shared = (reaches + totals / company.sum(axis=1, keepdims=True)) / 2
    median, high = np.quantile(usual, (0.5, 0.9), axis=0)
    spread = np.maximum(high - median, LEAST_SPREAD) * (1 + SMALL_SET_DOUBT / len(references))
    return np.asarray(((shared - np.maximum(median, LEAST_USUAL_DISTANCE)) / spread).min(axis=1))


def _reaches(embedding: Array, rows: Rows, references: Rows) -> tuple[Array, Array]:
    """How far each row must go to take in 3% and half of the references, and which of them are
    its closest company.
    """
    squared = squared_distances(unit_vectors(embedding[rows]), unit_vectors(embedding[references]))
    _, among_rows, among_references = np.intersect1d(rows, references, return_indices=True)
    squared[among_rows, among_references] = np.inf
    ordered = np.sort(squared, axis=1)
    own_kind = max(OWN_KIND_FEWEST, round(OWN_KIND_SHARE * len(references)))
    company = max(COMPANY_FEWEST, int(COMPANY_SHARE * len(references)))
    reaches = np.sqrt(np.maximum(ordered[:, [own_kind - 1, len(references) // 2]], 0))
    return reaches, squared <= ordered[:, [company - 1]]
