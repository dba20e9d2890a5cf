"""Repairs of mildly damaged pictures: chosen on the reduced picture, applied at any size.

A fix can lift a score and restore nothing, so FIXES holds only those that bring planted damage
closer to the undamaged picture. benchmarks/repairs.py measures them and the ones that do not.
"""

import struct
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.focus import DIRECTIONS
from pixsift.analysis.measure import measure, score
from pixsift.analysis.stack import TONES, WHITE, Stack
from pixsift.picture import WORKING_SIDE, Picture, Pixels, shrunk

# How strong a fix is, and its one other setting.
Parameters = tuple[float, float]

# The checks that a repair must pass. It cannot change a picture's size, shape, subject or colours.
PIXEL_CHECKS = tuple(
    name for name, check in CHECKS.items() if check.from_pixels and name != "grayscale"
)

# A repaired score clears its threshold by this factor, so that saving the file keeps it clear.
HEADROOM = 1.03

# Where the brightest parts of a well exposed photograph lie, with room left so that none clips.
BRIGHTEST = 235
# How many tones such a photograph spans, at the modest end.
SPAN = 200
# Underexposure leaves the shadows under this once brightened. Over it, the picture is flat.
BLACK = 30
# A picture that needs more gain has under 40 tones left, which show as bands and noise.
MOST_GAIN = 6

# The unsharp mask's radius in pixels of the working size, and its strengths, gentlest first.
RADIUS = 1.0
AMOUNTS = (1.0, 1.5, 2.0)
# Detail is taken at no more than this size, so that a large file's grain is not sharpened too.
DETAIL_SIDE = 2 * WORKING_SIDE
# A picture far softer one way than another was shaken, and sharpening makes that worse.
# Most planted defocus stays over this, and nearly all planted shake under it.
EVEN_SOFTNESS = 0.73

_CODE = struct.Struct("<HHf")


@dataclass(frozen=True)
class Repair:
    """A key of FIXES and its parameters."""

    name: str
    parameters: Parameters

    @property
    def code(self) -> int:
        """All of it as one 64-bit number other than 0, as the log holds one for each image."""
        strength, setting = self.parameters
        packed = _CODE.pack(FIXES[self.name].number, round(1000 * strength), setting)
        return int.from_bytes(packed, "little", signed=True)

    @staticmethod
    def of_code(code: int) -> "Repair":
        number, thousandths, setting = _CODE.unpack(code.to_bytes(8, "little", signed=True))
        name = next(name for name, fix in FIXES.items() if fix.number == number)
        return Repair(name, (thousandths / 1000, setting))


def fix_of(code: int) -> str | None:
    return Repair.of_code(code).name if code else None


@dataclass(frozen=True)
class Fix:
    # Stands for it in stored decisions, so it never changes.
    number: int
    title: str
    description: str
    # The flags that it may clear.
    cures: frozenset[str]
    # The settings worth trying on a picture, gentlest first.
    settings: Callable[[Picture], Iterator[Parameters]]
    function: Callable[[Pixels, float, float], Pixels]


def offer(
    picture: Picture, flags: Collection[str], thresholds: Mapping[str, float]
) -> Repair | None:
    """The first repair after which the picture passes, or None.

    `flags` names the checks that flagged it in its dataset, and `thresholds` has each check that
    is in force. Checks that are not among PIXEL_CHECKS are ignored in both.
    """
    defects = set(flags) & set(PIXEL_CHECKS) & set(thresholds)
    raised = {**thresholds, **{name: HEADROOM * thresholds[name] for name in defects}}
    for name, fix in FIXES.items():
        if defects and defects <= fix.cures:
            for parameters in fix.settings(picture):
                repair = Repair(name, parameters)
                if passes(replace(picture, decoded=apply(repair, picture.decoded)), raised):
                    return repair
    return None


def apply(repair: Repair, pixels: Pixels) -> Pixels:
    """New RGB pixels of the same shape, which look alike whatever size `pixels` has."""
    return FIXES[repair.name].function(pixels, *repair.parameters)


def uses(codes: NDArray[np.int64], name: str) -> NDArray[np.bool_]:
    """Which of the coded repairs are this fix."""
    return np.asarray(codes.astype(np.uint16) == FIXES[name].number)


def passes(picture: Picture, thresholds: Mapping[str, float]) -> bool:
    """Whether no pixel check among `thresholds` flags the picture, scored by itself."""
    size = {"width": np.array([picture.width]), "height": np.array([picture.height])}
    scores = score({**measure([picture]), **size})
    return all(scores[name][0] >= thresholds[name] for name in PIXEL_CHECKS if name in thresholds)


def _levels(pixels: Pixels, gain: float, offset: float) -> Pixels:
    table = np.clip(gain * TONES + offset, 0, WHITE).round().astype(np.uint8)
    return np.asarray(cv2.LUT(pixels, table))


def _unsharp_mask(pixels: Pixels, amount: float, radius: float) -> Pixels:
    """`radius` is a share of the longer side."""
    small = shrunk(pixels, DETAIL_SIDE).astype(np.float32)
    detail = amount * (small - cv2.GaussianBlur(small, (0, 0), radius * max(small.shape[:2])))
    size = pixels.shape[1], pixels.shape[0]
    full = cv2.resize(detail.round().astype(np.int16), size, interpolation=cv2.INTER_CUBIC)
    return np.asarray(cv2.add(pixels, full, dtype=cv2.CV_8U))


def _brightenings(picture: Picture) -> Iterator[Parameters]:
    low, high = _tone_ends(picture)
    gain = BRIGHTEST / max(high, 1)
    if 1 < gain <= MOST_GAIN and gain * low <= BLACK:
        yield round(gain, 3), 0


def _stretches(picture: Picture) -> Iterator[Parameters]:
    """Tones spread out from their mean, and move only as far as they must to stay unclipped."""
    low, high = _tone_ends(picture)
    gain = SPAN / max(high - low, 1)
    if 1 < gain <= MOST_GAIN:
        mean = float(picture.working.mean())
        darkest = min(max(mean - gain * (mean - low), 0), BRIGHTEST - SPAN)
        yield round(gain, 3), round(darkest - gain * low, 1)


def _sharpenings(picture: Picture) -> Iterator[Parameters]:
    if _evenness(picture) >= EVEN_SOFTNESS:
        radius = round(RADIUS / max(picture.working.shape[:2]), 6)
        yield from ((amount, radius) for amount in AMOUNTS)


def _tone_ends(picture: Picture) -> tuple[int, int]:
    """Over all three channels, so that one curve serves them and hues stay as they are."""
    low, high = Stack([picture]).channel_ends
    return int(low.min()), int(high.max())


def _evenness(picture: Picture) -> float:
    """Bend over slope in the softest direction, as a share of that in the sharpest."""
    gray = Stack([picture]).gray[0].astype(np.float32)
    ratios = []
    for down, across in DIRECTIONS:
        kernels = np.zeros((2, 3, 3), np.float32)
        kernels[:, 1 - down, 1 - across] = 1
        kernels[:, 1 + down, 1 + across] = 1, -1
        kernels[0, 1, 1] = -2
        bend, slope = (cv2.norm(cv2.filter2D(gray, -1, kernel)) + 1 for kernel in kernels)
        ratios.append(bend / slope / np.hypot(down, across))
    return float(min(ratios) / max(ratios))


FIXES = {
    "brighten": Fix(
        1,
        "Brighten",
        "Multiplies every tone, as a longer exposure would.",
        frozenset({"dark", "low_contrast"}),
        _brightenings,
        _levels,
    ),
    "stretch": Fix(
        2,
        "Stretch contrast",
        "Spreads the tones over a wider range.",
        frozenset({"dark", "low_contrast"}),
        _stretches,
        _levels,
    ),
    "sharpen": Fix(
        3,
        "Sharpen",
        "An unsharp mask, for a picture that is slightly out of focus.",
        frozenset({"blurry"}),
        _sharpenings,
        _unsharp_mask,
    ),
}
CURABLE = tuple(name for name in CHECKS if any(name in fix.cures for fix in FIXES.values()))
