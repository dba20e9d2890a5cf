"""Which image of a group is the best one to keep."""

from collections.abc import Iterable

import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.review.results import Mask, Results, Rows


def best_of_each(results: Results, rows: Rows, groups: Array, drawbacks: Iterable[Mask]) -> Rows:
    """The best row of each group, given a group number for each of the rows.

    The best is the one without the first drawback, then without the second, and so on. After
    those it is the larger, the sharper, the file rather than a link to it, and the first by path.
    """
    if not len(rows):
        return rows
    penalty = np.zeros(results.size, np.uint16)
    for drawback in drawbacks:
        penalty += penalty + drawback
    ranks = results.remember("keeper ranks", lambda: _ranks(results))
    key = penalty[rows].astype(np.int64) * results.size + ranks[rows]
    lowest = np.full(int(groups.max()) + 1, np.iinfo(np.int64).max)
    np.minimum.at(lowest, groups, key)
    return rows.compress(key == lowest[groups])


def _ranks(results: Results) -> Rows:
    keys = [results.arrays["image.is_link"]]
    keys += [-results.column(name) for name in ("sharpness", "area") if results.has(name)]
    ranks = np.empty(results.size, np.intp)
    ranks[np.lexsort(keys)] = np.arange(results.size)
    return ranks
