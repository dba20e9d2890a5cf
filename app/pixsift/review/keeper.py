"""Which image of a group is the best one to keep, why, and which others must stay beside it."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from pixsift.analysis.duplicates.lineage import Merit
from pixsift.arrays import Array
from pixsift.review.groups import DuplicateGroups
from pixsift.review.results import Mask, Results, Rows

# The drawback of having lost to another member on pixels.
OUTDONE = "outdone"
# As file managers and browsers name a copy: "Copy of a.jpg", "a - Kopie.jpg", "a (2).jpg".
# Each begins with plain text, which is searched for ten times as fast.
_COPY_NAMES = (rb"op(?<=[ck]op)(?<![a-z]...)(?:y|i[ea])(?![a-z])", rb"\(\d+\)\.")


def best_of_each(results: Results, rows: Rows, groups: Array, drawbacks: Iterable[Mask]) -> Rows:
    """The best row of each group, given a group number for each of the rows.

    The best is the one without the first drawback, then without the second, and so on. After
    those come the tie-breaks, and last the order of the paths.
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


def won_by(groups: DuplicateGroups, drawbacks: Mapping[str, Mask], keeper: int, copy: int) -> str:
    """The name of the first thing that sets a keeper above this copy."""
    for name, values in {**drawbacks, **_tie_breaks(groups.results)}.items():
        if values[keeper] < values[copy]:
            return Merit(groups.outdone_in[copy]).name.lower() if name == OUTDONE else name
    return "path"


def needed_beside(groups: DuplicateGroups, keepers: Rows, chosen: Mask) -> tuple[Rows, Rows]:
    """The members that may hold something their keeper does not, numbered by what they hold.

    Differences are known against the anchor, so a keeper that differs puts all others in doubt.
    A version that was not made from another gives way only to a person's choice, or as a leak.
    """
    results, rows, numbers = groups.results, groups.rows, groups.numbers
    version = groups.version[rows]
    differs = groups.differs[rows] | groups.differs[keepers][numbers]
    own = (version >= 0) & (version != groups.version[keepers][numbers])
    at = np.flatnonzero((differs | own) & ~groups.placeholder[rows])
    rows, keeper, content = rows[at], keepers[numbers[at]], results.content[rows[at]]
    differs = differs[at] & (content != results.content[keeper])
    leaks = results.in_evaluation[keeper] & (results.split[rows] != results.split[keeper])
    needed = differs | (own[at] & ~leaks & ~chosen[keeper])
    return rows[needed], np.where(differs, content, version[at])[needed].astype(np.intp)


def _tie_breaks(results: Results) -> dict[str, Array]:
    """The lower value wins. A video's frames all have its bytes, so the sharpest of them does."""

    def most(name: str) -> Array:
        return -results.column(name).astype("f4") if results.has(name) else np.zeros(results.size)

    return results.remember(
        "tie-breaks",
        lambda: {
            "camera": most("camera"),
            "size": most("area"),
            "file": results.arrays["image.is_link"],
            "name": _named_as_copy(results),
            "bytes": -results.arrays["image.size"],
            "sharpness": most("sharpness"),
        },
    )


def _named_as_copy(results: Results) -> Mask:
    paths, named = results.arrays["image.path"], np.zeros(results.size, bool)
    text = paths.tobytes().lower()
    found = [match.start() for name in _COPY_NAMES for match in re.finditer(name, text)]
    named[np.flatnonzero(paths == 0).searchsorted(found)] = True
    return named


def _ranks(results: Results) -> Rows:
    ranks = np.empty(results.size, np.intp)
    ranks[np.lexsort([*_tie_breaks(results).values()][::-1])] = np.arange(results.size)
    return ranks
