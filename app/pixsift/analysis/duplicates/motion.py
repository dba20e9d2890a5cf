"""Whether anything moved between two frames of a fixed camera.

Two frames are two exposures, so more differs than between two copies of a file: the light, a
slight wobble, and glints. Light is soft, and a thing that moved has an edge.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates.alignment import AROUND, laid_over
from pixsift.analysis.duplicates.comparison import RIM
from pixsift.analysis.duplicates.differences import Envelopes
from pixsift.arrays import Array, Columns
from pixsift.picture import Pixels

# The share of a side by which wind or a passing step moves a fixed camera.
_WOBBLE = 0.008
# Frames shrunk to this scale have lost their noise, and a blur would only fade small things.
_AVERAGED = 0.4
# Light is followed on a grid of this many cells along the longer side, so only where it is broad.
_CELLS = 32
# The most by which exposure changes all of a frame, and a shadow a part of it, as ratios.
_EXPOSURE, _SHADOW = 1.3, 1.25
# Gray levels added to both sides of a ratio, which says little near black.
_NEAR_BLACK = 8
# Shadows are uneven, so this share of one is allowed besides. Past these levels it may be smoke.
_UNEVEN, _HAZE = 0.2, 3
# A move must exceed these levels, plus the noise up to a bound, plus a share of the contrast
# around it, which a codec draws anew at each key frame.
_FAINTEST, _FAINTEST_COLOUR, _MOST_NOISE, _EDGE_SHARE = 6, 8, 4.0, 0.12
# A gap counts in full where it sets in within this window, and by this share where it is softer.
_EDGE, _SOFT = np.ones((5, 5), np.uint8), 0.6
# Levels past the allowance are summed over a place of this size. Codecs leave less than this sum.
_PLACE, _STRAY = (11, 11), 20
# A glint is narrower than this many of the camera's pixels, and within this many half widths of a
# highlight that both frames have: one this bright, and this far above its ground.
_GLINT_WIDTH, _GLINT_REACH, _WHITE, _HIGHLIGHT = 7, 5, 200, 50
# Around a glint, highlights average less than this. Its halo lifts the ground by less than these
# gray levels, and by less than this part of its own height.
_SMOOTH, _HALO, _HALO_PART = 10, 25, 3

# The range of gray levels over which noise and wobble spread the gaps between sketches of a still
# scene, and the range past which something has surely moved.
STILL_WITHIN, _SURELY_MOVED = 24, 40
# Links whose sketches fit the processor's cache.
_BLOCK = 128


class Motion(NamedTuple):
    """Up to a `moved` of 1, no thing did. Unless `relit`, not even a shadow or a glint."""

    moved: float
    relit: bool


def is_wobble(warp: Array) -> bool:
    """Whether a camera that moved like this still counts as fixed."""
    return _corner_shift(warp) <= _WOBBLE


def between(first: Pixels, second: Pixels, wobble: Array, scale: float) -> Motion:
    """The frames are at `scale` of their full size."""
    if shift := _corner_shift(wobble):
        rows, columns = (math.ceil(shift * side) for side in first.shape[:2])
        shared = np.s_[rows:-rows, columns:-columns]
        first, second = first[shared], laid_over(first, second, wobble)[0][shared]
    ours, theirs = (cv2.split(cv2.cvtColor(each, cv2.COLOR_RGB2YCrCb)) for each in (first, second))
    stray = _STRAY * scale
    grays = [ours[0], theirs[0]]
    if scale > _AVERAGED:
        grays = [cv2.GaussianBlur(gray, (3, 3), 0) for gray in grays]
    light, shadows = _change_of_light(*grays)
    # Each place is brightened in the frame where it is darker, since clipping cannot be undone.
    lit = _brightened(grays[0], light), _brightened(grays[1], 1 / light)
    excess = cv2.subtract(_excess(*lit, _FAINTEST), _spread(_UNEVEN * shadows, lit[0]))
    moved = with_glints = _worst_place(excess)
    if moved > stray:
        moved = _worst_place(excess * ~_glints(*lit, width=round(_GLINT_WIDTH * scale) | 1))
    if moved <= stray:
        moved = max(moved, *map(_colour_motion, ours[1:], theirs[1:]))
    return Motion(moved / stray, with_glints > stray or shadows.max() > _HAZE)


def _corner_shift(warp: Array) -> float:
    """As a share of a side."""
    return float(np.abs(warp - np.eye(3)).sum(axis=1).max() / 2)


def _colour_motion(ours: Array, theirs: Array) -> float:
    """On one plane of chroma, at the half size that video keeps. The white balance may drift."""
    ours, theirs = cv2.pyrDown(ours), cv2.pyrDown(theirs)
    drift = np.clip(cv2.mean(theirs)[0] - cv2.mean(ours)[0], -_FAINTEST_COLOUR, _FAINTEST_COLOUR)
    ours = cv2.convertScaleAbs(ours, beta=drift)
    if cv2.norm(ours, theirs, cv2.NORM_INF) <= _FAINTEST_COLOUR:
        return 0
    return _worst_place(_excess(ours, theirs, _FAINTEST_COLOUR))


def _change_of_light(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """For each cell: the ratio of their light to ours, and how many levels of it are shadow."""
    own, other = _cells(ours) + _NEAR_BLACK, _cells(theirs) + _NEAR_BLACK
    ratios = cv2.medianBlur(other / own, 3)
    exposure = float(np.clip(np.median(ratios), 1 / _EXPOSURE, _EXPOSURE))
    ratios = ratios.clip(exposure / _SHADOW, exposure * _SHADOW)
    return ratios, np.abs(ratios - exposure) * own


def _cells(gray: Array) -> Array:
    rows, columns = (max(1, round(side * _CELLS / max(gray.shape))) for side in gray.shape)
    return cv2.resize(gray.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)


def _spread(cells: Array, over: Array) -> Array:
    return cv2.resize(cv2.convertScaleAbs(cells), over.shape[::-1])


def _brightened(gray: Array, ratios: Array) -> Array:
    gain = _spread(255 * (ratios - 1).clip(0), gray)
    lifted = cv2.convertScaleAbs(gray, beta=_NEAR_BLACK)
    return cv2.add(gray, cv2.multiply(lifted, gain, scale=1 / 255))


def _excess(ours: Array, theirs: Array, faintest: int) -> Array:
    """Each pixel's gap past the allowance."""
    near = Envelopes.of(ours, theirs)
    gaps, contrast = near.gaps(), near.contrast()
    sudden = cv2.subtract(gaps, cv2.erode(gaps, _EDGE))
    gaps = cv2.max(sudden, cv2.convertScaleAbs(gaps, alpha=_SOFT))
    least = faintest + _noise(ours, theirs, contrast)
    allowed = cv2.convertScaleAbs(cv2.dilate(contrast, AROUND), alpha=_EDGE_SHARE, beta=least)
    return cv2.subtract(gaps, allowed)


def _noise(ours: Array, theirs: Array, contrast: Array) -> float:
    """The mean gap where the picture is plain, and so no wobble shows."""
    step = 1 + min(ours.shape) // 48
    ours, theirs, contrast = (each[::step, ::step] for each in (ours, theirs, contrast))
    return min(_MOST_NOISE, float(cv2.absdiff(ours, theirs)[contrast <= contrast.mean()].mean()))


def _worst_place(excess: Array) -> float:
    """Not along the rim, where a wobble brings in what the other frame never saw."""
    excess = excess[RIM:-RIM, RIM:-RIM]
    if not excess.any():
        return 0
    return float(cv2.boxFilter(excess, cv2.CV_16U, _PLACE, normalize=False).max())


def _glints(ours: Array, theirs: Array, width: int) -> Array:
    """Where a narrow highlight came or went beside a lasting one, as on glass or metal."""
    narrow = np.ones((width, width), np.uint8)
    grounds = [cv2.morphologyEx(gray, cv2.MORPH_OPEN, narrow) for gray in (ours, theirs)]
    lasting = cv2.min(cv2.subtract(ours, grounds[0]), cv2.subtract(theirs, grounds[1]))
    highlights = lasting * (cv2.min(ours, theirs) >= _WHITE)
    is_shiny = cv2.dilate(highlights, narrow, iterations=_GLINT_REACH) >= _HIGHLIGHT
    # In hair or foliage, highlights also go because something is in front of them.
    is_smooth = cv2.blur(lasting, (4 * width + 3,) * 2) < _SMOOTH
    # Whatever is dark or wide changes the ground too.
    peak, ground = (
        cv2.dilate(cv2.absdiff(*pair), narrow, iterations=2) for pair in ([ours, theirs], grounds)
    )
    return np.asarray(is_shiny & is_smooth & (ground < np.minimum(_HALO, peak // _HALO_PART)))


def still_runs(sketches: Array, next_is_same_video: Array) -> Columns:
    """Each row's `video`, and each frame `matched` with the next if their sketches are alike.

    A frame's own candidates all lie between the same two key frames, so by those alone a long run
    would fall into many groups. A file is a video of its own.
    """
    rows = np.flatnonzero(next_is_same_video).astype(np.int32)
    links = np.stack([rows, rows + 1])
    matched = links[:, sketch_gaps(sketches, links) <= STILL_WITHIN].T
    return {
        "video": np.append(0, ~next_is_same_video).cumsum(dtype=np.int32),
        "matched": np.ascontiguousarray(matched),
        "matched_distance": np.zeros(len(matched), np.float16),
    }


def sketch_gaps(sketches: Array, ends: Array) -> Array:
    """For (2, n) links, the range of the gaps that no change of light explains, in gray levels."""
    ranges = np.empty(ends.shape[1], np.float32)
    for start in range(0, len(ranges), _BLOCK):
        both = sketches[ends[:, start : start + _BLOCK]].astype(np.float32)
        light = both.mean(axis=(2, 3), keepdims=True) + 1
        ours, theirs = both * (light.mean(axis=0) / light)
        gaps = ours - theirs
        beside = gaps[:, :-2, 1:-1] + gaps[:, 2:, 1:-1] + gaps[:, 1:-1, :-2] + gaps[:, 1:-1, 2:]
        ranges[start : start + _BLOCK] = np.ptp(gaps[:, 1:-1, 1:-1] - beside / 4, axis=(1, 2))
    return ranges


def surely_differ(corpus: Corpus, first: int, second: int) -> bool:
    gaps = sketch_gaps(required(corpus, "sketch"), np.array([[first], [second]]))
    return bool(gaps[0] > _SURELY_MOVED)


def in_one_video(corpus: Corpus, ends: Array) -> Array:
    """For each of (2, n) links, whether both ends are frames of the same video."""
    video = corpus.column("video")
    return np.zeros(ends.shape[1], np.bool_) if video is None else video[ends[0]] == video[ends[1]]
