"""Laying one picture over another, and measuring how well their detail then agrees.

A warp is a 3 x 3 affine matrix from a point of the first picture to the same point of the second.
Each picture spans -1 to 1 both ways, so that one warp serves every resolution.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from pixsift.analysis.duplicates import fingerprints
from pixsift.analysis.duplicates.changes import ORIENTATIONS, orientation
from pixsift.arrays import Array
from pixsift.picture import Box

# A pixel and its eight neighbours.
AROUND = np.ones((3, 3), np.uint8)
_MIRROR = np.diag([-1.0, 1.0, 1.0])
_QUARTER_TURN = np.array([[0.0, -1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]])
# For each orientation, where it sends a point.
_TURNINGS = np.array(
    [
        np.linalg.matrix_power(_QUARTER_TURN, turns) @ (_MIRROR if mirrored else np.eye(3))
        for mirrored, turns in map(orientation, ORIENTATIONS)
    ]
)
_STEPS = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 1e-3)
# A warp that moves no point by more than this may be an unmoved picture and a misled fit.
_NEARLY_STILL = 0.12
# A mismatch below this leaves a fit nothing to gain.
_SETTLED = 0.01
# Interpolation alone lowers a mismatch, so a move of less than a pixel must halve it.
_SLIGHT_MOVE, _WORTH_A_SLIGHT_MOVE = 1.0, 0.5
# Fewer shared pixels than this are no evidence.
_LEAST_OVERLAP = 0.4
# The share of the detail that must agree. The rest may lie under a watermark or a caption.
_AGREEING = 0.75
# The detail, as a squared Laplacian, that rounding and faint noise leave on a plain ground.
_NOISE = 1.0
# The rim that a fit ignores is this part of a side; shading is what a box this wide leaves.
_RIM, _SHADING = 16, (9, 9)
# A crop that is also flipped or turned is rare, and would often win on a symmetric subject.
_UNLIKELY = 1.5


@dataclass(frozen=True)
class Fit:
    """`mismatch` is about one minus the correlation of fine detail: 0 for a copy, 1 for none."""

    warp: Array
    mismatch: float


def fit_sketches(first: Array, second: Array) -> Fit:
    """Try every flip, turn and crop of each sketch on the other, and refine the best."""
    first, second = both = fingerprints.dim_highlights(np.stack([first, second]))
    windows = fingerprints.outlines(fingerprints.spectra(both, fingerprints.ALL_CROPS))
    distances = fingerprints.distances(windows, windows[::-1, :1])
    distances.reshape(2, -1, len(ORIENTATIONS))[:, 1:, 1:] *= _UNLIKELY
    side, view = divmod(int(distances.argmin()), distances.shape[2])
    window, code = divmod(view, len(ORIENTATIONS))
    (top, bottom), (left, right) = fingerprints.WINDOWS[window]
    start = cropping(left, top, right, bottom) @ _TURNINGS[code].T
    if side:
        return refined(first, second, start)
    fit = refined(second, first, start)
    return Fit(np.linalg.inv(fit.warp), fit.mismatch)


def cropping(left: float, top: float, right: float, bottom: float) -> Array:
    """The warp from a part of a picture to the whole."""
    across, down = [right - left, 0, left + right - 1], [0, bottom - top, top + bottom - 1]
    return np.array([across, down, [0, 0, 1]])


def filled(box: Box) -> float:
    """The share of a file that is not frame."""
    return float(np.linalg.det(cropping(*box)))


def between_files(first: Box, second: Box, warp: Array) -> Array:
    """A warp between two boxes, as one between the whole files."""
    return np.asarray(cropping(*second) @ warp @ np.linalg.inv(cropping(*first)))


def refined(first: Array, second: Array, start: Array) -> Fit:
    """The best of an ECC fit from `start` and the plain flip or turn, on two gray pictures."""
    first, second = first.astype(np.float32), second.astype(np.float32)
    still = _TURNINGS[nearest_orientation(start)].T
    best = Fit(still, 1.0)
    if np.abs(start - still).max() < _NEARLY_STILL:
        best = _measured(first, second, still)
    if best.mismatch > _SETTLED and (warp := _ecc(first, second, start)) is not None:
        moved = _measured(first, second, warp)
        slight = np.abs(warp - still).max() * max(first.shape) / 2 < _SLIGHT_MOVE
        if moved.mismatch < best.mismatch * (_WORTH_A_SLIGHT_MOVE if slight else 1):
            return moved
    return best


def nearest_orientation(warp: Array) -> int:
    """The flip or turn that lays the second picture over the first."""
    return int(np.einsum("oij,ji->o", _TURNINGS[:, :2, :2], warp[:2, :2]).argmax())


def beyond_orientation(warp: Array) -> Array:
    """What is left of a warp once the second picture has been flipped and turned."""
    return np.asarray(_TURNINGS[nearest_orientation(warp)] @ warp)


def is_still(warp: Array) -> bool:
    """Whether a warp is no more than a flip or a turn."""
    return bool(np.abs(beyond_orientation(warp) - _TURNINGS[0]).max() < 1e-9)


def pan(warp: Array) -> float:
    """The share of a side by which each picture reaches beyond the other.

    It is taken at the middle of each side, so that it is 0 for a crop and for a tilt.
    """
    middles = [[-1, 1, 0, 0], [0, 0, -1, 1], [1, 1, 1, 1]]
    reach = min(np.abs(each[:2] @ middles).max() for each in (warp, np.linalg.inv(warp)))
    return max(0.0, float(reach - 1) / 2)


def laid_over(first: Array, second: Array, warp: Array) -> tuple[Array, Array]:
    """The second picture on the first's pixels, and a uint8 mask of where it reaches."""
    if np.array_equal(warp, _TURNINGS[0]) and first.shape == second.shape:
        return second, np.ones(first.shape[:2], np.uint8)
    matrix, size = in_pixels(warp, first, second), first.shape[1::-1]
    flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
    moved = cv2.warpAffine(second, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    reach = cv2.warpAffine(np.full(second.shape[:2], 255, np.uint8), matrix, size, flags=flags)
    return moved, (reach > 200).view(np.uint8)


def pixel_frame(pixels: Array) -> Array:
    height, width = pixels.shape[:2]
    return np.array([[width / 2, 0, (width - 1) / 2], [0, height / 2, (height - 1) / 2], [0, 0, 1]])


def in_pixels(warp: Array, first: Array, second: Array) -> Array:
    return np.asarray(
        (pixel_frame(second) @ warp @ np.linalg.inv(pixel_frame(first)))[:2], np.float32
    )


def _ecc(first: Array, second: Array, start: Array) -> Array | None:
    """Evangelidis and Psarakis's fit, on pictures freed of their shading.

    The rim of the overlap is left out: the edge of a tilt's filled corners would drag the fit.
    """
    moved, reach = laid_over(first, second, start)
    rim = min(first.shape) // _RIM
    inside = cv2.erode(reach, AROUND, iterations=rim, borderValue=0)
    template, moving = (gray - cv2.blur(gray, _SHADING) for gray in (first, moved))
    step = np.eye(3, dtype=np.float32)
    try:
        cv2.findTransformECC(template, moving, step[:2], cv2.MOTION_AFFINE, _STEPS, inside, 3)
    except cv2.error:  # how OpenCV says that the pictures have nothing in common
        return None
    warp = start @ np.linalg.inv(pixel_frame(first)) @ step @ pixel_frame(first)
    return warp if _LEAST_OVERLAP < abs(np.linalg.det(warp)) < 1 / _LEAST_OVERLAP else None


def _measured(first: Array, second: Array, warp: Array) -> Fit:
    moved, reach = laid_over(first, second, warp)
    if cv2.countNonZero(reach) < _LEAST_OVERLAP * reach.size:
        return Fit(warp, 1.0)
    return Fit(warp, mismatch(first, moved, reach))


def mismatch(first: Array, second: Array, reach: Array) -> float:
    """Each patch with detail has about one vote, so that a strong shared outline cannot win."""
    inside = cv2.erode(reach, AROUND, borderValue=0) if min(reach.shape) > 8 else reach
    ours, theirs = (
        cv2.Laplacian(cv2.GaussianBlur(gray, (5, 5), 0.9), -1) * inside for gray in (first, second)
    )
    step = 1 + min(first.shape) // fingerprints.SKETCH_SIDE
    sampled = inside[::step, ::step].view(np.bool_)
    own, other, shared = (
        cv2.blur(product, (5, 5))[::step, ::step][sampled]
        for product in (ours * ours, theirs * theirs, ours * theirs)
    )
    if not len(own):
        return 1.0
    trust = np.sqrt(shared.clip(0)) * (shared * shared > own * other / 2) + 1e-3
    ratios = np.log((own + _NOISE) / (other + _NOISE))
    gain = min(2.0, max(0.5, math.exp((ratios * trust).sum() / trust.sum() / 2)))
    energy = own + gain**2 * other
    unshared = np.maximum(energy - 2 * gain * shared, 0) / (energy + _NOISE)
    order = unshared.argsort(kind="stable")
    votes = (energy / (energy + 0.2 * np.sqrt(np.abs(own * other)).mean() * gain + 2 * _NOISE))[
        order
    ]
    counted = votes * (votes.cumsum() <= _AGREEING * votes.sum())
    return float((counted * unshared[order]).sum() / (counted.sum() + 1e-3))
