"""Which image of a group is the best one to keep, why, and which others must stay beside it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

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


@dataclass(frozen=True)
class Copies:
    """The roles of the duplicate groups' members."""

    keepers: Rows  # by group number
    is_copy: Mask  # in a group, and not its keeper
    uncertain: Mask  # a copy that may differ from its keeper, and so is held for a person
    other_labels: Mask  # of those, the best copy of each other side in a label conflict
    drawbacks: Mapping[str, Mask]  # what counts against being the keeper, the weightiest first

    @cached_property
    def extra(self) -> Mask:
        """The copies that count as duplicates."""
        return self.is_copy & ~self.other_labels


def assign_roles(groups: DuplicateGroups, drawbacks: Mapping[str, Mask], chosen: Mask) -> Copies:
    """`chosen` are the keepers that a person picked."""
    results = groups.results

    def best(rows: Rows, numbers: Array) -> Rows:
        return best_of_each(results, rows, numbers, drawbacks.values())

    winners, keepers = best(groups.rows, groups.numbers), np.empty(groups.count, np.intp)
    keepers[groups.of_row[winners]] = winners
    is_keeper = results.mask_at(keepers)
    is_copy = (groups.of_row >= 0) & ~is_keeper
    other_labels = results.mask_at(best(*_labelled_otherwise(groups, keepers)))
    uncertain = other_labels | results.mask_at(best(*_needed_beside(groups, keepers, chosen)))
    uncertain |= _linked_to(results, uncertain | is_keeper) & is_copy
    return Copies(keepers, is_copy, uncertain, other_labels, drawbacks)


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


def _needed_beside(groups: DuplicateGroups, keepers: Rows, chosen: Mask) -> tuple[Rows, Rows]:
    """The members that may hold something their keeper does not, numbered by what they hold.

    Differences are known against the anchor, so a keeper that differs may differ from all.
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


def _labelled_otherwise(groups: DuplicateGroups, keepers: Rows) -> tuple[Rows, Rows]:
    """The members that are not annotated as their keeper is, numbered by group and annotation."""
    rows, variant = np.flatnonzero(groups.label_conflict), groups.variant
    rows = rows[variant[rows] != variant[keepers[groups.of_row[rows]]]]
    sides = groups.of_row[rows].astype(np.int64) << 32 | variant[rows]
    return rows, np.unique(sides, return_inverse=True)[1]


def _linked_to(results: Results, staying: Mask) -> Mask:
    """The files that a staying link may lead to. Whoever deleted one would lose the picture."""
    is_link = results.arrays["image.is_link"]
    linked = np.zeros(results.content_count, bool)
    linked[results.content[staying & is_link]] = True
    return np.asarray(results.spread(linked, False) & ~is_link) if linked.any() else staying & False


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
