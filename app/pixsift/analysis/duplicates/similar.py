"""Similar groups by linkage on the Hamming distance between pHashes, for those who ask for it."""

import numpy as np

from pixsift.analysis.duplicates import hash_index
from pixsift.analysis.graphs import components
from pixsift.arrays import Array

# Linkage looks further than a search for copies, so it is exact for longer and then searches wider.
EXACT_UP_TO = 50_000
# Each hash is linked to this many others at most, so that a crowd is not quadratic.
_LINKS = 32
# Complete linkage needs every distance, so it takes a component in pieces of this size.
_PIECE = 2000


def similar_groups(label: Array, anchor: Array) -> Array:
    """Copies take their anchor's label, and a label with only one picture under it becomes -1."""
    picture = np.where(anchor >= 0, anchor, np.arange(len(anchor)))
    pictures = np.bincount(label[picture == np.arange(len(label))], minlength=len(label))
    shared = label[picture]
    return np.where(pictures[shared] > 1, shared, -1).astype(np.int32)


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
    return components(count, pairs.T)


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
