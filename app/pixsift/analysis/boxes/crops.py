"""A vector for what a box holds.

The model sees the box with its surroundings, and the vector is the mean of the patches in the box.
The class token would describe the whole crop, which for a thin or hidden object is mostly another.
"""

from math import ceil

import numpy as np

from pixsift.analysis.boxes.identity import corner_bits, digests
from pixsift.analysis.embeddings.embedder import Embedder, stored
from pixsift.arrays import Array
from pixsift.picture import Picture

# A crop is this many times as large as its box, and some pixels more.
CONTEXT, CONTEXT_PIXELS = 1.5, 8
# Patches count by a Gaussian around the box's middle, with this deviation in shares of its sides.
DEVIATION = 0.28
# A box with this many decoded pixels along it fills its part of the model's input.
SHARP_SIDE = 112
PATCH_SIDE = 14


def crop_keys(content_hashes: Array, corners: Array) -> Array:
    """Eight bytes for each box. Its class is no part of them, so a new one needs no new vector."""
    return digests(content_hashes, *corner_bits(corners)).view(np.uint8).reshape(-1, 8)


def decoded_side(corners: Array) -> int:
    """How large a picture must be for the smallest of these boxes."""
    return ceil(SHARP_SIDE / float((corners[:, 2:] - corners[:, :2]).max(axis=1).min()))


def box_vector(embedder: Embedder, picture: Picture, corners: Array) -> Array:
    """`corners` lie within the picture, in order. The model gives a token for each patch."""
    sides = np.array([picture.width, picture.height])
    middle, extent = (corners[:2] + corners[2:]) / 2, corners[2:] - corners[:2]
    # Halfway to a square, which neither stretches a thin box much nor lets it get lost.
    pixels = np.sqrt(extent * sides * (extent * sides).max()) * CONTEXT + CONTEXT_PIXELS
    low, high = np.clip([middle - pixels / sides / 2, middle + pixels / sides / 2], 0, 1)
    features = embedder.features([picture.within((low[0], low[1], high[0], high[1]))])
    across = embedder.preprocessing.width // PATCH_SIDE
    patches = features.reshape(1 + across**2, -1)[1:]
    places = low + (np.arange(across)[:, None] + 0.5) / across * (high - low)
    distances = ((places - middle) / extent / DEVIATION) ** 2
    columns, rows = np.exp((distances.min(axis=0) - distances) / 2).T
    return np.asarray(stored(np.outer(rows, columns).reshape(1, -1) @ patches)[0])
