"""Samples of more than 8 bits: which value is shown as white."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixsift.formats.raster import bands

Samples = NDArray[Any]

# The depths that sensors have. 2**24 - 1 is the last such level that a float32 holds exactly.
INTEGER_LEVELS = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16, 20, 24))
# Software widens 8 bits to 16 by this factor, so such samples use the full range however dark.
WIDENED = 257
# Resampling and highlights take float data a little past its nominal white.
FLOAT_HEADROOM = 1.25
# Float data is taken as 0 to 1 unless all of it would then be black.
FLOAT_BLACK = 1 / 255
# Rasters mark missing data with values near float32's largest. Measurements stay far below.
FLOAT_RANGE = 1e30


@dataclass(frozen=True)
class DeepSamples:
    """`rows(top, bottom)` has three axes. Its channels are gray or RGB, and then any alpha."""

    width: int
    height: int
    rows: Callable[[int, int], Samples]
    zero_is_white: bool = False

    def own_white(self) -> float:
        """Integer levels are 2**n - 1 and float levels 2**n, so a level tells its kind."""
        peak, is_widened, is_float = 0.0, True, False
        for top, bottom in bands(self.width, self.height):
            colour, alpha = _split(self.rows(top, bottom))
            visible = colour if alpha is None else colour * (alpha > 0)
            is_float = colour.dtype.kind == "f"
            if is_float:
                peak = max(peak, float(visible.max(initial=0, where=visible < FLOAT_RANGE)))
            else:
                peak = max(peak, float(visible.max()))
                is_widened = is_widened and not (visible % np.uint16(WIDENED)).any()
        if is_float or peak > INTEGER_LEVELS[-1]:
            return _float_level(peak)
        if is_widened and peak > 0:
            peak = max(peak, 255 * WIDENED)
        return float(next(level for level in INTEGER_LEVELS if level >= peak))

    def band(self, white: float, top: int, bottom: int) -> Image.Image:
        colour, alpha = _split(self.rows(top, bottom))
        pixels = _to_bytes(colour, white)
        if self.zero_is_white:
            pixels = ~pixels
        if alpha is not None:
            opaque = 1 if alpha.dtype.kind == "f" else np.iinfo(alpha.dtype).max
            pixels = np.dstack([pixels, _to_bytes(alpha, opaque)])
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def common_white(own_levels: NDArray[Any]) -> NDArray[np.float32]:
    """The level to show each image at: the median of its kind, or its own where that is higher.

    A dark image is thus shown on the scale of its set, and a few files of a greater depth
    neither darken the rest nor burn out. 0, for an 8-bit image, stays 0.
    """
    levels = np.array(own_levels, np.float32)
    is_float = np.frexp(levels)[0] == 0.5
    for kind in (is_float, ~is_float & (levels > 0)):
        if kind.any():
            typical = np.quantile(levels[kind], 0.5, method="higher")
            levels[kind] = np.maximum(levels[kind], typical)
    return levels


def _float_level(peak: float) -> float:
    """The next power of four, which has 1, 256, 4096 and 65536 among its steps."""
    if peak == 0 or FLOAT_BLACK <= peak <= 1:
        return 1.0
    return 4.0 ** math.ceil(math.log(max(peak, 1 / FLOAT_RANGE) / FLOAT_HEADROOM, 4))


def _split(samples: Samples) -> tuple[Samples, Samples | None]:
    if samples.shape[2] in (2, 4):
        return samples[..., :-1], samples[..., -1:]
    return samples, None


def _to_bytes(samples: Samples, white: float) -> NDArray[np.uint8]:
    scaled = samples.astype(np.float32)
    scaled *= 255 / white
    scaled += 0.5
    # Unlike clip, fmax also turns NaN into 0.
    np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled)
    return scaled.astype(np.uint8)
