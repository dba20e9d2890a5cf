"""How sharp a picture is: the sharpness metric, and the score of the blurry check."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.stack import WHITE, Floats, Stack

Signed = NDArray[np.int16 | np.float32]

# Steps in rows and columns: across, down and both diagonals. A shake smears only along its own.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))

# Differences as the distances, in pixels, of the plain differences that are chained to make them.
FINE_BEND = (2, 1)
COARSE_BEND = (3, 3)
COARSE_SLOPE = (4,)

# Tones added to each measure, so that a flat direction counts as sharp and not as zero over zero.
FLAT = 0.15

# The softest direction's weight. The rest goes to the mean of all, which steadies the score of a
# subject whose edges all run one way.
SOFTEST_WEIGHT = 0.8

# A small picture has few edges to judge by, so its ratio is raised by this much over its side.
SAMPLING_ERROR = 4

# Fine detail under this many tones may be only sensor noise, which hides even the heaviest blur.
NOISE = 10
# Such a picture gets a second look at a quarter of its size, if its sides are this long...
SECOND_LOOK_SIDE = 96
# ...and is judged this much more mildly there, as the shading on a plain wall is soft too.
LENIENCE = 1.3


def sharpness(stack: Stack) -> Floats:
    """The variance of the four-neighbour Laplacian, with tones from 0 to 1."""
    deviations = [cv2.meanStdDev(laplacian)[1] for laplacian in stack.laplacians]
    return np.square(np.ravel(deviations) / WHITE)


def blurry(stack: Stack) -> Floats:
    """Fine detail over coarse detail, mainly in the direction where that is least.

    As a ratio it does not depend on contrast or on how much of the frame has detail. Fourth powers
    let the strongest edges decide, so a sharp subject outweighs a soft background.
    """
    gray = stack.gray
    scores, fine = _ratio_and_fine_detail(gray.astype(np.int16))
    if min(gray.shape[1:]) >= SECOND_LOOK_SIDE and (noisy := fine < NOISE).any():
        small = np.array([_quarter(plane) for plane in gray[noisy].astype(np.float32)])
        scores[noisy] = np.minimum(scores[noisy], LENIENCE * _ratio_and_fine_detail(small)[0])
    return np.minimum(1, scores)


def _ratio_and_fine_detail(gray: Signed) -> tuple[Floats, Floats]:
    means = [
        (
            _fourth_power_mean(_difference(gray, direction, FINE_BEND)),
            _fourth_power_mean(_difference(gray, direction, COARSE_BEND)),
            _root_mean_square(_difference(gray, direction, COARSE_SLOPE)),
        )
        for direction in DIRECTIONS
    ]
    fine, bend, slope = np.array(means, np.float64).swapaxes(0, 1) + FLAT
    ratios = fine / np.cbrt(bend * bend * slope)
    ratio = SOFTEST_WEIGHT * ratios.min(axis=0) + (1 - SOFTEST_WEIGHT) * ratios.mean(axis=0)
    return ratio * (1 + SAMPLING_ERROR / np.sqrt(gray[0].size)), fine.mean(axis=0)


def _quarter(plane: NDArray[np.float32]) -> NDArray[np.float32]:
    whole = plane[: len(plane) // 4 * 4, : plane.shape[1] // 4 * 4]
    return np.asarray(cv2.resize(whole, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA))


def _root_mean_square(rows: NDArray[np.float32]) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(rows, rows) / rows.shape[1]))


def _fourth_power_mean(rows: NDArray[np.float32]) -> Floats:
    return np.sqrt(_root_mean_square(np.square(rows, out=rows)))


def _difference(
    gray: Signed, direction: tuple[int, int], distances: tuple[int, ...]
) -> NDArray[np.float32]:
    """A row per picture, with 0 wherever the difference would reach outside the picture.

    The stack is treated as one long line, since NumPy is three times quicker on that.
    """
    count, height, width = gray.shape
    down, across = sum(distances) * direction[0], sum(distances) * direction[1]
    if down >= height or abs(across) >= width:
        return np.zeros((count, 1), np.float32)
    line = gray.ravel()
    for distance in distances:
        shift = distance * (direction[0] * width + direction[1])
        differences = np.empty_like(gray)
        line = np.subtract(
            line[shift:], line[:-shift], out=differences.ravel()[: len(line) - shift]
        )
    differences[:, height - down :] = 0
    differences[..., slice(width - across, None) if across >= 0 else slice(-across)] = 0
    return differences.reshape(count, -1).astype(np.float32, copy=False)
