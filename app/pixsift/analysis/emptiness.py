"""Pictures with nothing in them: black throughout, blank, or smeared until no edge is left."""

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.stack import WHITE, Columns, Floats, Stack

# Rounding, JPEG's blocks and a sensor's noise in the dark stay within this many tones.
NOTHING = 8
# In a set that is soft by nature, an edge must also be this many times weaker than is usual.
WEAKER = 5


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
