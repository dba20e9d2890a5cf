"""Local differences between two aligned pictures that resampling and compression don't explain.

Such a mark may be a watermark, a scratch or another digit.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from pixsift.analysis.duplicates.alignment import AROUND
from pixsift.analysis.duplicates.photometry import chroma
from pixsift.arrays import Array
from pixsift.picture import Pixels

# A mark must exceed these gray levels, plus a share of the contrast around it, plus a multiple of
# the pair's usual difference. JPEG at quality 25 stays within that.
_FAINTEST, _FAINTEST_COLOUR, _EDGE_SHARE, _USUAL_TIMES = 7, 14, 0.2, 3.0
_USUAL_QUANTILE = 0.7
# Without resampling, the share of contrast is this multiple of the usual one, down to a floor.
_EDGE_TIMES, _LEAST_EDGE_SHARE = 10, 0.06
# Sums of gray levels past that allowance: too little for a mark, and for marks on both sides.
_STRAY, _SLIGHT, _SLIGHT_PER_PIXEL = 8, 40, 5e-4
# A mark is on the picture that departs this many times further from the ground around it.
_OWNED = 2.5
# JPEG keeps colour at a lower resolution.
_COLOUR_STEP = 3
# Compression leaves no gap over these gray levels plus a multiple of this quantile of all gaps.
_SPECK, _SPECK_TIMES, _SPECK_QUANTILE = 4, 7, 0.9


@dataclass(frozen=True)
class LocalDifference:
    """The `share` of the picture that differs. `mutual` nears 1 if each has marks of its own."""

    share: float = 0.0
    mutual: float = 0.0


@dataclass(frozen=True)
class Envelopes:
    """Two aligned planes, each with the highest and lowest value around every pixel."""

    planes: tuple[Array, ...]
    highs: tuple[Array, ...]
    lows: tuple[Array, ...]

    @classmethod
    def of(cls, *planes: Array) -> Self:
        highs = tuple(cv2.dilate(plane, AROUND) for plane in planes)
        return cls(planes, highs, tuple(cv2.erode(plane, AROUND) for plane in planes))

    def gaps(self) -> Array:
        """How far each pixel lies from all that the other plane has within a pixel of it."""
        ours, theirs = (
            cv2.max(cv2.subtract(plane, high), cv2.subtract(low, plane))
            for plane, high, low in zip(self.planes[::-1], self.highs, self.lows, strict=True)
        )
        return cv2.max(ours, theirs)

    def contrast(self) -> Array:
        """As much as both have."""
        ours, theirs = map(cv2.subtract, self.highs, self.lows)
        return cv2.min(ours, theirs)


def gray_difference(
    ours: Array, theirs: Array, inside: Array, *, resampled: bool
) -> LocalDifference:
    """Pictures that were never `resampled` lie exactly over each other, and are held to that."""
    ours, theirs = (cv2.GaussianBlur(gray, (3, 3), 0) for gray in (ours, theirs))
    residual = _unexplained(ours, theirs, _FAINTEST, resampled) * inside
    if cv2.sumElems(residual)[0] <= _STRAY:
        return LocalDifference()
    return LocalDifference(
        cv2.countNonZero(residual) / residual.size, _mutual(ours, theirs, residual)
    )


def colour_difference(ours: Pixels, theirs: Pixels, inside: Array) -> LocalDifference:
    """Marks as bright as their ground."""
    height, width = (max(1, side // _COLOUR_STEP) for side in inside.shape)
    whole = np.s_[: height * _COLOUR_STEP, : width * _COLOUR_STEP]
    kept = cv2.erode(cv2.resize(inside, (width, height), interpolation=cv2.INTER_NEAREST), AROUND)
    first, second = (
        chroma(pixels[whole], (width, height)).transpose(2, 0, 1).reshape(2 * height, width)
        for pixels in (ours, theirs)
    )
    residual = _unexplained(first, second, _FAINTEST_COLOUR, True).reshape(2, height, width) * kept
    return (
        LocalDifference(np.count_nonzero(residual) / residual.size)
        if residual.sum() > _STRAY
        else LocalDifference()
    )


def has_speck(ours: Array, theirs: Array) -> bool:
    """Whether a few pixels differ far more than the rest. In a tiny picture they may be a sign."""
    gaps = np.sort(cv2.absdiff(ours, theirs), axis=None, kind="stable")
    return int(gaps[-1]) > _SPECK + _SPECK_TIMES * int(gaps[int(_SPECK_QUANTILE * len(gaps))])


def weighted_quantile(values: Array, share: float, weights: Array) -> float:
    """NumPy's own would add a tenth to the comparison of two tiny pictures."""
    order = values.argsort(axis=None)
    sums = weights.take(order).cumsum(dtype=np.float64)
    return float(values.flat[order[sums.searchsorted(share * sums[-1])]])


def _unexplained(ours: Array, theirs: Array, faintest: int, resampled: bool) -> Array:
    """Each pixel's gap past the allowance. If `resampled`, the match may lie a pixel away."""
    step = 1 + min(ours.shape) // 64
    gaps = cv2.absdiff(ours, theirs)
    sample = np.sort(gaps[::step, ::step], axis=None, kind="stable")
    least = faintest + _USUAL_TIMES * int(sample[int(_USUAL_QUANTILE * len(sample))])
    if gaps.max() <= least:
        return np.zeros_like(ours)
    near = Envelopes.of(ours, theirs)
    gaps = near.gaps() if resampled else gaps
    around = cv2.dilate(near.contrast(), AROUND, iterations=2)
    share = _EDGE_SHARE if resampled else _edge_share(gaps[::step, ::step], around[::step, ::step])
    return cv2.subtract(gaps, cv2.convertScaleAbs(around, alpha=share, beta=least))


def _edge_share(gaps: Array, contrast: Array) -> float:
    """Where most edges agree closely, less is allowed at the others."""
    weights = contrast + 1.0
    usual = weighted_quantile(gaps / weights, _USUAL_QUANTILE, weights)
    return min(_EDGE_SHARE, max(_LEAST_EDGE_SHARE, _EDGE_TIMES * usual))


def _mutual(ours: Array, theirs: Array, residual: Array) -> float:
    """A stamp or a scratch is on one picture, or only lightens or darkens. Two entries in one
    form, or two icons on one ground, go both ways on both counts.
    """
    at = np.flatnonzero(residual > 0)
    weights = residual.take(at).astype(np.float64)
    clear = (cv2.dilate(residual, AROUND, iterations=2) == 0).view(np.uint8)
    window = (max(7, min(residual.shape) // 6),) * 2
    tones, share = (cv2.boxFilter(e, cv2.CV_32F, window).take(at) for e in (clear * ours, clear))
    ground, ours, theirs = tones / (share + 1e-3), ours.take(at), theirs.take(at)
    lighter, own, other = ours > theirs, np.abs(ours - ground), np.abs(theirs - ground)
    sides = lighter, ~lighter, own > _OWNED * other, other > _OWNED * own
    lesser = min(weights[side].sum() for side in sides)
    return float(2 * lesser / (weights.sum() + _SLIGHT + residual.size * _SLIGHT_PER_PIXEL))
