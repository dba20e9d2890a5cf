"""Checks: named defects, each scored from 0 to 1 with lower worse."""

from dataclasses import dataclass
from typing import Literal

from pixsift.analysis import content, enlargement, exposure, focus, shape
from pixsift.analysis.stack import FromColumns, FromPixels


@dataclass(frozen=True)
class Limits:
    """What a check's scores mean in any set. `auto` stays within these."""

    # The threshold for everyday photographs: under their healthy tail, over a plain defect.
    fixed: float
    # A score under this is a defect whatever the rest of the set is like...
    floor: float
    # ...and a score over this never is.
    ceiling: float
    # The highest share of the set's typical score that can be a defect.
    fraction: float = 0.5
    # How far everyday photographs' scores reach over their median, as a logarithm.
    spread: float = 0.1
    # A score over this is never confirmed, since sound images of any kind reach down to it.
    confirmable: float = 1.0


@dataclass(frozen=True)
class Check:
    """`from_pixels` is stored under the name, and `from_columns` runs on the whole set.

    With neither, the score comes from another part of the scan.
    """

    name: str
    title: str
    description: str
    default_mode: Literal["auto", "review"]
    limits: Limits
    from_pixels: FromPixels | None = None
    from_columns: FromColumns | None = None


def _always(threshold: float) -> Limits:
    return Limits(fixed=threshold, floor=threshold, ceiling=threshold)


CHECKS = {
    check.name: check
    for check in (
        Check(
            "dark",
            "Dark",
            "Underexposed: dim all over, or lit only in a few spots.",
            "auto",
            Limits(fixed=0.55, floor=0.04, ceiling=0.55, fraction=0.68, confirmable=0.3),
            exposure.dark,
        ),
        Check(
            "light",
            "Overexposed",
            "Much of the image is pure white. A plain white background does not count.",
            "auto",
            Limits(fixed=0.6, floor=0.3, ceiling=0.78, fraction=0.7),
            exposure.clipping,
            exposure.light,
        ),
        Check(
            "low_contrast",
            "Low contrast",
            "Washed out: the darkest and the brightest parts are nearly alike.",
            "auto",
            Limits(fixed=0.26, floor=0.01, ceiling=0.32),
            exposure.low_contrast,
        ),
        Check(
            "blurry",
            "Blurry",
            "Out of focus or shaken: even the strongest edges are soft.",
            "auto",
            Limits(fixed=0.56, floor=0.15, ceiling=0.67, fraction=0.8),
            focus.blurry,
            content.blurry,
        ),
        Check(
            "low_information",
            "Low information",
            "Blank, or only a speck on a blank background.",
            "auto",
            Limits(fixed=0.38, floor=0.02, ceiling=0.45),
            content.extent,
            content.low_information,
        ),
        Check(
            "low_resolution",
            "Low resolution",
            "Stretched from a far smaller image, whose pixels show as a grid.",
            "auto",
            Limits(fixed=0.43, floor=0.0, ceiling=0.62, fraction=0.7),
            enlargement.low_resolution,
        ),
        Check(
            "grayscale",
            "Grayscale",
            "No colour anywhere, even if the file is stored in colour.",
            "review",
            _always(0.04),
            content.grayscale,
        ),
        Check(
            "odd_size",
            "Odd size",
            "Far smaller or far larger than the usual image of this set.",
            "review",
            _always(0.25),
            from_columns=shape.odd_size,
        ),
        Check(
            "odd_aspect_ratio",
            "Odd aspect ratio",
            "A thin strip: one side is many times the other.",
            "review",
            Limits(fixed=0.25, floor=0.01, ceiling=0.3, spread=0.45),
            from_columns=shape.odd_aspect_ratio,
        ),
        Check(
            "outlier",
            "Outlier",
            "Shows something unlike the rest of the set.",
            "review",
            _always(0.5),
        ),
        Check(
            "wrong_label",
            "Wrong label",
            "Looks like another class than the one it is labelled as.",
            "review",
            # The score is the chance that the label is right. F1 is highest if a flag needs a
            # chance of being true of half that F1 (Lipton et al., 2014).
            _always(0.58),
        ),
    )
}
