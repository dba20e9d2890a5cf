"""The whole-set steps that work on embeddings."""

import numpy as np

from pixsift.analysis.corpus import Columns, Corpus, Stage

VERSION = "0"


def _search(corpus: Corpus, part: int) -> Columns:
    import faiss

    faiss.omp_set_num_threads(1)
    vectors = np.asarray(corpus.column("embedding"), np.float32)
    similarity, rows = faiss.knn(vectors, vectors, 11, faiss.METRIC_INNER_PRODUCT)
    order = np.argsort(rows == np.arange(corpus.size)[:, None], axis=1, kind="stable")[:, :10]
    return {
        "nearest": np.take_along_axis(rows, order, 1).astype(np.int32),
        "nearest_similarity": np.take_along_axis(similarity, order, 1).clip(-1, 1).astype("f2"),
    }


SEARCH_STAGES: tuple[Stage, ...] = (
    Stage("nearest", lambda corpus: int(corpus.column("embedding") is not None), _search),
)
RANK_STAGES: tuple[Stage, ...] = ()
