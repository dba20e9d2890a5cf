"""The `auto` rule: cautious until the scores show a damaged group, and always within limits."""

import numpy as np

from pixsift.analysis.checks import Limits
from pixsift.analysis.threshold_methods import PRIOR_WEIGHT, Values, best_split, ght_fits

# Fewer images than this do not show what is typical.
FEWEST = 5

# Spreads and widths are on a logarithmic scale, where 0.1 is about a tenth of the score.
# Everyday photographs spread no more than this on any check.
USUAL_SPREAD = 0.1
# One standard deviation over the median. The upper side has no defects in it.
UPPER_QUANTILE = 0.84
BIN = 0.01

# Healthy sets have under 2% below the cautious threshold, so this much is a damaged group.
DAMAGED_SHARE, DAMAGED_COUNT = 0.03, 3
# For such a group the threshold may rise to this many times the fixed one...
REACH = 1.3
# ...while keeping this much of its margin under the typical score.
KEPT_MARGIN = 0.75

# A gap is a stretch this wide, this many times emptier than the fullest stretch on either side.
GAP_WIDTH, GAP_DEPTH = 0.15, 4
# A group is plainly bad when its median is under this share of the fixed threshold.
PLAINLY_BAD = 0.8


def automatic(limits: Limits, scores: Values) -> tuple[float, str]:
    """The threshold for sorted scores, and a sentence on why."""
    if limits.floor is None:
        return limits.fixed, "This check means the same in every set, so its threshold is fixed."
    if len(scores) < FEWEST:
        return limits.fixed, "Too few images to tell what is typical: the usual threshold applies."
    typical, margin = _typical_and_margin(limits, _above_gap(limits, scores))
    cautious = max(limits.floor, min(limits.fixed, typical * margin))
    highest = min(REACH * limits.fixed, typical * margin**KEPT_MARGIN)
    under = np.searchsorted(scores, cautious)
    if under >= max(DAMAGED_COUNT, DAMAGED_SHARE * len(scores)) and highest > cautious:
        reason = "A group of images scores well below the rest: the threshold is where it ends."
        return _split(scores, cautious, highest), reason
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
    typical, upper = (float(scores[int(at * len(scores))]) for at in (0.5, UPPER_QUANTILE))
    spread = float(np.log(upper / typical)) if typical > 0 else 0
    return typical, limits.fraction ** max(1, spread / USUAL_SPREAD)


def _above_gap(limits: Limits, scores: Values) -> Values:
    """The scores without a plainly bad group that lies apart, which may be most of the set."""
    bad = scores[: np.searchsorted(scores, limits.fixed)]
    if not len(bad) or bad[len(bad) // 2] > PLAINLY_BAD * limits.fixed:
        return scores
    middles = np.exp(np.arange(np.log(limits.fixed / 10), BIN, BIN))
    starts, ends = (np.searchsorted(scores, middles * np.exp(s * GAP_WIDTH / 2)) for s in (-1, 1))
    starts[0] = 0
    counts = ends - starts
    near = np.flatnonzero((middles > PLAINLY_BAD * limits.fixed) & (middles < REACH * limits.fixed))
    gap = near[counts[near].argmin()]
    if GAP_DEPTH * counts[gap] + DAMAGED_COUNT > min(counts[:gap].max(), counts[gap:].max()):
        return scores
    return scores[ends[gap] :]


def _split(scores: Values, lowest: float, highest: float) -> float:
    """The threshold in that range at which two groups fit the scores' logarithms best."""
    steps = np.arange(round(np.log(1 / 4) / BIN), -np.log(lowest) / BIN + 1)
    edges = lowest * np.exp(BIN * steps)
    # The first bin takes all that is far lower, so that a few zeros do not widen their group.
    counts = np.diff(np.searchsorted(scores, edges), prepend=0, append=len(scores))
    centres = BIN * np.arange(len(counts))
    fits = ght_fits(counts.astype(np.float64), centres, PRIOR_WEIGHT * len(scores), USUAL_SPREAD)
    allowed = (edges >= lowest) & (edges <= highest)
    return best_split(edges[allowed], fits[allowed])
