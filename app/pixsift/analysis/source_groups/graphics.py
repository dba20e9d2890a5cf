"""Pages, drawings and products on a plain ground, of which two can differ in a few strokes."""

import cv2
import numpy as np

from pixsift.analysis.duplicates.alignment import laid_over
from pixsift.analysis.duplicates.comparison import gray_of
from pixsift.analysis.duplicates.differences import gray_difference
from pixsift.analysis.duplicates.photometry import colour_change
from pixsift.analysis.source_groups.agreement import tone_matched
from pixsift.analysis.source_groups.contents import Content
from pixsift.analysis.source_groups.registration import overlay
from pixsift.arrays import Array

# The share of the detail that must agree: to go on to the strokes, and to do without them.
_SOME_DETAIL, _MOST_DETAIL = 0.5, 0.7
# A scanner's bed turns a page by less than this, in radians.
_ASKEW = 0.06
# Past these, they are one product in two colours, and one form with two entries.
_COLOUR, _MUTUAL = 0.35, 0.1
# Print can be read at this side.
_SIDE = 800
# What a turn or a cover fills in is darker than this, and wider than a stroke.
_BLACK, _STROKE = 16, np.ones((9, 9), np.uint8)


def are_one_graphic(part: Content, whole: Content, warp: Array, detail: float) -> bool:
    """One product in two colours is not, and nor is one form with two entries.

    Strokes do not outlast a turn or speckle, but then neither happens to a look-alike by itself.
    """
    views = [view for view in (part.view, whole.view) if view]
    turned = max(abs(warp[0, 1]), abs(warp[1, 0])) > _ASKEW or min(warp.diagonal()) < 0
    edited = turned or any(view.is_speckled for view in views)
    if detail < (_MOST_DETAIL if edited else _SOME_DETAIL):
        return False
    ours, theirs = (view.colours for view in views)
    if (colour_change(ours, *laid_over(ours, theirs, warp)) or 0) > _COLOUR:
        return False
    return edited or _same_strokes(part, whole, warp)


def _same_strokes(part: Content, whole: Content, warp: Array) -> bool:
    """Whether no more than one has strokes of its own."""
    first, second = part.pixels(_SIDE), whole.pixels(_SIDE)
    if first is None or second is None:
        return False
    ours, theirs, reach = overlay(gray_of(first), gray_of(second), warp, _SIDE)
    filled = cv2.erode((cv2.min(ours, theirs) < _BLACK).view(np.uint8), _STROKE) | (1 - reach)
    inside = 1 - cv2.dilate(filled, _STROKE, iterations=2)
    if not inside.any():
        return False
    theirs = tone_matched(theirs, ours[inside > 0], theirs[inside > 0])
    found = gray_difference(ours, theirs, inside, resampled=True)
    return found.mutual < _MUTUAL
