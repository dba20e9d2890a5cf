"""How likely each label is to be right, and what else it could be.

`classifier` scores each image from a fold that never saw it, and `label_noise` turns the scores
into the chance that its label is right. The classes are then learnt again from those chances.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pixsift.analysis.embeddings.vectors import spread_rows
from pixsift.analysis.graphs import ranks_within
from pixsift.analysis.meaning.classifier import FOLDS, CrossValidated
from pixsift.analysis.meaning.label_noise import FITTED_ROWS, fit_noise
from pixsift.analysis.meaning.labelled import Labelled
from pixsift.arrays import Array

# A class cannot be learnt from fewer distinct pictures.
FEWEST_PICTURES = 5
# In a smaller class of boxes, a few wrong ones would make it seem inseparable from their own.
FEWEST_CONFUSED = 20
# A box is flagged below this chance that its class is right. That is lower than for an image, as a
# dataset has many more boxes to look through.
BOX_THRESHOLD = 0.25
# These keep the fit within about a gigabyte. Other images of these classes are scored all the same.
MOST_CLASSES, MOST_TRAINING_ROWS = 2000, 30_000
# Each round learns from the labels as the one before corrected them. More change nothing.
ROUNDS = 3
# The model tells classes apart if it gets this far from chance towards agreeing with every label.
LEAST_AGREEMENT = 0.45
# What usually turns the classifier's scores into logits, where it always agrees with the labels.
RIDGE_SHARPNESS = 16
# An imported probability of 0 is taken to be this.
LEAST_PROBABILITY = 1e-6
ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class LabelFindings:
    """By image: the chance that its label is right, the likeliest other class, and how typical it
    is of its own. They are NaN, -1 and NaN where it was not judged.

    `agreement` is Cohen's kappa of the model and the labels, or None with under two classes to
    learn. `inseparable` has the pairs of classes between which nothing is flagged.
    """

    score: Array
    suggested: Array
    typical: Array
    agreement: float | None
    inseparable: list[tuple[int, int]]

    @classmethod
    def none(cls, size: int, agreement: float | None = None) -> "LabelFindings":
        score, typical = np.full((2, size), np.nan, np.float32)
        return cls(score, np.full(size, -1, np.int32), typical, agreement, [])


def from_vectors(vectors: Array, images: Labelled) -> LabelFindings:
    classes = np.sort(images.classes_with(FEWEST_PICTURES)[:MOST_CLASSES])
    if len(classes) < 2:
        return LabelFindings.none(len(vectors))
    labels = _among(classes, images.labels)
    training = _training_rows(labels, images.distinct)
    folds, given = _folds(images.groups, labels, training), labels[training]
    model = CrossValidated(vectors[training], folds[training])
    is_given = np.eye(len(classes), dtype=bool)[given]
    scores = model.fit(targets := is_given.astype(np.float32))
    gains = _gains(scores, targets)
    # From this first fit: in later ones an image's label has had a say in what the others teach.
    confusion = _confusion(given, scores * gains)
    agreement = _kappa(confusion)
    sharpness = RIDGE_SHARPNESS * agreement**2
    for _ in range(ROUNDS if agreement >= LEAST_AGREEMENT else 0):
        targets = fit_noise(scores * gains, is_given, sharpness).posterior(scores * gains, is_given)
        gains = _gains(scores := model.fit(targets), targets)

    def scores_of(rows: Array) -> Array:
        return np.asarray(model.scores(vectors[rows], folds[rows]) * gains)

    return _judged(scores_of, sharpness, confusion, classes, labels, training)


def with_rare_classes(vectors: Array, images: Labelled) -> LabelFindings:
    """For boxes, whose classes have a long tail. A rare one is judged by what else it looks like.

    The classes are learnt once, as they are given: each further round would hand more of the rare
    ones to the common ones. Only a flagged box has a suggestion. Between inseparable classes none
    is flagged, but the scores still rank them: a small class also seems so if errors swamp it.
    """
    learnt = images.classes_with(FEWEST_PICTURES)
    if len(learnt) < 2:
        return LabelFindings.none(len(vectors))
    classes = np.sort(images.classes_with(1)[:MOST_CLASSES])
    labels = _among(classes, images.labels)
    # All of a group's boxes: one of each label would give a stray label the weight of all the rest.
    training = _training_rows(labels, np.arange(len(labels)))
    folds, given = _folds(images.groups, labels, training), labels[training]
    model = CrossValidated(vectors[training], folds[training])
    scores = model.fit(targets := np.eye(len(classes), dtype=np.float32)[given])
    is_learnt = np.isin(classes, learnt)[:, None]
    confusion = _confusion(given, scores) * is_learnt
    unshrunk = _confusion(given, scores * _gains(scores, targets) ** 2) * is_learnt
    alike = _inseparable(confusion, FEWEST_CONFUSED) & _inseparable(unshrunk, FEWEST_CONFUSED)

    def scores_of(rows: Array) -> Array:
        return model.scores(vectors[rows], folds[rows])

    sharpness, alone = RIDGE_SHARPNESS * _kappa(confusion) ** 2, np.eye(len(classes), dtype=bool)
    judged = partial(_judged, scores_of, sharpness, confusion, classes, labels, training)
    found = judged(alike)
    ranked = found if np.array_equal(alike, alone) else judged(alone)
    suggested = np.where(found.score < BOX_THRESHOLD, found.suggested, -1)
    return replace(found, score=ranked.score, suggested=suggested)


def from_probabilities(probabilities: Array, classes: Array, images: Labelled) -> LabelFindings:
    """Of another model, with a column for each of `classes`."""
    labels = _among(classes, images.labels)
    if len(np.unique(labels[labels >= 0])) < 2:
        return LabelFindings.none(len(labels))

    def scores(rows: Array) -> Array:
        return np.log(np.maximum(probabilities[rows].astype(np.float32), LEAST_PROBABILITY))

    training = _training_rows(labels, np.arange(len(labels)))
    return _judged(
        scores, 1, _confusion(labels[training], scores(training)), classes, labels, training
    )


def _among(classes: Array, labels: Array) -> Array:
    places = np.full(max(classes.max(), labels.max(initial=0)) + 2, -1)
    places[classes] = np.arange(len(classes))
    return np.asarray(places[labels])


def _training_rows(labels: Array, candidates: Array) -> Array:
    """Where there are too many, the largest classes give up theirs."""
    rows = candidates[labels[candidates] >= 0]
    places = ranks_within(labels[rows], np.arange(len(rows)))
    return np.sort(rows[np.argsort(places, kind="stable")][:MOST_TRAINING_ROWS])


def _folds(groups: Array, labels: Array, training: Array) -> Array:
    """Each group lies in one fold, and each class is dealt out over all."""
    of_group = np.arange(groups.max() + 1) % FOLDS
    by_class = training[np.argsort(labels[training], kind="stable")]
    of_group[groups[by_class]] = np.arange(len(by_class)) % FOLDS
    return np.asarray(of_group[groups])


def _gains(scores: Array, targets: Array) -> Array:
    """Ridge regression shrinks a small class's scores most. This gives half of that back."""
    own = np.maximum((scores * targets).sum(axis=0) / (targets.sum(axis=0) + 1e-6), 0.1)
    return np.asarray(np.sqrt(own.mean() / own))


def _confusion(labels: Array, scores: Array) -> Array:
    counts = np.zeros((scores.shape[1], scores.shape[1]))
    np.add.at(counts, (labels, scores.argmax(axis=1)), 1)
    return counts


def _judged(
    scores_of: Callable[[Array], Array],
    sharpness: float,
    confusion: Array,
    classes: Array,
    labels: Array,
    training: Array,
    alike: Array | None = None,
) -> LabelFindings:
    found = LabelFindings.none(len(labels), agreement := _kappa(confusion))
    if agreement < LEAST_AGREEMENT:
        return found
    alike = _inseparable(confusion, 0) if alike is None else alike
    fitted = training[spread_rows(len(training), FITTED_ROWS)]
    noise = fit_noise(scores_of(fitted), alike[labels[fitted]], sharpness)
    for rows in _blocks(np.flatnonzero(labels >= 0)):
        scores, given = scores_of(rows), labels[rows]
        found.typical[rows] = scores[np.arange(len(rows)), given]
        found.score[rows] = np.minimum(
            noise.posterior(scores, alike[given]).sum(1, where=alike[given]), 1
        )
        best = np.where(alike[given], -np.inf, scores).argmax(axis=1)
        found.suggested[rows] = np.where(alike[given, best], -1, classes[best])
    found.inseparable.extend(map(tuple, classes[np.argwhere(np.triu(alike, 1))].tolist()))
    return found


def _blocks(rows: Array) -> Iterator[Array]:
    return (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))


def _kappa(confusion: Array) -> float:
    shares = confusion / confusion.sum()
    chance = shares.sum(axis=0) @ shares.sum(axis=1)
    return float((np.trace(shares) - chance) / (1 - chance))


def _inseparable(confusion: Array, fewest: int) -> Array:
    """By Youden's J for each two classes on their own. A class is inseparable from itself."""
    right = np.diag(confusion)[:, None]
    lost = confusion / np.maximum(right + confusion, 1)
    is_large = confusion.sum(axis=1) >= fewest
    alike = (1 - lost - lost.T < LEAST_AGREEMENT) & np.outer(is_large, is_large)
    return np.asarray(alike | np.eye(len(confusion), dtype=bool))
