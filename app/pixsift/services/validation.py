"""Whether cleaning makes a better model, worked out by a job on the stored embeddings."""

import zlib
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np

from pixsift.arrays import Array
from pixsift.db.scans import Scan
from pixsift.errors import ConflictError
from pixsift.jobs import tasks
from pixsift.jobs.work import Work
from pixsift.review.results import Mask, Results
from pixsift.review.snapshot import Snapshot
from pixsift.services.estimates import require_complete
from pixsift.workspace import Workspace
from pixsift.workspace.vectors import PLAIN, best_vectors

# A model is near chance until it has come this share of the way from guessing to no mistake, or,
# among many classes, is right twice as often as a guess.
LEAST_SKILL, LEAST_TIMES = 0.15, 2
NEEDS_LABELS = (
    "A model check needs class labels, and this dataset has none. Put the images of each class in "
    "a folder of its own, or add a CSV file with the columns path and label, and scan again."
)


@dataclass(frozen=True)
class ModelCheck:
    """`result` is a Validation as a dictionary. `needs` says why none can be made now."""

    task: Scan | None
    result: dict[str, Any] | None
    outdated: bool
    needs: str | None


@dataclass(frozen=True)
class _Stored:
    result: dict[str, Any]
    inputs: list[int]


def start_validation(workspace: Workspace, dataset_id: int) -> Scan:
    _require(workspace.snapshot(dataset_id))
    return tasks.start_task(workspace, dataset_id, "validation", "Training models")


def model_check(workspace: Workspace, dataset_id: int) -> ModelCheck:
    snapshot = workspace.snapshot(dataset_id)
    state = tasks.task_state(workspace, dataset_id, "validation")
    stored = state.finished.noted(_Stored) if state.finished else None
    outdated = stored is not None and stored.inputs != _stamp(snapshot)
    result = _as_told(stored.result, snapshot) if stored else None
    return ModelCheck(state.latest, result, outdated, _needs(snapshot))


def _as_told(stored: dict[str, Any], snapshot: Snapshot) -> dict[str, Any]:
    """With what it cannot show, which holds for the results of earlier releases too."""
    result = checked_against_guessing({"near_chance": False} | stored)
    if repaired := np.count_nonzero(snapshot.decisions.repair[snapshot.verdict.stays]):
        result["verdict"] += (
            f" Repairs are not tested: the model saw the {repaired:,} repaired "
            f"{'image as it was' if repaired == 1 else 'images as they were'} before the repair."
        )
    return result


def most_changed(result: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """The classes whose accuracy cleaning changes most, each with its `gain`, the largest first."""
    classes = [
        each | {"gain": each["accuracy"]["cleaned"]["value"] - each["accuracy"]["all"]["value"]}
        for each in result["by_class"]
    ]
    chosen = sorted(classes, key=lambda each: -abs(each["gain"]))[:count]
    return sorted(chosen, key=lambda each: -each["gain"])


def run(work: Work) -> None:
    from pixsift.analysis.validation import LabelledSet, validate

    with work.workspace.database.read() as connection:
        snapshot = tasks.snapshot_for(work, connection)
        _require(snapshot)
        if not (best := best_vectors(connection, work.dataset.id, snapshot.results)):
            raise ConflictError("Some embeddings are out of date. Scan the dataset again first.")
    (name, vectors), results = best, snapshot.results
    embeddings = vectors[results.content] * results.readable[:, None]
    images = LabelledSet(
        embeddings=embeddings,
        labels=np.where(embeddings.any(axis=1), _labels(snapshot.labelled), -1),
        classes=results.classes,
        stays=snapshot.verdict.stays,
        duplicate_group=results.spread(snapshot.groups.of_content(results), -1),
        source_group=(snapshot.similar if snapshot.sources_not_run else snapshot.sources).of_row,
        in_evaluation=results.in_evaluation,
        blank=_blank(snapshot),
    )
    result = validate(images, work.report)
    told = asdict(result)
    if name != PLAIN:
        told["notes"] = [*told["notes"], f"The models learnt from the {name} vectors."]
    tasks.complete(work, _Stored(told, _stamp(snapshot)))


def _needs(snapshot: Snapshot) -> str | None:
    if not snapshot.results.classes:
        return NEEDS_LABELS
    if why := snapshot.why_not_run("outlier"):
        return f"A model check needs embeddings, and the last scan made none. {why}"
    return None


def _require(snapshot: Snapshot) -> None:
    require_complete(snapshot)
    if needs := _needs(snapshot):
        raise ConflictError(needs)


def _labels(results: Results) -> Array:
    """An image with objects of several classes has no one class to learn."""
    return np.where(results.readable & (results.label_counts == 1), results.label, -1)


def _blank(snapshot: Snapshot) -> Mask:
    return snapshot.flags.get("low_information", np.zeros(snapshot.results.size, bool))


def _stamp(snapshot: Snapshot) -> list[int]:
    """Of all that a result depends on. A decision that changes none of it leaves it current."""
    columns = [snapshot.verdict.stays, snapshot.groups.of_row, _blank(snapshot)]
    columns += [] if snapshot.sources_not_run else [snapshot.sources.of_row]
    stamp = [snapshot.results.scan_id, *(zlib.crc32(column.data) for column in columns)]
    if len(snapshot.relabelled_rows):
        stamp.append(zlib.crc32(snapshot.labelled.label.data))
    layers = snapshot.results.layers
    return [*stamp, layers.judged_at or 0] if layers.findings and layers.findings.vectors else stamp


def checked_against_guessing(result: dict[str, Any]) -> dict[str, Any]:
    """A Validation as a dictionary, with no verdict if no model does clearly better than a guess.

    Classes count equally, or always naming the largest would pass for skill.
    """
    classes = result["by_class"]
    chance = 1 / max(2, len(classes))
    balanced = {
        arm: fmean(each["accuracy"][arm]["value"] for each in classes) for arm in result["accuracy"]
    }
    best = max(balanced, key=balanced.__getitem__)
    margin = result["intervals"][best]["value"] - result["intervals"][best]["low"]
    least = min(chance + LEAST_SKILL * (1 - chance), LEAST_TIMES * chance)
    if balanced[best] >= max(least, chance + margin):
        return result
    verdict = (
        f"No verdict: the model gets {balanced[best]:.0%} of a class right on average, and "
        f"guessing would get {chance:.0%}. It has learnt too little to show whether cleaning helps."
    )
    return result | {"near_chance": True, "outcome": "no measurable difference", "verdict": verdict}
