"""Checking a set against another one, its reference, from what that one's scan has stored."""

from enum import IntEnum


class Match(IntEnum):
    """How a picture relates to one of the reference, the closest last. The numbers are stored."""

    NONE = 0
    # The sketches match, and a file could not be read to say more.
    UNVERIFIED = 1
    # Of one source, as in a source group.
    VARIANT = 2
    # A copy that was mirrored, cropped, marked or otherwise changed.
    CHANGED = 3
    # The same view in the same tones, at most resized or saved again.
    COPY = 4
    IDENTICAL = 5
