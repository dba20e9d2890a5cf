"""Matching two pictures' keypoints, and finding the matches that agree on one transform."""

from typing import NamedTuple

import numpy as np

from pixsift.analysis.source_groups.keypoints import Keypoints
from pixsift.arrays import Array

# The closest matches that are looked at, and the bits in which their hashes may differ.
_MATCHES, _MOST_BITS = 24, 18
# Two matches agree if their turns and scales are this close, and if one predicts where the other
# lies to within this share of their distance. That leaves room for shear and stretching.
_SAME_TURN, _SAME_PLACE = 0.55, 0.3
# Keypoints closer than this share of a side are one blob on two levels.
_ONE_BLOB = 0.04


class Matches(NamedTuple):
    """For n pairs, (n, m) points of each picture, and (n, 2, m) weights: plain, and mirrored.

    `closeness` is that of the hashes. `weight` keeps it for the matches that agree on a transform.
    """

    ours: Array
    theirs: Array
    closeness: Array
    weight: Array


def matched(ours: Keypoints, theirs: Keypoints) -> Matches:
    """Each match proposes a turn, a scale and a shift. The one with the most support wins."""
    own, other, bits = _closest(ours.hash, theirs.hash)
    pair = np.arange(len(own))[:, None]
    mirrored = ours.mirrored[pair, own] != theirs.mirrored[pair, other]
    source, target = ours.point[pair, own], theirs.point[pair, other]
    placed, facing = (
        np.where(mirrored, each.conj(), each) for each in (target, theirs.direction[pair, other])
    )
    turn = facing / ours.direction[pair, own]
    expected = (source[:, None] - source[..., None]) * turn[..., None]
    found = placed[:, None] - placed[..., None]
    apart = np.abs(found)
    agree = (np.abs(expected - found) < _SAME_PLACE * apart + _ONE_BLOB / 2) & (apart > _ONE_BLOB)
    agree &= np.abs(turn[:, None] - turn[..., None]) < _SAME_TURN * np.abs(turn)[..., None]
    agree |= np.eye(_MATCHES, dtype=np.bool_)
    weight = np.where(bits <= _MOST_BITS, _MOST_BITS + 2 - bits, 0).astype(np.float32)
    weight = np.stack([weight * ~mirrored, weight * mirrored], axis=1) / 10
    best = (weight @ agree.swapaxes(1, 2) * (weight > 0)).argmax(axis=2)
    return Matches(source, target, weight, agree[pair, best] * weight)


def _closest(ours: Array, theirs: Array) -> tuple[Array, Array, Array]:
    """(n, m) keypoints of each that are one another's closest, and the bits between them."""
    bits = np.bitwise_count(ours[:, :, None] ^ theirs[:, None])
    pair, other = np.arange(len(ours))[:, None], bits.argmin(axis=2)
    least = bits[pair, np.arange(ours.shape[1]), other]
    real = (least == bits.min(axis=1)[pair, other]) & (ours > 0) & (theirs[pair, other] > 0)
    least = np.where(real, least, 64)
    own = least.argsort(axis=1, kind="stable")[:, :_MATCHES]
    return own, other[pair, own], least[pair, own].astype(np.int16)


def spread(points: Array, weight: Array) -> Array:
    """For each row of points, their weighted variance about their middle."""
    share = weight / (weight.sum(axis=1, keepdims=True) + 1e-9)
    centred = points - (share * points).sum(axis=1, keepdims=True)
    return np.asarray((share * np.abs(centred) ** 2).sum(axis=1))
