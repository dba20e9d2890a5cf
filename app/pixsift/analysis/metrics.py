"""Metrics: numbers that rank images and pass no judgement."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis import focus, shape
from pixsift.analysis.stack import (
    TONES,
    WHITE,
    Columns,
    Floats,
    FromColumns,
    FromPixels,
    Stack,
    totals,
)


@dataclass(frozen=True)
class Metric:
    """`from_pixels` is stored under the name, and `from_columns` runs on the whole set.

    With neither, the column comes from another part of the scan.
    """

    name: str
    title: str
    description: str
    from_pixels: FromPixels | None = None
    from_columns: FromColumns | None = None


def _brightness(stack: Stack) -> Floats:
    return totals(stack.gray) / (stack.pixel_count * WHITE)


def _contrast(stack: Stack) -> Floats:
    """From whole numbers, so that a flat picture gives exactly 0."""
    total, squares = stack.gray_counts @ TONES, stack.gray_counts @ TONES**2
    return np.asarray(np.sqrt(stack.pixel_count * squares - total**2) / (stack.pixel_count * WHITE))


def _channel(index: int, colour: str) -> Metric:
    def mean(stack: Stack) -> Floats:
        return totals(stack.channels[index]) / (stack.pixel_count * WHITE)

    return Metric(colour, colour.title(), f"The mean of the {colour} channel, from 0 to 1.", mean)


def _blur(columns: Columns) -> Floats:
    return np.asarray(1 - columns["sharpness"])


METRICS = {
    metric.name: metric
    for metric in (
        Metric("area", "Area", "Width times height, in pixels.", from_columns=shape.area),
        Metric(
            "aspect_ratio",
            "Aspect ratio",
            "Width divided by height: under 1 is tall, over 1 is wide.",
            from_columns=shape.aspect_ratio,
        ),
        Metric(
            "brightness",
            "Brightness",
            "The average, from 0 for black to 1 for white.",
            _brightness,
        ),
        Metric(
            "contrast",
            "Contrast",
            "How much light and dark parts differ, from 0 for a flat image to 0.5.",
            _contrast,
        ),
        _channel(0, "red"),
        _channel(1, "green"),
        _channel(2, "blue"),
        Metric(
            "sharpness",
            "Fine detail",
            "How much fine detail there is. It is low for a plain subject too, even in focus.",
            focus.sharpness,
        ),
        Metric(
            "blur",
            "Lack of fine detail",
            "One minus fine detail: highest for soft or plain images.",
            from_columns=_blur,
        ),
        Metric("singularity", "Uniqueness", "Near 1 for a unique image, and 0 for an extra copy."),
        Metric("diversity", "Rarity", "Low for typical images of each kind, high for rare ones."),
        Metric("random", "Random", "A random number that stays the same between scans."),
    )
}
