"""Scores of exposure: dark, overexposed and washed out."""

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.stack import WHITE, Columns, Floats, Stack, outlines, tones_at, totals

# A channel this high has hit the top of its range; JPEG's rounding takes off a few tones.
CLIPPED = 252
# So has a vivid colour. Pure red and blue stay under the first luma and do not count; a blue sky
# stays under the second and counts half.
LUMAS = (100, 200)
# A pixel with a channel under this is part of the subject, not of a white ground.
INK = 235
# Channels further apart than this make a colour; closer, a neutral tone with JPEG's noise.
COLOURED = 20

# Signs of burning, each as the share that alone tells a burnt photograph from a subject on white.
# About 97% of product shots, scans and charts stay under a sum of 1, and most burnt photographs
# are far over it.
ONE_CHANNEL_CLIPPED = 0.8
TWO_CHANNELS_CLIPPED = 0.06
CORNERS_FILLED = 0.25
# Side of the corner that is looked at, in pixels.
CORNER = 4
# A picture with this share of ink or less is bare white: burnt out, with no subject to excuse it.
BARE = 1e-4

# Up to this share, clipped pixels are highlights and not worth a closer look.
HIGHLIGHTS = 0.1
# A picture with this share clipped is either burnt or on white.
BRIGHT = 0.4


def dark(stack: Stack) -> Floats:
    """How high the strongest channel reaches: the mean of its very top and of its top tenth.

    So a lamp in a black frame rescues it only by half.
    """
    _, top = stack.channel_ends
    (tenth,) = tones_at(stack.channel_counts, stack.pixel_count * 9 // 10)
    return np.asarray((top.max(axis=0) + tenth.max(axis=0)) / (2 * WHITE))


def low_contrast(stack: Stack) -> Floats:
    """The range of the channel that varies most."""
    low, high = stack.channel_ends
    return np.asarray((high - low).max(axis=0) / WHITE)


def clipping(stack: Stack) -> Floats:
    """A row per picture: its clipped share, and the signs that burning caused it."""
    topped = stack.strongest >= CLIPPED
    bright, pale = (totals(topped & (stack.gray >= luma)) for luma in LUMAS)
    clipped = (bright + pale) / (2 * stack.pixel_count)
    signs = np.ones(len(clipped))
    if (ground_sized := clipped > HIGHLIGHTS).any():
        signs[ground_sized] = _signs_of_burning(stack)[ground_sized]
    return np.column_stack([clipped, signs])


def light(columns: Columns) -> Floats:
    """The share of the picture that is not burnt out. A white ground does not count as burnt.

    A dark coat on a burnt-out wall looks just like a product shot, so the set decides how much
    allowance white gets: much where most bright pictures are on a clean ground, and
    little where most are plainly burnt.
    """
    clipped, signs = columns["light"].T
    burnt = signs[clipped > BRIGHT] >= 1
    odds_of_ground = (np.count_nonzero(~burnt) + 1) / (np.count_nonzero(burnt) + 1)
    needed = min(odds_of_ground**2, odds_of_ground**0.5)
    return np.asarray(1 - clipped * np.minimum(1, signs / needed))


def _signs_of_burning(stack: Stack) -> Floats:
    """Near 0 for a subject on a white ground, and 1 or more for a burnt photograph.

    Channels clip one after another, so burning leaves pale colours, then yellow, cyan and magenta
    fringes. And a scene runs into the corners of its frame, where a subject on a ground does not.
    """
    ink = stack.weakest < INK
    coloured = stack.strongest - stack.weakest > COLOURED
    red, green, blue = (channel > INK + COLOURED // 2 for channel in stack.channels)
    one = totals(coloured & (red | green | blue))
    two = totals(coloured & ((red & green) | (red & blue) | (green & blue)))
    bare = BARE * stack.pixel_count
    inked = totals(ink) + bare
    fringes = (one / ONE_CHANNEL_CLIPPED + (two + bare) / TWO_CHANNELS_CLIPPED) / inked
    return np.asarray(fringes + _corners(ink) * _solid(ink, inked) / CORNERS_FILLED)


def _corners(ink: NDArray[np.bool_]) -> Floats:
    """The share of the four corners that is inked."""
    rows = np.concatenate([ink[:, :CORNER], ink[:, -CORNER:]], axis=1)
    corners = np.concatenate([rows[..., :CORNER], rows[..., -CORNER:]], axis=2)
    return totals(corners) / (corners.size // len(corners))


def _solid(ink: NDArray[np.bool_], inked: Floats) -> Floats:
    """1 where the ink lies in patches, down to 0 for the thin strokes of text and drawings."""
    return np.maximum(0, 1 - outlines(ink) / inked)
