"""The low_resolution score: the grid that stretching a small image leaves in the large one."""

from functools import lru_cache

import cv2
import numpy as np

from pixsift.analysis.stack import Floats, Stack, to_gray
from pixsift.picture import CLOSEUP_REDUCTION, Pixels

# The middle of the decoded picture is searched, up to this side, so that the cost is bounded.
WINDOW = 256
# With fewer pixels than this on a side there is no room for a grid.
SHORTEST = 12
# A step counts for at most this many tones, so that a few hard outlines do not pass for a grid.
STRONGEST_STEP = 24
# Steps are compared with the mean of this many neighbouring columns. Wider cells show by their
# harmonics.
NEIGHBOURHOOD = 13
# Tones added to that mean, so that rounding noise on a flat ground does not count.
FLAT = 0.5
# A cell must be this many of the file's pixels wide: doubling a picture is not a defect.
SMALLEST_CELL = 3.3

# JPEG's own blocks leave a faint grid of 8 pixels, so a grid of that pitch counts for less.
JPEG_BLOCK = 8
JPEG_WEIGHT = 0.3
# On a shorter side its pitch cannot be told from the others.
JPEG_SIDE = 48

# The depths that score 1 and 0: well under what chance gives, and a plainly blocky picture's.
DEPTHS = (-0.1, 1 / 3)


def low_resolution(stack: Stack) -> Floats:
    """1 with no grid, down to 0 where steps or bends recur at one pitch both across and down.

    Repeating pixels leaves steps at the cells' borders, and interpolating leaves bends.
    """
    first = stack.pictures[0]
    gray = to_gray(np.array([_middle(picture.decoded) for picture in stack.pictures]))
    reduction = round(max(first.width, first.height) / max(first.decoded.shape[:2]))
    depths = _depths(gray, reduction)
    for row, picture in enumerate(stack.pictures):
        if picture.closeup is not None:
            depths[row] = max(depths[row], *_depths(picture.closeup[None], CLOSEUP_REDUCTION))
    return np.asarray(np.interp(depths, DEPTHS, (1, 0)))


def _depths(gray: Pixels, reduction: int) -> Floats:
    """How deep each picture's grid is, in the direction where it is shallower."""
    if min(gray.shape[1:]) < SHORTEST:
        return np.full(len(gray), DEPTHS[0])
    depths = _grid_depth(_profiles(gray), reduction)
    if (suspect := depths.max(axis=0) > 0).any():  # most pictures are cleared by one direction
        across = _grid_depth(_profiles(_turned(gray[suspect])), reduction)
        depths[:, suspect] = np.minimum(depths[:, suspect], across)
    return np.asarray(depths.max(axis=0))


def _middle(pixels: Pixels) -> Pixels:
    top, left = (max(0, (side - WINDOW) // 2) for side in pixels.shape[:2])
    return pixels[top : top + WINDOW, left : left + WINDOW]


def _turned(gray: Pixels) -> Pixels:
    return np.array([cv2.transpose(plane) for plane in gray])


def _profiles(gray: Pixels) -> Floats:
    """The mean step and the mean bend from each row to the next. Axes: kind, picture, row."""
    count, height, width = gray.shape
    rows = gray.reshape(-1, width).astype(np.int16)
    steps = rows[1:] - rows[:-1]
    profiles = np.zeros((2, len(rows)), np.float32)
    for profile, change in zip(profiles, (steps, steps[1:] - steps[:-1]), strict=True):
        _, sizes = cv2.threshold(cv2.convertScaleAbs(change), STRONGEST_STEP, 0, cv2.THRESH_TRUNC)
        profile[: len(sizes)] = cv2.reduce(sizes, 1, cv2.REDUCE_SUM, dtype=cv2.CV_32S).ravel()
    return np.asarray(profiles.reshape(2, count, height)[..., :-2] / width)


def _grid_depth(profiles: Floats, reduction: int) -> Floats:
    """How strongly each profile repeats at its best pitch, beyond what chance gives."""
    length = profiles.shape[-1]
    rows = profiles.reshape(-1, length)
    usual = np.asarray(cv2.blur(rows, (NEIGHBOURHOOD, 1)))
    padded = 2 << (length - 1).bit_length()  # so that no pitch falls far between two bins
    spectrum = np.abs(np.fft.rfft((rows - usual) / (usual + FLAT), padded))
    depth = (spectrum * _weights(padded, length, reduction)).max(axis=1) / length
    return np.asarray(depth.reshape(profiles.shape[:-1]) - length**-0.5)


@lru_cache
def _weights(padded: int, length: int, reduction: int) -> Floats:
    """What each bin of the spectrum counts for."""
    frequencies = np.fft.rfftfreq(padded)
    wanted = (frequencies >= 1 / NEIGHBOURHOOD) & (frequencies <= reduction / SMALLEST_CELL)
    block = reduction / JPEG_BLOCK
    from_jpeg = np.abs(frequencies - block * np.round(frequencies / block)) < 1 / length
    return np.asarray(wanted * np.where(from_jpeg & (length >= JPEG_SIDE), JPEG_WEIGHT, 1))
