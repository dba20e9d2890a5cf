"""Two decoded pictures, compared closely."""

from dataclasses import dataclass

import cv2
import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.analysis.duplicates import alignment, changes
from pixsift.analysis.duplicates.differences import Differences, differences
from pixsift.picture import Pixels, shrunk

# Fine enough to tell one texture from another, and coarse enough to survive hard compression.
_TEXTURE_SIDE = 128
# Changes of less than this go unnamed: shares of a side, radians and gray levels.
_CROP, _TILT, _RESIZE, _TONE = 0.025, 0.008, 0.02, 3.0


@dataclass(frozen=True)
class Comparison:
    """`pan` is the share of a side by which each picture reaches beyond the other."""

    warp: Array
    mismatch: float
    pan: float
    differences: Differences


def compare(first: Pixels, second: Pixels, warp: Array) -> Comparison:
    """Refine a warp from the sketches, and compare on the pixels of the coarser picture."""
    swapped = abs(np.linalg.det(warp)) * second.size < first.size
    if swapped:
        first, second, warp = second, first, np.linalg.inv(warp)
    second = _at_scale_of(first, second, warp)
    ours = shrunk(cv2.cvtColor(first, cv2.COLOR_RGB2GRAY), _TEXTURE_SIDE)
    theirs = _at_scale_of(ours, cv2.cvtColor(second, cv2.COLOR_RGB2GRAY), warp)
    fit = alignment.refined(ours, theirs, warp)
    return Comparison(
        np.linalg.inv(fit.warp) if swapped else fit.warp,
        fit.mismatch,
        min(_overhang(fit.warp), _overhang(np.linalg.inv(fit.warp))),
        differences(first, *alignment.laid_over(first, second, fit.warp)),
    )


def _at_scale_of(first: Array, second: Array, warp: Array) -> Array:
    """The second picture averaged down to the first's pixel size, since a warp does not average."""
    steps = np.linalg.norm(alignment.in_pixels(warp, first, second)[:, :2], axis=1)
    if steps.max() < 1.05:
        return second
    width, height = np.rint(second.shape[1::-1] / steps.clip(1)).clip(1).astype(int)
    return cv2.resize(second, (width, height), interpolation=cv2.INTER_AREA)


def _overhang(warp: Array) -> float:
    """Measured at the middle of each side, which a tilt leaves inside."""
    middles = warp[:2] @ [[-1, 1, 0, 0], [0, 0, -1, 1], [1, 1, 1, 1]]
    return max(0.0, float(np.abs(middles).max() - 1) / 2)


def geometry_change(warp: Array, area_ratio: float) -> int:
    """The change bits of a warp. `area_ratio` is the second file's pixels over the first's."""
    rest = alignment.beyond_orientation(warp)
    cropped = (np.abs(np.diag(rest)[:2] - 1) + np.abs(rest[:2, 2])).max() > 2 * _CROP
    tilted = np.sqrt(abs(rest[0, 1] * rest[1, 0])) > _TILT
    resized = abs(np.log(abs(np.linalg.det(warp)) * area_ratio)) > 2 * _RESIZE * (1 + cropped)
    flags = changes.CROPPED * cropped | changes.TILTED * tilted | changes.RESIZED * resized
    return alignment.nearest_orientation(warp) | int(flags)


def tone_change(found: Differences) -> int:
    return changes.TONED * (found.tone > _TONE) | changes.RECOLOURED * found.lost_colour
