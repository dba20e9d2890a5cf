"""Twins: files that look the same as a whole, although their frames were found differently.

Whether a plain ground is a frame can turn on one gray level, which saving again may change. What
lies within the two boxes then no longer matches, so the whole files are fingerprinted too.
"""

from collections.abc import Sequence

import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates import fingerprints, hash_index
from pixsift.analysis.duplicates.candidates import SAME_OUTLINE
from pixsift.arrays import Array, Columns
from pixsift.picture import WHOLE, Picture

VERSION = "1"
FILE_FINGERPRINTS = ("file_outline", "file_phash")
# Boxes are the same within this share of a side.
_SAME_BOX = 0.025
# A file's own hash is one of these.
_HITS = 4


def fingerprint_files(pictures: Sequence[Picture], columns: Columns) -> Columns:
    """`columns` has the boxes, and the fingerprints of what lies within them."""
    outline, phash = columns["outline"].copy(), columns["phash"].copy()
    if len(rows := framed_rows(columns["box"])):
        whole = fingerprints.fingerprint([pictures[row] for row in rows])
        outline[rows], phash[rows] = whole["outline"], whole["phash"]
    return dict(zip(FILE_FINGERPRINTS, (outline, phash), strict=True))


def framed_rows(boxes: Array) -> Array:
    return np.flatnonzero((boxes != WHOLE).any(axis=1))


def twins_among(
    corpus: Corpus, rows: Array, others: Corpus, tables: Array | None
) -> tuple[Array, Array]:
    """(n, k) twins of these rows in `others` (-1 pads), and their outline distances."""
    hashes = required(corpus, "file_phash")[rows]
    _, hits = hash_index.nearest(required(others, "file_phash"), tables, hashes, _HITS)
    distance = _distances(corpus, rows[:, None], others, hits)
    return np.where(distance < SAME_OUTLINE, hits, -1), distance


def are_twins(corpus: Corpus, ends: Array) -> Array:
    """For each of (2, n) pairs."""
    return np.asarray(_distances(corpus, ends[0], corpus, ends[1]) < SAME_OUTLINE)


def _distances(corpus: Corpus, rows: Array, others: Corpus, hits: Array) -> Array:
    """Infinite where the boxes are the same, since the pictures within them then decide."""
    gaps = np.abs(required(corpus, "box")[rows] - required(others, "box")[hits])
    outlines = required(corpus, "file_outline")[rows], required(others, "file_outline")[hits]
    return np.where(gaps.max(axis=-1) > _SAME_BOX, fingerprints.in_place(*outlines), np.inf)
