"""The one leak figure: the share of each evaluation split whose source is in training.

With it go the pairs that show it, and what it costs to leave the training side out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from typing import Literal

import numpy as np

from pixsift.arrays import Array
from pixsift.review import views
from pixsift.review.classes import Tally, class_tallies
from pixsift.review.modes import LEAK, Mode
from pixsift.review.ranking import Page, page
from pixsift.review.results import Mask, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.review.source_groups import links_of
from pixsift.splits import SPLITS, TEST, TRAIN, VAL

# indirect: each is tied to other images of the source, but not to the other.
Relation = Literal["identical", "copy", "linked", "indirect"]


@dataclass(frozen=True)
class Leak:
    """Of one evaluation split, before cleaning and after it."""

    split: str
    images: int
    leaked: int  # their source is in training
    share: float
    images_after: int
    remaining: int  # they stay, and so does a training image of their source
    share_after: float


@dataclass(frozen=True)
class TrainingSide:
    """What the mode `exclude` of `leakage` costs or would cost, on top of all other cleaning."""

    mode: Mode
    images: int
    training_images: int  # that stay without it
    kept: int  # which a person's tag keeps in, whatever the mode
    classes: list[Tally]  # in training, those that lose any, the hardest hit first
    class_count: int


@dataclass(frozen=True)
class LeakPair:
    image: views.Image
    training: views.Image  # the closest of its source, among those that stay if any does
    relation: Relation
    training_count: int
    remains: bool


def leaks(snapshot: Snapshot) -> list[Leak]:
    """Empty where there is nothing to leak between, or duplicates are off."""
    if not snapshot.finds_leaks:
        return []
    results, found = snapshot.results, []
    masks = (snapshot.sources.trained_on, snapshot.verdict.stays, snapshot.still_leaked)
    for split in (VAL, TEST):
        if images := results.split_sizes[split]:
            in_split = results.split == split
            leaked, left, remaining = (int(np.count_nonzero(mask & in_split)) for mask in masks)
            after = (left, remaining, remaining / max(left, 1))
            found.append(Leak(SPLITS[split], images, leaked, leaked / images, *after))
    return found


def shared_by_val_and_test(snapshot: Snapshot) -> int:
    """How many sources both have. That is no leak from training, but flatters a tuned model."""
    has_split = snapshot.sources.has_split
    return int(np.count_nonzero(has_split[VAL] & has_split[TEST])) if snapshot.finds_leaks else 0


def training_side(snapshot: Snapshot, most_classes: int | None = None) -> TrainingSide:
    results, verdict, mode = snapshot.labelled, snapshot.verdict, snapshot.fallbacks[LEAK]
    lost = verdict.kept_by_fallback[LEAK]
    if mode == "exclude" and LEAK in verdict.reasons:
        others = (mask for reason, mask in verdict.reasons.items() if reason != LEAK)
        lost = verdict.reasons[LEAK] & ~reduce(np.logical_or, others)
    training = (results.split == TRAIN) & verdict.stays | lost
    kept = snapshot.sources.training_side(snapshot.still_leaked) & verdict.stays & ~lost
    by_class = results.count_by_class(lost)
    sizes = results.count_by_class(training) * (by_class > 0)
    losing = class_tallies(results, sizes, by_class, most_classes)
    images, before, tagged = (int(np.count_nonzero(mask)) for mask in (lost, training, kept))
    return TrainingSide(mode, images, before, tagged, losing, int(np.count_nonzero(sizes)))


def leak_page(snapshot: Snapshot, split: str | None, limit: int, cursor: str | None) -> Page:
    """The leaked images of one evaluation split or of both, first those that cleaning leaves so."""
    results, leaked = snapshot.results, snapshot.sources.trained_on & snapshot.leaked
    rows = np.flatnonzero(leaked & (results.split == SPLITS.index(split)) if split else leaked)
    return page(results, rows, (~snapshot.still_leaked[rows]).astype(np.uint32), limit, cursor)


def leak_pairs(snapshot: Snapshot, rows: Rows) -> list[LeakPair]:
    sources, results = snapshot.sources, snapshot.results
    # One pass over all images and links, whatever the number of rows.
    training = np.flatnonzero(sources.training_side(results.mask_at(rows)))
    ends, strength = links_of(results)
    near = np.isin(ends, results.content[rows], kind="table").any(axis=0)
    ends, strength, pairs = ends[:, near], strength[near], []
    for row, image in zip(rows.tolist(), views.images(snapshot, rows), strict=True):
        own = training[sources.of_row[training] == sources.of_row[row]]
        closest, relation = _closest(snapshot, row, own, ends, strength)
        remains = bool(snapshot.still_leaked[row])
        pairs.append(LeakPair(image, views.image(snapshot, closest), relation, len(own), remains))
    return pairs


def _closest(
    snapshot: Snapshot, row: int, others: Rows, ends: Array, strength: Array
) -> tuple[int, Relation]:
    results, copies = snapshot.results, snapshot.groups.of_row
    if (stays := snapshot.verdict.stays[others]).any():
        others = others[stays]
    content, theirs = results.content[row], results.content[others]
    side, link = np.nonzero(ends == content)
    linked = ends[1 - side, link][np.argsort(-strength[link])]
    nearest = results.arrays["nearest"][content] if results.has("nearest") else ()
    candidates: Iterator[tuple[Relation, Mask]] = chain(
        [("identical", theirs == content)],
        [("copy", (copies[others] == copies[row]) & (copies[row] >= 0))],
        (("linked", theirs == other) for other in linked),
        (("indirect", theirs == other) for other in nearest),
    )
    found = ((int(others[mask.argmax()]), how) for how, mask in candidates if mask.any())
    return next(found, (int(others[0]), "indirect"))
