"""Each picture's likeliest copies: gathered by pHash and embedding, ranked by outline."""

import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates import fingerprints, hash_index
from pixsift.arrays import Array, Columns

KEPT = 8
# The candidate at this rank stands for a picture's other neighbours.
_ORDINARY_RANK = 4
# Hits for the upright view, which include the picture itself. Other views give one each.
_UPRIGHT_HITS = 5
# Rows whose arrays fit the processor's cache.
_BLOCK = 32
_NOT_A_CANDIDATE = 2.0

# A pair is worth aligning when its outlines are this close against the other neighbours' ...
_STANDS_OUT = 0.5
# ... or when each is the other's nearest embedding, by this margin.
_EMBEDDING_STANDS_OUT = 0.75
# Outline distances past which few copies lie, and within which neighbours may all be copies.
_FAR, _NEAR = 0.35, 0.06
_LEADING = 2
# Re-encodings of one picture lie within this.
SAME_OUTLINE = 0.012


def rank_candidates(corpus: Corpus, rows: slice) -> Columns:
    """`candidates` (-1 pads) and their `candidate_distance`, closest first."""
    sketches, outlines = required(corpus, "sketch")[rows], required(corpus, "outline")
    found = _gathered(corpus, rows)
    distance = np.empty(found.shape, np.float32)
    for start in range(0, len(found), _BLOCK):
        block = slice(start, start + _BLOCK)
        dimmed = fingerprints.dim_highlights(sketches[block])
        windows = fingerprints.outlines(fingerprints.spectra(dimmed, fingerprints.LIGHT_CROPS))
        distance[block] = fingerprints.distances(windows, outlines[found[block]]).min(axis=2)
    distance[found < 0] = _NOT_A_CANDIDATE
    # The partner is kept whatever its outline, since it may be a deeper crop than these windows.
    partner = found == _embedding_partner(corpus, np.arange(corpus.size)[rows])[:, None]
    ranking = np.where(partner & (found >= 0), np.minimum(distance, _FAR), distance)
    best = ranking.argsort(axis=1, kind="stable")[:, :KEPT]
    return {
        "candidates": np.take_along_axis(found, best, 1).astype(np.int32),
        "candidate_distance": np.take_along_axis(distance, best, 1).astype(np.float16),
    }


def _gathered(corpus: Corpus, rows: slice) -> Array:
    sketches, hashes = required(corpus, "sketch")[rows], required(corpus, "phash")
    nearest, built = corpus.column("nearest"), corpus.column("hash_index")
    # Embeddings find crops better than hashes do, so crops are hashed only without them.
    queries = np.vstack(
        [
            fingerprints.hashes_of_views(sketches[start : start + _BLOCK], cropped=nearest is None)
            for start in range(0, len(sketches), _BLOCK)
        ]
    )
    _, upright = hash_index.nearest(hashes, built, queries[:, 0], _UPRIGHT_HITS)
    # Most copies are upright, so the many other views get a quicker search.
    _, hits = hash_index.nearest(
        hashes, built, queries[:, 1:].reshape(-1, 8), 2, hash_index.FEW_PROBES
    )
    best, next_best = hits.T.reshape(2, len(queries), -1)
    own = np.arange(corpus.size)[rows, None]
    # A symmetric picture is its own first hit in other views too.
    others = np.where(best == own, next_best, best)
    found = np.hstack([upright, others, *([] if nearest is None else [nearest[rows]])])
    found.sort(axis=1)
    found[:, 1:][found[:, 1:] == found[:, :-1]] = -1
    return np.where(found == own, -1, found)


def promising_pairs(corpus: Corpus, rows: slice) -> tuple[Array, Array]:
    """(n, 2) pairs worth aligning and their outline distances. No two slices share a pair."""
    found, own = required(corpus, "candidates"), np.arange(corpus.size)[rows]
    at, ranks = np.nonzero(_worth_aligning(corpus, own))
    first, second = own[at], found[own[at], ranks]
    listed_back = (_worth_aligning(corpus, second) & (found[second] == first[:, None])).any(axis=1)
    once = (first < second) | ~listed_back
    distance = required(corpus, "candidate_distance")[first, ranks]
    return np.stack([first, second], axis=1)[once].astype(np.int32), distance[once]


def _worth_aligning(corpus: Corpus, rows: Array) -> Array:
    found, distances = required(corpus, "candidates")[rows], required(corpus, "candidate_distance")
    distance = distances[rows].astype(np.float32)
    ordinary = (distance[:, _ORDINARY_RANK, None] + distances[found, _ORDINARY_RANK]) / 2
    leading = np.arange(KEPT) < _LEADING
    # Nothing stands out among candidates that are all copies of one another.
    crowd = (np.arange(KEPT) == 0) & (distances[found, _LEADING] < SAME_OUTLINE)
    partner = found == _embedding_partner(corpus, rows)[:, None]
    worth = (distance < _STANDS_OUT * ordinary) | (leading & (distance < _NEAR))
    worth |= crowd | (distance < SAME_OUTLINE)
    return np.asarray((found >= 0) & (partner | (worth & (distance < _FAR))))


def _embedding_partner(corpus: Corpus, rows: Array) -> Array:
    nearest = corpus.column("nearest")
    if nearest is None:
        return np.full(len(rows), -1)
    apart = 1 - required(corpus, "nearest_similarity")[rows].astype(np.float32)
    clear = apart[:, 0] < _EMBEDDING_STANDS_OUT * apart[:, : _ORDINARY_RANK + 1].max(axis=1)
    best = nearest[rows, 0]
    return np.where(clear & (nearest[best, 0] == rows), best, -1)
