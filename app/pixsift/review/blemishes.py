"""Copies that only seem larger or sharper than their original: marked, tilted or stretched ones.

A verified pair says how two pictures differ, but not which was changed. Their measurements do.
"""

from collections.abc import Mapping

import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.analysis.duplicates.changes import CROPPED, TILTED
from pixsift.analysis.duplicates.groups import Grouping
from pixsift.picture import WORKING_SIDE
from pixsift.review.results import Mask, Rows

Columns = Mapping[str, Array]

# Areas within this ratio are one size.
SAME_SIZE = 1.1
# Sharpness falls with area to the power 1.6 when a picture is stretched, and rises with at most
# 1.1 when it is shrunk. The line between the two leans towards keeping the larger.
DETAIL_POWER = 1.4
_TINY = np.float32(1e-6)


def blemishes(columns: Columns, grouping: Grouping) -> tuple[Mask, Mask]:
    """For each content: whether it is marked, and whether it is tilted or stretched."""
    marked, distorted = np.zeros((2, len(grouping.anchor)), bool)
    members = np.flatnonzero(grouping.anchor >= 0)
    if len(members):
        anchors = grouping.anchor[members]
        marked[members] = _marked(columns, members, anchors, grouping.differs[members])
        tilted = _tilted(columns, members, anchors, grouping.change[members])
        distorted[members] = tilted | _stretched(columns, members, anchors)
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


def _in_any(anchors: Array, mask: Mask) -> Mask:
    """For each member, whether one of its group is in the mask."""
    found = np.zeros(int(anchors.max()) + 1, bool)
    found[anchors[mask]] = True
    return np.asarray(found[anchors])
