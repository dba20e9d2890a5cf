"""Runs of still frames, offered to the duplicate finder as pairs to compare.

Its own candidates are a picture's few nearest. A frame's all lie between the same two key frames,
so by those alone a long run would fall into many groups.
"""

import numpy as np

from pixsift.analysis.corpus import Array, Columns, Corpus, Stage
from pixsift.analysis.duplicates.columns import required
from pixsift.services.videos import next_is_same_video

# Gray levels by which noise and a new key frame move a sketch's pixels.
STILL_WITHIN = 4


def _neighbours(corpus: Corpus) -> Array:
    """The rows whose next row is the next frame."""
    return np.flatnonzero(next_is_same_video(required(corpus, "content_hash")))


def _link(corpus: Corpus, _part: int) -> Columns:
    """A run ends at a frame that is unlike its first, so a slow drift does not chain."""
    sketches, links = required(corpus, "sketch"), list[tuple[int, int]]()
    for row in _neighbours(corpus).tolist():
        if not links or links[-1][1] != row:
            first = sketches[row].astype(np.int16)
        if np.abs(sketches[row + 1] - first).max() <= STILL_WITHIN:
            links.append((row, row + 1))
    matched = np.array(links, np.int32).reshape(-1, 2)
    return {"matched": matched, "matched_distance": np.zeros(len(links), np.float16)}


STILL_RUNS = Stage("link still frames", lambda corpus: int(len(_neighbours(corpus)) > 0), _link)
