"""Each class and split before and after cleaning, and how much of each split has leaked."""

from dataclasses import dataclass

import numpy as np

from pixsift.arrays import Array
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


@dataclass(frozen=True)
class Leak:
    """Of an evaluation split's images, those that have a copy in another split."""

    split: str
    images: int
    leaked: int
    share: float
    remaining: int  # of the leaked, those that stay along with such a copy


def before_and_after(snapshot: Snapshot, limit: int | None = None) -> Balance:
    results, stays = snapshot.labelled, snapshot.verdict.stays
    before, lost = results.class_sizes, results.count_by_class(~stays)
    training = results.split == TRAIN
    in_training = results.remember("training sizes", lambda: results.count_by_class(training))
    gutted = _gutted(before, lost) | _gutted(in_training, results.count_by_class(training & ~stays))
    order = np.lexsort((-lost / before.clip(1), ~gutted))
    order = order[before[order] > 0]
    classes = [
        Tally(results.classes[at], int(before[at]), int(before[at] - lost[at]), bool(gutted[at]))
        for at in order[:limit].tolist()
    ]
    sizes, left = results.split_sizes, results.count_by_split(stays)
    splits = [
        Tally(SPLITS[at], sizes[at], left[at], bool(_gutted(sizes[at], sizes[at] - left[at])))
        for at in (TRAIN, VAL, TEST)
        if sizes[at]
    ]
    return Balance(classes, splits, len(order), int(gutted.sum()))


def leaks(snapshot: Snapshot) -> list[Leak]:
    """Empty where there is nothing to leak between, or duplicates are off."""
    if not snapshot.finds_leaks:
        return []
    results, verdict, groups = snapshot.results, snapshot.verdict, snapshot.groups
    open_still = groups.members_of(groups.across(results.split, 1, verdict.stays)) & verdict.stays
    sizes = results.split_sizes
    leaked, remaining = map(results.count_by_split, (snapshot.leaked, open_still))
    return [
        Leak(SPLITS[at], sizes[at], leaked[at], leaked[at] / sizes[at], remaining[at])
        for at in (VAL, TEST)
        if sizes[at]
    ]


def _gutted(before: Array | int, lost: Array | int) -> Array:
    return np.asarray((lost > 0) & (lost >= GUTTED_SHARE * before))
