"""Numbers that tell boxes apart. Decisions are stored under them, so they must never change."""

from collections.abc import Sequence
from hashlib import blake2b

import numpy as np

from pixsift.arrays import Array

# JavaScript's numbers hold no more.
ID_BITS = 53


def annotation_digests(
    classes: Sequence[str], labels: Array, corners: Array, outlines: Array
) -> Array:
    """The same for boxes of one class name, with the same corners and the same outline."""
    names = [blake2b(name.encode(), digest_size=8).digest() for name in classes]
    by_class = np.frombuffer(b"".join(names), "<u8")
    return digests(by_class[labels], *corner_bits(corners), outlines)


def box_ids(image_ids: Array, content_hashes: Array, annotations: Array) -> Array:
    """From each box's image, that image's short hash, and its annotation's digest.

    Identical boxes differ by their order. Their count is part of each id: once one is deleted from
    the file, another must not inherit the decision to remove it.
    """
    own = digests(image_ids, content_hashes, annotations)
    return (digests(own, *occurrences(own)) >> np.uint64(64 - ID_BITS)).astype(np.int64)


def short_hashes(content_hashes: Array) -> Array:
    """Each row's first 8 bytes, as one number."""
    return np.ascontiguousarray(content_hashes[:, :8]).view("<u8")[:, 0]


def corner_bits(corners: Array) -> Array:
    """Four rows of whole numbers. Adding zero makes -0.0 and 0.0 one."""
    return np.asarray(corners + np.float32(0), np.float32).view(np.uint32).T


def digests(*columns: Array) -> Array:
    """64 bits for each row of these columns of whole numbers, mixed as in SplitMix64."""
    state = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        state += column.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
            state ^= state >> np.uint64(shift)
            state *= np.uint64(factor)
    return state


def occurrences(values: Array) -> tuple[Array, Array]:
    """For each value, how many equal ones come before it, and how many there are in all."""
    before, counts = np.zeros(len(values), np.int64), np.ones(len(values), np.int64)
    ordered = np.sort(values)
    shared = np.flatnonzero(np.isin(values, ordered[1:][ordered[1:] == ordered[:-1]]))
    shared = shared[np.argsort(values[shared], kind="stable")]
    _, starts, sizes = np.unique(values[shared], return_index=True, return_counts=True)
    before[shared] = np.arange(len(shared)) - np.repeat(starts, sizes)
    counts[shared] = np.repeat(sizes, sizes)
    return before, counts
