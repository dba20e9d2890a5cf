"""A few keypoints of each picture, with a hash of the patch around each.

As in ORB (Rublee and others, 2011), they are sought on a pyramid, and each patch is turned to
face its centroid of brightness. It is then mirrored to one handedness, and hashed as in pHash. So
a hash outlasts any turn, mirroring, crop or change of size.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pixsift.arrays import Array, Columns
from pixsift.picture import Picture

VERSION = "1"
KEYPOINTS = ("keypoint_hash", "keypoint_place")
_COUNT = 64
# A picture with fewer pixels than a square of this side has no room for patches.
_SMALLEST = 48
# The pyramid's base has the area of a square of this side, and each level is this much smaller.
_SIDE, _LEVEL_STEP = 96, 2**0.5
# A patch reaches this many pixels of its level each way, and is sampled on a grid of this side.
_RADIUS, _GRID = 7, 9
_MARGIN, _BLUR = 7, 1.2
# Rounding alone makes blobs this strong.
_FAINTEST = 0.002
# Blobs of coarser levels outlast blur and shrinking, so each level counts this much more.
_COARSER = 1.2
# Places are stored in 256ths of this many sides. It bounds the shape of the base.
_SPAN = 2.0
_AROUND = np.ones((5, 5), np.uint8)
_BEND, _SLOPE = np.array([[[1, -2, 1]], [[-0.5, 0, 0.5]]], np.float32)
_HESSIAN = _BEND, _BEND.T, _SLOPE.T @ _SLOPE
_TURNS = np.exp(2j * np.pi * np.arange(256) / 256).astype(np.complex64)
_SCALES = _LEVEL_STEP ** np.arange(8, dtype=np.float32)


class Keypoints(NamedTuple):
    """Points and directions are complex numbers. A direction's length is its patch's scale."""

    hash: Array
    point: Array
    direction: Array
    mirrored: Array


def find_keypoints(pictures: Sequence[Picture]) -> Columns:
    """Strongest first, padded with the hash 0. A place is x, y, angle, 2 * level + mirrored."""
    hashes = np.zeros((len(pictures), _COUNT), np.uint64)
    places = np.zeros((len(pictures), _COUNT, 4), np.uint8)
    for row, picture in enumerate(pictures):
        if has_room(picture.width, picture.height):
            found, at = _keypoints(picture)
            hashes[row, : len(found)], places[row, : len(found)] = found, at
    return dict(zip(KEYPOINTS, (hashes, places), strict=True))


def has_room(width: ArrayLike, height: ArrayLike) -> Array:
    return np.asarray(np.multiply(width, height, dtype=np.int64) >= _SMALLEST**2)


def unpacked(hashes: Array, places: Array) -> Keypoints:
    """The picture's middle is 0, and its sides are `base_shape` long."""
    points = (places[..., :2].astype(np.float32) - 127.5) * (_SPAN / 256)
    direction = _TURNS[places[..., 2]] * _SCALES[places[..., 3] >> 1]
    return Keypoints(hashes, points.view(np.complex64)[..., 0], direction, places[..., 3] & 1)


def turns_between(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """For (n, 4) places of matches, each one's turn as a complex number, and if it is mirrored."""
    mirrored = (ours[:, 3] ^ theirs[:, 3]) & 1
    return _TURNS[theirs[:, 2] + np.where(mirrored, ours[:, 2], -ours[:, 2])], mirrored


def base_shape(aspect: float) -> tuple[float, float]:
    """A third of the way to a square, which suits a stretch to one as well as a quarter turn."""
    across = min(max(aspect ** (1 / 3), 1 / _SPAN), _SPAN)
    return across, 1 / across


class _Pyramid(NamedTuple):
    """Levels lie one under another in one array, so that each filter is called once."""

    sizes: Array
    tops: Array
    weights: Array


@lru_cache(64)
def _pyramid(width: int, height: int) -> _Pyramid:
    sizes = np.rint(np.outer(1 / _SCALES, (width, height))).astype(int)
    sizes = sizes[sizes.min(axis=1) > 2 * _MARGIN + 3]
    tops = np.hstack([0, sizes[:, 1].cumsum()])
    weights = np.zeros((tops[-1], width), np.float32)
    for level, (across, down) in enumerate(sizes):
        weights[tops[level] :][_MARGIN : down - _MARGIN, _MARGIN : across - _MARGIN] = (
            _COARSER**level
        )
    return _Pyramid(sizes, tops, weights)


def _keypoints(picture: Picture) -> tuple[Array, Array]:
    shape = base_shape(picture.width / picture.height)
    pyramid = _pyramid(*(round(_SIDE * side) for side in shape))
    levels = _levels(picture, pyramid)
    points = _blobs(levels, pyramid.weights)
    if not len(points):
        return np.empty(0, np.uint64), np.empty((0, 4), np.uint8)
    hashes, angles, mirrored = _described(levels, points)
    level = pyramid.tops.searchsorted(points[:, 1], "right") - 1
    points[:, 1] -= pyramid.tops[level]
    places = np.empty((len(points), 4), np.uint8)
    places[:, :2] = ((points + 0.5) / pyramid.sizes[level] - 0.5) * shape * (256 / _SPAN) + 128
    places[:, 2], places[:, 3] = np.rint(angles * (128 / np.pi)) % 256, 2 * level + mirrored
    return hashes, places


def _levels(picture: Picture, pyramid: _Pyramid) -> Array:
    # The median takes out speckle. Averaging is quick from exactly twice the size.
    gray = cv2.medianBlur(cv2.cvtColor(picture.working, cv2.COLOR_RGB2GRAY), 3)
    gray = cv2.resize(gray, 2 * pyramid.sizes[0])
    levels = np.zeros(pyramid.weights.shape, np.float32)
    for (width, height), top in zip(pyramid.sizes.tolist(), pyramid.tops.tolist(), strict=False):
        gray = cv2.resize(gray, (width, height))
        levels[top : top + height, :width] = gray
    return np.asarray(cv2.GaussianBlur(levels, (5, 5), _BLUR))


def _blobs(levels: Array, weights: Array) -> Array:
    """(n, 2) peaks of the Hessian's determinant, of either sign."""
    xx, yy, xy = (cv2.filter2D(levels, -1, kernel) for kernel in _HESSIAN)
    strength = np.abs(xx * yy - xy * xy) * weights
    peaks = np.flatnonzero((strength >= cv2.dilate(strength, _AROUND)) & (strength > _FAINTEST))
    peaks = peaks[np.argsort(-strength.ravel()[peaks], kind="stable")[:_COUNT]]
    return np.stack(np.divmod(peaks, levels.shape[1])[::-1], axis=1).astype(np.float32)


def _described(levels: Array, points: Array) -> tuple[Array, Array, Array]:
    grid, disc, waves, is_odd = _sampling()

    def patches(offsets: Array) -> Array:
        at = (points.view(np.complex64) + offsets).view(np.float32).reshape(len(points), -1, 2)
        return np.asarray(cv2.remap(levels, at, None, cv2.INTER_LINEAR))

    centroid = (patches(disc) @ disc.view(np.float32).reshape(-1, 2)).view(np.complex64)
    signs = patches(grid * (centroid / (np.abs(centroid) + 1e-9))) @ waves > 0
    mirrored = signs[:, 0]
    bits = signs[:, 1:] ^ (mirrored[:, None] & is_odd[1:])
    return np.packbits(bits, axis=1).view(np.uint64)[:, 0], np.angle(centroid[:, 0]), mirrored


@cache
def _sampling() -> tuple[Array, Array, Array, Array]:
    """A patch's grid, a sparser disc, 65 cosine waves, and which of them a mirroring negates."""
    steps = (np.arange(_GRID) + 0.5) / _GRID
    grid = _RADIUS * np.add.outer(1j * (2 * steps - 1), 2 * steps - 1).ravel()
    rings = np.outer([0.3, 0.65], np.exp(2j * np.pi * np.arange(12) / 12)).ravel()
    # The three lowest say only which way the patch faces. The next one gives its handedness.
    orders = np.array(sorted(product(range(_GRID), repeat=2), key=np.linalg.norm)[3:68])
    down, across = np.cos(np.pi * orders.T[..., None] * steps)
    waves = (down[:, :, None] * across[:, None]).reshape(len(orders), -1).T
    return (
        grid.astype("c8"),
        (_RADIUS * rings).astype("c8"),
        waves.astype("f4"),
        orders[:, 0] % 2 > 0,
    )
