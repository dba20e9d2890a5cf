"""Similar groups: different pictures of one scene, each with its copies.

They come from alignment and embeddings, or from linkage on the Hamming distance between pHashes.
"""

import numpy as np

from pixsift.analysis.corpus import Corpus, required
from pixsift.analysis.duplicates import hash_index
from pixsift.analysis.duplicates.groups import centre_clusters
from pixsift.analysis.embeddings.vectors import spread_rows
from pixsift.arrays import Array

# Two embeddings show one scene if they are this much closer than their further neighbours ...
_SHARE_OF_NEIGHBOURS = 0.4
# ... or, where a long burst fills those, than two pictures of the set usually are.
_SHARE_OF_SET, _SAMPLE = 0.08, 2000

# Linkage looks further than a search for copies, so it is exact for longer and then searches wider.
EXACT_UP_TO = 50_000
# Each hash is linked to this many others at most, so that a crowd is not quadratic.
_LINKS = 32
# Complete linkage needs every distance, so it takes a component in pieces of this size.
_PIECE = 2000


def by_scene(corpus: Corpus, aligned: Array, anchor: Array) -> Array:
    """A label for each row, from (2, n) pairs that `aligned` well and from close embeddings.

    Every picture is linked to its label's centre directly, so a pan or a drift does not chain.
    """
    picture = _pictures(anchor)
    ends = picture[np.hstack([aligned, _close_embeddings(corpus)])]
    ends = ends[:, ends[0] != ends[1]]
    centres, members, _ = centre_clusters(ends, np.zeros(ends.shape[1]), np.zeros_like(ends))
    label = np.arange(corpus.size)
    label[members] = centres
    return label


def similar_groups(label: Array, anchor: Array) -> Array:
    """Copies take their anchor's label, and a label with only one picture under it becomes -1."""
    picture = _pictures(anchor)
    pictures = np.bincount(label[picture == np.arange(len(label))], minlength=len(label))
    shared = label[picture]
    return np.where(pictures[shared] > 1, shared, -1).astype(np.int32)


def _pictures(anchor: Array) -> Array:
    return np.where(anchor >= 0, anchor, np.arange(len(anchor)))


def _close_embeddings(corpus: Corpus) -> Array:
    nearest = corpus.column("nearest")
    if nearest is None:
        return np.empty((2, 0), np.intp)
    apart = np.where(nearest >= 0, 1 - required(corpus, "nearest_similarity").astype("f4"), 0)
    further = apart.max(axis=1)
    sample = required(corpus, "embedding")[spread_rows(corpus.size, _SAMPLE)].astype(np.float64)
    usual = 1 - np.square(sample.mean(axis=0)).sum()
    around = np.sqrt(further[:, None].clip(0) * further[nearest].clip(0))
    close = apart < np.maximum(_SHARE_OF_NEIGHBOURS * around, _SHARE_OF_SET * usual)
    rows, ranks = np.nonzero(close & (nearest >= 0))
    return np.stack([rows, nearest[rows, ranks]])


def distinct_hashes(hashes: Array) -> tuple[Array, Array]:
    """The different (n, 8) hashes in order, and each row's place among them."""
    values, place = np.unique(np.ascontiguousarray(hashes).view(">u8")[:, 0], return_inverse=True)
    return values.astype(">u8").view(np.uint8).reshape(-1, 8), place


def hash_links(hashes: Array, tables: Array | None, rows: slice, hamming: int) -> Array:
    """(n, 2) pairs within `hamming` bits that have their first end among `rows`."""
    distances, found = hash_index.nearest(hashes, tables, hashes[rows], _LINKS + 1, hash_index.WIDE)
    at, ranks = np.nonzero((distances <= hamming) & (found >= 0))
    pairs = np.stack([np.arange(len(hashes))[rows][at], found[at, ranks]], axis=1)
    return np.asarray(pairs[pairs[:, 0] != pairs[:, 1]], np.int32)


def single_linkage(count: int, pairs: Array) -> Array:
    """A label for each hash: any path of links joins two."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs), np.bool_), pairs.T), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def complete_linkage(hashes: Array, pairs: Array, hamming: int) -> Array:
    """A label for each hash: no two under one label are more than `hamming` bits apart."""
    from scipy.cluster.hierarchy import fcluster, linkage

    component = single_linkage(len(hashes), pairs)
    words = np.ascontiguousarray(hashes).view(np.uint64)[:, 0]
    order, sizes = np.argsort(component, kind="stable"), np.bincount(component)
    label, ends = np.arange(len(hashes)), sizes.cumsum()
    for start, end in zip((ends - sizes)[sizes > 1], ends[sizes > 1], strict=True):
        for piece in np.array_split(order[start:end], -(-(end - start) // _PIECE)):
            first, second = np.triu_indices(len(piece), 1)
            distances = np.bitwise_count(words[piece][first] ^ words[piece][second])
            clusters = fcluster(linkage(distances.astype(float), "complete"), hamming, "distance")
            label[piece] = piece[clusters - 1]
    return label
