"""The images to be judged, as both checks take them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pixsift.arrays import Array


@dataclass(frozen=True)
class Labelled:
    """Images in an order that has nothing to do with their names or labels.

    `labels` is -1 for an image without exactly one class. Images of one of the `groups` are copies
    or variants of one picture, and are no evidence for each other.
    """

    labels: Array
    groups: Array

    @cached_property
    def distinct(self) -> Array:
        """One row for each label within each group."""
        keys = self.groups.astype(np.int64) << 32 | (self.labels + 1)
        return np.sort(np.unique(keys, return_index=True)[1])

    def classes_with(self, pictures: int) -> Array:
        """Those that have so many distinct pictures, the largest first."""
        sizes = np.bincount(self.labels[self.distinct] + 1)[1:]
        order = np.argsort(-sizes, kind="stable")
        return order[sizes[order] >= pictures]
