"""Which of two verified copies is the original, and whether the other was plainly made from it."""

from enum import IntEnum
from typing import NamedTuple

import cv2
import numpy as np

from pixsift.analysis.duplicates import alignment
from pixsift.analysis.duplicates.changes import oriented
from pixsift.analysis.duplicates.comparison import (
    RIM,
    Comparison,
    FramedPicture,
    at_scale_of,
    gray_of,
)
from pixsift.analysis.duplicates.quantisation import later_generation
from pixsift.analysis.duplicates.resolution import SAME_SIZE, truer
from pixsift.arrays import Array
from pixsift.picture import Picture, Pixels, shrunk


class Merit(IntEnum):
    """What an original has over its copy, the weightiest first. The numbers are stored."""

    COLOUR = 1
    VIEW = 2
    DETAIL = 3
    UNMARKED = 4
    DEPTH = 5
    TONES = 6
    SHAPE = 7
    UNFRAMED = 8
    GENERATION = 9
    CLEAN = 10


# Pictures are delivered in these formats, and seldom taken in them.
_CONVERSIONS = ("GIF", "WEBP", "AVIF")
# Content differs from a plain ground by these gray levels, over this share of a picture.
_PLAIN, _CONTENT = 5, 0.005
# A margin with less content than this share of it may be a caption, and no part of the scene.
_SCENERY = 0.4
# Saving moves no channel's mean or deviation by more gray levels.
_SAME_TONE = 1.5


class Lineage(NamedTuple):
    """`merit` is the first picture's, negated if it is the second's, and 0 where neither has any.

    If `plain`, the other adds nothing: it was made from the better one, or the two are the same.
    """

    merit: int = 0
    plain: bool = False


def lineage(first: FramedPicture, second: FramedPicture, seen: Comparison) -> Lineage:
    """`seen` compares what lies inside the frames."""
    warp, ours, theirs = seen.warp, first.inner.working, second.inner.working
    laid, inside = alignment.laid_over(ours, at_scale_of(ours, theirs, warp), warp)
    grays = gray_of(ours), gray_of(laid)
    views = _beyond(ours, theirs, warp), _beyond(theirs, ours, np.linalg.inv(warp))
    tones = [_tones(each, inside) for each in (ours, laid)]
    retoned = np.abs(tones[0] - tones[1]).max() > _SAME_TONE
    shared = _shared_parts(first.inner.decoded, second.inner.decoded, warp)
    leads = {
        Merit.COLOUR: seen.colour is None and tones[0][1, 1:].sum() - tones[1][1, 1:].sum(),
        Merit.VIEW: bool(views[0]) - bool(views[1]),
        Merit.DETAIL: truer(*shared),
        Merit.UNMARKED: seen.local.share and _less_marked(ours, laid, inside),
        Merit.DEPTH: first.is_deep - second.is_deep,
        Merit.TONES: retoned and _is_clipped(*grays[::-1], inside) - _is_clipped(*grays, inside),
        Merit.SHAPE: _unstretched(first.inner, second.inner, warp),
        Merit.UNFRAMED: int(
            np.log(alignment.filled(first.box) / alignment.filled(second.box)) / np.log(SAME_SIZE)
        ),
    }
    merits = [merit if lead > 0 else -merit for merit, lead in leads.items() if lead]
    if not merits:
        in_place = seen.is_in_place and first.picture.decoded.shape == second.picture.decoded.shape
        generation = _generation(first, second) if in_place and not retoned else None
        if generation is None:
            return Lineage(Merit.CLEAN * _cleaner(*shared))
        merits = [Merit.GENERATION * generation]
    # A frame takes nothing away, so it is no reason to hold the smaller picture as well.
    opposed = any(merit * merits[0] < 0 and abs(merit) < Merit.UNFRAMED for merit in merits)
    adds = all(views) or 0 < max(views) < _SCENERY
    # In other tones it may be another exposure, however it was cut and resized.
    return Lineage(merits[0], not (opposed or adds or retoned))


def _generation(first: FramedPicture, second: FramedPicture) -> int | None:
    """As `later_generation`, for two files of one size and tone."""
    ours, theirs = first.picture.decoded, second.picture.decoded
    formats = first.format, second.format
    if first.is_deep or second.is_deep:
        return None  # They may differ in bits that do not show.
    if np.array_equal(ours, theirs):
        # Only a lossless conversion gives a JPEG's very pixels.
        return (formats[0] == "JPEG") - (formats[1] == "JPEG")
    later = later_generation(ours, theirs) if "JPEG" in formats else None
    if later == 0 and cv2.absdiff(*(shrunk(each, 32) for each in (ours, theirs))).max() > _PLAIN:
        return None  # The terms know nothing of colour.
    return later or (formats[1] in _CONVERSIONS) - (formats[0] in _CONVERSIONS) or later


def _tones(pixels: Pixels, inside: Array) -> Array:
    """The means, and then the deviations, of luma and chroma. Fine detail is left out of them."""
    broad = cv2.cvtColor(cv2.blur(pixels, (16, 16)), cv2.COLOR_RGB2YCrCb)
    return np.array(cv2.meanStdDev(broad, mask=inside))[..., 0]


def _beyond(ours: Pixels, theirs: Pixels, warp: Array) -> float:
    """The content where the other picture does not reach."""
    reach = cv2.dilate(alignment.laid_over(ours, theirs, warp)[1], alignment.AROUND, iterations=RIM)
    return _content(cv2.medianBlur(gray_of(ours), 3)[reach == 0], reach.size)


def _is_clipped(ours: Array, theirs: Array, inside: Array) -> bool:
    """Whether the other picture has content where ours is all white or all black."""
    ends = (
        cv2.erode(inside * end.view(np.uint8), alignment.AROUND)
        for end in (ours > 255 - _PLAIN, ours < _PLAIN)
    )
    return any(_content(theirs[end > 0], ours.size) for end in ends)


def _content(values: Array, size: int) -> float:
    """The share of some of a picture's values that is no plain fill, or 0 if too few are."""
    found = np.count_nonzero(np.abs(values - np.median(values)) > _PLAIN) if len(values) else 0
    return found / len(values) if found > _CONTENT * size else 0


def _less_marked(ours: Array, theirs: Array, inside: Array) -> float:
    """Over 0 if, where the two differ most, it is the other that stands out from its ground."""
    own, other = (
        np.square(cv2.absdiff(gray, cv2.blur(gray, (15, 15))), dtype=float)
        for gray in (ours, theirs)
    )
    gaps = np.square(cv2.absdiff(ours, theirs) * inside[..., None], dtype=float)
    return float(np.vdot(gaps, other - own))


def _cleaner(*grays: Array) -> int:
    """1 if the second has far more grain where the picture is smoothest, as from dithering."""
    grains = (cv2.blur(np.abs(cv2.Laplacian(gray, cv2.CV_32F)), (9, 9)) for gray in grays)
    ours, theirs = (np.quantile(grain[::8, ::8], 0.1) for grain in grains)
    return int(theirs > 2 * ours + 1) - int(ours > 2 * theirs + 1)


def _shared_parts(ours: Pixels, theirs: Pixels, warp: Array) -> tuple[Array, Array]:
    """What both show, in gray and the same way up, each on its own pixels. A tilt is ignored."""
    upright = alignment.beyond_orientation(warp) * [[1, 0, 1], [0, 1, 1], [0, 0, 1]]
    turned = oriented(gray_of(theirs), alignment.nearest_orientation(warp))
    return _reached(gray_of(ours), np.linalg.inv(upright)), _reached(turned, upright)


def _reached(gray: Array, warp: Array) -> Array:
    corners = (warp @ [[-1, 1], [-1, 1], [1, 1]])[:2].clip(-1, 1)
    (left, right), (top, bottom) = np.rint((corners.T + 1) / 2 * gray.shape[::-1]).astype(int).T
    return gray[top:bottom, left:right]


def _unstretched(first: Picture, second: Picture, warp: Array) -> int:
    """Of two shapes of one view, the square is the stretched one."""
    across, down = np.hypot(*alignment.in_pixels(warp, first.decoded, second.decoded)[:, :2])
    stretched = max(across / down, down / across) > SAME_SIZE
    return stretched and (second.width == second.height) - (first.width == first.height)
