"""Where a check's scores are cut for one dataset. A flag is `score < value`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.checks import Check

METHODS = ("auto", "li", "otsu", "ght", "gamma", "fixed")


@dataclass(frozen=True)
class Cut:
    value: float
    reason: str


def cut(check: Check, scores: NDArray[np.float32], method: str = "auto") -> Cut:
    return Cut(check.fixed, "The fixed threshold for this check.")
