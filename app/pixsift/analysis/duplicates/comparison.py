"""Two decoded pictures, compared closely."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from pixsift.analysis.duplicates import alignment
from pixsift.analysis.duplicates.differences import (
    LocalDifference,
    colour_difference,
    gray_difference,
    has_speck,
    weighted_quantile,
)
from pixsift.analysis.duplicates.fingerprints import SKETCH_SIDE
from pixsift.analysis.duplicates.photometry import colour_change, levelled
from pixsift.arrays import Array
from pixsift.picture import WHOLE, Box, Picture, Pixels, shrunk

# Below this side a warp can fit one shape to another, and a few pixels can be the subject.
TELLING_SIDE = 128
# Fine enough to tell one texture from another, and coarse enough to survive hard compression.
_TEXTURE_SIDE = 128
# A fit at half the size is exact to a pixel. This is half of the usual largest size.
_EXACT_SIDE = 480
# Pixels along the edge of a warped picture that have mixed with what lies outside.
RIM = 3
# Shading is the mean of each block of this grid; a watermark spoils no more than the top share.
_BLOCKS, _SPOILT = 8, 0.3
# JPEG keeps the mean of blocks this wide, and little else for certain.
JPEG_BLOCK = 8

# Writing stands out from a bar by more gray levels than a picture's ringing does.
_INK = 48
# A mark of 10 px keeps at least 2 px at the size where pictures are compared.
_DETAIL_SIDE, _MOST_SHRINKING = 960, 5


@dataclass(frozen=True)
class Comparison:
    """How a pair differs, at the `side` in pixels of the coarser picture.

    `shift`, `contrast` and `shading` are in gray levels: the change of tone, the pictures' own
    spread, and the broad differences that the change leaves. `detailed` is the share of the
    picture over which their common detail is spread. `colour` is None if one lost it.
    `speck` is looked for only below TELLING_SIDE.
    """

    warp: Array
    side: int
    mismatch: float
    shift: float
    contrast: float
    shading: float
    detailed: float
    colour: float | None
    local: LocalDifference
    speck: bool

    @cached_property
    def is_still(self) -> bool:
        """Whether the warp is no more than a flip or a turn."""
        return alignment.is_still(self.warp)

    @cached_property
    def is_in_place(self) -> bool:
        return self.is_still and not alignment.nearest_orientation(self.warp)

    @cached_property
    def pan(self) -> float:
        return 0.0 if self.is_still else alignment.pan(self.warp)


def compare(
    first: Pixels, second: Pixels, warp: Array, hopeless: float, *, cut: bool
) -> Comparison:
    """Refine a warp from the sketches, and compare on the pixels of the coarser picture.

    There is no second look where the mismatch is `hopeless`. A picture that was `cut`
    out of a frame may be a pixel off, and have some of the frame on its rim.
    """
    if abs(np.linalg.det(warp)) * second.size < first.size * (1 - 1e-6):
        seen = compare(second, first, np.linalg.inv(warp), hopeless, cut=cut)
        return replace(seen, warp=np.linalg.inv(seen.warp))
    resized = first.size != second.size
    second = at_scale_of(first, second, warp)
    seen = _compared(first, second, fitted(first, second, warp).warp, resized, cut)
    misaligned = seen.local.share > 0 and (cut or not seen.is_still)
    if misaligned and seen.side > _TEXTURE_SIDE and seen.mismatch < hopeless:
        side = min(_EXACT_SIDE, max(2 * _TEXTURE_SIDE, seen.side // 2))
        return _compared(first, second, fitted(first, second, seen.warp, side).warp, resized, cut)
    return seen


def fitted(first: Pixels, second: Pixels, warp: Array, side: int = _TEXTURE_SIDE) -> alignment.Fit:
    """A warp, refined on the pictures at this side."""
    ours = shrunk(gray_of(first), side)
    return alignment.refined(ours, at_scale_of(ours, gray_of(second), warp), warp)


def _compared(first: Array, second: Array, warp: Array, resized: bool, cut: bool) -> Comparison:
    second, inside = alignment.laid_over(first, second, warp)
    moved = cut or not alignment.is_still(warp)
    if moved:
        inside = cv2.erode(inside, alignment.AROUND, iterations=RIM, borderValue=0)
    colour = colour_change(first, second, inside)
    if colour is None:
        first, second = (
            cv2.cvtColor(gray_of(each), cv2.COLOR_GRAY2RGB) for each in (first, second)
        )
    tones = levelled(first, second, inside)
    ours, theirs = gray_of(tones.ours), gray_of(tones.theirs)
    local = gray_difference(ours, theirs, inside, resampled=resized or moved)
    side = min(_TEXTURE_SIDE, max(SKETCH_SIDE, max(inside.shape) // 2))
    small = [shrunk(gray, side).astype(np.float32) for gray in (ours, theirs)]
    kept = np.ones(small[0].shape, np.uint8)
    if moved:
        kept = (shrunk(inside * np.uint8(255), side) == 255).view(np.uint8)
    detail = np.minimum(*(np.abs(cv2.Laplacian(gray, -1)) for gray in small)) * kept
    return Comparison(
        warp=warp,
        side=max(inside.shape),
        mismatch=alignment.mismatch(small[0], small[1], kept),
        shift=tones.shift,
        contrast=tones.contrast,
        shading=_shading((small[0] - small[1]) * kept, detail, max(inside.shape)),
        detailed=cv2.mean(detail)[0] ** 2 / (cv2.mean(detail * detail)[0] + 1e-6),
        colour=colour,
        local=local if local.share else colour_difference(tones.ours, tones.theirs, inside),
        speck=max(inside.shape) < TELLING_SIDE and has_speck(ours, theirs),
    )


def gray_of(pixels: Pixels) -> Array:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)


def at_scale_of(first: Array, second: Array, warp: Array) -> Array:
    """The second picture averaged down to the first's pixel size, since a warp does not average."""
    steps = np.hypot(*(warp[:2, :2] / first.shape[1::-1]).T) * second.shape[1::-1]
    if steps.max() < 1.05:
        return second
    width, height = np.rint(second.shape[1::-1] / steps.clip(1)).clip(1).astype(int)
    return cv2.resize(second, (width, height), interpolation=cv2.INTER_AREA)


def _shading(gaps: Array, detail: Array, side: int) -> float:
    """Blocks count by the detail that both have in them: a shared blank ground says nothing."""
    grid = (min(_BLOCKS, max(1, side // JPEG_BLOCK)),) * 2
    gaps, weights = (
        cv2.resize(each, grid, interpolation=cv2.INTER_AREA) for each in (gaps, detail)
    )
    return weighted_quantile(np.abs(gaps), 1 - _SPOILT, weights + 1e-3)


@dataclass(frozen=True)
class FramedPicture:
    """`box` is the part that is compared: what lies inside a letterbox, padding or strip."""

    picture: Picture
    box: Box
    format: str
    is_deep: bool

    @cached_property
    def inner(self) -> Picture:
        return self.picture.within(self.box)

    @cached_property
    def pixels(self) -> Pixels:
        return shrunk(self.inner.decoded, side_for_detail(max(self.inner.width, self.inner.height)))

    def with_frame(self) -> "FramedPicture":
        return self if self.box == WHOLE else replace(self, box=WHOLE)

    def has_writing(self) -> bool:
        """Whether the frame holds anything narrow, such as a caption or a clock."""
        gray = gray_of(self.picture.decoded)
        _, inside = alignment.laid_over(gray, gray, np.linalg.inv(alignment.cropping(*self.box)))
        strokes = cv2.absdiff(gray, cv2.medianBlur(gray, 7)) > _INK
        return bool(strokes[cv2.dilate(inside, alignment.AROUND, iterations=RIM) == 0].any())


def side_for_detail(longest: int) -> int:
    return max(_DETAIL_SIDE, longest // _MOST_SHRINKING)
