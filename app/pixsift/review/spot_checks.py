"""Can this threshold be trusted? A random sample from each side of it, judged blind."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.sampling import Share, estimate_share
from pixsift.errors import InvalidInputError
from pixsift.review.queues import Members, Standing
from pixsift.review.snapshot import Snapshot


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
    """`threshold` is as it was when the sample was drawn."""

    check: str
    threshold: float
    wrong_flags: Side
    misses: Side


def draw(
    snapshot: Snapshot, check: str, size: int, chance: np.random.Generator
) -> tuple[Members, dict[str, Any]]:
    """In a random order, so that the first few answers are a random sample too."""
    if check not in CHECKS:
        raise InvalidInputError(f"{check!r} is not a check. Use one of: {', '.join(CHECKS)}.")
    scores, threshold = snapshot.values(check), snapshot.threshold(check).value
    sides = [snapshot.results.ids[side] for side in (scores < threshold, scores >= threshold)]
    drawn = [chance.choice(ids, min(size, len(ids)), replace=False) for ids in sides]
    detail = {
        "check": check,
        "threshold": threshold,
        "totals": [len(ids) for ids in sides],
        "samples": [ids.tolist() for ids in drawn],
    }
    return Members.singly(chance.permutation(np.concatenate(drawn))), detail


def findings(standing: Standing) -> SpotCheck:
    detail = standing.queue.detail
    sides = zip(detail["samples"], detail["totals"], (True, False), strict=True)
    wrong_flags, misses = (_side(standing, *side) for side in sides)
    return SpotCheck(detail["check"], detail["threshold"], wrong_flags, misses)


def _side(standing: Standing, sample: list[int], total: int, is_flagged: bool) -> Side:
    said = [standing.answers[each].detail["yes"] for each in sample if each in standing.answers]
    wrong = said.count(not is_flagged)
    return Side(total, len(sample), len(said), wrong, estimate_share(wrong, len(said), total))
