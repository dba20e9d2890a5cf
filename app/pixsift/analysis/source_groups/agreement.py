"""How much of two overlaid pictures shows the same thing."""

from typing import NamedTuple

import cv2
import numpy as np

from pixsift.analysis.source_groups.registration import Overlay
from pixsift.arrays import Array

# Cells of this side are judged. One agrees from the first correlation, and in full at the second.
_CELL, _AGREES = 12, (0.45, 0.7)
# A gradient of this many gray levels a pixel is half as loud as any that is steeper.
_FAINT = 0.35
# The energy, of at most 1, that rounding leaves in a cell, and that of a cell with half a voice.
_NOISE, _DETAILED = 0.01, 0.12
# The sharper picture is blurred while its fine detail is this much stronger.
_SHARPER = 1.12
# Tones are the same within these gray levels, or loosely within this share of their spread.
_SAME_TONE, _NEAR_TONE = 2.5, 0.1
_RIM = np.ones((5, 5), np.uint8)


class Agreement(NamedTuple):
    """The `cells` that agree, as a share of the first picture's `area`, and of the `detail`.

    Detail that only one picture has is not counted, since the other may be covered or burnt out.
    """

    cells: float
    area: float
    detail: float


def agreement(overlay: Overlay) -> Agreement:
    """Correlates the directions of gradients, so that faint texture counts as much as a watermark.

    Each cell is judged across its strongest edges: any two straight lines agree.
    """
    inside = cv2.erode(overlay.reach, _RIM, borderValue=0).astype(np.float32)
    ours, theirs = (_directions(gray, inside) for gray in _equally_sharp(overlay, inside))
    own, other, shared = _tensors(ours, ours), _tensors(theirs, theirs), _tensors(ours, theirs)
    totals = own[0] + own[2], other[0] + other[2]
    xx, xy, yy = own / (totals[0] + _NOISE) + other / (totals[1] + _NOISE)
    angle = np.arctan2(2 * xy, xx - yy)
    weakest = np.array([1 - np.cos(angle), -2 * np.sin(angle), 1 + np.cos(angle)]) / 2
    own, other, shared = ((tensor * weakest).sum(axis=0) for tensor in (own, other, shared))
    floors = [_NOISE * (1 + total) for total in totals]
    agrees = np.interp(shared / np.sqrt((own + floors[0]) * (other + floors[1])), _AGREES, (0, 1))
    voices = [energy**2 / (energy**2 + _DETAILED**2) for energy in (own, other)]
    detail = (agrees * np.minimum(*voices)).sum() / (min(map(np.sum, voices)) + 1e-6)
    return Agreement(float(agrees.sum()), float(agrees.mean()), float(detail))


def same_tones(overlay: Overlay, *, loosely: bool = False) -> float:
    """The share of the first picture that the second repeats, under one gain or one tone curve."""
    inside = overlay.reach[::2, ::2] > 0
    ours, theirs = (cv2.blur(gray, (3, 3))[::2, ::2][inside] for gray in overlay[:2])
    if not len(ours):
        return 0.0
    # Whatever moved or was covered bends the curve, but not the median.
    gained = theirs * np.median((ours + 1.0) / (theirs + 1.0))
    gaps = np.minimum(
        np.abs(ours - gained), np.abs(ours - 1.0 * tone_matched(theirs, ours, theirs))
    )
    within = max(_SAME_TONE, loosely * _NEAR_TONE * ours.std())
    return float(np.count_nonzero(gaps < within) / inside.size)


def tone_matched(gray: Array, target: Array, source: Array) -> Array:
    """`gray` under the curve that gives the `source` pixels the histogram of the `target`."""
    wanted, held = (np.bincount(each, minlength=256).cumsum() for each in (target, source))
    middles = (held + np.append(0, held[:-1])) / 2
    return np.asarray(wanted.searchsorted(middles).astype(np.uint8)[gray])


def _equally_sharp(overlay: Overlay, inside: Array) -> list[Array]:
    def sharpness(gray: Array) -> float:
        fine = cv2.Laplacian(gray, -1) * inside
        return cv2.norm(fine, cv2.NORM_L1) / (cv2.norm(cv2.blur(fine, (5, 5)), cv2.NORM_L1) + 1e-6)

    grays = [cv2.GaussianBlur(gray.astype(np.float32), (5, 5), 0.8) for gray in overlay[:2]]
    both = list(map(sharpness, grays))
    sharper = int(np.argmax(both))
    for _ in range(3):
        if both[sharper] <= _SHARPER * both[1 - sharper]:
            break
        grays[sharper] = cv2.GaussianBlur(grays[sharper], (5, 5), 0.9)
        both[sharper] = sharpness(grays[sharper])
    return grays


def _directions(gray: Array, inside: Array) -> tuple[Array, Array]:
    detail = gray - cv2.blur(gray, (7, 7))
    across, down = (cv2.Sobel(detail, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0))
    scale = inside / (cv2.magnitude(across, down) + _FAINT)
    return across * scale, down * scale


def _tensors(first: tuple[Array, Array], second: tuple[Array, Array]) -> Array:
    """(3, cells): the structure tensor's xx, xy and yy."""
    rows, columns = (max(1, side // _CELL) for side in first[0].shape)
    products = (
        first[0] * second[0],
        cv2.addWeighted(first[0] * second[1], 0.5, first[1] * second[0], 0.5, 0),
        first[1] * second[1],
    )
    top, left = (side % _CELL // 2 * (side > _CELL) for side in first[0].shape)
    whole = np.s_[top : top + rows * _CELL, left : left + columns * _CELL]
    means = [cv2.resize(p[whole], (columns, rows), interpolation=cv2.INTER_AREA) for p in products]
    return np.reshape(means, (3, -1))
