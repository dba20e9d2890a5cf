"""Each picture's likeliest copies: gathered by pHash and embedding, ranked by outline."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates import fingerprints, hash_index
from pixsift.arrays import Array, Columns

CANDIDATES = 8
RECALLED = ("view_hashes", "hits", "hit_distance")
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
    """`candidates` (-1 pads) and their `candidate_distance`, closest first.

    The `RECALLED` columns spare the next scan the rows whose hits have stayed the same.
    """
    own = np.arange(corpus.size)[rows]
    views = _recalled_or(corpus, "view_hashes", own, _view_hashes)
    nearest, index = corpus.column("nearest"), corpus.column("hash_index")
    nearest = None if nearest is None else nearest[own]
    found = gathered(required(corpus, "phash"), index, views, nearest, own[:, None])

    def to_hits(corpus: Corpus, some: Array) -> Array:
        others = required(corpus, "outline")[found[some - own[0]]]
        return outline_distances(required(corpus, "sketch")[some], others)

    changed = _has_other_hits(corpus, own, found)
    distance = _recalled_or(corpus, "hit_distance", own, to_hits, changed)
    best, best_distance = ranked(found, distance, _embedding_partner(corpus, own))
    return {
        "candidates": best,
        "candidate_distance": best_distance.astype(np.float16),
        **dict(zip(RECALLED, (views, found, distance), strict=True)),
    }


def outline_distances(sketches: Array, others: Array) -> Array:
    """(n, k): from the closest view of each sketch to each of its k other outlines."""
    dimmed = fingerprints.dim_highlights(sketches)
    windows = fingerprints.outlines(fingerprints.spectra(dimmed, fingerprints.LIGHT_CROPS))
    return np.asarray(fingerprints.distances(windows, others).min(axis=2))


def ranked(found: Array, distance: Array, partner: Array) -> tuple[Array, Array]:
    """The closest of each row's hits, and their distances."""
    distance = np.where(found < 0, np.float32(_NOT_A_CANDIDATE), distance)
    # The partner is kept whatever its outline, since it may be a deeper crop than these windows.
    is_partner = (found == partner[:, None]) & (found >= 0)
    ranking = np.where(is_partner, np.minimum(distance, _FAR), distance)
    best = ranking.argsort(axis=1, kind="stable")[:, :CANDIDATES]
    return np.take_along_axis(found, best, 1), np.take_along_axis(distance, best, 1)


def _recalled_or(
    corpus: Corpus,
    name: str,
    rows: Array,
    work_out: Callable[[Corpus, Array], Array],
    changed: Array | bool = False,
) -> Array:
    """The last scan's values for these rows, but for those that are new or `changed`."""
    if (previous := corpus.previous(name)) is None:
        starts = range(0, len(rows), _BLOCK)
        return np.concatenate([work_out(corpus, rows[at : at + _BLOCK]) for at in starts])
    then = required(corpus, "previous_row")[rows]
    values, stale = np.asarray(previous[then]), np.flatnonzero((then < 0) | changed)
    for at in range(0, len(stale), _BLOCK):
        values[stale[at : at + _BLOCK]] = work_out(corpus, rows[stale[at : at + _BLOCK]])
    return values


def _has_other_hits(corpus: Corpus, rows: Array, found: Array) -> Array | bool:
    if (hits := corpus.previous("hits")) is None:
        return True
    then = required(corpus, "previous_row")
    earlier = hits[then[rows]]
    same = np.where(found < 0, earlier < 0, (earlier >= 0) & (earlier == then[found]))
    return np.asarray(~same.all(axis=1))


def _view_hashes(corpus: Corpus, rows: Array) -> Array:
    # Embeddings find crops better than hashes do, so crops are hashed only without them.
    cropped = corpus.column("nearest") is None
    return fingerprints.hashes_of_views(required(corpus, "sketch")[rows], cropped=cropped)


def gathered(
    hashes: Array, tables: Array | None, views: Array, nearest: Array | None, own: Array | int = -1
) -> Array:
    """The distinct hits of some rows' `views` and their `nearest`, but for their `own` rows."""
    search = partial(hash_index.nearest, hashes, tables)
    _, upright = search(views[:, 0], _UPRIGHT_HITS)
    # Most copies are upright, so the many other views get a quicker search.
    _, hits = search(views[:, 1:].reshape(-1, 8), 2, hash_index.QUICK)
    best, next_best = hits.T.reshape(2, len(views), -1)
    # A symmetric picture is its own first hit in other views too.
    others = np.where(best == own, next_best, best)
    found = np.hstack([upright, others, *([] if nearest is None else [nearest])])
    found.sort(axis=1)
    found[:, 1:][found[:, 1:] == found[:, :-1]] = -1
    return np.where(found == own, -1, found).astype(np.int32)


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
    distance, partner = distances[rows].astype(np.float32), _embedding_partner(corpus, rows)
    return worth_aligning(found, distance, distances.take(found, 0), partner)


def worth_aligning(found: Array, distance: Array, theirs: Array, partner: Array) -> Array:
    """For each candidate, given also the distances to `theirs`, and the embedding's partner."""
    ordinary = (distance[:, _ORDINARY_RANK, None] + theirs[..., _ORDINARY_RANK]) / 2
    leading = np.arange(CANDIDATES) < _LEADING
    # Nothing stands out among candidates that are all copies of one another.
    crowd = (np.arange(CANDIDATES) == 0) & (theirs[..., _LEADING] < SAME_OUTLINE)
    worth = (distance < _STANDS_OUT * ordinary) | (leading & (distance < _NEAR))
    worth |= crowd | (distance < SAME_OUTLINE)
    return np.asarray((found >= 0) & ((found == partner[:, None]) | (worth & (distance < _FAR))))


def _embedding_partner(corpus: Corpus, rows: Array) -> Array:
    nearest = corpus.column("nearest")
    if nearest is None:
        return np.full(len(rows), -1)
    clear, best = stands_out(required(corpus, "nearest_similarity")[rows]), nearest[rows, 0]
    return np.where(clear & (nearest[best, 0] == rows), best, -1)


def stands_out(similarity: Array) -> Array:
    """Whether each row's nearest embedding is clearly closer than the next few."""
    apart = 1 - similarity[:, : _ORDINARY_RANK + 1].astype(np.float32)
    return np.asarray(apart[:, 0] < _EMBEDDING_STANDS_OUT * apart.max(axis=1))
