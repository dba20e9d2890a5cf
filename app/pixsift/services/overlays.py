"""Where a cropped, framed or tilted copy lies on its keeper. A scan stores no warp."""

from contextlib import suppress

import cv2
import numpy as np

from pixsift.analysis.duplicates.alignment import between_files, fit_sketches, refined
from pixsift.analysis.duplicates.fingerprints import fingerprint
from pixsift.analysis.framing import find_box
from pixsift.decoding.encoding import THUMBNAIL_SIDE
from pixsift.decoding.images import read_picture
from pixsift.errors import PixsiftError
from pixsift.services.pictures import Pictures

# Halfway from a perfect copy to an unrelated picture. Past it, the fit has gone astray.
WORST_MISMATCH = 0.5


def warp_onto_keeper(pictures: Pictures, copy_id: int, keeper_id: int) -> list[list[float]] | None:
    """The affine map from the copy to the keeper, each spanning -1 to 1. None if none is found."""
    with suppress(PixsiftError):
        rows = map(pictures.results.row_of, (keeper_id, copy_id))
        both = [read_picture(pictures.thumbnail(row), THUMBNAIL_SIDE) for row in rows]
        boxes = [find_box(each) for each in both]
        both = [each.within(box) for each, box in zip(both, boxes, strict=True)]
        keeper, copy = (cv2.cvtColor(each.working, cv2.COLOR_RGB2GRAY) for each in both)
        fit = refined(keeper, copy, fit_sketches(*fingerprint(both)["sketch"]).warp)
        if fit.mismatch < WORST_MISMATCH:
            warp = np.linalg.inv(between_files(boxes[0], boxes[1], fit.warp))
            return [[float(value) for value in row] for row in warp[:2]]
    return None
