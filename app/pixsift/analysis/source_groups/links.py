"""From verified pairs to source groups."""

import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates.groups import DEFAULT_STRENGTH, MATCH_COLUMNS, group
from pixsift.analysis.graphs import components, ranks_within
from pixsift.analysis.source_groups.starts import STILL
from pixsift.analysis.source_groups.verification import Outcome
from pixsift.arrays import Array, Columns

SOURCE_COLUMNS = ("source_group", "source_link_first", "source_link_second", "source_link_strength")
# The fields of a `Link`, and those of a pair that was looked at.
LINK = np.dtype([("outcome", "u1"), ("strength", "f4"), ("warp", "f4", (3, 3))])
CHECK = np.dtype([("pair", "i4", 2), ("round", "i1"), *LINK.descr])

# Across a cut, the sketches of two frames seldom correlate this well, nor keep this share within
# those gray levels.
_UNCUT, _SAME_GROUND = 0.55, 10
# A picture that fills less than this share of another may be one tile of a collage.
_TILE = 0.45
# Tiles lie apart by at least this share of their size.
_APART = 0.9
# Frames whose sketches fit the processor's cache.
_BLOCK = 128


def uncut_frames(corpus: Corpus) -> Array:
    """A tie from each frame of a video to the next, unless a cut lies between. None is decoded."""
    rows = np.flatnonzero(required(corpus, "next_is_same_video"))
    checks = np.zeros(len(rows), CHECK)
    checks["pair"], checks["round"] = np.stack([rows, rows + 1], axis=1), -1
    checks["outcome"], checks["warp"] = Outcome.TIED, STILL
    for start in range(0, len(rows), _BLOCK):
        block = checks[start : start + _BLOCK]
        both = required(corpus, "sketch")[block["pair"].T].astype(np.float32)
        ours, theirs = centred = both - both.mean(axis=(2, 3), keepdims=True)
        lengths = np.linalg.norm(centred, axis=(2, 3)).prod(axis=0)
        # Something large that crosses a plain ground spoils the correlation, but leaves the ground.
        gaps = ours - theirs
        kept = np.abs(gaps - np.median(gaps, axis=(1, 2), keepdims=True)) < _SAME_GROUND
        correlation = (ours * theirs).sum(axis=(1, 2)) / (lengths + 1)
        block["strength"] = np.maximum(correlation, kept.mean(axis=(1, 2)))
    return checks[checks["strength"] >= _UNCUT]


def is_tied(checks: Array) -> Array:
    return np.asarray(checks["outcome"] == Outcome.TIED)


def groups(corpus: Corpus, checks: Array) -> Array:
    """For each row, the lowest that ties and duplicate groups connect it with."""
    pairs = {name: required(corpus, name) for name in MATCH_COLUMNS}
    anchor = group(pairs, corpus.size, DEFAULT_STRENGTH).anchor
    copies = np.stack([np.arange(corpus.size), anchor])[:, anchor >= 0]
    return components(corpus.size, np.hstack([copies, _links(checks)["pair"].T]))


def result_columns(corpus: Corpus, checks: Array) -> Columns:
    root, links = groups(corpus, checks), _links(checks)
    numbers = np.where(np.bincount(root)[root] > 1, root, np.int32(-1))
    columns = numbers, *links["pair"].T, links["strength"].clip(0, 1)
    return dict(zip(SOURCE_COLUMNS, map(np.ascontiguousarray, columns), strict=True))


def _links(checks: Array) -> Array:
    """The ties, but of a collage's tiles only the strongest: collages would chain a whole set."""
    ties = checks[is_tied(checks)]
    shown = np.abs(np.linalg.det(ties["warp"]))
    tiles = np.flatnonzero((shown < _TILE) | (shown > 1 / _TILE))
    forward, warps = shown[tiles] < 1, ties["warp"][tiles]
    warps = np.where(forward[:, None, None], warps, np.linalg.inv(warps))
    whole = ties["pair"][tiles, forward.astype(np.intp)]
    best = np.flatnonzero(ranks_within(whole, -ties["strength"][tiles]) == 0)
    best = best[whole[best].argsort()]
    best = best[whole[best].searchsorted(whole)]
    middles, reaches = warps[:, :2, 2], np.abs(warps[:, :2, :2]).sum(axis=2)
    apart = np.abs(middles - middles[best]) > _APART * (reaches + reaches[best])
    return np.delete(ties, tiles[apart.any(axis=1)])
