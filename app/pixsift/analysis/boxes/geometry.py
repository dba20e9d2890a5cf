"""The faults that follow from boxes' corners and classes, for all of a dataset's boxes at once."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.boxes import faults
from pixsift.arrays import Array, Mask

# Detectors' finest grid has cells of 4 or 8 pixels, and Ultralytics drops boxes under 2.
SMALLEST_SIDE = 4
# In pixels: what is left of a whole number after it was written as a share with six decimals.
ROUNDING = 0.01
# Tools count pixels from 0 or from 1, and shares are rounded. Past half a percent on both sides,
# Ultralytics refuses a box.
OVERHANG_PIXELS, OVERHANG_SHARES = 1.5, (0.001, 0.005)
# Shares that were taken for pixels end within this many: a middle of 1, plus a width of 1.
FIRST_PIXELS = 2


@dataclass(frozen=True)
class Drawn:
    """A row for each box, in order of image.

    `corners` are shares of `sides`, the image's width and height, which are NaN where unknown.
    `outlines` has a digest of the polygon or the keypoints that a box bounds, or 0.
    """

    images: Array
    labels: Array
    corners: Array
    sides: Array
    outlines: Array
    is_crowd: Mask


def find_faults(boxes: Drawn, known: Array) -> Array:
    """`known` has the faults that only a format's reader can see."""
    return known | _own_faults(boxes, known)


def _own_faults(boxes: Drawn, known: Array) -> Array:
    corners, sides = boxes.corners.reshape(-1, 2, 2), boxes.sides[:, None]
    shortest = (corners[:, 1] - corners[:, 0]).min(axis=1)
    pixels = corners * sides
    slack = np.fmax(np.minimum(OVERHANG_PIXELS / sides, OVERHANG_SHARES[1]), OVERHANG_SHARES[0])
    is_outside = (np.abs(corners - 0.5) > 0.5 + slack).any(axis=(1, 2))
    is_small = (pixels[:, 1] - pixels[:, 0]).min(axis=1) < SMALLEST_SIDE - ROUNDING
    in_first_pixels = (np.abs(pixels) <= FIRST_PIXELS).all(axis=(1, 2))
    in_first_pixels &= (np.abs(pixels - pixels.round()) > ROUNDING).any(axis=(1, 2))
    return np.select(
        [(known & faults.WRONG_UNITS > 0) | in_first_pixels, shortest < 0, shortest == 0],
        [faults.WRONG_UNITS, faults.NEGATIVE, faults.EMPTY],
        is_outside * faults.OUTSIDE | is_small * faults.TOO_SMALL,
    ).astype(np.uint16)
