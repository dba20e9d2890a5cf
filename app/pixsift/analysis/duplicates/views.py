"""A quick comparison of sketches under every flip, turn and a grid of crops.

An outline is a sketch's lowest cosine frequencies, as in pHash before it is cut to bits. Sums run
over numbers that floats hold exactly, so no result depends on the batch or on threads.
"""

from functools import cache
from itertools import product

import numpy as np

from pixsift.analysis.duplicates.changes import ORIENTATIONS, oriented
from pixsift.arrays import Array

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


def tamed(sketches: Array) -> Array:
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
