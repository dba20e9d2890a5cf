"""Laying two decoded pictures over one another exactly, from a rough warp."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pixsift.analysis.duplicates.alignment import in_pixels, pixel_frame
from pixsift.arrays import Array

# Sides at which a warp is refined, one after the other.
_REFINED_AT = (64, 128)
# The least share of one picture that the other may show, and the most that it may be stretched.
_DEEPEST, _MOST_STRETCH = 0.1, 4
# Patches of this side are tracked, on a grid with this many to a side.
_PATCH, _PATCHES = 13, 8
_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.03)
# A fit needs this many patches that it predicts to within this many pixels.
_FEWEST, _WITHIN = 6, 0.8
# Detail of this many gray levels is half as loud as any that is stronger.
_FAINT = 1.5
# A narrower picture has no room for the flow's pyramid.
_FLOW_SIDE = 48


class Overlay(NamedTuple):
    """Both pictures on the first's frame, and a uint8 mask of where the second reaches."""

    ours: Array
    theirs: Array
    reach: Array


def overlay(first: Array, second: Array, warp: Array, side: float) -> Overlay:
    """On the area of a square of this side, or at the coarser picture's resolution."""
    shown = abs(np.linalg.det(warp))
    area = min(side**2, first.size, second.size * shown)
    ours, theirs = _resized(first, area), _resized(second, area / shown)
    matrix, size = in_pixels(warp, ours, theirs), ours.shape[::-1]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    moved = cv2.warpAffine(theirs, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    reach = cv2.warpAffine(np.ones_like(theirs), matrix, size, flags=cv2.WARP_INVERSE_MAP)
    return Overlay(ours, moved, reach)


def refined(first: Array, second: Array, warp: Array) -> Array:
    for side in _REFINED_AT:
        step = _correction(overlay(first, second, warp, side))
        if step is not None and is_possible(warp @ step):
            warp = warp @ step
    return warp


def is_possible(warp: Array) -> bool:
    longer, shorter = np.linalg.svd(warp[:2, :2], compute_uv=False)
    return bool(_DEEPEST < longer * shorter < 1 / _DEEPEST and longer < _MOST_STRETCH * shorter)


def _correction(overlay: Overlay) -> Array | None:
    """Lucas and Kanade's tracker on a grid, and RANSAC, which ignores what moved or was covered."""
    ours, theirs, reach = overlay
    steps = (np.arange(_PATCHES) + 1) / (_PATCHES + 1)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * ours.shape[::-1]
    points = grid[reach[tuple(grid.astype(int).T[::-1])] > 0].astype(np.float32)
    if len(points) < _FEWEST:
        return None
    found, tracked, _ = cv2.calcOpticalFlowPyrLK(
        _levelled(ours), _levelled(theirs), points, points.copy(),
        winSize=(_PATCH, _PATCH), maxLevel=1, criteria=_STEPS, minEigThreshold=1e-3,
    )  # fmt: skip
    kept = tracked[:, 0] > 0
    if kept.sum() < _FEWEST:
        return None
    step, inliers = cv2.estimateAffine2D(
        points[kept], found[kept], ransacReprojThreshold=_WITHIN, maxIters=150, refineIters=2
    )
    if step is None or inliers.sum() < _FEWEST:
        return None
    frame = pixel_frame(ours)
    return np.asarray(np.linalg.inv(frame) @ np.vstack([step, [0, 0, 1]]) @ frame)


def followed(overlay: Overlay) -> Overlay:
    """With the second picture bent along the optical flow (Kroeger and others, 2016)."""
    ours, theirs, reach = overlay
    if min(ours.shape) < _FLOW_SIDE:
        return overlay
    tracker = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    tracker.setFinestScale(1)
    flow = tracker.calc(ours, theirs, np.zeros((*ours.shape, 2), np.float32))
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return Overlay(ours, cv2.remap(theirs, flow, None, flags, None, cv2.BORDER_REPLICATE), reach)


def _resized(gray: Array, area: float) -> Array:
    scale = math.sqrt(area / gray.size)
    width, height = (max(1, round(side * scale)) for side in gray.shape[::-1])
    while gray.shape[1] > 2.2 * width:
        gray = cv2.resize(gray, (gray.shape[1] // 2, max(1, len(gray) // 2)))
    return np.asarray(cv2.resize(gray, (width, height)))


def _levelled(gray: Array) -> Array:
    """Detail of one loudness, which the tracker needs under any change of tone."""
    values = gray.astype(np.float32)
    detail = cv2.GaussianBlur(values, (5, 5), 1) - cv2.blur(values, (9, 9))
    loudness = cv2.blur(np.abs(detail), (11, 11)) + _FAINT
    return np.asarray(cv2.convertScaleAbs(detail / loudness, alpha=48, beta=128))
