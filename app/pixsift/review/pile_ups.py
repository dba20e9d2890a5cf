"""Classes in which a check's flags pile up, so that the "defect" is probably the subject."""

from dataclasses import dataclass

import numpy as np

from pixsift.review.results import Mask, Results

# Fewer flags than this are chance, and a smaller share of a class is ordinary damage.
FEWEST_FLAGS, LEAST_SHARE = 5, 0.2
# How many times the typical class's share it takes. Damage that is spread evenly stays well under.
TIMES_TYPICAL = 4


@dataclass(frozen=True)
class PileUp:
    check: str
    label: str
    flagged: int
    images: int


def pile_ups(results: Results, check: str, flags: Mask) -> tuple[list[PileUp], Mask]:
    """The classes, and their flagged images."""
    sizes, flagged = results.class_sizes, results.count_by_class(flags)
    shares = flagged / sizes.clip(1)
    ordered = np.sort(shares[sizes >= FEWEST_FLAGS])
    typical = ordered[(len(ordered) - 1) // 2] if len(ordered) else 1
    piled = (flagged >= FEWEST_FLAGS) & (shares >= max(LEAST_SHARE, TIMES_TYPICAL * typical))
    found = [
        PileUp(check, results.classes[at], int(flagged[at]), int(sizes[at]))
        for at in np.flatnonzero(piled).tolist()
    ]
    return found, flags & results.in_classes(piled)
