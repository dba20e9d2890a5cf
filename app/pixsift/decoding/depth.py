"""Samples of more than 8 bits: which value is shown as white."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from pixsift.decoding.raster import Raster, bands

Samples = NDArray[Any]
Rows = Callable[[int, int], Samples]

# 2**24 - 1 is the last such level that a float32 holds exactly.
INTEGER_LEVELS = tuple(2**bits - 1 for bits in range(8, 25))
# Depth cameras write this where they measured nothing.
NO_READING = 2**16 - 1
# The share of the samples that may lie over an image's level, as hot pixels do.
HOT_SHARE = 0.001
# Data that reaches these has all the tones that it needs, whatever the rest of its set holds:
# 12 bits, and floats from 0 to 1.
AMPLE_INTEGER, AMPLE_FLOAT = 2**12 - 1, 1.0
# Software widens 8 bits to 16 by this factor, so such samples use the full range however dark.
WIDENED = np.uint16(257)
# Resampling and highlights take float data a little past its nominal white.
FLOAT_HEADROOM = 1.25
# Float data is taken as 0 to 1 unless all of it would then be black.
FLOAT_BLACK = 1 / 255
# Rasters mark missing data with values near float32's largest. Measurements stay far below.
FLOAT_RANGE = np.float32(1e30)


@dataclass(frozen=True)
class DeepSamples:
    """`rows(top, bottom)` has three axes. Its channels are gray or RGB, and then any alpha."""

    width: int
    height: int
    rows: Rows
    transparent_colour: int | tuple[int, ...] | None = None
    zero_is_white: bool = False

    @classmethod
    def of(cls, samples: Samples) -> Self:
        return cls(samples.shape[1], samples.shape[0], lambda top, bottom: samples[top:bottom])

    def raster(self, white: float | None) -> Raster:
        own = self._own_white()
        return Raster(self.width, self.height, partial(self.band, white or own), white=own)

    def band(self, white: float, top: int, bottom: int) -> Image.Image:
        colour, alpha = self._colour_and_alpha(top, bottom)
        pixels = _to_bytes(colour, white)
        if self.zero_is_white:
            pixels = ~pixels
        if alpha is not None:
            pixels = np.dstack([pixels, _to_bytes(alpha, full_scale(alpha))])
        return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)

    def _own_white(self) -> float:
        """Integer levels are 2**n - 1 and float levels 2**n, so a level tells its kind."""
        peak, is_float, is_widened, over = 0.0, False, True, np.zeros(len(INTEGER_LEVELS))
        for top, bottom in bands(self.width, self.height):
            colour, alpha = self._colour_and_alpha(top, bottom)
            visible = colour if alpha is None else colour * (alpha > 0)
            if is_float := visible.dtype.kind == "f":
                visible = visible[visible < FLOAT_RANGE]
            else:
                is_widened = is_widened and not (visible % WIDENED).any()
                over += _shares_over_levels(visible) * (bottom - top) / self.height
            peak = max(peak, float(visible.max(initial=0)))
        if is_float or peak > INTEGER_LEVELS[-1]:
            return _float_level(peak)
        if is_widened and 0 < peak <= NO_READING:
            return 255 * float(WIDENED)
        return float(INTEGER_LEVELS[np.count_nonzero(over > HOT_SHARE)])

    def _colour_and_alpha(self, top: int, bottom: int) -> tuple[Samples, Samples | None]:
        samples = self.rows(top, bottom)
        if samples.shape[2] in (2, 4):
            return samples[..., :-1], samples[..., -1:]
        if self.transparent_colour is not None:
            return samples, np.any(samples != self.transparent_colour, axis=2, keepdims=True)
        return samples, None


def full_scale(samples: Samples) -> int:
    """The value that stands for opaque, or for full ink."""
    return int(np.iinfo(samples.dtype).max) if samples.dtype.kind in "iu" else 1


def common_white(own_levels: NDArray[Any]) -> NDArray[np.float32]:
    """The level to show each image at: the median of its kind, or its own where that is higher.

    A dark image is thus shown on the scale of its set, and a few files of a greater depth
    neither darken the rest nor burn out. Nor is a 12-bit file dark among 16-bit ones.
    0, for an 8-bit image, stays 0.
    """
    levels = np.array(own_levels, np.float32)
    is_float = np.frexp(levels)[0] == 0.5
    is_integer = ~is_float & (levels > 0)
    for kind, highest in ((is_float, np.inf), (is_integer, AMPLE_INTEGER)):
        if kind.any():
            typical = min(np.quantile(levels[kind], 0.5, method="higher"), highest)
            levels[kind & (levels < typical) & (levels != AMPLE_FLOAT)] = typical
    return levels


def _shares_over_levels(samples: Samples) -> NDArray[np.float64]:
    readings = samples[samples != NO_READING]
    peak = int(readings.max(initial=0))
    counts = [np.count_nonzero(readings > level) if level < peak else 0 for level in INTEGER_LEVELS]
    return np.array(counts, np.float64) / samples.size


def _float_level(peak: float) -> float:
    """The next power of four, which has 1, 256, 4096 and 65536 among its steps."""
    if peak == 0 or FLOAT_BLACK <= peak <= 1:
        return 1.0
    return 4.0 ** math.ceil(math.log(max(peak, 1 / float(FLOAT_RANGE)) / FLOAT_HEADROOM, 4))


def _to_bytes(samples: Samples, white: float) -> NDArray[np.uint8]:
    scaled = samples.astype(np.float32)
    scaled *= 255 / white
    scaled += 0.5
    # Unlike clip, fmax also turns NaN into 0.
    np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled)
    return scaled.astype(np.uint8)
