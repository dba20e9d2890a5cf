"""Finding the picture inside letterboxes, padding, information strips and burnt-in text."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.stack import WHITE, tone_counts, tones_at, totals
from pixsift.arrays import Array
from pixsift.picture import WHOLE, Box, Picture, Pixels

# Raise this when a picture's box would change.
VERSION = "1"

# A smaller picture has no room for both a frame and a subject.
SMALLEST = 48
# A bar's pixels lie within this many tones of one another, JPEG's ringing included. A picture's
# are seldom within the second, even where it is as gray as the bar.
BAR_TONES, SAME_TONES = 8, 2
# A row with all but this share in the bar's tone is bar, and with no more than this, picture.
STRAY = 0.12
# A strip or a line of text lies within this share of a side, and a picture fills at least as much.
MARGIN = 0.2
# Blending and ringing at a resized edge reach over this many rows.
BLEND = 3
# Burnt-in strokes stand out by this many tones, and this many times more than any edge of the
# picture. A row of text crosses this many of them.
STROKE_TONES, STROKE_TIMES, STROKES = 32, 2.5, 6


def find_box(picture: Picture) -> Box:
    """Text is cut off only where it outshines the picture. Elsewhere it misleads nothing."""
    height, width = picture.decoded.shape[:2]
    if min(height, width) < SMALLEST:
        return WHOLE
    gray = np.asarray(cv2.cvtColor(picture.decoded, cv2.COLOR_RGB2GRAY), np.uint8)
    top, bottom = _between_bars(gray)
    left, right = _between_bars(gray[top:bottom].T)
    above, below = _between_text(gray[top:bottom, left:right])
    top, bottom = top + above, top + below
    if (right - left, bottom - top) == (width, height) or _is_paper(gray[top:bottom, left:right]):
        return WHOLE
    return left / width, top / height, right / width, bottom / height


def find_boxes(pictures: Sequence[Picture]) -> NDArray[np.float32]:
    return np.array([find_box(picture) for picture in pictures], np.float32).reshape(-1, 4)


def clear_of_frame(box: Box, picture: Picture) -> Box:
    """The box without the rows and columns that its frame rings in."""
    down, across = (BLEND / side for side in picture.decoded.shape[:2])
    left, top, right, bottom = box
    return (
        left and left + across,
        top and top + down,
        right if right == 1 else right - across,
        bottom if bottom == 1 else bottom - down,
    )


def _is_paper(gray: Pixels) -> bool:
    """A page under its heading or a flag's stripe is no picture in a frame. Black may be one."""
    ranks = (int(share * gray.size) for share in (STRAY, 0.5, 1 - STRAY))
    low, middle, high = tones_at(tone_counts(gray[None])[0], *ranks)
    return bool(middle > WHITE - BAR_TONES or (low > BAR_TONES and low == high))


def _between_bars(gray: Pixels) -> tuple[int, int]:
    """The rows of the picture. Padding is centred, so one clear edge tells where the other is."""
    sides = (gray, gray[::-1])
    shares = [_bar_shares(side) for side in sides]
    if not any(each.size for each in shares):
        return 0, len(gray)
    depths = [_bar_depth(*each) for each in zip(sides, shares, strict=True)]
    if sum(depths) > len(gray) - BLEND:  # the deeper of two bars that meet is a blank picture
        depths[int(np.argmax(depths))] = 0
    for side, own in enumerate(shares):
        opposite = own[0, : depths[1 - side]][: max(1, depths[1 - side] - BLEND)]
        is_bar = not depths[side] and len(opposite) and opposite.min() > 1 - STRAY
        if is_bar and abs(np.median(gray[0]) - np.median(gray[-1])) <= BAR_TONES:
            depths[side] = depths[1 - side]
    if sum(depths) > (1 - MARGIN) * len(gray):
        return 0, len(gray)
    return depths[0], len(gray) - depths[1]


def _bar_shares(gray: Pixels) -> Array:
    """How much of each row has about the first row's tone, and how much has that very tone.

    Empty if that row is not plain.
    """
    first = np.sort(gray[0], kind="stable")
    stray = int(STRAY * len(first) / 2)
    if first[-1 - stray] - first[stray] > BAR_TONES:
        return np.zeros((2, 0))
    gaps = np.asarray(cv2.absdiff(gray, np.full_like(gray, first[len(first) // 2])))
    # The sides of a frame run past the picture, and say nothing about where it begins.
    is_side = gaps.max(axis=0) <= BAR_TONES
    sides = min(int(is_side.argmin()), int(is_side[::-1].argmin()), int(MARGIN * len(first)))
    across = gaps[:, sides : len(first) - sides]
    return np.array([totals(across <= most) / across.shape[1] for most in (BAR_TONES, SAME_TONES)])


def _bar_depth(gray: Pixels, shares: Array) -> int:
    """The row where a bar ends in a straight edge and a picture begins, or 0.

    The outline of a subject on a plain ground sets in gradually, and a ruled line ends again.
    """
    about, same = shares
    is_picture = (same < STRAY) & (about < 0.5)
    edges = np.flatnonzero((about[:-BLEND] > 1 - STRAY) & is_picture[BLEND:])
    if not len(edges):
        return 0
    row, margin = int(edges[0]), max(BLEND, int(MARGIN * len(gray)))
    # Writing may fill half of a strip, and so of no more than a margin.
    is_bare = (1 - about[: row + 1]).sum() < min(row + 1, margin) / 2
    if not is_bare or about[row + BLEND :][:margin].mean() > 0.5:
        return 0
    steps = np.abs(np.diff(gray[row : row + 2 * BLEND].astype(np.int16), axis=0)).mean(axis=1)
    steepest = int(steps.argmax())
    if steps[steepest] < BAR_TONES:  # a smooth slope has only drifted out of the bar's tones
        return 0
    is_blended = steps[steepest + 1 :][:1].sum() > steps[steepest] / 3
    return row + steepest + 1 + int(is_blended)


def _between_text(gray: Pixels) -> tuple[int, int]:
    """The rows between lines of burnt-in text."""
    height, margin = len(gray), int(MARGIN * len(gray))
    if min(gray.shape) < SMALLEST:
        return 0, height
    steps = cv2.absdiff(gray[:, 2:], gray[:, :-2])
    stroke = max(STROKE_TONES, STROKE_TIMES * cv2.norm(steps[margin:-margin], cv2.NORM_INF))
    if stroke > 255:
        return 0, height
    strong = steps >= stroke
    is_text = np.count_nonzero(strong[:, 1:] & ~strong[:, :-1], axis=1) >= STROKES
    inked = np.flatnonzero(steps.max(axis=1) >= stroke / 2)
    top = inked[inked < height // 2].max() + 1 + BLEND if is_text[:margin].any() else 0
    bottom = inked[inked >= height // 2].min() - BLEND if is_text[-margin:].any() else height
    return int(top), int(bottom)
