"""One picture as a comparison sees it: what is stored of it, and its pixels if they are needed."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import cv2
import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates.comparison import gray_of
from pixsift.analysis.source_groups.keypoints import KEYPOINTS, Keypoints, unpacked
from pixsift.arrays import Array
from pixsift.picture import WORKING_SIDE, Box, Picture, Pixels, shrunk

# A decoded picture is kept at up to this side. From the second, a median costs it no detail.
_KEPT_SIDE, _DESPECKLED_FROM = 320, 200
# Grain from which one median leaves clumps of speckle.
_CLUMPY = 0.018
# A plain ground has less noise than this, unless it was added.
_SPECKLED = 2
# Colours are sampled on a grid of this side. A colour map's steps exceed these levels this seldom.
_COLOUR_SIDE, _SAME_COLOUR, _STRAY_COLOURS = 64, 6, 0.02
# A flat ground is within these gray levels of its tone, and paper within this share of the range.
_FLAT, _PAPER = 2, 0.025
# On a sketch, paper is within these gray levels.
_SKETCH_PAPER = 12
# Drawings, pages and products have this share in one or two flat tones, or that share in paper's.
_PLAIN_FLAT, _PLAIN_PAPER = 0.4, 0.65
# A floor or a wall can be flat too, but is seldom near black or white. Other tones count less.
_GROUNDS = np.interp(np.arange(256), (20, 40, 180, 210), (1, 0.6, 0.6, 1))


@dataclass(frozen=True)
class View:
    """A decoded picture, kept small.

    `noise` is that of its quieter parts in gray levels, and `grain` is that over its side.
    """

    gray: Array
    colours: Pixels
    noise: float
    grain: float

    @property
    def is_speckled(self) -> bool:
        return self.noise >= _SPECKLED

    @cached_property
    def is_plain(self) -> bool:
        steps = cv2.morphologyEx(self.gray, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        flat = _grounds(self.gray, (steps <= _FLAT).view(np.uint8), _FLAT)
        others = flat[np.abs(np.arange(256) - flat.argmax()) > 8 * _FLAT]
        paper = _grounds(self.gray, None, round(_PAPER * int(np.ptp(self.gray))))
        return bool(flat.max() + others.max() > _PLAIN_FLAT or paper.max() > _PLAIN_PAPER)

    @cached_property
    def is_monochrome(self) -> bool:
        """Whether brightness alone gives the colour, as in gray and under a colour map."""
        sample = self.colours[::2, ::2]
        ordered = sample.reshape(-1, 3)[gray_of(sample).argsort(axis=None, kind="stable")]
        steps = np.abs(np.diff(ordered.astype(np.int16), axis=0)).max(axis=1)
        return bool(np.mean(steps > _SAME_COLOUR) < _STRAY_COLOURS)


@dataclass(frozen=True)
class Content:
    """`size` is that of the file, and all else is of the picture within its `box`."""

    sketch: Array
    keypoints: Keypoints
    size: tuple[int, int]
    box: Box
    is_gray: bool
    decode: Callable[[int], Picture | None]

    @property
    def aspect(self) -> float:
        left, top, right, bottom = self.box
        return self.size[0] * (right - left) / (self.size[1] * (bottom - top))

    @cached_property
    def may_be_plain(self) -> bool:
        """As the sketch shows it, on which strokes are only a shade of their ground."""
        return bool(_grounds(self.sketch, None, _SKETCH_PAPER).max() > _PLAIN_FLAT)

    def pixels(self, longest: int) -> Pixels | None:
        picture = self.decode(longest)
        return None if picture is None else picture.within(self.box).decoded

    @cached_property
    def view(self) -> View | None:
        pixels = self.pixels(WORKING_SIDE)
        return None if pixels is None else _view(pixels)


def content_of(corpus: Corpus, row: int) -> Content:
    width, height = (int(required(corpus, side)[row]) for side in ("width", "height"))
    box = cast(Box, tuple(required(corpus, "box")[row].tolist()))
    sketch, keypoints = required(corpus, "sketch")[row], keypoints_of(corpus, np.array([row]))
    is_gray = bool(required(corpus, "grayscale")[row] < 1)
    return Content(sketch, keypoints, (width, height), box, is_gray, partial(corpus.picture, row))


def keypoints_of(corpus: Corpus, rows: Array) -> Keypoints:
    return unpacked(*(required(corpus, name)[rows] for name in KEYPOINTS))


def _grounds(gray: Array, mask: Array | None, reach: int) -> Array:
    """For each tone, the share of the picture that lies within `reach` of it."""
    counts = cv2.calcHist([gray], [0], mask, [256], [0, 256]).ravel()
    return np.convolve(counts / gray.size, np.ones(2 * reach + 1), "same") * _GROUNDS


def _view(pixels: Pixels) -> View:
    gray = gray_of(pixels)
    clean = cv2.medianBlur(gray, 3) if gray.size > _DESPECKLED_FROM**2 else gray
    places = cv2.resize(cv2.blur(cv2.absdiff(gray, clean), (21, 21)), (12, 12))
    noise = float(np.sort(places, axis=None)[places.size // 4])
    grain = noise / math.sqrt(gray.size)
    kept = shrunk(np.asarray(cv2.medianBlur(clean, 5) if grain > _CLUMPY else clean), _KEPT_SIDE)
    colours = cv2.resize(pixels, (_COLOUR_SIDE, _COLOUR_SIDE), interpolation=cv2.INTER_NEAREST)
    return View(kept, np.asarray(colours), noise, grain)
