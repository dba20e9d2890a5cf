"""95% intervals that cover the choice of held-out images as well as the seeds.

Each function takes a row per seed and a column per held-out image. Images of one source are right
or wrong together, so the sources are the sample, not the images.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pixsift.arrays import Array

Outcome = Literal["better", "worse", "no measurable difference"]
UPPER_QUANTILE = 0.975


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    @property
    def outcome(self) -> Outcome:
        """What a difference says."""
        if self.low > 0:
            return "better"
        return "worse" if self.high < 0 else "no measurable difference"


def accuracy(right: Array, source: Array) -> Estimate:
    """Wilson's interval, for as many independent images as would vary this much."""
    value, variance = float(right.mean()), _variance(right, source)
    count = float(len(np.unique(source)))
    if variance > 0 and 0 < value < 1:
        count = min(right.shape[1], value * (1 - value) / variance)
    prior = _quantile(source) ** 2 / count
    centre = (value + prior / 2) / (1 + prior)
    reach = float(np.sqrt(prior * value * (1 - value) + prior**2 / 4)) / (1 + prior)
    return Estimate(value, max(0, min(value, centre - reach)), min(1, max(value, centre + reach)))


def difference(first: Array, second: Array, source: Array) -> Estimate:
    """Paired. One more disagreement is assumed, so that a handful of them proves nothing."""
    changes = first.astype(np.float64) - second
    value = float(changes.mean())
    reach = _quantile(source) * float(np.sqrt(_variance(changes, source) + 1 / len(source) ** 2))
    return Estimate(value, max(-1, value - reach), min(1, value + reach))


def _variance(values: Array, source: Array) -> float:
    """Of the mean: between sources (cluster-robust), plus between seeds."""
    seeds, count = values.shape
    sums = np.bincount(np.unique(source, return_inverse=True)[1], values.mean(0) - values.mean())
    between_sources = (sums @ sums) / count**2 * len(sums) / max(1, len(sums) - 1)
    return float(between_sources + values.mean(axis=1).var(ddof=1) / seeds)


def _quantile(source: Array) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(max(1, len(np.unique(source)) - 1), UPPER_QUANTILE))
