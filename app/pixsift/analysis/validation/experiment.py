"""Train on everything, on what stays and on as many images at random, and compare."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pixsift.analysis.validation import intervals, wording
from pixsift.analysis.validation.holdout import FEWEST_OF_CLASS, Plan, make_plan, rounds
from pixsift.analysis.validation.probe import Probe
from pixsift.analysis.validation.records import (
    ARMS,
    ClassResult,
    Estimate,
    LabelledSet,
    Leakage,
    Mask,
    Validation,
)

# A seed deals the folds and draws the random subset. More narrow an interval very little.
SEEDS = 5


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
        verdict=wording.verdict(against_all, against_random, sizes["cleaned"] != sizes["all"]),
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
    group = plan.scene if plan.evaluation is None else plan.picture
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
    return {arm: intervals.accuracy(trials.right[arm][:, among], plan.scene[among]) for arm in ARMS}


def _differences(plan: Plan, trials: Trials, among: Mask) -> dict[str, Estimate]:
    cleaned, scene = trials.right["cleaned"][:, among], plan.scene[among]
    return {
        f"cleaned_minus_{arm}": intervals.difference(cleaned, trials.right[arm][:, among], scene)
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
    inflation = intervals.difference(leaky, sound, plan.scene[plan.testable])
    return Leakage(
        share=share,
        accuracy_with=float(leaky.mean()),
        accuracy_without=float(sound.mean()),
        inflation=inflation,
        if_memorised=float((leaked & ~sound).mean()),
        summary=wording.leakage(share, inflation, plan.evaluation is not None),
    )
