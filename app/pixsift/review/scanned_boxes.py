"""A scan's boxes, as columns with one row per box, in order of image and then as annotated."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.boxes.faults import WRONG_CLASS
from pixsift.arrays import Array, Rows

# The deep pass's columns: how much each box looks like its class, and else like which.
CLASS_SCORE, SUGGESTED_CLASS = "box.class_score", "box.suggested"


class ScannedBoxes:
    """`row` is a box's image in the results, and `label` its place in their `classes`.

    `corners` are left, top, right and bottom as shares of the upright picture, neither clipped nor
    put in order. An id lasts while the image, its content and the box's own annotation do.
    """

    def __init__(self, arrays: Mapping[str, Array], layers: Mapping[str, Array]) -> None:
        self._arrays = arrays
        self.ids: NDArray[np.int64] = arrays.get("box.id", np.zeros(0, np.int64))
        self.row: NDArray[np.int32] = arrays.get("box.row", np.zeros(0, np.int32))
        self.label: NDArray[np.int32] = arrays.get("box.label", np.zeros(0, np.int32))
        self.corners: NDArray[np.float32] = arrays.get("box.corners", np.zeros((0, 4), np.float32))
        self.faults: NDArray[np.uint16] = arrays.get("box.faults", np.zeros(0, np.uint16))
        self.size = len(self.ids)
        self.class_score = layers.get(CLASS_SCORE)
        self.suggested = layers.get(SUGGESTED_CLASS, np.broadcast_to(np.int32(-1), self.size))
        if SUGGESTED_CLASS in layers:
            self.faults = self.faults | (self.suggested >= 0) * np.uint16(WRONG_CLASS)

    @cached_property
    def starts(self) -> Rows:
        """The image in row r has the boxes from `starts[r]` up to `starts[r + 1]`."""
        counts = np.bincount(self.row, minlength=len(self._arrays["image.id"]))
        return np.append(0, np.cumsum(counts))

    @cached_property
    def place(self) -> NDArray[np.int32]:
        """Among its image's boxes, from 0."""
        return np.asarray(np.arange(self.size) - self.starts[self.row], np.int32)

    @cached_property
    def pixels(self) -> NDArray[np.float32]:
        """Width and height. They are 0 on an image that could not be read."""
        content = self._arrays["image.content"][self.row]
        sides = [np.hstack([self._arrays[name], 0])[content] for name in ("width", "height")]
        shares = np.abs(self.corners[:, 2:] - self.corners[:, :2])
        return np.asarray(shares * np.column_stack(sides), np.float32)

    def indexes_of(self, ids: Array) -> Rows:
        """Where each id is among these boxes, or -1."""
        if not self.size:
            return np.full(len(ids), -1)
        order, ordered = self._by_id
        at = ordered.searchsorted(ids).clip(max=self.size - 1)
        return np.where(ordered[at] == ids, order[at], -1)

    @cached_property
    def _by_id(self) -> tuple[Rows, Array]:
        order = np.argsort(self.ids)
        return order, self.ids[order]
