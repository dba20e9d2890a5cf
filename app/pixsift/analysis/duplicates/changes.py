"""How a copy was changed, as one byte: three bits of orientation and five flags."""

import numpy as np

from pixsift.arrays import Array

# The low two bits count clockwise quarter turns, made after the mirroring.
TURNS = 3
MIRRORED = 4
ORIENTATION = TURNS | MIRRORED
ORIENTATIONS = range(8)
CROPPED = 8
TILTED = 16
RESIZED = 32
TONED = 64
RECOLOURED = 128

_WORDS = {
    MIRRORED: "mirrored",
    TURNS: "turned",
    CROPPED: "cropped",
    TILTED: "tilted",
    RESIZED: "resized",
    TONED: "brighter or darker",
    RECOLOURED: "recoloured",
}


def describe_change(code: int) -> list[str]:
    """Words for a change. There are none for a picture that was only saved again."""
    return [word for bits, word in _WORDS.items() if code & bits]


def orientation(code: int) -> tuple[bool, int]:
    """What lays a member over its anchor: mirror left-right first?, clockwise quarter turns."""
    return bool(code & MIRRORED), int(code & TURNS)


def oriented(pixels: Array, code: int, axes: tuple[int, int] = (0, 1)) -> Array:
    mirrored, turns = orientation(code)
    return np.rot90(np.flip(pixels, axes[1]) if mirrored else pixels, -turns, axes)


def reversed_changes(codes: Array) -> Array:
    """The same changes seen from the other picture. A mirroring undoes itself; a turn does not."""
    quarter_turn = (codes & (MIRRORED | 1)) == 1
    return np.where(quarter_turn, codes ^ 2, codes)
