"""Whether two aligned pictures have the same colours."""

import math

import cv2
import numpy as np

from pixsift.arrays import Array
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
    kept = cv2.resize(inside, (_SIDE, _SIDE), interpolation=cv2.INTER_NEAREST)
    first, second = _coarse(ours) * kept, _coarse(theirs) * kept
    own, other = (first * first.conj()).real, (second * second.conj()).real
    weaker, stronger = sorted([math.sqrt(own.max()), math.sqrt(other.max())])
    if weaker < _GRAY and stronger > _CAST:
        return None
    gain = min(2, max(0.5, math.sqrt((own.sum() + 1) / (other.sum() + 1))))
    energy = own + gain**2 * other
    unshared = energy - 2 * gain * (first * second.conj()).real
    weights = np.sqrt(energy)
    return float(np.vdot(unshared, weights) / (np.vdot(energy + _CAST**2, weights) + 1))


def _coarse(pixels: Pixels) -> Array:
    """The two chroma of each place as one complex number, which is 0 for gray."""
    sampled = cv2.resize(pixels, (4 * _SIDE, 4 * _SIDE), interpolation=cv2.INTER_LINEAR)
    return (chroma(sampled, (_SIDE, _SIDE)) - 128.0).view(np.complex128)[..., 0]
