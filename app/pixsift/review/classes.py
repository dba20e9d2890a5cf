"""Each class and split before and after cleaning."""

from dataclasses import dataclass

import numpy as np

from pixsift.arrays import Array
from pixsift.review.results import Results
from pixsift.review.snapshot import Snapshot
from pixsift.splits import SPLITS, TEST, TRAIN, VAL

# A class is gutted when cleaning takes this share of it, or of its training images.
GUTTED_SHARE = 0.5


@dataclass(frozen=True)
class Tally:
    name: str
    before: int
    after: int
    gutted: bool


@dataclass(frozen=True)
class Balance:
    """Gutted classes come first, then those that lose the most. An image counts in each class."""

    classes: list[Tally]
    splits: list[Tally]
    class_count: int
    gutted_count: int


def before_and_after(snapshot: Snapshot, limit: int | None = None) -> Balance:
    results, stays = snapshot.labelled, snapshot.verdict.stays
    before, lost = results.class_sizes, results.count_by_class(~stays)
    training = results.split == TRAIN
    in_training = results.remember("training sizes", lambda: results.count_by_class(training))
    gutted = _gutted(before, lost) | _gutted(in_training, results.count_by_class(training & ~stays))
    classes = class_tallies(results, before, lost, limit, gutted)
    sizes, left = results.split_sizes, results.count_by_split(stays)
    splits = [
        Tally(SPLITS[at], sizes[at], left[at], bool(_gutted(sizes[at], sizes[at] - left[at])))
        for at in (TRAIN, VAL, TEST)
        if sizes[at]
    ]
    return Balance(classes, splits, int(np.count_nonzero(before)), int(gutted.sum()))


def class_tallies(
    results: Results, before: Array, lost: Array, limit: int | None, gutted: Array | None = None
) -> list[Tally]:
    """Of the classes that had any images: the gutted first, then those that lose the most."""
    gutted = _gutted(before, lost) if gutted is None else gutted
    order = np.lexsort((-lost / before.clip(1), ~gutted))
    return [
        Tally(results.classes[at], int(before[at]), int(before[at] - lost[at]), bool(gutted[at]))
        for at in order[before[order] > 0][:limit].tolist()
    ]


def _gutted(before: Array | int, lost: Array | int) -> Array:
    return np.asarray((lost > 0) & (lost >= GUTTED_SHARE * before))
