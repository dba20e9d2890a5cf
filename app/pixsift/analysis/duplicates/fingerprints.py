"""What is kept of each picture for finding its copies, and its quick comparison under every flip,
turn and a grid of crops.

A sketch is the picture in gray at 32 px. Its outline is its lowest cosine frequencies, as in pHash
before it is cut to bits. Sums run over numbers that floats hold exactly, so no result depends on
the batch or on threads.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import cv2
import numpy as np

from pixsift.analysis.duplicates.changes import ORIENTATIONS, oriented
from pixsift.arrays import Array
from pixsift.picture import Picture

VERSION = "4"
FINGERPRINTS = ("sketch", "outline", "phash")

# pHash's own sizes: the 8 x 8 lowest frequencies of a 32 px square.
SKETCH_SIDE = 32
_WAVES = 8
TERMS = _WAVES**2
# Parts of a side, widest first. A search uses the first one, the first four, or all.
_SPANS = ((0, 1), (0, 0.84), (0.08, 0.92), (0.16, 1), (0, 0.7), (0.15, 0.85), (0.3, 1))
WHOLE, LIGHT_CROPS, ALL_CROPS = 1, 4, 7
# The windows of ALL_CROPS as ((top, bottom), (left, right)), the whole picture first.
WINDOWS = tuple(product(_SPANS, _SPANS))

_DOWN, _ACROSS = np.divmod(np.arange(TERMS), _WAVES)
_SWAPPED = _ACROSS * _WAVES + _DOWN
# Photographs are mostly low frequencies; without a lift, every sky would match every other.
_LIFT = (np.hypot(_DOWN, _ACROSS) ** 0.6).astype(np.float32)
_LENGTH = 127
# Highlights lie a margin above the 15th to 85th percentile of 256 samples, and keep this share.
_BODY, _MARGIN, _HELD = [38, 217], 2, 1 / 8
# Borders count for less: frames and the filled corners of a tilt lie there.
_TAPER = 0.5


def fingerprint(pictures: Sequence[Picture]) -> dict[str, Array]:
    """For each picture a 32 x 32 `sketch`, its 64-byte `outline` and its 8-byte `phash`."""
    sketches = np.empty((len(pictures), SKETCH_SIDE, SKETCH_SIDE), np.uint8)
    for row, picture in enumerate(pictures):
        sketches[row] = _sketch(picture)
    return {
        "sketch": sketches,
        "outline": outlines(spectra(dim_highlights(sketches), WHOLE)[:, 0]),
        "phash": _bits(spectra(sketches, WHOLE, taper=0)[:, 0]),
    }


def hashes_of_views(sketches: Array, *, cropped: bool) -> Array:
    """(n, views, 8): the pHash of each flip and turn, each upright crop, and without highlights."""
    plain = spectra(sketches, LIGHT_CROPS if cropped else WHOLE, taper=0)
    dimmed = spectra(dim_highlights(sketches), WHOLE, taper=0)
    return _bits(np.hstack([in_all_orientations(plain[:, 0]), plain[:, 1:], dimmed]))


def _sketch(picture: Picture) -> Array:
    gray = cv2.cvtColor(picture.working, cv2.COLOR_RGB2GRAY)
    how = cv2.INTER_AREA if min(gray.shape) >= SKETCH_SIDE else cv2.INTER_CUBIC
    return cv2.resize(gray, (SKETCH_SIDE, SKETCH_SIDE), interpolation=how)


def _bits(spectrum: Array) -> Array:
    """pHash: which terms lie above their median."""
    lower_median = np.sort(spectrum, axis=-1)[..., TERMS // 2 - 1, None]
    return np.packbits(spectrum > lower_median, axis=-1)


def dim_highlights(sketches: Array) -> Array:
    """Sketches with their highlights held down, so that a white caption is not all there is."""
    values = np.sort(sketches[:, ::2, ::2].reshape(len(sketches), -1), axis=1, kind="stable")
    low, high = values[:, _BODY].astype(np.int16).T[..., None, None]
    fence = (high + (high - low) // 4 + _MARGIN).astype(np.float32)
    pixels = sketches.astype(np.float32)
    held = pixels * np.float32(_HELD)
    held += fence * np.float32(1 - _HELD)
    return np.asarray(np.minimum(pixels, held, out=held))


def spectra(sketches: Array, spans: int, *, taper: float = _TAPER) -> Array:
    """(n, windows, 64): the lowest frequencies of each window that the first `spans` make."""
    cosines = _cosines(taper)[: spans * _WAVES]
    both = (cosines @ sketches.astype(np.float64) @ cosines.T).astype(np.float32)
    windows = both.reshape(len(sketches), spans, _WAVES, spans, _WAVES).swapaxes(2, 3)
    return np.asarray(windows.reshape(len(sketches), spans**2, TERMS))


@cache
def _cosines(taper: float) -> Array:
    """Each span's cosines over the sketch's pixels, fading toward the span's ends."""
    steps = 64
    points = (np.arange(SKETCH_SIDE * steps) + 0.5) / (SKETCH_SIDE * steps)
    blocks = []
    for start, end in _SPANS:
        angles = np.pi * (points - start) / (end - start)
        weights = (angles > 0) * (angles < np.pi) * np.abs(np.sin(angles)) ** taper
        waves = np.cos(np.arange(_WAVES)[:, None] * angles)
        waves[1:] -= np.average(waves[1:], axis=1, weights=weights)[:, None]
        # Rounding the running sum makes each wave add up to zero, so that flat stays flat.
        sums = np.round(2**9 * (waves * weights).cumsum(axis=1)[:, steps - 1 :: steps])
        blocks.append(np.diff(sums, prepend=0))
    return np.vstack(blocks)


def in_all_orientations(spectrum: Array) -> Array:
    """(..., 64) to (..., orientations, 64). A flip only changes signs, and a turn swaps axes."""
    # Orientations alternate between even and odd numbers of quarter turns.
    pairs = np.concatenate([spectrum, spectrum[..., _SWAPPED]], axis=-1)[..., None, :]
    turned = pairs * _signs().reshape(-1, 2 * TERMS)
    return np.asarray(turned.reshape(*spectrum.shape[:-1], len(ORIENTATIONS), TERMS))


@cache
def _signs() -> Array:
    """A wave of odd order changes sign along an axis that an orientation reverses."""
    corners = np.array([oriented(np.arange(4).reshape(2, 2), code) for code in ORIENTATIONS])
    down, across = (np.sign(corners[:, y, x] - corners[:, 0, 0]) for y, x in ((1, 0), (0, 1)))
    return np.asarray(down[:, None] ** _DOWN * across[:, None] ** _ACROSS, np.float32)


def outlines(spectrum: Array) -> Array:
    """Spectra as int8 of one length, so that a dot product is a correlation. Flat gives zeros."""
    lifted = spectrum * _LIFT
    length = np.sqrt(np.square(lifted).sum(axis=-1, keepdims=True))
    return np.asarray(np.rint(lifted * (_LENGTH / np.maximum(length, 1))), np.int8)


def in_place(ours: Array, theirs: Array) -> Array:
    """One minus the correlation of outlines, as they lie."""
    return np.asarray(np.square(ours.astype(np.float32) - theirs).sum(axis=-1) / (2 * _LENGTH**2))


def distances(windows: Array, others: Array) -> Array:
    """One minus the correlation of (n, windows, 64) outlines with (n, k, 64) others.

    The result is (n, k, windows * orientations); the orientation is applied to the window.
    """
    ours, theirs = windows.astype(np.float32), others.astype(np.float32)
    their_squares = np.square(theirs).sum(axis=2, keepdims=True)
    # The unused first term carries our squares, so that one product gives all that varies.
    ours[..., 0], theirs[..., 0] = np.square(ours).sum(axis=2), -0.5
    turned = in_all_orientations(ours).reshape(len(ours), -1, TERMS)
    squares = (-2 * theirs) @ turned.swapaxes(1, 2)
    squares += their_squares
    squares /= 2 * _LENGTH**2
    return np.asarray(squares)
