"""What flags mean: how severe each is, which a repair lifts, and where they are common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.auto_threshold import FEWEST
from pixsift.analysis.repair import FIXES, uses
from pixsift.analysis.second_opinion import COMMON, is_common
from pixsift.review.actions import Ids
from pixsift.review.results import Mask, Results, Values

Severity = Literal["watch", "mild", "severe"]
Grades = NDArray[np.uint8]
# By grade. 0 is no finding.
SEVERITIES: tuple[str, ...] = ("", *get_args(Severity))
WATCH, MILD, SEVERE = 1, 2, 3

# Shares of the threshold, since thresholds run from 0.04 to 0.6: two fifths of the way down to 0,
# and a tenth above the line.
SEVERE_BELOW, WATCH_BELOW = 0.6, 1.1
# An image is gray or it is not, so no gray image is worse than another.
UNGRADED = frozenset({"grayscale"})
# Common in a class takes this many times the typical class's share. Even damage stays well under.
TIMES_TYPICAL = 4


def grades(check: str, scores: Values, threshold: float) -> Grades:
    """Mild and severe are exactly the flagged. What has no score has no grade."""
    if check in UNGRADED:
        return np.asarray((scores < threshold) * np.uint8(MILD))
    found = np.zeros(len(scores), np.uint8)
    for share in (WATCH_BELOW, 1, SEVERE_BELOW):
        found += scores < share * threshold
    return found


def unrepaired(grades: Mapping[str, Grades], codes: Ids) -> Mapping[str, Grades]:
    """The findings that are left once each image has had its repair, where 0 is none."""
    left = dict(grades)
    for name, fix in FIXES.items() if codes.any() else ():
        others = ~uses(codes, name)
        left |= {check: left[check] * others for check in fix.cures if check in left}
    return left


@dataclass(frozen=True)
class FlaggedClass:
    check: str
    label: str
    flagged: int
    images: int


class CommonFlags(NamedTuple):
    """The classes in which a check's "defect" is probably the subject, and their flagged images."""

    classes: list[FlaggedClass]
    images: Mask


def common_in_classes(results: Results, check: str, flags: Mask) -> CommonFlags:
    sizes, flagged = results.class_sizes, results.count_by_class(flags)
    ordered = np.sort((flagged / sizes.clip(1))[sizes >= FEWEST])
    typical = ordered[(len(ordered) - 1) // 2] if len(ordered) else 1
    common = is_common(flagged, sizes, max(COMMON, TIMES_TYPICAL * typical))
    classes = [
        FlaggedClass(check, results.classes[at], int(flagged[at]), int(sizes[at]))
        for at in np.flatnonzero(common).tolist()
    ]
    return CommonFlags(classes, flags & results.in_classes(common))
