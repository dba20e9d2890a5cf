"""Can this threshold be trusted? A random sample from each side of it, judged blind."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.sampling import Share, estimate_share
from pixsift.errors import InvalidInputError
from pixsift.review.actions import Ids
from pixsift.review.queues import Members, QueueState
from pixsift.review.snapshot import Snapshot

_OF_SIZE = ("odd_size", "odd_aspect_ratio", "low_resolution")


@dataclass(frozen=True)
class Side:
    """`share` is of all `total` images on this side, with a 95% interval."""

    total: int
    sampled: int
    answered: int
    wrong: int
    share: Share


@dataclass(frozen=True)
class SpotCheck:
    """`threshold` is as it was when the sample was drawn. The totals are of today's dataset.

    It is `outdated` when images have come, gone or crossed the threshold since.
    """

    check: str
    threshold: float
    outdated: bool
    wrong_flags: Side
    misses: Side


def draw(
    snapshot: Snapshot, check: str, size: int, rng: np.random.Generator
) -> tuple[Members, dict[str, Any]]:
    """In a random order, so that the first few answers are a random sample too."""
    if check not in CHECKS:
        raise InvalidInputError(f"{check!r} is not a check. Use one of: {', '.join(CHECKS)}.")
    threshold = snapshot.threshold(check).value
    sides = _sides(snapshot, check, threshold)
    drawn = [rng.choice(ids, min(size, len(ids)), replace=False) for ids in sides]
    detail = {
        "check": check,
        "threshold": threshold,
        "totals": [len(ids) for ids in sides],
        "samples": [ids.tolist() for ids in drawn],
    }
    return Members(rng.permutation(np.concatenate(drawn))), detail


def findings(state: QueueState) -> SpotCheck:
    snapshot, detail = state.snapshot, state.queue.detail
    check, samples, totals = detail["check"], detail["samples"], detail["totals"]
    if snapshot.ran(check):
        now = _sides(snapshot, check, detail["threshold"])
        samples = [
            ids[np.isin(ids, drawn)].tolist() for drawn, ids in zip(samples, now, strict=True)
        ]
        totals = [len(ids) for ids in now]
    outdated = totals != detail["totals"]
    if scanned := snapshot.results.facts.sample:
        totals = [math.ceil(total * scanned.total / snapshot.results.size) for total in totals]
    sides = zip(samples, totals, (True, False), strict=True)
    wrong_flags, misses = (_side(state, *side) for side in sides)
    return SpotCheck(check, detail["threshold"], outdated, wrong_flags, misses)


def usual_size(state: QueueState) -> tuple[int, int] | None:
    """That of the median image, for a spot check whose question a scaled picture cannot answer."""
    if state.queue.detail.get("check") not in _OF_SIZE:
        return None
    results = state.snapshot.results

    def median() -> tuple[int, int] | None:
        width, height = (results.arrays[name].astype(np.int64) for name in ("width", "height"))
        if not len(width):
            return None
        middle = np.argsort(width * height)[len(width) // 2]
        return int(width[middle]), int(height[middle])

    return results.remember("usual size", median)


def _sides(snapshot: Snapshot, check: str, threshold: float) -> list[Ids]:
    scores = snapshot.values(check)
    return [snapshot.results.ids[side] for side in (scores < threshold, scores >= threshold)]


def _side(state: QueueState, sample: list[int], total: int, is_flagged: bool) -> Side:
    said = [state.answers[each].detail["yes"] for each in sample if each in state.answers]
    wrong = said.count(not is_flagged)
    return Side(total, len(sample), len(said), wrong, estimate_share(wrong, len(said), total))
