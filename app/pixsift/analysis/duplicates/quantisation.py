"""Which of two pictures on one grid is a later JPEG generation of the other.

JPEG rounds each cosine term of each block to a multiple of a step, and the steps stay visible in
the pixels through later saves and conversions. A picture that was just compressed differs from its
source by its own rounding, in every term. Noise or a filter does not follow the steps like that.
"""

import cv2
import numpy as np

from pixsift.analysis.duplicates.comparison import JPEG_BLOCK, gray_of
from pixsift.arrays import Array
from pixsift.picture import Pixels

# The lowest terms but the mean: compression leaves few others.
_WAVES = cv2.dct(np.eye(JPEG_BLOCK, dtype=np.float32), flags=cv2.DCT_ROWS)[:, :5]
_TERMS = np.kron(_WAVES, _WAVES)[:, 1:]
# Rounding leaves gaps with a deviation of 0.29 steps. Inherited steps leave less than the first.
_INHERITED, _ROUNDED = 0.2, 0.26
# Rounding explains the gaps if no more than this share of them is past half a step.
_STRAYS = 0.04
# Compression spreads its gaps. A block with this many times the gap of the next worst was edited.
_EDITED = 3


def later_generation(first: Pixels, second: Pixels) -> int | None:
    """1 if the second picture was made from the first, and -1 for the reverse.

    0 if they hold the same terms, and None if compression does not explain how they differ.
    """
    both = np.stack([_TERMS.T @ _blocks(gray_of(each)).T for each in (first, second)])
    worst = np.abs(both[0] - both[1]).max(axis=0)
    if not len(worst) or worst.max() > _EDITED * (np.quantile(worst, 0.99) + 4):
        return None
    # Where a channel was clipped, the terms have left their steps.
    whole = cv2.min(*(cv2.inRange(each, (1,) * 3, (254,) * 3) for each in (first, second)))
    both = both[..., _blocks(whole).all(axis=1)]
    gaps, steps = np.abs(both[0] - both[1]), [_steps(terms) for terms in both]
    low, high, strays = np.transpose(list(map(_rounding, both, steps, [gaps] * 2)))
    inherited, possible = high < _INHERITED, strays < _STRAYS
    if inherited.all():
        # Each save adds a little noise to the multiples.
        ours, theirs = np.nanmean(np.cos(2 * np.pi * both / steps[0]), axis=(1, 2))
        return int(np.sign(round(ours - theirs, 1)))
    rounded = possible & ~possible[::-1] & (low > _ROUNDED)
    earlier = inherited if inherited.any() else rounded[::-1]
    return int(earlier[0]) - int(earlier[1]) or None


def _blocks(plane: Array) -> Array:
    rows, columns = (side // JPEG_BLOCK for side in plane.shape)
    cut = plane[: rows * JPEG_BLOCK, : columns * JPEG_BLOCK]
    blocks = cut.reshape(rows, JPEG_BLOCK, columns, JPEG_BLOCK).swapaxes(1, 2)
    return blocks.reshape(-1, JPEG_BLOCK**2)


def _steps(terms: Array) -> Array:
    """(terms, 1): the coarsest step whose multiples a term keeps to, or NaN."""
    values, steps = np.arange(256), np.arange(2, 100)[:, None]
    sizes = np.abs(terms).round().astype(np.intp)
    counts = np.array([np.bincount(row, minlength=256)[:256] for row in sizes], float)
    kept = values > steps / 2
    seen, cosines = counts @ kept.T, counts @ (kept * np.cos(2 * np.pi * values / steps)).T
    # The mean cosine is 1 at the multiples. Taken off are what chance gives, and a weak fit.
    fit = (cosines - 1.5 * np.sqrt(seen)) / (seen + 1) - 1 / 3
    best = steps[(fit * np.log(steps.T)).argmax(axis=1)]
    return np.where(fit.max(axis=1, keepdims=True) > 0, best, np.nan)


def _rounding(terms: Array, steps: Array, gaps: Array) -> tuple[float, float, float]:
    """The gaps' deviation in steps, in the terms where it is low and high, and the share of them
    that rounding cannot leave. Terms that became zero say nothing.
    """
    kept = np.abs(terms) > steps / 2
    found = kept.any(axis=1)
    if found.sum() < 3:
        return np.inf, np.inf, 1
    kept, steps, gaps = kept[found], steps[found], gaps[found]
    deviations = np.sqrt(np.square(gaps / steps).mean(axis=1, where=kept))
    low, high = np.quantile(deviations, [0.25, 0.75])
    return low, high, (gaps > steps / 2 + 1.5).mean(where=kept)
