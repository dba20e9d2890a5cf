"""Where a check's scores are cut for one dataset. A flag is `score < value`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis import threshold_methods
from pixsift.analysis.auto_threshold import automatic
from pixsift.analysis.checks import Check

_PUBLISHED = {
    "li": (threshold_methods.li, "Li's minimum cross-entropy"),
    "otsu": (threshold_methods.otsu, "Otsu's method"),
    "ght": (threshold_methods.ght, "Generalized histogram thresholding"),
    "gamma": (threshold_methods.gamma, "A mixture of two gamma distributions"),
}
METHODS = ("auto", *_PUBLISHED, "fixed")

# Scores closer than this differ only by rounding.
SAME_SCORE = 1e-6


@dataclass(frozen=True)
class Cut:
    value: float
    # A plain sentence on how the value was chosen.
    reason: str


def cut(check: Check, scores: NDArray[np.float32], method: str = "auto") -> Cut:
    """The threshold by one of METHODS. Scores may come in any order; NaN means not scored."""
    if method == "fixed":
        return Cut(check.limits.fixed, "The usual threshold for everyday photographs.")
    ordered = np.sort(scores[~np.isnan(scores)]).astype(np.float64)
    if method == "auto":
        return Cut(*automatic(check.limits, ordered))
    split, title = _PUBLISHED[method]
    value = split(ordered) if len(ordered) and ordered[-1] - ordered[0] > SAME_SCORE else None
    if value is None:
        return Cut(check.limits.fixed, "The scores do not split, so the usual threshold applies.")
    return Cut(value, f"{title} split the scores in two, as it does even if none is a defect.")
