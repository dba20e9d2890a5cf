"""How a metric, a score or the strength of matches is spread, for histograms and thresholds."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.thresholds import METHODS
from pixsift.review.actions import DUPLICATES
from pixsift.review.likeness import is_likeness
from pixsift.review.modes import require_check
from pixsift.review.ranking import lowest, order_of
from pixsift.review.results import Mask, Rows, Values
from pixsift.review.snapshot import Snapshot

BINS = 100
# A threshold moves in steps of 1/1000, and the page knows the count at each without asking.
STEPS = 1000
# Values with no upper bound get bins of equal ratio once they span more than this.
LOGARITHMIC_FROM = 50
# Sharpness is a variance: it spans powers of ten in any set.
UNBOUNDED = ("area", "aspect_ratio", "sharpness")


@dataclass(frozen=True)
class Histogram:
    edges: list[float]
    counts: list[int]
    logarithmic: bool


def histogram(snapshot: Snapshot, name: str, bins: int = BINS) -> Histogram:
    """Of a metric, of a check's scores, or with "duplicates" of the verified pairs' strengths."""
    values, is_score = _sorted_values(snapshot, name), name in CHECKS or name == DUPLICATES
    return histogram_of(values, bins, is_score, LOGARITHMIC_FROM if name in UNBOUNDED else np.inf)


def histogram_of(values: Values, bins: int, is_score: bool, logarithmic_from: float) -> Histogram:
    """Of sorted values. A score's runs from 0 to 1."""
    low, high = 0.0, 1.0
    if not is_score and len(values):
        low, high = float(values[0]), float(values[-1])
        high = high if high > low else low + max(1.0, abs(low))
    logarithmic = low > 0 and high > logarithmic_from * low
    edges = (np.geomspace if logarithmic else np.linspace)(low, high, bins + 1).astype(np.float32)
    below = np.searchsorted(values, edges[1:-1])
    counts = np.diff(below, prepend=0, append=len(values))
    return Histogram(edges.tolist(), counts.tolist(), logarithmic)


def counts_below(snapshot: Snapshot, name: str) -> list[int]:
    """How many values lie below 0, 0.001, ... 1: for a check, the flags at each threshold."""
    steps = (np.arange(STEPS + 1) / STEPS).astype(np.float32)
    counts: list[int] = np.searchsorted(_sorted_values(snapshot, name), steps).tolist()
    return counts


def method_cuts(snapshot: Snapshot, check: str) -> dict[str, float]:
    """Where each method would put the check's threshold."""
    automatic = snapshot.automatic_threshold(check)
    if check == DUPLICATES:
        return {"auto": automatic.value}
    return {method: float(snapshot.results.cut(check, method).value) for method in METHODS}


def either_side(snapshot: Snapshot, check: str, value: float, count: int) -> tuple[Rows, Rows]:
    """What lies just below a threshold and what just reaches it, each nearest first.

    A side has a line for each item: an image's row, or for duplicates the two rows of a pair.
    """
    results = snapshot.results
    values = _strengths(snapshot) if require_check(check) == DUPLICATES else snapshot.values(check)

    def nearest(side: Mask, sign: int) -> Rows:
        found = np.flatnonzero(side)
        chosen = lowest(found, order_of(sign * values[found]), count)
        if check != DUPLICATES or not len(chosen):
            return chosen[:, None]
        ends = [results.arrays[f"pair_{end}"][chosen] for end in ("first", "second")]
        return np.asarray(results.first_row_of_content[np.stack(ends, axis=1)])

    return nearest(values < value, -1), nearest(values >= value, 1)


def _strengths(snapshot: Snapshot) -> Values:
    return snapshot.results.arrays.get("pair_strength", np.zeros(0, np.float32))


def _sorted_values(snapshot: Snapshot, name: str) -> Values:
    def sort() -> Values:
        if name == DUPLICATES:
            return np.sort(_strengths(snapshot))
        values = snapshot.values(name)
        return np.sort(values[~np.isnan(values)])

    # Singularity moves with people's decisions, and searches are too many to keep.
    is_passing = name == "singularity" or is_likeness(name)
    return sort() if is_passing else snapshot.results.remember(("sorted", name), sort)
