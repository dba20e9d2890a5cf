"""Links between rows, in NumPy alone: SciPy takes longer to import than a small set to group."""

import numpy as np

from pixsift.arrays import Array


def components(size: int, ends: Array) -> Array:
    """For each row, the lowest row that (2, n) links connect it with."""
    root = np.arange(size, dtype=np.int32)
    while (ends := root[ends]).size:
        ends = ends[:, ends[0] != ends[1]]
        np.minimum.at(root, ends.max(axis=0), ends.min(axis=0))
        while ((above := root[root]) != root).any():
            root = above
    return root


def ranks_within(owners: Array, values: Array) -> Array:
    """Each value's rank among those of its owner, from 0 for the lowest."""
    order = np.lexsort((values, owners))
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.arange(len(order)) - owners[order].searchsorted(owners[order])
    return ranks


def is_best_of_an_end(ends: Array, merit: Array) -> Array:
    """For (2, n) links, whether one of its rows has no better link."""
    return np.asarray((ranks_within(ends.ravel(), -np.tile(merit, 2)) == 0).reshape(2, -1).any(0))
