"""The boxes whose class a deep pass can judge, and the distinct crops that it embeds for them."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.boxes.crops import crop_keys
from pixsift.analysis.boxes.faults import UNUSABLE
from pixsift.analysis.boxes.geometry import SMALLEST_SIDE
from pixsift.analysis.boxes.identity import short_hashes
from pixsift.arrays import Array, Rows
from pixsift.review.results import Results


@dataclass(frozen=True)
class Crops:
    """In order of `keys`. `first` has a box of each, and `of_box` the crop of each of `boxes`."""

    keys: Array
    first: Rows
    boxes: Rows
    of_box: Rows


def crops_of(results: Results) -> Crops:
    """None are needed where all boxes have one class."""

    def find() -> Crops:
        scanned = results.boxes
        rows = np.flatnonzero(scanned.faults & UNUSABLE == 0)
        rows = rows if len(rows) and np.ptp(scanned.label[rows]) else rows[:0]
        images, corners = scanned.row[rows], scanned.corners[rows].clip(0, 1)
        sides = np.column_stack([results.column(name)[images] for name in ("width", "height")])
        shown = np.minimum(*((corners[:, 2:] - corners[:, :2]) * sides).T) >= SMALLEST_SIDE
        rows, contents = rows[shown], results.content[images[shown]]
        keys = crop_keys(short_hashes(results.arrays["content_hash"])[contents], corners[shown])
        _, first, of_box = np.unique(keys.view("<u8")[:, 0], return_index=True, return_inverse=True)
        return Crops(keys[first], rows[first], rows, of_box)

    return results.remember("crops", find)
