"""Duplicate groups from verified pairs, at any threshold, without chaining."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.analysis.duplicates.changes import describe_change, orientation, reversed_changes

__all__ = [
    "DEFAULT_STRENGTH",
    "PAIR_COLUMNS",
    "Grouping",
    "describe_change",
    "group",
    "orientation",
    "stars",
]

# Every test of a pair is scaled so that its own limit falls here.
DEFAULT_STRENGTH = 0.5
PAIR_COLUMNS = ("pair_first", "pair_second", "pair_strength", "pair_change", "pair_differs")


@dataclass(frozen=True)
class Grouping:
    """For each row: its anchor's row (-1 if ungrouped), and how it compares with that anchor."""

    anchor: Array
    strength: Array
    change: Array
    differs: Array


def group(columns: Mapping[str, Array], size: int, threshold: float) -> Grouping:
    """Groups in which every member has a pair of at least `threshold` with the anchor itself."""
    kept = np.flatnonzero(columns["pair_strength"] >= threshold)
    first, second, strength, change, differs = (columns[name][kept] for name in PAIR_COLUMNS)
    chosen, forward = stars(first, second, size)
    anchors = np.where(forward, first[chosen], second[chosen])
    members = np.where(forward, second[chosen], first[chosen])
    grouping = Grouping(
        np.full(size, -1, np.int32),
        np.zeros(size, np.float32),
        np.zeros(size, np.uint8),
        np.zeros(size, np.bool_),
    )
    grouping.anchor[anchors] = grouping.anchor[members] = anchors
    grouping.strength[anchors] = 1
    grouping.strength[members] = strength[chosen]
    grouping.change[members] = np.where(forward, change[chosen], reversed_changes(change[chosen]))
    grouping.differs[members] = differs[chosen]
    return grouping


def stars(first: Array, second: Array, size: int) -> tuple[Array, Array]:
    """The pairs that tie a member to an anchor, and whether the anchor is each one's first."""
    degree = np.bincount(first, minlength=size) + np.bincount(second, minlength=size)
    forward = degree[first] >= degree[second]
    upper, lower = np.where(forward, first, second), np.where(forward, second, first)
    live = np.arange(len(first))
    tie = np.full(size, -1)
    taken = np.zeros(size, np.bool_)
    while len(live):
        outranked = np.zeros(size, np.bool_)
        outranked[lower[live]] = True
        won = live[~outranked[upper[live]]]
        if not len(won):
            won = live[:1]
        tie[lower[won]] = won
        taken[lower[won]] = taken[upper[won]] = True
        live = live[~(taken[upper[live]] | taken[lower[live]])]
    chosen = tie[tie >= 0]
    return chosen, forward[chosen]
