"""How far a picture is from having look-alikes."""

import numpy as np

from pixsift.arrays import Array

# With the default model, a mirrored or marked copy falls about this far short of a cosine of 1.
# The nearest unrelated photograph falls four or five times as far.
COPY_SHORTFALL = 0.03


def uniqueness(nearest_similarity: Array) -> Array:
    """One over the number of pictures like this one, itself included.

    An identical neighbour counts as one, a marked copy as half, and an unrelated one as nothing.
    """
    shortfall = 1 - nearest_similarity.astype(np.float32)
    look_alikes = np.exp2(-np.square(shortfall / COPY_SHORTFALL)).sum(axis=1)
    return np.asarray(1 / (1 + look_alikes), np.float32)
