"""A first guess at the warp between two pictures, from what is stored of them.

Warps are those of `duplicates.alignment`: each picture spans -1 to 1 both ways.
"""

from functools import cache, partial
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

Shape = tuple[float, float]

STILL = np.eye(3)
# A start is promising from this likeness of sketches, and ends the search from the second.
_PROMISING, _CONVINCING = 0.65, 0.85
# Each keypoint adds this much to it, up to that many.
_PER_KEYPOINT, _MOST_SUPPORT = 0.055, 10
# One warp is seldom alike by chance, and the best of many crops often is.
_STILL_BONUS, _CROP_HANDICAP = 0.1, 0.08
# A symmetric subject matches both ways, so the weaker way is tried too if it has this share.
_SHARE_OF_BEST = 1 / 3
# A deep crop shares few keypoints with its whole. Under this many, it is sought on the sketches.
_CROP_SUPPORT = 6
# How hard a fit is pulled toward a turn and a scale, where few keypoints leave the shear open.
_STIFFNESS = 0.004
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


def promising(first: Content, second: Content) -> list[Start]:
    """Those worth decoding the pictures for: in place first, as it is the quickest to try."""
    matches = matched(first.keypoints, second.keypoints)
    supports, shapes = (
        matches.weight[0].sum(axis=1),
        [base_shape(e.aspect) for e in (first, second)],
    )
    alike = partial(likeness, first.sketch, second.sketch)
    found = [(alike(STILL) + _STILL_BONUS, Start(STILL, supports[0]))]
    for mirrored in np.flatnonzero(supports >= _SHARE_OF_BEST * supports.max()):
        warp = _from_keypoints(matches, bool(mirrored), *shapes)
        if warp is not None and is_possible(warp):
            bonus = _PER_KEYPOINT * min(supports[mirrored], _MOST_SUPPORT)
            found.append((alike(warp) + bonus, Start(warp, supports[mirrored])))
    if supports.max() < _CROP_SUPPORT and max(merit for merit, _ in found) < _CONVINCING:
        crops = _best_crop(first, second), np.linalg.inv(_best_crop(second, first))
        found += [(alike(crop) - _CROP_HANDICAP, Start(crop, supports[0])) for crop in crops]
    found[1:] = sorted(found[1:], key=lambda each: -each[0])[:2]
    return [start for merit, start in found if merit >= _PROMISING]


def _from_keypoints(matches: Matches, mirrored: bool, ours: Shape, theirs: Shape) -> Array | None:
    """A least-squares affine fit to the first pair's matches, given both `base_shape`s."""
    weight = matches.weight[0, int(mirrored)].astype(float)
    if np.count_nonzero(weight) < 2:
        return None
    source, target = matches.ours[0], matches.theirs[0]
    source = source.conj() if mirrored else source
    middles = [np.average(each, weights=weight) for each in (source, target)]
    source, target = source - middles[0], target - middles[1]
    # target = turn * source + shear * conj(source)
    terms = np.stack([source, source.conj()])
    normal = (terms.conj() * weight) @ terms.T + np.diag([1e-9, _STIFFNESS])
    turn, shear = np.linalg.solve(normal, (terms.conj() * weight) @ target)
    shift = middles[1] - turn * middles[0] - shear * middles[0].conjugate()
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
