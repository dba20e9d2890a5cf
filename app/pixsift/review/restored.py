"""Files that were edited and then restored. What was decided meanwhile was of another picture."""

import numpy as np

from pixsift.arrays import Array
from pixsift.review.results import Mask, Results, Rows

# A line for each: the image's id, the scan that found other content, and the next that found new.
INTERLUDES = "image.interludes"


def in_interlude(results: Results, rows: Rows, scans: Array | int) -> Mask:
    """For each row, whether that scan showed something else between two spells of its content."""
    found = results.arrays.get(INTERLUDES)
    if found is None or not len(found):
        return np.zeros(len(rows), bool)
    ends = results.remember(
        INTERLUDES, lambda: np.sort(results.rows_of(found[:, :1]) << 32 | found[:, 1:], axis=None)
    )
    return np.asarray(ends.searchsorted(rows << 32 | scans, "right") % 2 == 1)
