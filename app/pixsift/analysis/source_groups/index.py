"""Pictures that share keypoints, by locality-sensitive hashing (Indyk and Motwani, 1998).

Each table sorts all keypoints by a sample of their bits, and compares each with the next few. So
the cost is bounded however alike the pictures are.
"""

import hashlib
import math

import numpy as np

from pixsift.analysis.graphs import ranks_within
from pixsift.analysis.source_groups.keypoints import turns_between
from pixsift.arrays import Array

# A table has about a bucket for this many keypoints, and compares each with that many after it.
_TABLES, _BUCKET, _WINDOW = 24, 4, 5
# Hashes further apart than this are no match.
_MOST_BITS = 15
# A keypoint holds on to this many matches.
_SLOTS = 4
# Past this many keypoints in all, pictures give only their strongest, down to that many each.
_MOST_ENTRIES, _FEWEST_EACH = 2**22, 16
# Each picture names this many others, with more votes than one distant match gives by chance.
_PARTNERS, _CHANCE = 3, 6
# Votes are counted for this many pictures at a time.
_BLOCK = 4096
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def sharing_keypoints(hashes: Array, places: Array, group: Array, among: Array) -> Array:
    """(2, n) rows and their likeliest partners outside their own `group`, all `among` some rows.

    A match's vote is a vector in the direction of its turn, so that chance matches cancel out. It
    is shorter for a keypoint with many matches, such as one on a watermark.
    """
    count = max(_FEWEST_EACH, _MOST_ENTRIES // len(among))
    real = hashes[among, :count] > 0
    rows = among.astype(np.int32).repeat(real.sum(axis=1))
    # By content and not by position, so that adding pictures changes few matches.
    salt = (hashes[among, :count].sum(axis=1, keepdims=True) >> 32).astype(np.uint8)
    slot = ((salt + np.arange(real.shape[1], dtype=np.uint8)) % _SLOTS)[real]
    hashes, places = (column[among, :count][real] for column in (hashes, places))
    bits, partners = _closest(hashes, group[rows], slot)
    matches = (bits <= _MOST_BITS).sum(axis=1, dtype=np.uint8)
    found = []
    for block in np.split(np.arange(len(rows)), rows.searchsorted(among[::_BLOCK])):
        at, held = np.nonzero(bits[block] <= _MOST_BITS)
        own, other = block[at], partners[block[at], held]
        turn, mirrored = turns_between(places[own], places[other])
        votes = turn * (_MOST_BITS + 3 - bits[own, held]) / np.sqrt(matches[own] * matches[other])
        found.append(_elected(rows[own], rows[other], mirrored, votes))
    return np.hstack(found)


def _elected(own: Array, other: Array, mirrored: Array, votes: Array) -> Array:
    keys = own.astype(np.int64) << 32 | other << 1 | mirrored
    keys, which = np.unique(keys, return_inverse=True)
    weight = np.hypot(np.bincount(which, votes.real), np.bincount(which, votes.imag))
    keys, weight = keys[weight > _CHANCE], weight[weight > _CHANCE]
    keys = keys[ranks_within(keys >> 32, -weight) < _PARTNERS]
    return np.stack([keys >> 32, (keys & 0xFFFFFFFF) >> 1]).astype(np.int32)


def _closest(hashes: Array, group: Array, slot: Array) -> tuple[Array, Array]:
    """(n, slots): the bits to the closest hashes that were found in other groups, and which."""
    least = np.full(len(hashes) * _SLOTS, _MOST_BITS + 1, np.uint8)
    partners = np.zeros(len(least), np.int32)
    for table in range(_TABLES):
        order = _by_bucket(hashes, table)
        ordered = hashes[order]
        for step in range(1, _WINDOW + 1):
            bits = np.bitwise_count(ordered[step:] ^ ordered[:-step])
            close = np.flatnonzero(bits <= _MOST_BITS)
            close = close[group[order[close]] != group[order[close + step]]]
            first, second, bits = order[close], order[close + step], bits[close]
            for own, other in ((first, second), (second, first)):
                # One match always takes the same slot, so that it counts once.
                slots = own * _SLOTS + slot[other]
                better = np.flatnonzero(bits < least[slots])
                least[slots[better]], partners[slots[better]] = bits[better], other[better]
    return least.reshape(-1, _SLOTS), partners.reshape(-1, _SLOTS)


def _by_bucket(hashes: Array, table: int) -> Array:
    # A hash gives the same sample for ever; NumPy's generators do not promise that.
    draws = np.frombuffer(hashlib.shake_128(bytes([table])).digest(4 * 64), "<u4")
    sampled = draws.argsort()[: math.ceil(math.log2(len(hashes) / _BUCKET + 1))]
    keys = hashes & np.uint64(sum(1 << bit for bit in sampled.tolist()))
    keys *= _MIXER
    # One whole number holds the bucket and then the position, which sorts quicker than two.
    keys &= np.uint64(0xFFFFFFFF << 32)
    keys |= np.arange(len(hashes), dtype=np.uint32)
    keys.sort()
    return keys.astype(np.int32)
