"""Which images a model learns from, and which it is judged on.

Held-out images are chosen without regard to cleaning, so that dropping hard images gains nothing.
Only blank frames are passed over, and each duplicate group counts once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pixsift.analysis.graphs import components
from pixsift.arrays import Array, Mask, Rows
from pixsift.errors import InvalidInputError, LimitError

FOLDS = 5
# A class needs a different source for each fold.
FEWEST_OF_CLASS = FOLDS
# With fewer held-out pictures an interval is some 40 points wide.
FEWEST_HELD_OUT = 20
# A probe on 128 numbers gains little from more, and these keep a run to seconds.
MOST_TRAINING = 30_000
MOST_HELD_OUT = 10_000
MOST_CLASSES = 5_000
# In a sample, so that the copies of one picture cannot fill it.
MOST_OF_GROUP = 1_000
# Classes named in one message.
MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class LabelledSet:
    """A row per image."""

    embeddings: Array
    # Indexes `classes`. An image with -1 (unreadable, no class or several) takes no part.
    labels: Array
    classes: Sequence[str]
    stays: Mask
    # -1 outside any group. Identical files must share a duplicate group.
    duplicate_group: Array
    source_group: Array
    # In the dataset's own validation or test split.
    in_evaluation: Mask | None = None
    # Shows nothing to classify: flagged as low information. Trained on, but never judged on.
    blank: Mask | None = None


@dataclass(frozen=True, eq=False)
class Plan:
    """Every column has a row per entry of `rows`, the images of the set that take part."""

    rows: Rows
    labels: Array
    stays: Mask
    # The same number for images of one source, which never lie on both sides.
    source: Array
    # None when there are no usable splits, and each image is held out in turn.
    evaluation: Mask | None
    # Held out and not blank, and the first such image of each picture.
    testable: Mask
    judged: Mask
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Round:
    training: Mask
    held_out: Mask


def make_plan(images: LabelledSet) -> Plan:
    labels = images.labels
    notes: list[str] = []
    picture = _numbered(images.duplicate_group)
    source = components(len(labels), np.stack([picture, _numbered(images.source_group)]))[picture]
    nothing = np.zeros(len(labels), bool)
    shown = ~(nothing if images.blank is None else images.blank)
    used = _usable(images, source, labels >= 0, labels >= 0, notes)
    evaluation = _own_split(images, source, used, shown, notes)
    if evaluation is not None:
        used = _usable(images, source, used, _apart(source, used, evaluation), notes)
    _check_cleaning(images, used if evaluation is None else used & ~evaluation, used)
    rows = _sampled(source, used, nothing if evaluation is None else evaluation, notes)
    testable = (shown if evaluation is None else shown & evaluation)[rows]
    judged = _first_of_each(picture[rows], testable)
    if len(np.unique(source[rows][judged])) < 2 * FEWEST_OF_CLASS:
        raise InvalidInputError(
            "Too few different pictures are left to judge a model on, blank ones apart. "
            "Add labelled images."
        )
    own = None if evaluation is None else evaluation[rows]
    stays = images.stays[rows]
    return Plan(rows, labels[rows], stays, source[rows], own, testable, judged, notes)


def rounds(plan: Plan, rng: np.random.Generator) -> Iterator[tuple[Round, Round]]:
    """Pairs of a sound round and a leaky one. Either kind holds each image out at most once."""
    if (held_out := plan.evaluation) is not None:
        apart = _apart(plan.source, np.ones_like(held_out), held_out)
        yield Round(apart, held_out), Round(~held_out, held_out)
        return
    _, first, source, sizes = np.unique(
        plan.source, return_index=True, return_inverse=True, return_counts=True
    )
    # Dealt out class by class, so that each fold gets its share of each.
    order = np.lexsort((rng.random(len(first)), plan.labels[first]))
    sound = (np.argsort(order) % FOLDS)[source]
    leaky = np.where(sizes[source] > 1, rng.integers(FOLDS, size=len(source)), sound)
    for fold in range(FOLDS):
        yield Round(sound != fold, sound == fold), Round(leaky != fold, leaky == fold)


def _numbered(groups: Array) -> Array:
    """Each row's group as the number of its first row. A row in no group is its own."""
    numbers, grouped = np.arange(len(groups)), np.flatnonzero(groups >= 0)
    _, first, group = np.unique(groups[grouped], return_index=True, return_inverse=True)
    numbers[grouped] = grouped[first][group]
    return numbers


def _first_of_each(numbers: Array, among: Mask) -> Mask:
    first = np.zeros(len(numbers), bool)
    first[np.flatnonzero(among)[np.unique(numbers[among], return_index=True)[1]]] = True
    return first


def _apart(source: Array, used: Mask, evaluation: Mask) -> Mask:
    """The training images that share their source with no held-out one."""
    return used & ~np.isin(source, source[used & evaluation])


def _per_class(images: LabelledSet, numbers: Array, among: Mask) -> Array:
    """How many different numbers each class has."""
    count = len(images.classes)
    pairs = np.unique(numbers[among].astype(np.int64) * count + images.labels[among])
    return np.bincount(pairs % count, minlength=count)


def _usable(
    images: LabelledSet, source: Array, among: Mask, training: Mask, notes: list[str]
) -> Mask:
    """The images of the classes that `training` has enough of."""
    if not training.any():
        raise InvalidInputError(
            "No image has a class label. Put the images into one folder for each class."
        )
    counts = _per_class(images, source, training)
    present, enough = np.unique(images.labels[among]), np.flatnonzero(counts >= FEWEST_OF_CLASS)
    if len(present) == 1:
        raise InvalidInputError(
            f"All labelled images are of one class, {_named(images.classes, present)}. "
            "A model needs two or more to tell apart."
        )
    tiny = _named(images.classes, np.setdiff1d(present, enough))
    shortage = f"fewer than {FEWEST_OF_CLASS} pictures of different sources to learn from"
    if len(enough) < 2:
        raise InvalidInputError(f"These classes have {shortage}: {tiny}. Add images to them.")
    if len(enough) > MOST_CLASSES:
        raise LimitError(
            f"There are {len(enough):,} classes, and validation takes {MOST_CLASSES:,}. "
            "Validate a part of the dataset."
        )
    if tiny:
        notes.append(f"Left out, with {shortage}: {tiny}.")
    return np.isin(images.labels, enough)


def _own_split(
    images: LabelledSet, source: Array, used: Mask, shown: Mask, notes: list[str]
) -> Mask | None:
    evaluation = images.in_evaluation
    if evaluation is None or not evaluation.any():
        return None
    learnt = _per_class(images, source, _apart(source, used, evaluation)) >= FEWEST_OF_CLASS
    testable = evaluation & shown & np.isin(images.labels, np.flatnonzero(learnt))
    if learnt.sum() >= 2 and len(np.unique(source[testable])) >= FEWEST_HELD_OUT:
        return evaluation
    notes.append("The dataset's own splits have too few separate sources, so none was used.")
    return None


def _check_cleaning(images: LabelledSet, training: Mask, used: Mask) -> None:
    advice = "Lower the thresholds, or set a check to review, and validate again."
    kept = images.labels[training & images.stays]
    if not len(kept):
        raise InvalidInputError(f"Cleaning leaves no labelled image to learn from. {advice}")
    if len(lost := np.setdiff1d(images.labels[used], kept)):
        raise InvalidInputError(
            f"Cleaning removes every training image of {_named(images.classes, lost)}. {advice}"
        )


def _sampled(source: Array, used: Mask, evaluation: Mask, notes: list[str]) -> Rows:
    """The rows that take part, in random order but with each source in one piece."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(used))
    ranks = rng.permutation(len(source))[source]
    rows = rows[np.argsort(ranks[rows], kind="stable")]

    def at_most(most: int, among: Rows) -> Rows:
        if len(among) <= most:
            return among
        place = np.arange(len(among)) - np.searchsorted(ranks[among], ranks[among])
        return among[place < MOST_OF_GROUP][:most]

    held_out = at_most(MOST_HELD_OUT, rows[evaluation[rows]])
    training = rows[~evaluation[rows]]
    leaks = np.isin(source[training], source[held_out])
    parts = at_most(MOST_TRAINING, training[~leaks]), at_most(MOST_TRAINING, training[leaks])
    chosen = np.concatenate([held_out, *parts])
    if len(chosen) < len(rows):
        notes.append(f"A random {len(chosen):,} of the {len(rows):,} labelled images were used.")
    return chosen


def _named(classes: Sequence[str], chosen: Array) -> str:
    names = ", ".join(f'"{classes[index]}"' for index in chosen[:MOST_NAMED])
    return f"{names} and {len(chosen) - MOST_NAMED:,} more" if len(chosen) > MOST_NAMED else names
