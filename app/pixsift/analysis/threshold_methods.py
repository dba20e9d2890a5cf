"""Published ways to cut scores in two. Each takes sorted scores and always cuts if it can."""

import math

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]

# The histogram that the methods work on: one bin for each tone of an 8-bit image, as in the papers.
BINS = 256

# GHT's priors weigh as much as this share of the scores.
PRIOR_WEIGHT = 0.25
# A healthy set's scores spread about this much, and defects are about this share of a set.
PRIOR_SPREAD, PRIOR_DEFECTS = 0.1, 0.1

# Expectation-maximisation ends when no bin's membership moves by more than this, or at the limit.
SETTLED, MOST_ROUNDS = 1e-6, 300


def li(scores: Values) -> float | None:
    """Minimum cross-entropy (Li and Lee 1993; Li and Tam 1998), by scikit-image."""
    from skimage.filters import threshold_li

    return float(threshold_li(scores, tolerance=float(scores[-1] - scores[0]) / BINS**2))


def otsu(scores: Values) -> float | None:
    """The greatest variance between the two groups (Otsu 1979), by scikit-image."""
    from skimage.filters import threshold_otsu

    counts, centres = _histogram(scores)
    return _upper_edge(float(threshold_otsu(hist=(counts, centres))), centres)


def ght(scores: Values) -> float | None:
    """Generalized histogram thresholding (Barron 2020), with priors that suit these scores."""
    counts, centres = _histogram(scores)
    weight = PRIOR_WEIGHT * len(scores)
    fits = ght_fits(counts, centres, weight, PRIOR_SPREAD, weight, PRIOR_DEFECTS)
    return _upper_edge(best_split(centres[:-1], fits), centres)


def ght_fits(
    counts: Values, centres: Values, nu: float, tau: float, kappa: float = 0, omega: float = 0.5
) -> Values:
    """How well two normal groups explain a histogram that is split after each bin but the last.

    The objective of "A Generalization of Otsu's Method and Minimum Error Thresholding" (Barron,
    ECCV 2020), in its symbols. Each group's deviation is drawn to `tau` with the weight of `nu`
    scores, and the low group's share to `omega` with the weight of `kappa`.
    """
    moments = counts * centres ** np.arange(3)[:, None]
    below = moments.cumsum(axis=1)[:, :-1]
    above = moments[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:]
    fits = np.zeros(len(counts) - 1)
    for (size, total, squares), share in ((below, omega), (above, 1 - omega)):
        size = np.maximum(size, 1e-30)  # an empty group then adds nothing
        distortion = squares - total**2 / size
        prior = nu * size / counts.sum()
        variance = np.maximum((prior * tau**2 + distortion) / (prior + size), 1e-30)
        fits += 2 * (size + kappa * share) * np.log(size)
        fits -= distortion / variance + size * np.log(variance)
    return fits


def best_split(places: Values, fits: Values) -> float:
    """Where the fit is best. The splits of an empty stretch tie, and give its middle."""
    return float(places[fits == fits.max()].mean())


def gamma(scores: Values) -> float | None:
    """Where the upper of two gamma distributions becomes the likelier, between their means.

    They are fitted by expectation-maximisation from a split at the mean. None when one of them
    dies out or is the likelier throughout.
    """
    counts, centres = _histogram(scores)
    is_low = (centres < scores.mean()).astype(np.float64)
    for _ in range(MOST_ROUNDS):
        groups = (counts * is_low, counts * (1 - is_low))
        if min(group.sum() for group in groups) < 0.5:
            return None
        log_odds = _log_gamma_fit(groups[0], centres) - _log_gamma_fit(groups[1], centres)
        is_low, before = (1 + np.tanh(log_odds / 2)) / 2, is_low
        if np.abs(is_low - before).max() < SETTLED:
            break
    low, high = (np.average(centres, weights=group) for group in groups)
    crossings = (log_odds[:-1] > 0) & (log_odds[1:] <= 0)
    crossings &= (centres[1:] >= low) & (centres[:-1] <= high)
    return _upper_edge(float(centres[crossings.argmax()]), centres) if crossings.any() else None


def _log_gamma_fit(counts: Values, centres: Values) -> Values:
    """The log of the counts that the likeliest gamma distribution expects, but for a constant."""
    mean = float(np.average(centres, weights=counts))
    # A group in a single bin is still as wide as that bin.
    narrowest = ((centres[1] - centres[0]) / mean) ** 2 / 24
    gap = max(math.log(mean) - float(np.average(np.log(centres), weights=counts)), narrowest)
    # The closed form of the likeliest shape, within 1.5% (Minka 2002).
    shape = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    rate = shape / mean
    scale = math.log(counts.sum()) + shape * math.log(rate) - math.lgamma(shape)
    return np.asarray(scale + (shape - 1) * np.log(centres) - rate * centres)


def _histogram(scores: Values) -> tuple[Values, Values]:
    counts, edges = np.histogram(scores, BINS)
    return counts.astype(np.float64), (edges[:-1] + edges[1:]) / 2


def _upper_edge(centre: float, centres: Values) -> float:
    """The methods name the low group's last bin, and all of that bin is under the threshold."""
    return centre + float(centres[1] - centres[0]) / 2
