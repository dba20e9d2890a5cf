"""The types of NumPy data that all layers pass around, and finding a content among others."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Columns = dict[str, Array]


def rows_among(hashes: Array, ordered: Array) -> Rows:
    """Where each of some hashes is among `ordered` ones, or -1. Both are rows of bytes."""
    if not (len(hashes) and len(ordered)):
        return np.full(len(hashes), -1)
    wanted, known = (
        np.ascontiguousarray(h).view(f"S{h.shape[1]}")[:, 0] for h in (hashes, ordered)
    )
    rows = known.searchsorted(wanted).clip(max=len(known) - 1)
    return np.where(known[rows] == wanted, rows, -1)
