"""Similar groups: different pictures of one scene, each with its copies."""

import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates.stars import stars
from pixsift.analysis.embeddings.vectors import spread_rows
from pixsift.arrays import Array

# Two embeddings show one scene if they are this much closer than their further neighbours ...
_SHARE_OF_NEIGHBOURS = 0.4
# ... or, where a long burst fills those, than two pictures of the set usually are.
_SHARE_OF_SET, _SAMPLE = 0.08, 2000


def by_scene(corpus: Corpus, aligned: Array, anchor: Array) -> Array:
    """A label for each row, from (2, n) pairs that `aligned` well and from close embeddings.

    Every picture is linked to its label's centre directly, so a pan or a drift does not chain.
    """
    picture = _pictures(anchor)
    ends = picture[np.hstack([aligned, _close_embeddings(corpus)])]
    ends = ends[:, ends[0] != ends[1]]
    centres, members, _ = stars(ends, np.zeros(ends.shape[1]), np.zeros_like(ends))
    label = np.arange(corpus.size)
    label[members] = centres
    return label


def similar_groups(label: Array, anchor: Array) -> Array:
    """Copies take their anchor's label, and a label with only one picture under it becomes -1."""
    picture = _pictures(anchor)
    pictures = np.bincount(label[picture == np.arange(len(label))], minlength=len(label))
    shared = label[picture]
    return np.where(pictures[shared] > 1, shared, -1).astype(np.int32)


def _pictures(anchor: Array) -> Array:
    return np.where(anchor >= 0, anchor, np.arange(len(anchor)))


def _close_embeddings(corpus: Corpus) -> Array:
    nearest = corpus.column("nearest")
    if nearest is None:
        return np.empty((2, 0), np.intp)
    apart = np.where(nearest >= 0, 1 - required(corpus, "nearest_similarity").astype("f4"), 0)
    further = apart.max(axis=1)
    sample = required(corpus, "embedding")[spread_rows(corpus.size, _SAMPLE)].astype(np.float64)
    usual = 1 - np.square(sample.mean(axis=0)).sum()
    around = np.sqrt(further[:, None].clip(0) * further[nearest].clip(0))
    close = apart < np.maximum(_SHARE_OF_NEIGHBOURS * around, _SHARE_OF_SET * usual)
    rows, ranks = np.nonzero(close & (nearest >= 0))
    return np.stack([rows, nearest[rows, ranks]])
