"""Metrics: numbers that rank images and pass no judgement."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.stack import FromColumns, FromPixels


@dataclass(frozen=True)
class Metric:
    """With neither function, the column comes from another part of the scan."""

    name: str
    title: str
    description: str
    from_pixels: FromPixels | None = None
    from_columns: FromColumns | None = None


METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            "area",
            "Area",
            "Width times height, in pixels.",
            from_columns=lambda c: c["width"].astype(float) * c["height"],
        ),
        Metric(
            "aspect_ratio",
            "Aspect ratio",
            "Width divided by height.",
            from_columns=lambda c: c["width"] / c["height"],
        ),
        Metric(
            "brightness",
            "Brightness",
            "The mean tone, from 0 for black to 1 for white.",
            lambda s: s.gray.mean((1, 2)) / 255,
        ),
        Metric(
            "contrast",
            "Contrast",
            "How far the tones spread around their mean.",
            lambda s: s.gray.std((1, 2)) / 255,
        ),
        Metric(
            "red", "Red", "The mean of the red channel.", lambda s: s.rgb[..., 0].mean((1, 2)) / 255
        ),
        Metric(
            "green",
            "Green",
            "The mean of the green channel.",
            lambda s: s.rgb[..., 1].mean((1, 2)) / 255,
        ),
        Metric(
            "blue",
            "Blue",
            "The mean of the blue channel.",
            lambda s: s.rgb[..., 2].mean((1, 2)) / 255,
        ),
        Metric(
            "sharpness",
            "Sharpness",
            "How much fine detail there is.",
            lambda s: np.square(np.diff(s.gray / 255, 2)).sum((1, 2)) / s.gray[0].size,
        ),
        Metric("blur", "Blur", "One minus sharpness.", from_columns=lambda c: 1 - c["sharpness"]),
        Metric("singularity", "Singularity", "Near 1 for a unique image, and 0 for a spare copy."),
        Metric(
            "diversity", "Diversity", "Low for typical images of each kind, high for rare ones."
        ),
        Metric("random", "Random", "A random number that stays the same between scans."),
    )
}
