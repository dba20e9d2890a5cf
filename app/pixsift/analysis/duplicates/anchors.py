"""Which pairs to compare on pixels, so that a crowd of copies costs one comparison a picture.

Pictures whose sketches match form a family, and each is compared with the family's anchor. Those
left over try again in families of nearly equal sketches, and last with their own best match.
"""

from collections.abc import Callable

import numpy as np

from pixsift.analysis.corpus import Array, Columns, Corpus
from pixsift.analysis.duplicates.columns import required
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, group
from pixsift.analysis.duplicates.stars import stars

ROUNDS = 3
# The range of gray levels over which noise and flicker spread the gaps between two sketches.
_NEARLY_EQUAL = 12
_BLOCK = 4096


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
    if round_ == ROUNDS - 1:
        pairs = _best_matches(ends, closeness, settled)
    else:
        keep = (lambda ends: _nearly_equal(required(corpus, "sketch"), ends)) if round_ else None
        pairs = _families(_larger_first(corpus, ends), settled, keep)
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


def _families(ends: Array, settled: Array, keep: Callable[[Array], Array] | None) -> Array:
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


def _nearly_equal(sketches: Array, ends: Array) -> Array:
    equal = np.empty(ends.shape[1], np.bool_)
    for start in range(0, len(equal), _BLOCK):
        ours, theirs = sketches[ends[:, start : start + _BLOCK]]
        gaps = ours.astype(np.int16) - theirs
        equal[start : start + _BLOCK] = np.ptp(gaps, axis=(1, 2)) <= _NEARLY_EQUAL
    return equal


def _best_matches(ends: Array, closeness: Array, settled: Array) -> Array:
    both_ways = np.hstack([ends, ends[::-1]])[:, np.argsort(-np.tile(closeness, 2), kind="stable")]
    both_ways = both_ways[:, ~settled[both_ways[1]]]
    _, best = np.unique(both_ways[1], return_index=True)
    return _distinct(both_ways[:, best])
