"""Whether two pictures come from one source. The answer depends on those two alone."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from pixsift.analysis.duplicates.alignment import beyond_orientation
from pixsift.analysis.source_groups import starts
from pixsift.analysis.source_groups.agreement import Agreement, agreement, same_tones
from pixsift.analysis.source_groups.contents import Content, View
from pixsift.analysis.source_groups.graphics import are_one_graphic
from pixsift.analysis.source_groups.registration import Overlay, followed, overlay, refined
from pixsift.analysis.source_groups.starts import STILL, Start, likeness
from pixsift.arrays import Array

# Pictures are compared at the first side, or down to the second while their noise is over this.
_SIDE, _GRAINY_SIDE, _NOISE = 176, 88, 2.2
# Fewer cells than this agree by chance, and so does a smaller share of them.
_FEWEST_CELLS, _LEAST_AREA = 8, 0.1
# How far a warp's terms are from the identity. Within the first, a watermark or a template agrees
# too. Within the second, so do parts on one jig. The third is as far as a camera moves in a frame.
_IN_PLACE, _ON_A_JIG, _NEXT_FRAME = 0.02, 0.08, 0.6
# The share of its cells that a moved picture needs at each likeness of the sketches. Two mosaics
# with a tile in common agree in part, and are unlike as a whole.
_LIKENESS, _MOVED_AREA = (0.5, 0.8), (0.55, 0.25)
# With this share, a pair has too much detail in common to be plain, or to be parts on a jig.
_AMPLE_AREA = 0.35
# Any picture passes if the shares of its cells and of its tones add up to this.
_AREA_AND_TONES = 0.9
# Scans and plots have one channel, and many look-alikes. On a jig, they need these two shares,
# or else to repeat nearly all their tones.
_SCAN_AREA, _SCAN_TONES, _NEARLY_ALL = 0.25, 0.62, 0.95
# The shares of cells and tones that frames of a moving camera keep along the flow.
_FLOW_AREA, _FLOW_TONES = 0.11, 0.55
# A flow that bends one subject onto another tears their watermark, and keeps less than this share.
_KEPT_BY_FLOW = 0.85
# Over water few cells have detail. Frames whose sketches are alike need this many, and those tones.
_SMOOTH_CELLS, _SMOOTH_TONES = 5, 0.92
# On a plain ground a few cells can be one stroke. It takes this many, or that many keypoints.
_PLAIN_CELLS, _PLAIN_SUPPORT = 30, 5
# From this likeness and this support, the pixels agreed too in over 99% of real pairs that had
# moved that far. In place, it takes the last support: nearly every match must agree.
_EVIDENT_LIKENESS, _EVIDENT_SUPPORT, _OFF_THE_JIG, _EVIDENT_IN_PLACE = 0.8, 18, 0.12, 38


class Outcome(IntEnum):
    UNLIKE_SKETCHES = 0
    UNLIKE_PIXELS = 1
    TIED = 2


class Link(NamedTuple):
    """`strength` is the share of the detail that agrees, under a `warp` from first to second."""

    outcome: Outcome
    strength: float = 0.0
    warp: Array = STILL


def verify(first: Content, second: Content) -> Link | None:
    """None if a file can no longer be read."""
    promising = starts.promising(first, second)
    if evident := next((each for each in promising if _is_evident(first, second, each)), None):
        return Link(Outcome.TIED, evident.likeness, evident.warp)
    for start in promising:
        if first.view is None or second.view is None:
            return None
        if abs(np.linalg.det(start.warp)) <= 1:
            link = _on_pixels(first, second, start)
        else:
            link = _on_pixels(second, first, start._replace(warp=np.linalg.inv(start.warp)))
            link = link._replace(warp=np.linalg.inv(link.warp))
        if link.outcome == Outcome.TIED:
            return link
    return Link(Outcome.UNLIKE_PIXELS if promising else Outcome.UNLIKE_SKETCHES)


def _is_evident(first: Content, second: Content, start: Start) -> bool:
    """Whether keypoints and sketches leave no doubt, so that neither file is decoded.

    Gray scans and plain graphics have look-alikes that only their pixels tell apart.
    """
    if start.likeness < _EVIDENT_LIKENESS or start.support < _EVIDENT_SUPPORT:
        return False
    if first.may_be_plain or second.may_be_plain:
        return False
    if np.abs(beyond_orientation(start.warp) - STILL).max() > _OFF_THE_JIG:
        return True
    return start.support >= _EVIDENT_IN_PLACE and not (first.is_gray and second.is_gray)


def _on_pixels(part: Content, whole: Content, start: Start) -> Link:
    """`part` is the picture with the narrower view."""
    ours, theirs = part.view, whole.view
    assert ours and theirs
    warp = start.warp if start.warp is STILL else refined(ours.gray, theirs.gray, start.warp)
    side = np.clip(_NOISE / (max(ours.grain, theirs.grain) + 1e-9), _GRAINY_SIDE, _SIDE)
    both = overlay(ours.gray, theirs.gray, warp, side)
    seen, moved = agreement(both), np.abs(warp - STILL).max()
    if _is_graphic(ours, theirs, seen):
        enough = _FEWEST_CELLS if start.support >= _PLAIN_SUPPORT else _PLAIN_CELLS
        tied = seen.cells >= enough and are_one_graphic(part, whole, warp, seen.detail)
    elif moved <= _ON_A_JIG and ours.is_monochrome and theirs.is_monochrome:
        needed = _SCAN_TONES if seen.area >= _SCAN_AREA else _NEARLY_ALL
        tied = _covers(seen, _LEAST_AREA) and same_tones(both) >= needed
    else:
        alike = likeness(part.sketch, whole.sketch, warp)
        area = float(np.interp(alike, _LIKENESS, _MOVED_AREA))
        is_steady = moved <= _ON_A_JIG and alike >= _LIKENESS[1]
        tied = (
            (moved > _IN_PLACE and _covers(seen, max(area, _AMPLE_AREA * (moved <= _ON_A_JIG))))
            or (_covers(seen, _LEAST_AREA) and seen.area + same_tones(both) >= _AREA_AND_TONES)
            or (moved <= _NEXT_FRAME and part.size == whole.size and _flows(both, seen, is_steady))
        )
    return Link(Outcome.TIED if tied else Outcome.UNLIKE_PIXELS, seen.detail, warp)


def _is_graphic(ours: View, theirs: View, seen: Agreement) -> bool:
    """Padding or a cover makes one picture of a pair plain, and noise makes one less so."""
    return (all if seen.area >= _AMPLE_AREA else any)((ours.is_plain, theirs.is_plain))


def _covers(seen: Agreement, area: float) -> bool:
    return seen.cells >= _FEWEST_CELLS and seen.area >= area


def _flows(both: Overlay, seen: Agreement, is_steady: bool) -> bool:
    """Whether they are frames of a moving camera, in which near things move further."""
    if seen.cells < 1:
        return False
    both = followed(both)
    if (tones := same_tones(both, loosely=True)) < _FLOW_TONES:
        return False
    along = agreement(both)
    is_smooth = is_steady and tones >= _SMOOTH_TONES and along.cells >= _SMOOTH_CELLS
    return (is_smooth or _covers(along, _FLOW_AREA)) and along.area >= _KEPT_BY_FLOW * seen.area
