"""The `auto` rule: cautious until the scores show a damaged group, and always within limits.

Spreads and widths are on a logarithmic scale, where 0.1 is about a tenth of the score.
"""

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.checks import Limits
from pixsift.analysis.threshold_methods import Values

# Fewer images than this do not show what is typical.
FEWEST = 5

# One standard deviation over the median. That side has no defects in it.
UPPER_QUANTILE = 0.84
# The margin grows faster than the spread, since a varied set's low tail is its longer one.
TAIL = 1.5

# Healthy sets have under 2% below the cautious threshold, so this much is a damaged group.
DAMAGED_SHARE, DAMAGED_COUNT = 0.03, 2
# The group goes on while scores lie at most this many times as densely as at its known end...
DENSER = 2
# ...and no further than Tukey's fence: this many interquartile ranges over its upper quartile.
FENCE = 1.5

# Scores are counted in stretches this wide, which move by this step.
STRETCH, STEP = 0.15, 0.005
# A gap is a stretch this many times emptier than the fullest one on either side, by a margin of
# this many standard deviations of a count.
GAP_DEPTH, GAP_CERTAINTY = 1.5, 2.5
# A group is plainly bad when its median is under this share of the fixed threshold.
PLAINLY_BAD = 0.8


def automatic(limits: Limits, scores: Values) -> tuple[float, str]:
    """The threshold for sorted scores, and a sentence on why."""
    if limits.floor == limits.ceiling:
        return limits.fixed, "This check means the same in every set, so its threshold is fixed."
    if len(scores) < FEWEST:
        return limits.fixed, "Too few images to tell what is typical: the usual threshold applies."
    typical, margin = _typical_and_margin(limits, _above_gap(limits, scores))
    cautious = max(limits.floor, min(limits.fixed, typical * margin))
    highest = min(limits.ceiling, typical * margin**0.5)
    damaged = np.searchsorted(scores, cautious) >= max(DAMAGED_COUNT, DAMAGED_SHARE * len(scores))
    if damaged and highest > cautious > 0:
        reason = "A group of images scores well below the rest: the threshold is where it ends."
        return _end_of_group(scores, cautious, highest), reason
    if cautious == limits.fixed:
        return cautious, "No large group scores below the rest, so the usual threshold applies."
    if cautious == limits.floor:
        return cautious, "Low scores are normal here, so only what is bad in any set is flagged."
    return cautious, (
        f"This set's scores are low or varied by nature (typically {typical:.2f}), "
        "so only images well below that are flagged."
    )


def _typical_and_margin(limits: Limits, scores: Values) -> tuple[float, float]:
    """The median, and the share of it where defects begin: smaller where scores vary widely."""
    typical, upper = (_quantile(scores, at) for at in (0.5, UPPER_QUANTILE))
    spread = float(np.log(upper / typical)) if typical > 0 else 0
    return typical, limits.fraction ** (max(1, spread / limits.spread) ** TAIL)


def _above_gap(limits: Limits, scores: Values) -> Values:
    """The scores without a plainly bad group that lies apart, which may be most of the set."""
    bad = scores[: np.searchsorted(scores, limits.fixed)]
    if not len(bad) or _quantile(bad, 0.5) > PLAINLY_BAD * limits.fixed:
        return scores
    tops = _steps(limits.fixed / 10, 1 + STRETCH)
    counts = _in_stretch_below(scores, tops)
    counts[0] = np.searchsorted(scores, tops[0])  # zeros have no place on this scale
    near = np.flatnonzero((tops >= limits.fixed) & (tops <= limits.ceiling * np.exp(STRETCH)))
    gap = near[counts[near].argmin()]
    peak = min(counts[:gap].max(), counts[gap:].max())
    if peak < GAP_DEPTH * counts[gap] + max(DAMAGED_COUNT, GAP_CERTAINTY * np.sqrt(counts[gap])):
        return scores
    return scores[np.searchsorted(scores, tops[gap]) :]


def _end_of_group(scores: Values, lowest: float, highest: float) -> float:
    """Rise from `lowest` for as long as the damaged group explains most of the scores passed.

    The group is taken to go on as densely as it does just below `lowest`, until a stretch is empty.
    """
    if np.searchsorted(scores, highest) == np.searchsorted(scores, highest * np.exp(STRETCH)):
        return highest  # the rest of the set begins well above
    group = scores[: np.searchsorted(scores, lowest)]
    lower, upper = (_quantile(group, at) for at in (0.25, 0.75))
    fence = upper * (upper / lower) ** FENCE if lower > 0 and len(group) >= FEWEST else highest
    places = _steps(lowest, max(lowest, min(highest, fence)))
    counts = _in_stretch_below(scores, places)
    places = places[: max(1, np.count_nonzero(np.minimum.accumulate(counts)))]
    expected = counts[0] * np.log(places / lowest) / STRETCH
    return float(places[(DENSER * expected - np.searchsorted(scores, places)).argmax()])


def _quantile(scores: Values, at: float) -> float:
    return float(scores[int(at * len(scores))])


def _steps(lowest: float, highest: float) -> Values:
    return np.asarray(lowest * np.exp(STEP * np.arange(int(np.log(highest / lowest) / STEP) + 1)))


def _in_stretch_below(scores: Values, tops: Values) -> NDArray[np.intp]:
    bottoms: Values = tops * np.exp(-STRETCH)
    return np.searchsorted(scores, tops) - np.searchsorted(scores, bottoms)
