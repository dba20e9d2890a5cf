"""The whole-set steps that turn fingerprints into verified pairs and similar groups."""

import numpy as np

from pixsift.analysis.corpus import Columns, Corpus, Stage
from pixsift.analysis.duplicates.changes import oriented

VERSION = "0"
_HAMMING = 8


def _pairs(corpus: Corpus, _part: int) -> Columns:
    import faiss

    hashes, sketches = corpus.column("phash"), corpus.column("sketch")
    assert hashes is not None and sketches is not None
    index = faiss.IndexBinaryFlat(64)
    index.add(np.ascontiguousarray(hashes[:, 0]))
    distances, found = index.search(np.ascontiguousarray(hashes).reshape(-1, 8), 3)
    pairs = {}
    for query, rank in np.argwhere((distances <= _HAMMING) & (found >= 0)):
        first, (second, code) = int(found[query, rank]), divmod(int(query), 8)
        if first < second:
            a = np.diff(sketches[first].astype(float))
            b = np.diff(oriented(sketches[second], code).astype(float))
            alike = (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum() + 1)
            if alike > 0.8:
                pairs[first, second] = (min(1, (alike - 0.8) * 5), code)
    rows = np.array(list(pairs), np.int32).reshape(-1, 2)
    facts = np.array(list(pairs.values()), np.float32).reshape(-1, 2)
    return {
        "pair_first": rows[:, 0],
        "pair_second": rows[:, 1],
        "pair_strength": facts[:, 0],
        "pair_change": facts[:, 1].astype(np.uint8),
        "pair_differs": facts[:, 0] < 0.9,
        "similar_group": np.full(corpus.size, -1, np.int32),
    }


DUPLICATE_STAGES = (Stage("duplicates", lambda corpus: 1, _pairs),)
