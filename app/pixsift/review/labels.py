"""Wrong labels as people meet them: suggestions, typical examples and the classes most confused."""

from dataclasses import dataclass

import numpy as np

from pixsift.arrays import Array
from pixsift.errors import InvalidInputError
from pixsift.review.actions import Change
from pixsift.review.layers import TYPICAL, WRONG_LABEL
from pixsift.review.results import Mask, Results, Rows
from pixsift.review.snapshot import Snapshot

EXAMPLES = 4
# Examples are spread over this share of a class, from its most typical image on.
TYPICAL_SHARE = 0.2


@dataclass(frozen=True)
class Confusion:
    """Of the `images` that have the `given` class, so many are flagged as the `suggested` one."""

    given: str
    suggested: str
    flagged: int
    images: int


def confusions(snapshot: Snapshot, limit: int) -> list[Confusion]:
    """The commonest first."""
    results, rows = snapshot.labelled, np.flatnonzero(snapshot.suggested >= 0)
    classes = results.classes
    keys = results.label[rows].astype(np.int64) * len(classes) + snapshot.suggested[rows]
    pairs, counts = np.unique(keys, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:limit]
    return [
        Confusion(classes[given], classes[suggested], int(count), int(results.class_sizes[given]))
        for given, suggested, count in zip(
            *np.divmod(pairs[order], len(classes) or 1), counts[order], strict=True
        )
    ]


def typical_rows(snapshot: Snapshot, label: str) -> Rows:
    """A few images that the model is surest of, less any that a person has taken out."""
    results, place = snapshot.results, class_place(snapshot.results, label)
    if not results.has(WRONG_LABEL):
        return np.zeros(0, np.intp)

    def find() -> Rows:
        typical = results.column(TYPICAL)
        rows = np.flatnonzero((results.label == place) & ~np.isnan(typical))
        best = rows[np.argsort(-typical[rows])][: max(int(TYPICAL_SHARE * len(rows)), 2 * EXAMPLES)]
        return best[:: max(1, len(best) // (2 * EXAMPLES))]

    rows = results.remember(("typical", place), find)
    sound = snapshot.verdict.stays[rows] & (snapshot.suggested[rows] < 0)
    return rows.compress(sound & (snapshot.labelled.label[rows] == place))[:EXAMPLES]


def class_place(results: Results, name: str) -> int:
    """Of a class's name, which may be typed in any letter case where that is not ambiguous."""
    if name in results.class_places:
        return results.class_places[name]
    typed = name.strip().casefold()
    alike = [at for at, each in enumerate(results.classes) if each.casefold() == typed]
    if len(alike) != 1:
        known = ", ".join(results.classes[:20]) + (", ..." if results.classes[20:] else "")
        raise InvalidInputError(
            f"This dataset has no class {name[:100]!r}. It has: {known or 'none'}."
        )
    return alike[0]


def with_copies(snapshot: Snapshot, labels: Array) -> Array:
    """New labels by image, or -1, with each given to the other copies of its picture too.

    A member of a duplicate group that may differ from the rest is a picture of its own.
    """
    results, groups = snapshot.results, snapshot.groups
    rows = groups.rows[~groups.placeholder[groups.rows]]
    rows = rows[groups.members_of(groups.any_member(labels >= 0))[rows]]
    own = np.where(groups.differs[rows], results.content[rows] + 1, 0)
    _, picture = np.unique(groups.of_row[rows].astype(np.int64) << 32 | own, return_inverse=True)
    said, spread = np.full(len(rows), -1), labels.copy()
    np.maximum.at(said, picture, labels[rows])
    spread[rows] = np.where(labels[rows] >= 0, labels[rows], said[picture])
    return np.where(results.has_one_class, spread, -1)


def relabelling(results: Results, labels: Array) -> Change | None:
    """The action that gives each image this class, where -1 leaves it as it is."""
    chosen: Mask = labels >= 0
    if not chosen.any():
        return None
    width = len(results.classes)
    keys = results.label[chosen].astype(np.int64) * width + labels[chosen]
    pairs, places = np.unique(keys, return_inverse=True)
    moves = [[results.classes[at] for at in divmod(pair, width)] for pair in pairs.tolist()]
    return Change("relabel", {"moves": moves}, results.ids[chosen], places.astype(np.int64))
