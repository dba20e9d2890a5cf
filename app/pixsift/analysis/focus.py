"""How sharp a picture is: the sharpness metric, and the score of the blurry check."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.stack import WHITE, Floats, Stack

# Steps in rows and columns: across, down and both diagonals. A shake smears only along its own.
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))

# Differences as the distances, in pixels, of the plain differences that are chained to make them.
FINE_BEND = (2, 1)
COARSE_BEND = (3, 3)
COARSE_SLOPE = (4,)

# Tones added to each measure, so that a flat direction counts as sharp and not as zero over zero.
FLAT = 0.15


def sharpness(stack: Stack) -> Floats:
    """The variance of the four-neighbour Laplacian, with tones from 0 to 1."""
    deviations = [cv2.meanStdDev(cv2.Laplacian(gray, cv2.CV_16S))[1] for gray in stack.gray]
    return np.square(np.ravel(deviations) / WHITE)


def blurry(stack: Stack) -> Floats:
    """Fine detail over coarse detail, in the direction where that is least.

    As a ratio it does not depend on contrast or on how much of the frame has detail. Fourth powers
    let the strongest edges decide, so a sharp subject outweighs a soft background.
    """
    gray = stack.gray.astype(np.float32)
    ratios = []
    for direction in DIRECTIONS:
        fine = _fourth_power_mean(_squared_difference(gray, direction, FINE_BEND))
        bend = _fourth_power_mean(_squared_difference(gray, direction, COARSE_BEND))
        slope = np.sqrt(_squared_difference(gray, direction, COARSE_SLOPE).mean(axis=1))
        ratios.append((fine + FLAT) / np.cbrt(np.square(bend + FLAT) * (slope + FLAT)))
    return np.asarray(np.minimum(1, np.min(ratios, axis=0)))


def _fourth_power_mean(squares: NDArray[np.float32]) -> Floats:
    return np.asarray(np.sqrt(np.sqrt(np.einsum("ij,ij->i", squares, squares) / squares.shape[1])))


def _squared_difference(
    gray: NDArray[np.float32], direction: tuple[int, int], distances: tuple[int, ...]
) -> NDArray[np.float32]:
    """A row per picture, with 0 wherever the difference would reach outside the picture.

    The stack is treated as one long line, since NumPy is three times quicker on that.
    """
    count, height, width = gray.shape
    down, across = (sum(distances) * step for step in direction)
    squares = np.zeros(gray.shape, np.float32)
    if down < height and abs(across) < width:
        line = gray.ravel()
        for distance in distances:
            shift = distance * (direction[0] * width + direction[1])
            line = line[shift:] - line[:-shift]
        np.square(line, out=squares.ravel()[: len(line)])
        squares[:, height - down :] = 0
        squares[..., slice(width - across, None) if across >= 0 else slice(-across)] = 0
    return squares.reshape(count, -1)
