"""What sets two aligned pictures apart once tone, resampling and compression are allowed for."""

from dataclasses import dataclass

import cv2
import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.picture import Pixels

_LEVELS = np.arange(256)
# Polynomial and root terms follow changes of brightness, contrast and gamma.
_CURVES = np.stack([(_LEVELS / 255) ** power for power in (0, 0.5, 1, 2)], axis=1)
# A curve flatter or steeper than this could explain a mark away.
_SLOPES = (0.4, 3.0)
# Values this close to black or white may have been clipped.
_CLIPPED = 8
_TONE_SAMPLES = 1500
# The side at which colour is compared as a whole.
_COLOUR_SIDE = 24
# Chroma, in levels, that reads as gray, and that reads as a mere cast.
_GRAY, _CAST = 1.5, 6.0

# A mark must exceed these gray levels, plus a share of the contrast around it, plus a multiple of
# the pair's usual difference. JPEG at quality 25 stays within that.
_FAINTEST, _FAINTEST_COLOUR, _EDGE_SHARE, _USUAL_TIMES = 7, 14, 0.2, 3.0
# JPEG keeps colour at a lower resolution.
_COLOUR_STEP = 3


@dataclass(frozen=True)
class Differences:
    """`tone` is the mean change in gray levels. The other numbers are 0 for a plain copy.

    `colour` is one minus the correlation of chroma. `marked` is the share of the picture that
    differs locally, and `mutual` is near 1 if each picture has marks that the other lacks.
    """

    tone: float
    contrast: float
    residue: float
    colour: float
    lost_colour: bool
    marked: float
    mutual: float


def differences(ours: Pixels, theirs: Pixels, reach: Array) -> Differences:
    """Compare two RGB pictures on the same pixels, wherever `reach` is 1."""
    inside = reach if reach.all() else cv2.erode(reach, np.ones((5, 5), np.uint8))
    chroma = [_coarse_chroma(pixels, inside) for pixels in (ours, theirs)]
    weaker, stronger = sorted(float(np.sqrt(np.square(each).mean())) for each in chroma)
    lost_colour = weaker < _GRAY and stronger > 3 * _GRAY
    if lost_colour:
        ours, theirs = (cv2.cvtColor(_gray(each), cv2.COLOR_GRAY2RGB) for each in (ours, theirs))
    ours, theirs = (cv2.GaussianBlur(pixels, (3, 3), 0) for pixels in (ours, theirs))
    samples = _samples(ours, theirs, inside)
    if _clipped(samples[0]).sum() < _clipped(samples[1]).sum():
        ours, theirs, samples = theirs, ours, samples[::-1]
    theirs = cv2.LUT(theirs, _tone_curve(samples[1], samples[0]))
    marked, mutual = _marks(ours, theirs, inside)
    return Differences(
        tone=float(np.abs(samples[0] - samples[1]).mean()),
        contrast=float(samples.std(axis=1).max()),
        residue=_residue(ours, theirs, inside),
        colour=0.0 if lost_colour else _colour_change(*chroma),
        lost_colour=lost_colour,
        marked=marked,
        mutual=mutual,
    )


def _gray(pixels: Array) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def _chroma(pixels: Array, size: tuple[int, int]) -> Array:
    small = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb)[..., 1:])


def _coarse_chroma(pixels: Array, inside: Array) -> Array:
    step = 1 + min(inside.shape) // (4 * _COLOUR_SIDE)
    size = (_COLOUR_SIDE, _COLOUR_SIDE)
    kept = cv2.resize(inside, size, interpolation=cv2.INTER_NEAREST)[..., None]
    return np.asarray((_chroma(pixels[::step, ::step], size) - 128.0) * kept)


def _colour_change(ours: Array, theirs: Array) -> float:
    """Weighted toward the coloured parts, so that a small product on white counts in full."""
    own, other = np.square(ours).sum(axis=2), np.square(theirs).sum(axis=2)
    gain = float(np.clip(np.sqrt((own.sum() + 1) / (other.sum() + 1)), 0.5, 2))
    energy = own + gain**2 * other
    unshared = energy - 2 * gain * (ours * theirs).sum(axis=2)
    weights = np.sqrt(energy)
    return float((unshared * weights).sum() / (((energy + 8 * _CAST**2) * weights).sum() + 1))


def _samples(ours: Array, theirs: Array, inside: Array) -> Array:
    step = max(1, round((inside.size / _TONE_SAMPLES) ** 0.5))
    chosen = inside[::step, ::step].view(np.bool_)
    return np.array([each[::step, ::step][chosen].ravel() for each in (ours, theirs)], np.intp)


def _clipped(values: Array) -> Array:
    return np.asarray((values < _CLIPPED) | (values > 255 - _CLIPPED))


def _tone_curve(source: Array, target: Array) -> Array:
    """A lookup table from source to target, by least squares that learn to ignore marks."""
    curve = _LEVELS + float(np.median(target - source))
    base, ridge = curve, np.diag([1e-3, 1e-2, 1e-3, 1e-2])
    for round_ in range(5):
        error = target - curve[source]
        # A clipped target says only that the curve lies beyond it.
        error[_clipped(target) & ((error < 0) == (target > 127))] = 0
        spread = 2 + 2 * np.abs(error).mean() / (1 + round_)
        weights = (1 + np.square(error / spread)) ** -1.0
        weights[error == 0] *= 0.01
        mass = np.bincount(source, weights, 256)
        pull = np.bincount(source, weights * (error + (curve - base)[source]), 256)
        terms = np.linalg.solve((_CURVES.T * mass) @ _CURVES + ridge, _CURVES.T @ pull)
        curve = base + _CURVES @ terms
    bounded = np.diff(curve, prepend=0).clip(*_SLOPES).cumsum()
    middle = int(np.median(source))
    return np.asarray(np.rint(bounded - bounded[middle] + curve[middle]).clip(0, 255), np.uint8)


def _marks(ours: Array, theirs: Array, inside: Array) -> tuple[float, float]:
    gray = _gray(ours), _gray(theirs)
    marks = _unexplained(*gray, _FAINTEST) * inside
    if count := cv2.countNonZero(marks):
        return count / marks.size, _mutual(*gray, marks)
    height, width = (max(1, side // _COLOUR_STEP) for side in inside.shape)
    kept = cv2.erode(cv2.resize(inside, (width, height), interpolation=cv2.INTER_NEAREST), None)
    whole = np.s_[: height * _COLOUR_STEP, : width * _COLOUR_STEP]
    chroma = (_chroma(pixels[whole], (width, height)) for pixels in (ours, theirs))
    stains = _unexplained(*chroma, _FAINTEST_COLOUR).reshape(height, width, 2) * kept[..., None]
    return np.count_nonzero(stains) / stains.size, 0.0


def _unexplained(ours: Array, theirs: Array, faintest: int) -> Array:
    """How far each pixel lies outside what the other picture has within a pixel of it."""
    highs = cv2.dilate(ours, None), cv2.dilate(theirs, None)
    lows = cv2.erode(ours, None), cv2.erode(theirs, None)
    outside = cv2.max(
        cv2.max(cv2.subtract(ours, highs[1]), cv2.subtract(lows[1], ours)),
        cv2.max(cv2.subtract(theirs, highs[0]), cv2.subtract(lows[0], theirs)),
    )
    shared_contrast = cv2.min(cv2.subtract(highs[0], lows[0]), cv2.subtract(highs[1], lows[1]))
    step = 1 + min(ours.shape[:2]) // 64
    usual = np.quantile(cv2.absdiff(ours[::step, ::step], theirs[::step, ::step]), 0.7)
    allowed = cv2.convertScaleAbs(
        cv2.dilate(shared_contrast, None, iterations=2),
        alpha=_EDGE_SHARE,
        beta=faintest + _USUAL_TIMES * float(usual),
    )
    return cv2.subtract(outside, allowed)


def _mutual(ours: Array, theirs: Array, marks: Array) -> float:
    """A stamp or a scratch is on one picture, or only lightens or darkens. Two entries in one
    form, or two icons on one ground, go both ways on both counts.
    """
    at = np.nonzero(marks)
    weights = marks[at].astype(np.float32)
    clear = (cv2.dilate(marks, None, iterations=2) == 0).astype(np.float32)
    window = (max(7, min(marks.shape) // 6),) * 2
    ground = cv2.blur(clear * ours, window)[at] / (cv2.blur(clear, window)[at] + 1e-3)
    lighter = ours[at] > theirs[at]
    on_ours = np.abs(ours[at] - ground) > np.abs(theirs[at] - ground)
    lesser = min(weights[side].sum() for side in (lighter, ~lighter, on_ours, ~on_ours))
    return float(2 * lesser / (weights.sum() + 60))


def _residue(ours: Array, theirs: Array, inside: Array) -> float:
    """The difference between the means of large blocks, which compression leaves alone."""
    step = 1 + min(inside.shape) // 128
    kept = inside[::step, ::step].astype(np.float32)
    change = (_gray(ours)[::step, ::step].astype(np.float32) - _gray(theirs)[::step, ::step]) * kept
    blocks = cv2.resize(change, (8, 8), interpolation=cv2.INTER_AREA)
    return float(np.sqrt(np.square(blocks).mean()))
