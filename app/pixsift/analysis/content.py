"""Scores of what a picture holds: anything at all, any edge, and any colour."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.stack import WHITE, Columns, Floats, Stack, outlines, tones_at, totals

# A pixel stands out from the ground when it differs by this share of the greatest difference...
STANDS_OUT = 0.1
# ...or by this many tones, which is more than JPEG's ringing beside a hard edge.
PLAIN_DIFFERENCE = 12

# A ground this light can be paper.
PAPER = 200
# A solid patch has an outline about as long as its box's, and hardly ever this many times that.
SOLID_OUTLINE = 1.5

# A range of tones under this share of the set's usual range fades into noise on a blank frame.
FAINT = 0.07

# Channels this many tones apart make a colour that nobody would call gray.
FULL_COLOUR = 64

# Rounding, JPEG's blocks and a sensor's noise in the dark stay within this many tones.
NOTHING = 8
# In a set that is soft by nature, an edge must also be this many times weaker than is usual.
WEAKER = 5


def extent(stack: Stack) -> Floats:
    """The share of the rows, or of the columns if that is more, with anything but the ground.

    The ground is the median tone. Extent, not area: a pen on white covers little, but spans the
    frame. Writing on paper counts for more than its size, by the length of its outline.
    """
    gray = stack.gray
    ground = tones_at(stack.gray_counts, stack.pixel_count // 2)[0][:, None]
    reaches = [np.maximum(gray.max(axis) - ground, ground - gray.min(axis)) for axis in (2, 1)]
    enough = np.minimum(STANDS_OUT * reaches[0].max(axis=1, keepdims=True), PLAIN_DIFFERENCE)
    rows, columns = (totals(reach > enough) for reach in reaches)
    shares = np.maximum(rows / gray.shape[1], columns / gray.shape[2])
    if (paper := (ground[:, 0] >= PAPER) & (shares > 0) & (shares < 1)).any():
        ink = gray[paper] < (ground - enough)[paper, None]
        shares[paper] *= np.maximum(
            1, outlines(ink) / (2 * (rows + columns)[paper] * SOLID_OUTLINE)
        )
    return np.asarray(np.minimum(1, shares))


def low_information(columns: Columns) -> Floats:
    """The subject's extent, less where it is far fainter than is usual in this set."""
    ranges = columns["low_contrast"]
    faint = max(FAINT * float(np.median(ranges)), 1 / WHITE)
    return np.asarray(columns["low_information"] * np.clip(ranges / faint, 0, 1))


def grayscale(stack: Stack) -> Floats:
    """How far apart the channels are in the most colourful pixel."""
    colour = (stack.strongest - stack.weakest).max(axis=(1, 2))
    return np.asarray(np.minimum(1, colour / FULL_COLOUR))


def strongest_edge(stack: Stack) -> Floats:
    """The Laplacian's peak, in tones. The noise of a black frame counts as 0."""
    edges = np.array([cv2.norm(laplacian, cv2.NORM_INF) for laplacian in stack.laplacians])
    for row in np.flatnonzero(edges <= NOTHING).tolist():
        # A large file's fine texture is gone at the working size.
        if (closeup := stack.pictures[row].closeup) is not None:
            edges[row] = max(edges[row], cv2.norm(cv2.Laplacian(closeup, cv2.CV_16S), cv2.NORM_INF))
    return np.asarray(edges * (stack.strongest.max(axis=(1, 2)) > NOTHING))


def is_empty(columns: Columns) -> NDArray[np.bool_]:
    # What was taken for a frame or for speckle may be the subject: a flag's stripes, or stars.
    edges = np.where(columns["is_trimmed"], np.float32(WHITE), columns["strongest_edge"])
    return np.asarray(edges <= min(NOTHING, np.median(edges) / WEAKER))


def blurry(columns: Columns) -> Floats:
    """Lower for a smear, which has too little detail left for the ratio to show it."""
    is_smear = is_empty(columns) & (columns["low_contrast"] > 2 * NOTHING / WHITE)
    return np.where(is_smear, columns["blurry"] / WEAKER, columns["blurry"])
