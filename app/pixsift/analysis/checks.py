"""Checks: named defects, each scored from 0 to 1 with lower worse."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pixsift.analysis.stack import Columns, Floats, FromColumns, FromPixels, Stack


@dataclass(frozen=True)
class Check:
    """With neither function, the score comes from another part of the scan."""

    name: str
    title: str
    description: str
    default_mode: Literal["exclude", "review"]
    fixed: float
    from_pixels: FromPixels | None = None
    from_columns: FromColumns | None = None


def _range(stack: Stack) -> Floats:
    return np.ptp(stack.gray, axis=(1, 2)) / 255


def _edges(stack: Stack) -> Floats:
    steps = np.abs(np.diff(stack.gray / 255)).max((1, 2), initial=0)
    return np.minimum(1, steps / (_range(stack) + 0.01))


def _size(columns: Columns) -> Floats:
    side = np.sqrt(columns["width"].astype(float) * columns["height"])
    return np.minimum(side / np.median(side), np.median(side) / side)


def _aspect(columns: Columns) -> Floats:
    return np.minimum(columns["width"] / columns["height"], columns["height"] / columns["width"])


CHECKS = {
    check.name: check
    for check in (
        Check(
            "dark", "Dark", "Underexposed.", "exclude", 0.3, lambda s: s.rgb.max((1, 2, 3)) / 255
        ),
        Check(
            "light",
            "Overexposed",
            "Burnt out.",
            "exclude",
            0.1,
            lambda s: 1 - s.gray.mean((1, 2)) / 255,
        ),
        Check("low_contrast", "Low contrast", "Washed out.", "exclude", 0.2, _range),
        Check("blurry", "Blurry", "Out of focus or shaken.", "exclude", 0.15, _edges),
        Check("low_information", "Low information", "Blank.", "exclude", 0.05, _range),
        Check("low_resolution", "Low resolution", "Stretched.", "exclude", 0.1, _edges),
        Check(
            "grayscale",
            "Grayscale",
            "No colour.",
            "review",
            0.01,
            lambda s: np.ptp(s.rgb, axis=3).max((1, 2)) / 255,
        ),
        Check(
            "odd_size", "Odd size", "Far from the usual size.", "review", 0.25, from_columns=_size
        ),
        Check(
            "odd_aspect_ratio",
            "Odd aspect ratio",
            "A thin strip.",
            "review",
            0.25,
            from_columns=_aspect,
        ),
        Check("outlier", "Outlier", "Unlike the rest of the set.", "review", 0.5),
    )
}
