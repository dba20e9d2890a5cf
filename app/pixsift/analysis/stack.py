"""Pictures of one shape, measured together so that small ones cost no Python time each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.picture import Picture, Pixels

Floats = NDArray[np.floating[Any]]
Columns = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Stack:
    """Pictures of one decoded shape. Each array has the picture as its first axis."""

    pictures: Sequence[Picture]

    @cached_property
    def rgb(self) -> Pixels:
        return np.stack([picture.working for picture in self.pictures])

    @cached_property
    def gray(self) -> Pixels:
        count, height, width, _ = self.rgb.shape
        tall = cv2.cvtColor(self.rgb.reshape(-1, width, 3), cv2.COLOR_RGB2GRAY)
        return np.asarray(tall).reshape(count, height, width)


FromPixels = Callable[[Stack], Floats]
FromColumns = Callable[[Columns], Floats]
