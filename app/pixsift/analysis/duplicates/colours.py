"""Whether two aligned pictures have the same colours."""

import cv2
import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.picture import Pixels

# The side at which colour is compared as a whole.
_SIDE = 24
# Chroma, in levels, that reads as gray, and that reads as a mere cast.
_GRAY, _CAST = 1.5, 17.0


def chroma(pixels: Array, size: tuple[int, int]) -> Array:
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb)[..., 1:])


def colour_change(ours: Pixels, theirs: Pixels, inside: Array) -> float | None:
    """About one minus the correlation of chroma, or None if just one picture is gray.

    The coloured parts weigh most, so that a small product on white counts in full.
    """
    kept = cv2.resize(inside, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)[..., None]
    first, second = ((_coarse(pixels) - 128.0) * kept for pixels in (ours, theirs))
    own, other = np.square(first).sum(axis=2), np.square(second).sum(axis=2)
    weaker, stronger = sorted(np.sqrt([own.max(), other.max()]))
    if weaker < _GRAY and stronger > _CAST:
        return None
    gain = np.clip(np.sqrt((own.sum() + 1) / (other.sum() + 1)), 0.5, 2)
    energy = own + gain**2 * other
    unshared = energy - 2 * gain * (first * second).sum(axis=2)
    weights = np.sqrt(energy)
    return float((unshared * weights).sum() / (((energy + _CAST**2) * weights).sum() + 1))


def _coarse(pixels: Pixels) -> Array:
    sampled = cv2.resize(pixels, (4 * _SIDE, 4 * _SIDE), interpolation=cv2.INTER_LINEAR)
    return chroma(sampled, (_SIDE, _SIDE))
