"""The faults that follow from boxes' corners and classes, for all of a dataset's boxes at once."""

from dataclasses import dataclass

import numpy as np

from pixsift.analysis.boxes import faults
from pixsift.analysis.boxes.identity import corner_bits, digests, occurrences
from pixsift.arrays import Array, Mask, Rows

# Detectors' finest grid has cells of 4 or 8 pixels, and Ultralytics drops boxes under 2.
SMALLEST_SIDE = 4
# In pixels: what is left of a whole number after it was written as a share with six decimals.
ROUNDING = 0.01
# Tools count pixels from 0 or from 1, and shares are rounded. Past half a percent on both sides,
# Ultralytics refuses a box.
OVERHANG_PIXELS, OVERHANG_SHARES = 1.5, (0.001, 0.005)
# Shares that were taken for pixels end within this many: a middle of 1, plus a width of 1.
FIRST_PIXELS = 2
# By intersection over union, from where two boxes are on one object: those of one class, those of
# two, and polygons, which can differ within the same bounds.
REPEATED_FROM, TWO_CLASSES_FROM, OUTLINES_FROM = 0.8, 0.85, 0.95
# Looser pairs count if they differ by a pixel, and show which classes overlap by design.
CLOSE_FROM, ONE_PIXEL = 0.65, 1.01
# Two classes overlap by design, as a defect and its part do, if so many of their pairs are only
# close, and those are the most. Then only a copied box is a fault.
NESTED_PAIRS, COPIED_FROM = 10, 0.98
# Where more boxes than this begin at nearly one place, each is compared with only so many.
MOST_RIVALS = 200
# A class has a usual size and shape from this many boxes on.
FEWEST_BOXES = 20
# People stop about this short of an edge that cuts an object off.
EDGE_SHARE = 0.01
# An odd box lies this many times further from its class's median than the decile on its side does,
# which is 3.8 deviations of a normal distribution. It is also this many times off the median.
FAR, LEAST_FACTOR = 3, 2.5


@dataclass(frozen=True)
class Drawn:
    """A row for each box, in order of image.

    `corners` are shares of `sides`, the image's width and height, which are NaN where unknown.
    `outlines` has a digest of the polygon or the keypoints that a box bounds, or 0.
    """

    images: Array
    labels: Array
    corners: Array
    sides: Array
    outlines: Array
    is_crowd: Mask


def find_faults(boxes: Drawn, known: Array) -> Array:
    """`known` has the faults that only a format's reader can see."""
    found = with_overlaps(boxes, known | _own_faults(boxes, known))
    # These explain an odd size, and must not count towards the usual one.
    explained = faults.UNUSABLE | faults.TOO_SMALL | faults.OUTSIDE | faults.REPEATED
    is_sound = (found & explained == 0) & ~boxes.is_crowd
    return found | _odd(boxes, np.flatnonzero(is_sound & ~np.isnan(boxes.sides[:, 0])))


def with_overlaps(boxes: Drawn, own: Array) -> Array:
    """Each box's own faults, with those that it has for lying on another."""
    found = own.copy()
    alike = digests(boxes.images, boxes.labels, *corner_bits(boxes.corners), boxes.outlines)
    found[occurrences(alike)[0] > 0] |= faults.REPEATED
    is_sound = (found & (faults.UNUSABLE | faults.REPEATED) == 0) & ~boxes.is_crowd
    return np.asarray(found | _doubled(boxes, np.flatnonzero(is_sound)))


def _own_faults(boxes: Drawn, known: Array) -> Array:
    corners, sides = boxes.corners.reshape(-1, 2, 2), boxes.sides[:, None]
    shortest = (corners[:, 1] - corners[:, 0]).min(axis=1)
    pixels = corners * sides
    slack = np.fmax(np.minimum(OVERHANG_PIXELS / sides, OVERHANG_SHARES[1]), OVERHANG_SHARES[0])
    is_outside = (np.abs(corners - 0.5) > 0.5 + slack).any(axis=(1, 2))
    is_small = (pixels[:, 1] - pixels[:, 0]).min(axis=1) < SMALLEST_SIDE - ROUNDING
    in_first_pixels = (np.abs(pixels) <= FIRST_PIXELS).all(axis=(1, 2))
    in_first_pixels &= (np.abs(pixels - pixels.round()) > ROUNDING).any(axis=(1, 2))
    return np.select(
        [(known & faults.WRONG_UNITS > 0) | in_first_pixels, shortest < 0, shortest == 0],
        [faults.WRONG_UNITS, faults.NEGATIVE, faults.EMPTY],
        is_outside * faults.OUTSIDE | is_small * faults.TOO_SMALL,
    ).astype(np.uint16)


def _doubled(boxes: Drawn, among: Rows) -> Array:
    """Of a repeat only the later box is marked, so that removing all of them loses no object."""
    one, other, overlap = _close_pairs(boxes, among)
    labels = np.sort(boxes.labels[[one, other]], axis=0)
    is_repeat = labels[0] == labels[1]
    least = np.where(is_repeat, REPEATED_FROM, TWO_CLASSES_FROM)
    least[boxes.outlines[one] != boxes.outlines[other]] = OUTLINES_FROM
    kind = np.unique(digests(*labels), return_inverse=True)[1]
    loose = np.bincount(kind, overlap < least)
    is_nested = ~is_repeat & ((loose >= NESTED_PAIRS) & (2 * loose > np.bincount(kind)))[kind]
    least[is_nested] = COPIED_FROM
    apart = np.abs(boxes.corners[one] - boxes.corners[other]) * np.tile(boxes.sides[one], 2)
    is_same = (overlap >= least) | (apart <= ONE_PIXEL).all(axis=1)
    found = np.zeros(len(boxes.labels), np.uint16)
    found[np.maximum(one, other)[is_same & is_repeat]] = faults.REPEATED
    found[np.array([one, other])[:, is_same & ~is_repeat]] |= faults.TWO_CLASSES
    return found


def _close_pairs(boxes: Drawn, among: Rows) -> tuple[Rows, Rows, Array]:
    """With their overlap. Their first corners lie near each other, so a sweep finds them all."""
    corners = boxes.corners[among].clip(0, 1)
    along = boxes.images[among] * 4.0 + corners[:, 0] + corners[:, 1]
    order = np.argsort(along)
    among, along = among[order], np.hstack([along[order], np.inf])
    left, top, right, bottom = np.ascontiguousarray(corners[order].T)
    width, height = right - left, bottom - top
    areas, limits = width * height, along[:-1] + np.maximum(width, height) * -np.log(CLOSE_FROM)
    ones, found = np.flatnonzero(areas > 0), [(among[:0], among[:0], areas[:0])]
    for step in range(1, MOST_RIVALS + 1):
        if not len(ones := ones[along[ones + step] <= limits[ones]]):
            break
        others = ones + step
        shared = np.ones(len(ones), np.float32)
        for low, high in ((left, right), (top, bottom)):
            inner = np.minimum(high[ones], high[others]) - np.maximum(low[ones], low[others])
            shared *= inner.clip(0)
        overlap = shared / (areas[ones] + areas[others] - shared)
        close = np.flatnonzero(overlap >= CLOSE_FROM)
        found.append((among[ones[close]], among[others[close]], overlap[close]))
    one, other, overlap = map(np.concatenate, zip(*found, strict=True))
    return one, other, overlap


def _odd(boxes: Drawn, among: Rows) -> Array:
    """A size must be odd both in pixels and as a share, since images differ in size.

    What an edge of the image cuts off may be small, and of any shape.
    """
    among = among[np.argsort(boxes.labels[among], kind="stable")]
    found = np.zeros(len(boxes.labels), np.uint16)
    for own in np.split(among, np.flatnonzero(np.diff(boxes.labels[among])) + 1):
        if len(own) < FEWEST_BOXES:
            continue
        corners, sides = boxes.corners[own].T, boxes.sides[own].T
        shares = np.log(corners[2:] - corners[:2])
        pixels = shares + np.log(sides)
        slack = np.maximum(EDGE_SHARE, OVERHANG_PIXELS / sides)
        is_whole = ((corners[:2] > slack) & (corners[2:] < 1 - slack)).all(axis=0)
        size = _far_side(shares.mean(axis=0)) + _far_side(pixels.mean(axis=0))
        shape = _far_side(pixels[0] - pixels[1])
        found[own[(size == 2) | ((size == -2) & is_whole)]] = faults.ODD_SIZE
        is_odd_shape = (shape != 0) & (is_whole | _is_longer(pixels, shape))
        found[own[is_odd_shape]] |= faults.ODD_SHAPE
    return found


def _is_longer(pixels: Array, shape: Array) -> Mask:
    """Whether a box has its shape from a side that is far too long, which no cut explains."""
    return np.where(shape > 0, _far_side(pixels[0]), _far_side(pixels[1])) > 0


def _far_side(logarithms: Array) -> Array:
    """For each value, 1 if it is far above the others, -1 if far below, and else 0."""
    low, median, high = np.quantile(logarithms, [0.1, 0.5, 0.9])
    below, above = np.maximum(FAR * np.array([median - low, high - median]), np.log(LEAST_FACTOR))
    return np.select([logarithms > median + above, logarithms < median - below], [1, -1])
