"""Cutting a graph into stars: a centre and some of its direct neighbours, so nothing chains."""

import numpy as np

from pixsift.arrays import Array

# A standing outweighs any number of links.
_STANDING = 2**32


def stars(ends: Array, strength: Array, standing: Array) -> tuple[Array, Array, Array]:
    """The centres, their members and the links that join them, for (2, n) link `ends`.

    Rows become centres greedily: by the `standing` of their ends (whole numbers), then by their
    number of links, then by being some link's first end. A member joins its strongest centre.
    """
    if not ends.size:
        return ends[0], ends[0], np.empty(0, np.intp)
    size = int(ends.max()) + 1
    merit = 2 * np.bincount(ends.ravel(), minlength=size)
    merit[ends[0]] += 1
    rank = merit[ends] + standing.astype(np.int64) * _STANDING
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
