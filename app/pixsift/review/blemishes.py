"""Copies that only seem larger or sharper: marked, tilted, stretched or crushed.

A verified pair says how two pictures differ, but not which was changed. Their measurements do.
"""

from collections.abc import Mapping

import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.analysis.duplicates.changes import CROPPED, ORIENTATION, TILTED
from pixsift.analysis.duplicates.groups import Grouping
from pixsift.picture import WORKING_SIDE
from pixsift.review.results import Mask, Rows

Columns = Mapping[str, Array]

# Areas within this ratio are one size.
SAME_SIZE = 1.1
# Sharpness falls with area to the power 1.6 when a picture is stretched, and rises with at most
# 1.1 when it is shrunk. The line between the two leans towards keeping the larger.
DETAIL_POWER = 1.4
# A file of this share of its twin's bytes has lost detail, and its JPEG blocks only look sharp.
CRUSHED_BELOW = 0.7
_TINY = np.float32(1e-6)


def blemishes(columns: Columns, sizes: Array, grouping: Grouping) -> tuple[Mask, Mask]:
    """For each content: whether it is marked, and whether it is otherwise distorted.

    `sizes` are the bytes of each content.
    """
    marked, distorted = np.zeros((2, len(grouping.anchor)), bool)
    members = np.flatnonzero(grouping.anchor >= 0)
    if len(members):
        anchors = grouping.anchor[members]
        marked[members] = _marked(columns, members, anchors, grouping.differs[members])
        tilted = _tilted(columns, members, anchors, grouping.change[members])
        plain = (grouping.change[members] <= ORIENTATION) & ~grouping.differs[members]
        crushed = _crushed(columns, sizes, members, anchors, plain)
        distorted[members] = tilted | crushed | _stretched(columns, members, anchors)
    return marked, distorted


def _marked(columns: Columns, members: Rows, anchors: Array, differs: Mask) -> Mask:
    """A mark adds edges. So the anchor has it if all others differ, and one has fewer edges."""
    area, sharpness = columns["area"], columns["sharpness"]
    same_size = np.abs(np.log(area[members] / area[anchors])) < np.log(SAME_SIZE)
    smoother = differs & same_size & (sharpness[members] < sharpness[anchors])
    is_alone = ~_in_any(anchors, ~differs & (members != anchors))
    return np.where(is_alone & _in_any(anchors, smoother), ~smoother, differs)


def _tilted(columns: Columns, members: Rows, anchors: Array, change: Array) -> Mask:
    """The empty corners of a tilted copy spread its tones. Without them it is just the smaller."""
    askew = change & (TILTED | CROPPED) == TILTED
    if not askew.any():
        return np.asarray(askew)
    spread = columns["contrast"] / (columns["brightness"] + _TINY)
    straighter = askew & (spread[members] < spread[anchors])
    return np.where(askew, ~straighter, _in_any(anchors, straighter))


def _stretched(columns: Columns, members: Rows, anchors: Array) -> Mask:
    """Has less detail than its group's smallest. Only known where all its pixels were measured."""
    area = columns["area"][members]
    detail = columns["sharpness"][members] * area**DETAIL_POWER
    detail /= np.square(columns["contrast"][members]) + _TINY
    least_area, its_detail = np.full((2, int(anchors.max()) + 1), np.inf, np.float32)
    np.minimum.at(least_area, anchors, area)
    smallest = area == least_area[anchors]
    np.minimum.at(its_detail, anchors[smallest], detail[smallest])
    is_whole = np.maximum(columns["width"][members], columns["height"][members]) <= WORKING_SIDE
    is_larger = area > SAME_SIZE * least_area[anchors]
    return np.asarray(is_whole & is_larger & (detail < its_detail[anchors]))


def _crushed(columns: Columns, sizes: Array, members: Rows, anchors: Array, plain: Mask) -> Mask:
    """Among the `plain` members, which were only saved again, a far smaller file of one format."""
    twins = plain & (columns["format"][members] == columns["format"][anchors])
    twins &= columns["area"][members] == columns["area"][anchors]
    most = np.zeros(int(anchors.max()) + 1, sizes.dtype)
    np.maximum.at(most, anchors[twins], sizes[members[twins]])
    return np.asarray(twins & (sizes[members] < CRUSHED_BELOW * most[anchors]))


def _in_any(anchors: Array, mask: Mask) -> Mask:
    """For each member, whether one of its group is in the mask."""
    found = np.zeros(int(anchors.max()) + 1, bool)
    found[anchors[mask]] = True
    return np.asarray(found[anchors])
