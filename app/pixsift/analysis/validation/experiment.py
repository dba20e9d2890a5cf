"""Train on everything, on what stays and on as many images at random, and compare.

Accuracies run from 0 to 1, and intervals are 95% ones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pixsift.analysis.validation import intervals
from pixsift.analysis.validation.holdout import (
    FEWEST_OF_CLASS,
    LabelledSet,
    Plan,
    make_plan,
    rounds,
)
from pixsift.analysis.validation.intervals import Estimate, Outcome
from pixsift.analysis.validation.probe import Probe
from pixsift.arrays import Mask

# The three training sets, as the keys of every accuracy.
ARM_TITLES = {"all": "Everything", "cleaned": "Cleaned", "random_subset": "Random subset"}
ARMS = tuple(ARM_TITLES)
# A seed deals the folds and draws the random subset. More narrow an interval very little.
SEEDS = 5


@dataclass(frozen=True)
class ClassResult:
    name: str
    held_out: int
    # By ARMS.
    accuracy: dict[str, Estimate]


@dataclass(frozen=True)
class Leakage:
    """Of the dataset's own splits, or else of a random split that ignores groups.

    Every held-out copy counts here, as it would in such a split, and nothing is cleaned.
    """

    # Held-out images with a member of their group in training.
    share: float
    accuracy_with: float
    accuracy_without: float
    inflation: Estimate
    # The inflation for a model that learns every leaked image by heart, as a probe cannot.
    if_memorised: float
    summary: str


@dataclass(frozen=True)
class Validation:
    """`asdict` of it is valid JSON. Dictionaries are by ARMS unless they say otherwise."""

    accuracy: dict[str, float]
    intervals: dict[str, Estimate]
    # "cleaned_minus_all" and "cleaned_minus_random_subset", paired image by image.
    differences: dict[str, Estimate]
    # The same on only the held-out images that stay, which favours cleaning. It applies where
    # the model will meet only such images. Empty if too few stay.
    differences_on_kept: dict[str, Estimate]
    # Of cleaned against all.
    outcome: Outcome
    verdict: str
    by_class: list[ClassResult]
    leakage: Leakage
    method: Literal["own splits", "cross-validation"]
    seeds: int
    # Images that one model learnt from, on average, and images that it was judged on.
    training_images: dict[str, int]
    held_out: int
    # Plain sentences on what was left out or sampled.
    notes: list[str]
    # No model does clearly better than a guess, so there is no verdict.
    near_chance: bool = False


@dataclass(frozen=True, eq=False)
class Trials:
    """Masks have a row per seed and a column per image of the plan."""

    # By ARMS, and "leaky" for training on everything with no care for groups.
    right: dict[str, Mask]
    leaked: Mask
    training_sizes: dict[str, list[int]]


def validate(
    images: LabelledSet, progress: Callable[[int, int], object] = lambda done, total: None
) -> Validation:
    """The same images always give the same result. `progress` may raise to stop the work.

    Raises InvalidInputError where the labels, or what cleaning leaves, cannot train a model.
    """
    plan = make_plan(images)
    trials = _run(plan, Probe(images.embeddings[plan.rows], plan.labels), progress)
    accuracy = _accuracies(plan, trials, plan.judged)
    differences = _differences(plan, trials, plan.judged)
    against_all, against_random = differences.values()
    kept, sizes = plan.judged & plan.stays, trials.training_sizes
    return Validation(
        accuracy={arm: estimate.value for arm, estimate in accuracy.items()},
        intervals=accuracy,
        differences=differences,
        differences_on_kept=(
            _differences(plan, trials, kept) if kept.sum() >= FEWEST_OF_CLASS else {}
        ),
        outcome=against_all.outcome,
        verdict=_verdict(against_all, against_random, sizes["cleaned"] != sizes["all"]),
        by_class=_by_class(images, plan, trials),
        leakage=_leakage(plan, trials),
        method="cross-validation" if plan.evaluation is None else "own splits",
        seeds=SEEDS,
        training_images={arm: round(float(np.mean(sizes[arm]))) for arm in ARMS},
        held_out=int(plan.judged.sum()),
        notes=plan.notes,
    )


def _run(plan: Plan, probe: Probe, progress: Callable[[int, int], object]) -> Trials:
    rng = np.random.default_rng(0)
    shape = SEEDS, len(plan.rows)
    right = {name: np.zeros(shape, bool) for name in (*ARMS, "leaky")}
    trials = Trials(right, np.zeros(shape, bool), {arm: [] for arm in ARMS})
    group = plan.source
    steps = [(seed, *pair) for seed in range(SEEDS) for pair in rounds(plan, rng)]
    for done, (seed, sound, leaky) in enumerate(steps, 1):
        for arm, training in _training_sets(sound.training, plan.stays, rng).items():
            right[arm][seed, sound.held_out] = probe.right(training, sound.held_out)
            trials.training_sizes[arm].append(int(training.sum()))
        right["leaky"][seed, leaky.held_out] = probe.right(leaky.training, leaky.held_out)
        trials.leaked[seed, leaky.held_out] = np.isin(group[leaky.held_out], group[leaky.training])
        progress(done, len(steps))
    return trials


def _training_sets(everything: Mask, stays: Mask, rng: np.random.Generator) -> dict[str, Mask]:
    at_random = everything.copy()
    at_random[everything] = rng.permutation(stays[everything])
    return dict(zip(ARMS, (everything, everything & stays, at_random), strict=True))


def _accuracies(plan: Plan, trials: Trials, among: Mask) -> dict[str, Estimate]:
    return {
        arm: intervals.accuracy(trials.right[arm][:, among], plan.source[among]) for arm in ARMS
    }


def _differences(plan: Plan, trials: Trials, among: Mask) -> dict[str, Estimate]:
    cleaned, source = trials.right["cleaned"][:, among], plan.source[among]
    return {
        f"cleaned_minus_{arm}": intervals.difference(cleaned, trials.right[arm][:, among], source)
        for arm in ("all", "random_subset")
    }


def _by_class(images: LabelledSet, plan: Plan, trials: Trials) -> list[ClassResult]:
    results = []
    for label in np.unique(plan.labels[plan.judged]):
        among = plan.judged & (plan.labels == label)
        accuracy = _accuracies(plan, trials, among)
        results.append(ClassResult(images.classes[label], int(among.sum()), accuracy))
    return results


def _leakage(plan: Plan, trials: Trials) -> Leakage:
    leaky, sound, leaked = (
        mask[:, plan.testable]
        for mask in (trials.right["leaky"], trials.right["all"], trials.leaked)
    )
    share = float(leaked.mean())
    inflation = intervals.difference(leaky, sound, plan.source[plan.testable])
    return Leakage(
        share=share,
        accuracy_with=float(leaky.mean()),
        accuracy_without=float(sound.mean()),
        inflation=inflation,
        if_memorised=float((leaked & ~sound).mean()),
        summary=_leakage_in_words(share, inflation, plan.evaluation is not None),
    )


def _verdict(against_all: Estimate, against_random: Estimate, removed: bool) -> str:
    if not removed:
        return "No measurable difference: cleaning removes none of the training images."
    first = {
        "better": "Cleaning helps: accuracy changes by {} against training on everything.",
        "worse": "Cleaning hurts: accuracy changes by {} against training on everything.",
        "no measurable difference": (
            "Cleaning makes no measurable difference: {} against training on everything."
        ),
    }[against_all.outcome]
    second = {
        "better": "It does better than leaving out as many images at random: {}.",
        "worse": "It does worse than leaving out as many images at random: {}.",
        "no measurable difference": "It does about as well as leaving out as many at random: {}.",
    }[against_random.outcome]
    return f"{first.format(_points(against_all))} {second.format(_points(against_random))}"


def _leakage_in_words(share: float, inflation: Estimate, own_splits: bool) -> str:
    if not share:
        return "No leakage: no tested image has its source in training."
    cause = (
        "Some tested images have their source in training"
        if own_splits
        else f"A random split would give {share:.1%} of the tested images a source in training"
    )
    effect = {
        "better": "inflates this model's accuracy",
        "worse": "lowers this model's accuracy",
        "no measurable difference": "makes no measurable difference to this model",
    }[inflation.outcome]
    return f"{cause}, which {effect}: {_points(inflation)}."


def _points(difference: Estimate) -> str:
    value, low, high = (100 * x for x in (difference.value, difference.low, difference.high))
    return f"{value:+z.1f} points (95% interval {low:+z.1f} to {high:+z.1f})"
