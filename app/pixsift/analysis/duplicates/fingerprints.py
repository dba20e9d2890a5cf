"""What is kept of each picture for finding its copies: a small gray sketch and its pHashes."""

from collections.abc import Sequence

import cv2
import numpy as np

from pixsift.analysis.corpus import Array
from pixsift.analysis.duplicates.changes import ORIENTATIONS, oriented
from pixsift.picture import Picture

VERSION = "1"
FINGERPRINTS = ("sketch", "phash")

# pHash's own sizes: the 8 x 8 lowest frequencies of a 32 px square.
SKETCH_SIDE = 32
HASH_SIDE = 8
# Whole-number cosines make every sum exact, so no hash depends on its batch or on the processor.
_COSINES = np.round(
    2**16
    * np.cos(np.pi * np.outer(np.arange(HASH_SIDE), np.arange(SKETCH_SIDE) + 0.5) / SKETCH_SIDE)
)


def fingerprint(pictures: Sequence[Picture]) -> dict[str, Array]:
    """`sketch` is (n, 32, 32) gray. `phash` is (n, 8, 8): eight bytes for each orientation."""
    sketches = np.empty((len(pictures), SKETCH_SIDE, SKETCH_SIDE), np.uint8)
    for row, picture in enumerate(pictures):
        sketches[row] = _sketch(picture)
    return {"sketch": sketches, "phash": _hashes(sketches)}


def _sketch(picture: Picture) -> Array:
    gray = cv2.cvtColor(picture.working, cv2.COLOR_RGB2GRAY)
    return cv2.resize(gray, (SKETCH_SIDE, SKETCH_SIDE), interpolation=cv2.INTER_AREA)


def _hashes(sketches: Array) -> Array:
    spectra = np.stack(
        [_COSINES @ oriented(sketches, code, axes=(1, 2)) @ _COSINES.T for code in ORIENTATIONS], 1
    ).reshape(len(sketches), len(ORIENTATIONS), HASH_SIDE**2)
    return np.packbits(spectra > np.median(spectra, axis=2, keepdims=True), axis=2)
