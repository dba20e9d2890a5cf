"""The pairs that are worth verifying, by what is stored of each picture."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pixsift.analysis.corpus import Corpus, PairCache, pair_keys, required
from pixsift.analysis.graphs import ranks_within
from pixsift.analysis.source_groups.contents import keypoints_of
from pixsift.analysis.source_groups.index import sharing_keypoints
from pixsift.analysis.source_groups.keypoints import KEYPOINTS
from pixsift.analysis.source_groups.matching import matched, spread
from pixsift.arrays import Array

# Each picture names this many of its nearest embeddings outside its group.
_NEIGHBOURS = 5
# Embeddings that coincide are worth this many keypoints, and ones as far as the tenth are nothing.
_PER_EMBEDDING = 10
# A pair with less merit than about one keypoint's is not tried.
LEAST_MERIT = 1.3
# Matches that spread over less than this share of either picture's keypoints may be on a logo.
_WIDE = 0.4
# The candidate at this rank stands for a picture's look-alikes. This share of its merit comes off.
RIVAL, RIVAL_SHARE = 3, 0.75
# Pairs whose arrays fit the processor's cache.
_BLOCK = 64

# What a PairCache holds: the part of the merit that the two pictures' keypoints give.
MERIT = np.dtype([("merit", "f4")])


def candidates(
    corpus: Corpus, group: Array, wanted: Array, tried: Array, cache: PairCache
) -> tuple[Array, Array, Array]:
    """(2, n) pairs across groups with a `wanted` end, their merit, and how far that stands out."""
    ends = _pool(corpus, group, wanted)
    has_keypoints = required(corpus, "keypoint_hash")[:, 0] > 0
    ends = ends[:, has_keypoints[ends].all(axis=0) & wanted[ends].any(axis=0)]
    keys = np.setdiff1d(pair_keys(ends), pair_keys(tried))
    ends = np.stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)
    merit = merit_of(corpus, ends, cache)
    rival = np.zeros(corpus.size, np.float32)
    ranks = ranks_within(ends.ravel(), -np.tile(merit, 2))
    rival[ends.ravel()[ranks == RIVAL]] = np.tile(merit, 2)[ranks == RIVAL]
    worth = merit >= LEAST_MERIT
    return ends[:, worth], merit[worth], (merit - RIVAL_SHARE * rival[ends].mean(axis=0))[worth]


def _pool(corpus: Corpus, group: Array, wanted: Array) -> Array:
    rows = np.flatnonzero(wanted | (np.bincount(group)[group] > 1))
    hashes, places = (required(corpus, name) for name in KEYPOINTS)
    compared = np.stack([required(corpus, "pair_first"), required(corpus, "pair_second")])
    found = [
        sharing_keypoints(hashes, places, group, rows),
        compared[:, group[compared[0]] != group[compared[1]]],
    ]
    if (nearest := corpus.column("nearest")) is not None:
        apart = 1 - required(corpus, "nearest_similarity").astype(np.float32)
        close = apart <= np.sqrt(apart[:, -1:] * apart[nearest, -1])
        close[:, 0] = True
        found.append(_first_outside(nearest, close, group, _NEIGHBOURS))
    return np.hstack(found)


def _first_outside(listed: Array, allowed: Array, group: Array, count: int) -> Array:
    allowed = allowed & (listed >= 0) & (group[listed] != group[:, None])
    rows, ranks = np.nonzero(allowed & (allowed.cumsum(axis=1, dtype=np.uint8) <= count))
    return np.stack([rows, listed[rows, ranks]]).astype(np.int32)


def merit_of(corpus: Corpus, ends: Array, cache: PairCache | None = None) -> Array:
    def in_blocks(measure: Callable[[Corpus, Array], Array], pairs: Array) -> Array:
        merit = np.empty(pairs.shape[1], np.float32)
        for start in range(0, len(merit), _BLOCK):
            merit[start : start + _BLOCK] = measure(corpus, pairs[:, start : start + _BLOCK])
        return merit

    by_keypoints = partial(in_blocks, _keypoint_merit)
    merit = cache.many(ends, "merit", by_keypoints) if cache else by_keypoints(ends)
    return (
        merit if corpus.column("embedding") is None else merit + in_blocks(_embedding_merit, ends)
    )


def _keypoint_merit(corpus: Corpus, ends: Array) -> Array:
    both = [keypoints_of(corpus, rows) for rows in ends]
    matches = matched(*both)
    weight = matches.weight[np.arange(ends.shape[1]), matches.weight.sum(axis=2).argmax(axis=1)]
    reach = [
        spread(points, weight) / (spread(each.point, each.hash > 0) + 1e-9)
        for points, each in zip(matches[:2], both, strict=True)
    ]
    return np.asarray(weight.sum(axis=1) * np.sqrt((np.maximum(*reach) / _WIDE).clip(0.2, 1)))


def _embedding_merit(corpus: Corpus, ends: Array) -> Array:
    ours, theirs = required(corpus, "embedding")[ends].astype(np.float32)
    further = 1 - required(corpus, "nearest_similarity")[ends, -1].astype(np.float32)
    ratio = np.square(ours - theirs).sum(axis=1) / 2 / (np.sqrt(further.prod(axis=0)) + 1e-6)
    is_nearest = (required(corpus, "nearest")[ends, 0] == ends[::-1]).any(axis=0)
    return np.asarray(_PER_EMBEDDING * (1 - ratio).clip(0) + is_nearest)
