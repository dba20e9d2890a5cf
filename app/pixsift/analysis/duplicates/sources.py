"""Files as they are compared: a picture, and the letterbox, padding or strip around it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from pixsift.analysis.duplicates.alignment import AROUND, cropping, laid_over
from pixsift.analysis.duplicates.comparison import RIM, gray_of
from pixsift.arrays import Array
from pixsift.picture import WHOLE, Box, Picture, Pixels, shrunk

# Writing stands out from a bar by more gray levels than a picture's ringing does.
_INK = 48
# A mark of 10 px keeps at least 2 px at the size where pictures are compared.
_DETAIL_SIDE, _MOST_SHRINKING = 960, 5


@dataclass(frozen=True)
class Source:
    """`box` is the part of the file's picture that is compared."""

    picture: Picture
    box: Box
    format: str
    is_deep: bool

    @cached_property
    def inner(self) -> Picture:
        return self.picture.within(self.box)

    @cached_property
    def pixels(self) -> Pixels:
        return shrunk(self.inner.decoded, side_for_marks(max(self.inner.width, self.inner.height)))

    def with_frame(self) -> "Source":
        return self if self.box == WHOLE else replace(self, box=WHOLE)

    def has_writing(self) -> bool:
        """Whether the frame holds anything narrow, such as a caption or a clock."""
        gray = gray_of(self.picture.decoded)
        _, inside = laid_over(gray, gray, np.linalg.inv(cropping(*self.box)))
        strokes = cv2.absdiff(gray, cv2.medianBlur(gray, 7)) > _INK
        return bool(strokes[cv2.dilate(inside, AROUND, iterations=RIM) == 0].any())


def side_for_marks(longest: int) -> int:
    return max(_DETAIL_SIDE, longest // _MOST_SHRINKING)


def filled(box: Box) -> float:
    """The share of a file that is not frame."""
    return float(np.linalg.det(cropping(*box)))


def between_files(first: Box, second: Box, warp: Array) -> Array:
    """A warp between two boxes, as one between the whole files."""
    return np.asarray(cropping(*second) @ warp @ np.linalg.inv(cropping(*first)))
