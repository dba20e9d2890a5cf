"""Which images a model learns from, and which it is judged on.

Held-out images are chosen without regard to cleaning, so that dropping hard images gains nothing.
Only blank frames are passed over, and each duplicate group counts once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pixsift.arrays import Array, Mask, Rows
from pixsift.errors import InvalidInputError, LimitError

FOLDS = 5
# A class needs a different picture for each fold.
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
    similar_group: Array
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
    # The same number for copies of one picture.
    picture: Array
    # The same number for images that are not independent: copies, and shots of one scene.
    scene: Array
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
    nothing = np.zeros(len(labels), bool)
    shown = ~(nothing if images.blank is None else images.blank)
    used = _usable(images, picture, labels >= 0, labels >= 0, notes)
    evaluation = _own_split(images, picture, used, shown, notes)
    if evaluation is not None:
        used = _usable(images, picture, used, _apart(picture, used, evaluation), notes)
    _check_cleaning(images, used if evaluation is None else used & ~evaluation, used)
    scene = _scenes(images, picture, used, notes)
    rows = _sampled(scene, picture, used, nothing if evaluation is None else evaluation, notes)
    testable = (shown if evaluation is None else shown & evaluation)[rows]
    judged = _first_of_each(picture[rows], testable)
    if len(np.unique(scene[rows][judged])) < 2 * FEWEST_OF_CLASS:
        raise InvalidInputError(
            "Too few different pictures are left to judge a model on, blank ones apart. "
            "Add labelled images."
        )
    own = None if evaluation is None else evaluation[rows]
    stays = images.stays[rows]
    return Plan(rows, labels[rows], stays, picture[rows], scene[rows], own, testable, judged, notes)


def rounds(plan: Plan, rng: np.random.Generator) -> Iterator[tuple[Round, Round]]:
    """Pairs of a sound round and a leaky one. Either kind holds each image out at most once."""
    if (held_out := plan.evaluation) is not None:
        apart = _apart(plan.picture, np.ones_like(held_out), held_out)
        yield Round(apart, held_out), Round(~held_out, held_out)
        return
    _, first, scene, sizes = np.unique(
        plan.scene, return_index=True, return_inverse=True, return_counts=True
    )
    # Dealt out class by class, so that each fold gets its share of each.
    order = np.lexsort((rng.random(len(first)), plan.labels[first]))
    sound = (np.argsort(order) % FOLDS)[scene]
    leaky = np.where(sizes[scene] > 1, rng.integers(FOLDS, size=len(scene)), sound)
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


def _apart(picture: Array, used: Mask, evaluation: Mask) -> Mask:
    """The training images that are no copy of a held-out one."""
    return used & ~np.isin(picture, picture[used & evaluation])


def _per_class(images: LabelledSet, numbers: Array, among: Mask) -> Array:
    """How many different numbers each class has."""
    count = len(images.classes)
    pairs = np.unique(numbers[among].astype(np.int64) * count + images.labels[among])
    return np.bincount(pairs % count, minlength=count)


def _usable(
    images: LabelledSet, picture: Array, among: Mask, training: Mask, notes: list[str]
) -> Mask:
    """The images of the classes that `training` has enough of."""
    if not training.any():
        raise InvalidInputError(
            "No image has a class label. Put the images into one folder for each class."
        )
    counts = _per_class(images, picture, training)
    present, enough = np.unique(images.labels[among]), np.flatnonzero(counts >= FEWEST_OF_CLASS)
    if len(present) == 1:
        raise InvalidInputError(
            f"All labelled images are of one class, {_named(images.classes, present)}. "
            "A model needs two or more to tell apart."
        )
    tiny = _named(images.classes, np.setdiff1d(present, enough))
    shortage = f"fewer than {FEWEST_OF_CLASS} different pictures to learn from"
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
    images: LabelledSet, picture: Array, used: Mask, shown: Mask, notes: list[str]
) -> Mask | None:
    evaluation = images.in_evaluation
    if evaluation is None or not evaluation.any():
        return None
    learnt = _per_class(images, picture, _apart(picture, used, evaluation)) >= FEWEST_OF_CLASS
    testable = evaluation & shown & np.isin(images.labels, np.flatnonzero(learnt))
    if learnt.sum() >= 2 and len(np.unique(picture[testable])) >= FEWEST_HELD_OUT:
        return evaluation
    notes.append("One of the dataset's own splits has too few labelled images, so none was used.")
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


def _scenes(images: LabelledSet, picture: Array, used: Mask, notes: list[str]) -> Array:
    """Duplicate and similar groups, joined. Holding out a whole class would test nothing."""
    scene = _joined(picture, _numbered(images.similar_group))
    counts = _per_class(images, scene, used)
    alike = np.flatnonzero((counts > 0) & (counts < FEWEST_OF_CLASS))
    if not len(alike):
        return scene
    notes.append(
        f"The images of {_named(images.classes, alike)} show only a few scenes, so similar ones "
        "count as different pictures. Expect lower accuracy on new scenes."
    )
    similar = np.where(np.isin(images.labels, alike), -1, images.similar_group)
    return _joined(picture, _numbered(similar))


def _joined(first: Array, second: Array) -> Array:
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(first), bool), (first, second)), (len(first), len(first)))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][first])


def _sampled(scene: Array, picture: Array, used: Mask, evaluation: Mask, notes: list[str]) -> Rows:
    """The rows that take part, in random order but with each scene in one piece."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(used))
    ranks = rng.permutation(len(scene))[scene]
    rows = rows[np.argsort(ranks[rows], kind="stable")]

    def at_most(most: int, among: Rows) -> Rows:
        if len(among) <= most:
            return among
        place = np.arange(len(among)) - np.searchsorted(ranks[among], ranks[among])
        return among[place < MOST_OF_GROUP][:most]

    held_out = at_most(MOST_HELD_OUT, rows[evaluation[rows]])
    training = rows[~evaluation[rows]]
    leaks = np.isin(picture[training], picture[held_out])
    parts = at_most(MOST_TRAINING, training[~leaks]), at_most(MOST_TRAINING, training[leaks])
    chosen = np.concatenate([held_out, *parts])
    if len(chosen) < len(rows):
        notes.append(f"A random {len(chosen):,} of the {len(rows):,} labelled images were used.")
    return chosen


def _named(classes: Sequence[str], chosen: Array) -> str:
    names = ", ".join(f'"{classes[index]}"' for index in chosen[:MOST_NAMED])
    return f"{names} and {len(chosen) - MOST_NAMED:,} more" if len(chosen) > MOST_NAMED else names
