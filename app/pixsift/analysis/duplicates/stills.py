"""Frames of a fixed camera, as far as can be told without decoding them."""

import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.arrays import Array, Columns

# The range of gray levels over which noise and wobble spread the gaps between sketches of a still
# scene, and the range past which something has surely moved.
STILL_WITHIN, _SURELY_MOVED = 24, 40
# Links whose sketches fit the processor's cache.
_BLOCK = 128


def still_runs(sketches: Array, next_is_same_video: Array) -> Columns:
    """Each row's `video`, and each frame `matched` with the next if their sketches are alike.

    A frame's own candidates all lie between the same two key frames, so by those alone a long run
    would fall into many groups. A file is a video of its own.
    """
    rows = np.flatnonzero(next_is_same_video).astype(np.int32)
    links = np.stack([rows, rows + 1])
    matched = links[:, sketch_gaps(sketches, links) <= STILL_WITHIN].T
    return {
        "video": np.append(0, ~next_is_same_video).cumsum(dtype=np.int32),
        "matched": np.ascontiguousarray(matched),
        "matched_distance": np.zeros(len(matched), np.float16),
    }


def sketch_gaps(sketches: Array, ends: Array) -> Array:
    """For (2, n) links, the range of the gaps that no change of light explains, in gray levels."""
    ranges = np.empty(ends.shape[1], np.float32)
    for start in range(0, len(ranges), _BLOCK):
        both = sketches[ends[:, start : start + _BLOCK]].astype(np.float32)
        light = both.mean(axis=(2, 3), keepdims=True) + 1
        ours, theirs = both * (light.mean(axis=0) / light)
        gaps = ours - theirs
        beside = gaps[:, :-2, 1:-1] + gaps[:, 2:, 1:-1] + gaps[:, 1:-1, :-2] + gaps[:, 1:-1, 2:]
        ranges[start : start + _BLOCK] = np.ptp(gaps[:, 1:-1, 1:-1] - beside / 4, axis=(1, 2))
    return ranges


def surely_differ(corpus: Corpus, first: int, second: int) -> bool:
    gaps = sketch_gaps(required(corpus, "sketch"), np.array([[first], [second]]))
    return bool(gaps[0] > _SURELY_MOVED)


def in_one_video(corpus: Corpus, ends: Array) -> Array:
    """For each of (2, n) links, whether both ends are frames of the same video."""
    video = corpus.column("video")
    return np.zeros(ends.shape[1], np.bool_) if video is None else video[ends[0]] == video[ends[1]]
