"""The rule that says whether two compared pictures are copies.

Each test gives the ratio of what it measured to its limit, so 1 is where a pair stops being a copy.
`tests/analysis/duplicates/test_limits.py` has a case on each side of every limit.
"""

from pixsift.analysis.duplicates.comparison import TELLING_SIDE, Comparison
from pixsift.analysis.duplicates.fingerprints import SKETCH_SIDE

# Mismatch of detail. Where the shading differs too, the limit falls with this power of the size:
# two solar cells of 300 px come as close as 0.009.
MISMATCH, _FALL = 0.11, 1.25
# Re-encoding leaves shading within this share of the contrast, plus some gray levels.
_SHADING, _ROUNDING = 0.02, 0.3
# Shares of a side: the camera may have moved, and it is another picture.
_HINT_OF_PAN, _PAN = 0.004, 0.1
# Two crops of one picture agree in shading this much better than a hand-held burst does.
_STRICTER_IF_PANNED = 3
_COLOUR, _MUTUAL = 0.35, 0.12
# Any speck can be moved onto any other, so a move needs detail over this share of the picture.
# A photograph has it over more than the second.
_DETAILED, _DRAWN = 0.006, 0.06
# Plain pictures must also agree in tone, within this multiple of their contrast.
_SHIFT_PER_CONTRAST = 10


def strength_of(ratio: float) -> float:
    """1 for a ratio of 0, and the default strength of one half for a pair that just passes."""
    return 1 / (1 + ratio)


def differs(seen: Comparison) -> bool:
    """Whether one may show something that the other lacks, whichever was made first.

    Tiny pictures can be warped onto their look-alikes, so they must agree pixel for pixel.
    """
    warped = seen.side < TELLING_SIDE and not seen.is_still
    return warped or seen.speck or seen.local.share > 0 or seen.colour is None


def is_drawn(seen: Comparison) -> bool:
    """Whether plain bands around it may be part of the picture, as a flag's stripes are."""
    return seen.detailed < _DRAWN


def ratio_bounds(seen: Comparison) -> tuple[float, float]:
    """A copy passes every veto. Then its shading agrees as only a re-encoding's does, or else its
    detail agrees too well for a second shot and far better than its neighbours'.

    So the pair's worst ratio is its neighbour ratio, held within these two bounds.
    """
    veto, shading = _veto(seen), seen.shading / (_SHADING * seen.contrast + _ROUNDING)
    if not seen.is_still:
        shading *= max(1, TELLING_SIDE / seen.side)
    if seen.side >= TELLING_SIDE and seen.pan > _HINT_OF_PAN:
        return (max(veto, _STRICTER_IF_PANNED * shading),) * 2
    detail = seen.mismatch / MISMATCH * (seen.side / SKETCH_SIDE) ** _FALL
    return max(veto, min(shading, detail)), max(veto, shading)


def _veto(seen: Comparison) -> float:
    return max(
        seen.mismatch / MISMATCH,
        0 if seen.is_in_place else _DETAILED / (seen.detailed + 1e-6),
        seen.pan / _PAN,
        (seen.colour or 0) / _COLOUR,
        seen.local.mutual / _MUTUAL,
        seen.shift / _SHIFT_PER_CONTRAST / (seen.contrast + _ROUNDING),
    )
