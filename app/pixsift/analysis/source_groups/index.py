"""Pictures that share keypoints, by locality-sensitive hashing (Indyk and Motwani, 1998).

Each table sorts all keypoints by a sample of their bits, and compares each with the next few. The
cost does not depend on how alike the pictures are.
"""

import hashlib
import math

import numpy as np

from pixsift.analysis.source_groups.graphs import ranks_within
from pixsift.analysis.source_groups.keypoints import turns_between
from pixsift.arrays import Array

_TABLES, _WINDOW = 24, 3
# Hashes further apart than this are no match.
_MOST_BITS = 15
# The most keypoints in the index, for under a gigabyte. Large sets give only their strongest.
_MOST_ENTRIES, _FEWEST_EACH = 2**24, 16
# Each picture names this many others, with which it shares at least that many keypoints.
_PARTNERS, _FEWEST_VOTES = 3, 2
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def sharing_keypoints(hashes: Array, places: Array, group: Array) -> Array:
    """(2, n) rows and their likeliest partners outside their own `group`.

    A match's vote is a vector in the direction of its turn, so that chance matches cancel out.
    """
    count = max(_FEWEST_EACH, _MOST_ENTRIES // len(hashes))
    real = hashes[:, :count] > 0
    rows = np.arange(len(hashes), dtype=np.int32).repeat(real.sum(axis=1))
    bits, partner = _closest(hashes[:, :count][real], group[rows])
    own = np.flatnonzero(bits <= _MOST_BITS)
    turn, mirrored = turns_between(*(places[:, :count][real][at] for at in (own, partner[own])))
    keys = rows[own].astype(np.int64) << 32 | rows[partner[own]] << 1 | mirrored
    votes = (turn * (_MOST_BITS + 3 - bits[own]))[keys.argsort(kind="stable")]
    keys.sort()
    starts = np.flatnonzero(np.diff(keys, prepend=-1))
    several = np.diff(starts, append=len(keys)) >= _FEWEST_VOTES
    keys, weight = keys[starts[several]], np.abs(np.add.reduceat(votes, starts)[several])
    keys = keys[ranks_within(keys >> 32, -weight) < _PARTNERS]
    return np.stack([keys >> 32, (keys & 0xFFFFFFFF) >> 1]).astype(np.int32)


def _closest(hashes: Array, group: Array) -> tuple[Array, Array]:
    """For each hash, the bits to the closest that was found in another group, and its position."""
    least, partner = np.full(len(hashes), _MOST_BITS + 1, np.uint8), np.zeros(len(hashes), np.int32)
    # Enough bits for about one keypoint in each bucket.
    sampled = math.ceil(math.log2(len(hashes) + 2))
    for table in range(_TABLES):
        keys = (hashes & _mask(table, sampled)) * _MIXER >> 32 << 32
        keys |= np.arange(len(hashes), dtype=np.uint32)
        keys.sort()
        order = keys.astype(np.int32)
        ordered = hashes[order]
        for step in range(1, _WINDOW + 1):
            bits = np.bitwise_count(ordered[step:] ^ ordered[:-step])
            close = np.flatnonzero(bits <= _MOST_BITS)
            first, second, bits = order[close], order[close + step], bits[close]
            apart = group[first] != group[second]
            for own, other in ((first, second), (second, first)):
                better = apart & (bits < least[own])
                least[own[better]], partner[own[better]] = bits[better], other[better]
    return least, partner


def _mask(table: int, bits: int) -> np.uint64:
    # A hash gives the same sample for ever; NumPy's generators do not promise that.
    draws = np.frombuffer(hashlib.shake_128(bytes([table])).digest(4 * 64), "<u4")
    return np.uint64(sum(1 << bit for bit in draws.argsort()[:bits].tolist()))
