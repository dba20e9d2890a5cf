"""Duplicate groups from verified pairs, at any threshold, without chaining."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pixsift.analysis.corpus import pair_keys
from pixsift.analysis.duplicates.changes import reversed_changes
from pixsift.arrays import Array

# Every test of a pair is scaled so that its own limit falls here.
DEFAULT_STRENGTH = 0.5
MATCH_COLUMNS = ("pair_first", "pair_second", "pair_strength", "pair_change", "pair_differs")
# With the fields of each pair's `Lineage`, and the types of all.
PAIR_COLUMNS = dict(zip(MATCH_COLUMNS, ("i4", "i4", "f4", "u1", "?"), strict=True))
PAIR_COLUMNS |= {"pair_merit": "i1", "pair_plain": "?"}

# A priority outweighs any number of links.
_PRIORITY = 2**32


@dataclass(frozen=True)
class Grouping:
    """For each row: its anchor's row (-1 if ungrouped), and how it compares with that anchor."""

    anchor: Array
    strength: Array
    change: Array
    differs: Array


def keys_of(pairs: Array) -> Array:
    """The `pair_keys` of a table of pairs."""
    return pair_keys(np.stack([pairs["pair_first"], pairs["pair_second"]]))


def group(columns: Mapping[str, Array] | Array, size: int, threshold: float) -> Grouping:
    """Groups in which every member has a pair of at least `threshold` with the anchor itself.

    Plain copies are grouped first, so that a picture with a local difference is not their anchor.
    """
    first, second, strength, change, differs = (columns[name] for name in MATCH_COLUMNS)
    anchor, tie = np.full(size, -1, np.int32), np.full(size, -1, np.int32)
    strong = strength >= threshold
    for offered in (np.flatnonzero(strong & ~differs), np.flatnonzero(strong & differs)):
        _attach(anchor, tie, offered, first, second, strength)
    members = np.flatnonzero(tie >= 0)
    pairs = tie[members]
    grouping = Grouping(
        anchor, (anchor >= 0).astype(np.float32), np.zeros(size, np.uint8), np.zeros(size, np.bool_)
    )
    grouping.strength[members], grouping.differs[members] = strength[pairs], differs[pairs]
    forward = second[pairs] == members
    grouping.change[members] = np.where(forward, change[pairs], reversed_changes(change[pairs]))
    return grouping


def _attach(
    anchor: Array, tie: Array, pairs: Array, first: Array, second: Array, strength: Array
) -> None:
    """Give ungrouped rows an anchor, and in `tie` the pair that holds them to it."""
    ends = np.stack([first[pairs], second[pairs]])
    grouped = anchor[ends] >= 0
    free = (tie[ends] < 0).all(axis=0) & ~grouped.all(axis=0)
    pairs, ends, grouped = pairs[free], ends.compress(free, axis=1), grouped.compress(free, axis=1)
    anchors, members, chosen = centre_clusters(ends, strength[pairs], grouped)
    anchor[anchors] = anchor[members] = anchors
    tie[members] = pairs[chosen]


def centre_clusters(ends: Array, strength: Array, priority: Array) -> tuple[Array, Array, Array]:
    """Centre clustering: a cluster is a centre and some of its direct neighbours, so none chains.

    Returns the centres, their members and the links that join them, for (2, n) link `ends`.
    Rows become centres greedily: by the `priority` of their ends (whole numbers), then by their
    number of links, then by being some link's first end. A member joins its strongest centre.
    """
    if not ends.size:
        return ends[0], ends[0], np.empty(0, np.intp)
    size = int(ends.max()) + 1
    merit = 2 * np.bincount(ends.ravel(), minlength=size)
    merit[ends[0]] += 1
    rank = merit[ends] + priority.astype(np.int64) * _PRIORITY
    forward = (rank[0] > rank[1]) | ((rank[0] == rank[1]) & (ends[0] < ends[1]))
    upper, lower = np.where(forward, ends, ends[::-1])
    centre = _centres(upper, lower, size)[ends]
    links = np.flatnonzero(centre[0] != centre[1])
    centres, members = np.where(centre[0, links], ends[:, links], ends[::-1, links])
    # One whole number holds the strength and then the position, so that ties are settled.
    keys = (strength[links] * 2**20).astype(np.int64) << 32 | np.arange(len(links))
    strongest = np.full(size, np.iinfo(np.int64).min)
    np.maximum.at(strongest, members, keys)
    won = keys == strongest[members]
    return centres[won], members[won], links[won]


def _centres(upper: Array, lower: Array, size: int) -> Array:
    """A row is a centre unless a higher neighbour is. Each pass settles all that it can."""
    member = np.zeros(size, np.bool_)
    outranked = np.zeros(size, np.bool_)
    while len(upper):
        outranked[upper] = False
        outranked[lower] = True
        member[lower[~outranked[upper]]] = True
        open_ = ~(member[upper] | member[lower])
        upper, lower = upper[open_], lower[open_]
    return ~member
