"""Which pairs to compare on pixels, so that a crowd of copies costs one comparison a picture.

Pictures whose sketches match form a cluster, and each is compared with its centre, the anchor.
Those left over try again in clusters of ever closer sketches, and then with their best match.
Last, members that turned out better than their anchor are compared with one another.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from pixsift.analysis.corpus import Corpus, pair_keys, required
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, centre_clusters, group, keys_of
from pixsift.analysis.duplicates.motion import STILL_WITHIN, in_one_video, sketch_gaps
from pixsift.analysis.embeddings.vectors import closest_centres
from pixsift.arrays import Array

# For each round of clusters: the gray levels by which the sketches of two files may differ, and
# those of two frames of a video. Groups are never merged, so the rounds go from loose to strict.
_ALIKE = ((math.inf, STILL_WITHIN), (12, 10), (4, 4))
# The rounds that form groups, and with those that look for the best member of each.
GROUPING_ROUNDS, ROUNDS = len(_ALIKE) + 1, len(_ALIKE) + 3
# Sketches are compared this many at a time, and a leftover is linked to this many of its block.
_BLOCK, _CLOSEST = 2048, 4


def proposals(corpus: Corpus, round_: int, checked: Array) -> Array:
    """(n, 2) pairs of an anchor and a member, none of them `checked` yet, anchor by anchor."""
    if round_ >= GROUPING_ROUNDS:
        return _among_the_better(corpus, checked)
    anchor = group(checked[~checked["pair_differs"]], corpus.size, DEFAULT_STRENGTH).anchor
    settled = anchor >= 0
    tried = keys_of(checked)
    ends = required(corpus, "matched").T
    ends = np.where(settled[ends], anchor[ends], ends)
    open_ = ~settled[ends].all(axis=0) & ~np.isin(pair_keys(ends), tried)
    ends, closeness = ends[:, open_], -required(corpus, "matched_distance")[open_].astype(float)
    alike = partial(_alike, corpus, round_)
    if round_ == 0:
        pairs = _clusters(_larger_first(corpus, ends), settled, alike)
        pairs = np.hstack([pairs, _unclustered(pairs, ends, closeness, corpus.size)])
    elif round_ < len(_ALIKE):
        ends = np.hstack([ends, _among_leftovers(corpus, round_, checked, settled)])
        pairs = _clusters(_larger_first(corpus, ends), settled, alike)
    else:
        pairs = _best_matches(ends, closeness, settled)
    pairs = pairs[:, ~settled[pairs[1]] & ~np.isin(pair_keys(pairs), tried)]
    return np.asarray(pairs[:, np.lexsort(pairs[::-1])].T, np.int32)


def _among_the_better(corpus: Corpus, checked: Array) -> Array:
    """Of the members that have won every comparison, the largest with each of the others."""
    anchor = group(checked, corpus.size, DEFAULT_STRENGTH).anchor
    first, second = checked["pair_first"], checked["pair_second"]
    within = (anchor[first] == anchor[second]) & (anchor[first] >= 0)
    won = checked["pair_merit"] < 0
    rows = np.setdiff1d(second[within & won], np.append(first[within], second[within & ~won]))
    rows = rows[np.lexsort((-required(corpus, "size")[rows], anchor[rows]))]
    _, largest, counts = np.unique(anchor[rows], return_index=True, return_counts=True)
    pairs = np.stack([rows[largest].repeat(counts), rows], axis=1)
    return pairs.compress(pairs[:, 0] != pairs[:, 1], axis=0)


def _distinct(ends: Array) -> Array:
    _, once = np.unique(pair_keys(ends), return_index=True)
    return ends[:, once[ends[0, once] != ends[1, once]]]


def _larger_first(corpus: Corpus, ends: Array) -> Array:
    area = required(corpus, "width")[ends].astype(np.int64) * required(corpus, "height")[ends]
    return np.where(area[0] >= area[1], ends, ends[::-1])


def _clusters(ends: Array, settled: Array, keep: Callable[[Array], Array]) -> Array:
    """Merge clusters until no link that `keep` accepts is left between their centres."""
    rows = np.arange(len(settled))
    centre = rows.copy()
    while ends.size:
        ends = _distinct(ends)
        ends = ends[:, keep(ends)]
        priority = np.bincount(centre, minlength=len(rows)) + settled * len(rows)
        centres, members, _ = centre_clusters(ends, np.zeros(ends.shape[1]), priority[ends])
        merged = rows.copy()
        merged[members] = centres
        centre, ends = merged[centre], merged[ends]
    return np.stack([centre, rows])[:, centre != rows]


def _unclustered(clusters: Array, ends: Array, closeness: Array, size: int) -> Array:
    """Frames that are too unlike for any cluster try the anchor of their best match."""
    centre, is_anchor = np.arange(size), np.zeros(size, np.bool_)
    centre[clusters[1]], is_anchor[clusters[0]] = clusters[0], True
    return _best_matches(centre[ends], closeness, is_anchor)


def _alike(corpus: Corpus, round_: int, ends: Array) -> Array:
    files, frames = _ALIKE[round_]
    limits = np.where(in_one_video(corpus, ends), frames, files)
    alike = np.isinf(limits)
    alike[~alike] = sketch_gaps(required(corpus, "sketch"), ends[:, ~alike]) <= limits[~alike]
    return np.asarray(alike)


def _among_leftovers(corpus: Corpus, round_: int, checked: Array, settled: Array) -> Array:
    """Fresh links among those that the last round left, whose candidates may all be its anchors."""
    failed = np.stack([checked["pair_first"], checked["pair_second"]])
    failed = failed[:, ~settled[failed[1]]]
    rows = failed[1, _alike(corpus, round_ - 1, failed)]
    return _closest_among(
        required(corpus, "sketch"), np.array([*dict.fromkeys(rows.tolist())], np.int32)
    )


def _closest_among(sketches: Array, rows: Array) -> Array:
    links = [np.empty((2, 0), np.int32)]
    for start in range(0, len(rows), _BLOCK):
        block = rows[start : start + _BLOCK]
        # Small whole numbers, so that the distances are exact.
        pixels = sketches[block, ::2, ::2].reshape(len(block), -1) - np.float32(128)
        _, found = closest_centres(pixels, pixels, min(_CLOSEST + 1, len(block)))
        links.append(np.stack([block.repeat(found.shape[1]), block[found.ravel()]]))
    return np.hstack(links)


def _best_matches(ends: Array, closeness: Array, settled: Array) -> Array:
    both_ways = np.hstack([ends, ends[::-1]])[:, np.argsort(-np.tile(closeness, 2), kind="stable")]
    both_ways = both_ways[:, ~settled[both_ways[1]]]
    _, best = np.unique(both_ways[1], return_index=True)
    return _distinct(both_ways[:, best])
