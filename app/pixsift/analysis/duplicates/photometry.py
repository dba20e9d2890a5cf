"""Undoing a change of tone between two aligned pictures, and comparing their colours."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pixsift.arrays import Array
from pixsift.picture import Pixels

_LEVELS = np.arange(256)
_TERMS = np.stack([(_LEVELS / 255) ** power for power in (0, 1, 0.5, 2)], axis=1)
# Where the pictures say nothing, the curve stays straight.
_RIDGE = np.diag([1e-4, 1e-3, 3e-2, 3e-2])
# A curve flatter or steeper than this could explain a mark away.
_SLOPES = (0.45, 3.0)
# Values this close to black or white may have been clipped.
_CLIPPED = 5
_IS_CLIPPED = (_LEVELS < _CLIPPED) | (_LEVELS > 255 - _CLIPPED)
_SAMPLES = 2500
# Pictures whose mean and spread agree to this, in gray levels, are left as they are.
_SAME = 0.4
# The error, in gray levels, past which each round of the fit stops trusting a pixel.
_TRUSTED = (40, 15, 6, 3)

# The side at which colour is compared as a whole.
_COLOUR_SIDE = 24
# Chroma, in levels, that reads as gray, and that reads as a mere cast.
_GRAY, _CAST = 1.5, 17.0


@dataclass(frozen=True)
class Levelled:
    """Two pictures in one's tones, in either order, and the mean change that it took."""

    ours: Pixels
    theirs: Pixels
    shift: float
    contrast: float


def levelled(ours: Array, theirs: Array, inside: Array) -> Levelled:
    """One curve serves all channels, so it cannot turn one colour into another.

    Clipping cannot be undone, so the picture with less of it is the one that is changed.
    """
    step = max(1, round((inside.size / _SAMPLES) ** 0.5))
    target, source = (_sample(each, inside, step) for each in (ours, theirs))
    if np.count_nonzero(_IS_CLIPPED.take(target)) < np.count_nonzero(_IS_CLIPPED.take(source)):
        ours, theirs, target, source = theirs, ours, source, target
    contrast = max(float(cv2.meanStdDev(each)[1].max()) for each in (target, source))
    target, source = target.ravel(), source.ravel()
    if np.abs(np.subtract(cv2.meanStdDev(target), cv2.meanStdDev(source))).max() < _SAME:
        return Levelled(ours, theirs, 0.0, contrast)
    curve = _curve(source.astype(np.intp), target.astype(np.intp))
    shift = cv2.norm(curve.take(source), source, cv2.NORM_L1) / len(source)
    return Levelled(ours, np.asarray(cv2.LUT(theirs, curve)), shift, contrast)


def _sample(pixels: Array, inside: Array, step: int) -> Array:
    """A column of pixels. A sliver may have no inside; it then fails on its mismatch."""
    grid = inside[::step, ::step].ravel()
    return pixels[::step, ::step].reshape(-1, 1, 3).compress(grid == grid.max(), axis=0)


def _curve(source: Array, target: Array) -> Array:
    """A lookup table by reweighted least squares, which learn to ignore marks."""
    counts = np.bincount(source, minlength=256)
    # A wide plain ground must not outvote the subject.
    votes = (counts.clip(1) ** -0.5)[source]
    beyond = (_IS_CLIPPED * np.sign(_LEVELS - 127.0))[target]
    gaps, change = (target - source).astype(np.float64), np.zeros(256)
    for trusted in _TRUSTED:
        error = gaps - change[source]
        # A clipped target says only that the curve lies beyond it.
        weights = votes * (error * beyond >= 0) / (1 + np.square(error / trusted))
        mass, pull = (np.bincount(source, each, 256) for each in (weights, weights * gaps))
        _, terms = cv2.solve((_TERMS.T * mass) @ _TERMS + _RIDGE, (pull @ _TERMS)[:, None])
        change = _TERMS @ terms.ravel()
    curve = _LEVELS + change
    bounded = np.hstack([0, (curve[1:] - curve[:-1]).clip(*_SLOPES).cumsum()])
    middle = counts.cumsum().searchsorted(len(source) / 2)
    return np.asarray(np.rint(bounded - bounded[middle] + curve[middle]).clip(0, 255), np.uint8)


def chroma(pixels: Array, size: tuple[int, int]) -> Array:
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb)[..., 1:])


def colour_change(ours: Pixels, theirs: Pixels, inside: Array) -> float | None:
    """About one minus the correlation of chroma, or None if just one picture is gray.

    The coloured parts weigh most, so that a small product on white counts in full.
    """
    kept = cv2.resize(inside, (_COLOUR_SIDE, _COLOUR_SIDE), interpolation=cv2.INTER_NEAREST)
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
    sampled = cv2.resize(
        pixels, (4 * _COLOUR_SIDE, 4 * _COLOUR_SIDE), interpolation=cv2.INTER_LINEAR
    )
    return (chroma(sampled, (_COLOUR_SIDE, _COLOUR_SIDE)) - 128.0).view(np.complex128)[..., 0]
