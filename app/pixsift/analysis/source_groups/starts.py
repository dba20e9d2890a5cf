"""A first guess at the warp between two pictures, from what is stored of them.

Warps are those of `duplicates.alignment`: each picture spans -1 to 1 both ways.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from pixsift.analysis.duplicates.alignment import cropping, laid_over
from pixsift.analysis.duplicates.fingerprints import SKETCH_SIDE
from pixsift.analysis.source_groups.contents import Content
from pixsift.analysis.source_groups.keypoints import base_shape
from pixsift.analysis.source_groups.matching import Matches, matched
from pixsift.analysis.source_groups.registration import is_possible
from pixsift.arrays import Array

STILL = np.eye(3)
# A start is promising from this likeness of sketches, and ends the search from the second.
_PROMISING, _CONVINCING = 0.65, 0.72
# Each keypoint adds this much to it, up to that many.
_PER_KEYPOINT, _MOST_SUPPORT = 0.055, 10
# One warp is seldom alike by chance, and the best of many crops often is.
_STILL_BONUS, _CROP_BONUS = 0.1, -0.08
# A symmetric subject matches both ways, so the weaker way is tried too if it has this share.
_SHARE_OF_BEST = 1 / 3
# How hard a fit is pulled toward a turn and a scale, where few keypoints leave the shear open.
_PRIOR = np.diag([1e-9, 0.002, 1e-9])
# The share of a side within which a match is explained, in each round of the fit.
_EXPLAINED = (0.08, 0.05, 0.03, 0.03)
# The sides of a crop, in pixels of the whole's sketch.
_CROP_SIDES = (16, 18, 20, 22, 25)
# Detail of this many gray levels is half as loud as any that is stronger.
_FAINT = 1.5
# The share of the narrower view that two turned crops of one picture still have in common.
_AMPLE_OVERLAP = 0.7


class Start(NamedTuple):
    """`support` is that of the keypoints, about one for each that agrees."""

    warp: Array
    support: float
    likeness: float


def promising(first: Content, second: Content) -> list[Start]:
    """Those worth decoding the pictures for: in place first, as it is the quickest to try."""
    matches = matched(first.keypoints, second.keypoints)
    supports, found = matches.weight[0].sum(axis=1), []

    def add(warp: Array, support: float, bonus: float) -> None:
        start = Start(warp, support, likeness(first.sketch, second.sketch, warp))
        found.append((start.likeness + bonus, start))

    add(STILL, supports[0], _STILL_BONUS)
    for mirrored in np.flatnonzero(supports >= _SHARE_OF_BEST * supports.max()):
        warp = _from_keypoints(matches, bool(mirrored), first.aspect, second.aspect)
        if warp is not None and is_possible(warp):
            add(warp, supports[mirrored], _PER_KEYPOINT * min(supports[mirrored], _MOST_SUPPORT))
    # A deep crop shares few keypoints with its whole, so it is also sought on the sketches.
    if supports.max() < _MOST_SUPPORT and max(start.likeness for _, start in found) < _CONVINCING:
        add(_best_crop(first, second), supports[0], _CROP_BONUS)
        add(np.linalg.inv(_best_crop(second, first)), supports[0], _CROP_BONUS)
    found[1:] = sorted(found[1:], key=lambda each: -each[0])[:2]
    return [start for merit, start in found if merit >= _PROMISING]


def _from_keypoints(matches: Matches, mirrored: bool, *aspects: float) -> Array | None:
    """An affine fit to the first pair's matches, given both pictures' widths over their heights.

    It starts from those that agree, and reweighted least squares then take in all that it explains.
    """
    weight, closeness = (each[0, int(mirrored)] for each in (matches.weight, matches.closeness))
    if np.count_nonzero(weight) < 2:
        return None
    source, target = matches.ours[0].conj() if mirrored else matches.ours[0], matches.theirs[0]
    terms = np.stack([source, source.conj(), np.ones(len(source))])
    for within in _EXPLAINED:
        weighted = terms.conj() * weight
        fit = np.linalg.solve(weighted @ terms.T + _PRIOR, weighted @ target)
        weight = closeness / (1 + (np.abs(fit @ terms - target) / within) ** 4)
    (turn, shear, shift), (ours, theirs) = fit, map(base_shape, aspects)
    columns = np.array([turn + shear, (turn - shear) * (-1j if mirrored else 1j), shift])
    warp = np.array([columns.real, columns.imag, [0, 0, 1]])
    return np.asarray(np.diag([2 / theirs[0], 2 / theirs[1], 1]) @ warp @ np.diag([*ours, 2]) / 2)


def _best_crop(part: Content, whole: Content) -> Array:
    """The upright window of one sketch that best matches another, and has its picture's shape."""
    detail, widening = _detail(whole.sketch), part.aspect / whole.aspect

    def tried(size: tuple[int, int]) -> tuple[float, tuple[int, int], tuple[int, int]]:
        small = _detail(cv2.resize(part.sketch, size, interpolation=cv2.INTER_AREA))
        scores = cv2.matchTemplate(detail, small[1:-1, 1:-1], cv2.TM_CCORR_NORMED)
        _, best, _, (left, top) = cv2.minMaxLoc(scores)
        return best, (left - 1, top - 1), size

    _, (left, top), (width, height) = max(map(tried, _crop_sizes(round(widening, 2))))
    return cropping(*np.array([left, top, left + width, top + height]) / SKETCH_SIDE)


@cache
def _crop_sizes(widening: float) -> list[tuple[int, int]]:
    sizes = np.rint(np.outer(_CROP_SIDES, (widening**0.5, widening**-0.5))).astype(int)
    return [tuple(size) for size in sizes.clip(_CROP_SIDES[0] // 2, SKETCH_SIDE).tolist()]


def likeness(first: Array, second: Array, warp: Array) -> float:
    """The correlation of two sketches' detail under a warp, less where they hardly overlap."""
    if abs(np.linalg.det(warp)) < 1:
        first, second, warp = second, first, np.linalg.inv(warp)
    moved, reach = laid_over(first, second, warp)
    ours, theirs = (_detail(sketch) * reach for sketch in (first, moved))
    overlap = min(1, cv2.mean(reach)[0] * abs(np.linalg.det(warp)) / _AMPLE_OVERLAP)
    return float(overlap * np.vdot(ours, theirs) / (cv2.norm(ours) * cv2.norm(theirs) + 1e-6))


def _detail(sketch: Array) -> Array:
    """Levelled, so that a strong outline counts no more than what it holds."""
    gray = sketch.astype(np.float32)
    detail = cv2.GaussianBlur(gray, (3, 3), 0.7) - cv2.blur(gray, (5, 5))
    return np.asarray(detail / (cv2.blur(np.abs(detail), (5, 5)) + _FAINT))
