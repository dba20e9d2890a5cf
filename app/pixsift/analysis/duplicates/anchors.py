"""Which pairs to compare on pixels, so that a crowd of copies costs one comparison a picture.

Pictures whose sketches match form a family, and each is compared with the family's anchor. Those
left over try again in families of nearly equal sketches, and last with their own best match.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from pixsift.analysis.corpus import Array, Columns, Corpus
from pixsift.analysis.duplicates.columns import required
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, group
from pixsift.analysis.duplicates.stars import stars
from pixsift.analysis.duplicates.stills import nearly_equal
from pixsift.analysis.embeddings.vectors import closest_centres

ROUNDS = 3
# Sketches are compared this many at a time, and a leftover is linked to this many of its block.
_BLOCK, _CLOSEST = 2048, 4


def proposals(corpus: Corpus, round_: int, checked: Columns) -> Array:
    """(n, 2) pairs of an anchor and a member, none of them `checked` yet, anchor by anchor."""
    plain = {name: column[~checked["pair_differs"]] for name, column in checked.items()}
    anchor = group(plain, corpus.size, DEFAULT_STRENGTH).anchor
    settled = anchor >= 0
    tried = link_keys(np.stack([checked["pair_first"], checked["pair_second"]]))
    ends = required(corpus, "matched").T
    ends = np.where(settled[ends], anchor[ends], ends)
    open_ = ~settled[ends].all(axis=0) & ~np.isin(link_keys(ends), tried)
    ends, closeness = ends[:, open_], -required(corpus, "matched_distance")[open_].astype(float)
    if round_ == 0:
        pairs = _families(_larger_first(corpus, ends), settled)
    elif round_ == 1:
        sketches, left = required(corpus, "sketch"), ~settled[checked["pair_second"]]
        ends = np.hstack([ends, _closest_among(sketches, checked["pair_second"][left])])
        pairs = _families(_larger_first(corpus, ends), settled, partial(nearly_equal, sketches))
    else:
        pairs = _best_matches(ends, closeness, settled)
    pairs = pairs[:, ~settled[pairs[1]] & ~np.isin(link_keys(pairs), tried)]
    return np.asarray(pairs[:, np.lexsort(pairs[::-1])].T, np.int32)


def link_keys(ends: Array) -> Array:
    """One number for each of (2, n) links, whichever way it points."""
    return np.asarray(ends.min(axis=0).astype(np.int64) << 32 | ends.max(axis=0))


def _distinct(ends: Array) -> Array:
    _, once = np.unique(link_keys(ends), return_index=True)
    return ends[:, once[ends[0, once] != ends[1, once]]]


def _larger_first(corpus: Corpus, ends: Array) -> Array:
    area = required(corpus, "width")[ends].astype(np.int64) * required(corpus, "height")[ends]
    return np.where(area[0] >= area[1], ends, ends[::-1])


def _families(ends: Array, settled: Array, keep: Callable[[Array], Array] | None = None) -> Array:
    """Merge stars until no link that `keep` accepts is left between their centres."""
    rows = np.arange(len(settled))
    centre = rows.copy()
    while ends.size:
        ends = _distinct(ends)
        ends = ends if keep is None else ends[:, keep(ends)]
        standing = np.bincount(centre, minlength=len(rows)) + settled * len(rows)
        centres, members, _ = stars(ends, np.zeros(ends.shape[1]), standing[ends])
        merged = rows.copy()
        merged[members] = centres
        centre, ends = merged[centre], merged[ends]
    return np.stack([centre, rows])[:, centre != rows]


def _closest_among(sketches: Array, rows: Array) -> Array:
    """Fresh links among leftovers, whose candidates may all have gone to the anchor."""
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
