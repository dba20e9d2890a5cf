"""What is kept of each picture for finding its copies: a small gray sketch, and two digests."""

from collections.abc import Sequence

import cv2
import numpy as np

from pixsift.analysis.duplicates import views
from pixsift.analysis.duplicates.views import SKETCH_SIDE
from pixsift.arrays import Array
from pixsift.picture import Picture

VERSION = "4"
FINGERPRINTS = ("sketch", "outline", "phash")


def fingerprint(pictures: Sequence[Picture]) -> dict[str, Array]:
    """For each picture a 32 x 32 `sketch`, its 64-byte `outline` and its 8-byte `phash`."""
    sketches = np.empty((len(pictures), SKETCH_SIDE, SKETCH_SIDE), np.uint8)
    for row, picture in enumerate(pictures):
        sketches[row] = _sketch(picture)
    return {
        "sketch": sketches,
        "outline": views.outlines(views.spectra(views.tamed(sketches), views.WHOLE)[:, 0]),
        "phash": _bits(views.spectra(sketches, views.WHOLE, taper=0)[:, 0]),
    }


def hashes_of_views(sketches: Array, *, cropped: bool) -> Array:
    """(n, views, 8): the pHash of each flip and turn, each upright crop, and without highlights."""
    spectra = views.spectra(sketches, views.LIGHT_CROPS if cropped else views.WHOLE, taper=0)
    tamed = views.spectra(views.tamed(sketches), views.WHOLE, taper=0)
    return _bits(np.hstack([views.in_all_orientations(spectra[:, 0]), spectra[:, 1:], tamed]))


def _sketch(picture: Picture) -> Array:
    gray = cv2.cvtColor(picture.working, cv2.COLOR_RGB2GRAY)
    how = cv2.INTER_AREA if min(gray.shape) >= SKETCH_SIDE else cv2.INTER_CUBIC
    return cv2.resize(gray, (SKETCH_SIDE, SKETCH_SIDE), interpolation=how)


def _bits(spectra: Array) -> Array:
    """pHash: which terms lie above their median."""
    lower_median = np.sort(spectra, axis=-1)[..., views.TERMS // 2 - 1, None]
    return np.packbits(spectra > lower_median, axis=-1)
