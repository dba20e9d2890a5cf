"""Where a cropped, framed or tilted copy lies on its keeper. A scan stores no warp."""

from contextlib import suppress
from operator import attrgetter

import cv2
import numpy as np

from pixsift.analysis.duplicates.alignment import Fit, between_files, fit_sketches, refined
from pixsift.analysis.duplicates.fingerprints import fingerprint
from pixsift.analysis.framing import find_box
from pixsift.decoding.encoding import THUMBNAIL_SIDE
from pixsift.decoding.images import read_picture
from pixsift.errors import PixsiftError
from pixsift.picture import WHOLE, Box, Picture
from pixsift.services.pictures import Pictures

# Halfway from a perfect copy to an unrelated picture. Past it, the fit has gone astray.
WORST_MISMATCH = 0.5


def warp_onto_keeper(pictures: Pictures, copy_id: int, keeper_id: int) -> list[list[float]] | None:
    """The affine map from the copy to the keeper, each spanning -1 to 1. None if none is found."""
    with suppress(PixsiftError):
        rows = map(pictures.results.row_of, (keeper_id, copy_id))
        both = [read_picture(pictures.thumbnail(row), THUMBNAIL_SIDE) for row in rows]
        # A frame may have been found in only one of two files that are the same as a whole.
        framings = dict.fromkeys([(WHOLE, WHOLE), (find_box(both[0]), find_box(both[1]))])
        fit = min((_fit_within(both, *boxes) for boxes in framings), key=attrgetter("mismatch"))
        if fit.mismatch < WORST_MISMATCH:
            return [[float(value) for value in row] for row in np.linalg.inv(fit.warp)[:2]]
    return None


def _fit_within(files: list[Picture], first: Box, second: Box) -> Fit:
    """Its warp is between the whole files."""
    parts = list(map(Picture.within, files, (first, second)))
    keeper, copy = (cv2.cvtColor(each.working, cv2.COLOR_RGB2GRAY) for each in parts)
    fit = refined(keeper, copy, fit_sketches(*fingerprint(parts)["sketch"]).warp)
    return Fit(between_files(first, second, fit.warp), fit.mismatch)
