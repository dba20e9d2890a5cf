"""Which box of a corrected image is which of those that it had. The tools keep no ids of ours."""

from collections.abc import Iterator, Sequence

import numpy as np

from pixsift.arrays import Array
from pixsift.services.tools.states import PixelBox

# The tools round a corner. No one moves it by less.
SAME_PIXEL = 0.05
# The least intersection over union of a box that was moved, with its class and with another.
MOVED_OVERLAP, RELABELLED_OVERLAP = 0.1, 0.5


def paired(
    old: Sequence[PixelBox], new: Sequence[PixelBox]
) -> Iterator[tuple[int | None, int | None]]:
    """The places of the boxes that differ. One that was removed or added is paired with None."""
    # Most boxes come back as they went, and an image can have thousands.
    waiting: dict[PixelBox, list[int]] = {}
    for at in reversed(range(len(old))):
        waiting.setdefault(old[at], []).append(at)
    theirs = [at for at, box in enumerate(new) if not (waiting.get(box) and [waiting[box].pop()])]
    ours = sorted(at for places in waiting.values() for at in places)
    left, added = dict.fromkeys(ours), dict.fromkeys(theirs)
    for one, other in _likeliest([old[at] for at in ours], [new[at] for at in theirs]):
        if (a := ours[one]) in left and (b := theirs[other]) in added:
            del left[a], added[b]
            if old[a].label != new[b].label or not is_in_place(old[a].corners, new[b].corners):
                yield a, b
    yield from ((at, None) for at in left)
    yield from ((None, at) for at in added)


def is_in_place(one: Sequence[float], other: Sequence[float]) -> bool:
    return all(abs(a - b) <= SAME_PIXEL for a, b in zip(one, other, strict=True))


def _likeliest(old: list[PixelBox], new: list[PixelBox]) -> list[list[int]]:
    """The pairs that may be one box, the likeliest first."""
    if not (old and new):
        return []
    a, b = (np.array([box.corners for box in each]) for each in (old, new))
    a, is_alike = a[:, None], np.equal.outer(*([box.label for box in each] for each in (old, new)))
    shared = _area(np.maximum(a, b)[..., :2], np.minimum(a, b)[..., 2:])
    both = _area(a[..., :2], a[..., 2:]) + _area(b[:, :2], b[:, 2:]) - shared
    overlap = np.where((np.abs(a - b) <= SAME_PIXEL).all(axis=2), 3, shared / both.clip(min=1e-9))
    pairs = np.argwhere(overlap >= np.where(is_alike, MOVED_OVERLAP, RELABELLED_OVERLAP))
    found: list[list[int]] = pairs[
        np.argsort(-(overlap + is_alike / 2)[*pairs.T], kind="stable")
    ].tolist()
    return found


def _area(low: Array, high: Array) -> Array:
    return np.asarray((high - low).clip(min=0).prod(axis=-1))
