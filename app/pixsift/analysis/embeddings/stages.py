"""The whole-set steps that work on the `embedding` column. Without it they have no parts."""

from collections.abc import Callable

import numpy as np

from pixsift.analysis.corpus import Corpus, Stage, required, row_parts, rows_of
from pixsift.analysis.embeddings import neighbours
from pixsift.analysis.embeddings.outliers import outlier_scores
from pixsift.analysis.embeddings.ranking import diversity, train_clusters, uniqueness
from pixsift.analysis.embeddings.vectors import closest_centres, unit_vectors
from pixsift.arrays import Columns

# Raise this when the same vectors would give other columns.
VERSION = "4"
# The most rows in a part. The search takes a few seconds for them, in a set of a million.
PART_ROWS = 60_000
# What the next scan's search starts from.
SEARCH_KEPT = ("cell_centres", "cells", "neighbours")


def _indexed(corpus: Corpus) -> bool:
    return corpus.size > neighbours.EXACT_UP_TO


def _rows(corpus: Corpus, part: int) -> slice:
    return rows_of(corpus.size, PART_ROWS, part)


def _stage(
    name: str,
    run: Callable[[Corpus, int], Columns],
    *,
    by_rows: bool = False,
    only_indexed: bool = False,
) -> Stage:
    def parts(corpus: Corpus) -> int:
        if (only_indexed and not _indexed(corpus)) or corpus.column("embedding") is None:
            return 0
        return row_parts(corpus.size, PART_ROWS) if by_rows else 1

    return Stage(name, parts, run)


def _train_cells(corpus: Corpus, _part: int) -> Columns:
    embedding, random = required(corpus, "embedding"), required(corpus, "random")
    return {"cell_centres": neighbours.train_cells(embedding, random)}


def _assign_cells(corpus: Corpus, part: int) -> Columns:
    embedding, centres = required(corpus, "embedding"), required(corpus, "cell_centres")
    return {"cells": neighbours.closest_cells(embedding, _rows(corpus, part), centres)}


def _search(corpus: Corpus, part: int) -> Columns:
    embedding, rows = required(corpus, "embedding"), _rows(corpus, part)
    if _indexed(corpus):
        found = neighbours.search_cells(embedding, rows, required(corpus, "cells"), _last(corpus))
    else:
        found = neighbours.search_all(embedding, rows)
    nearest, cosines = (found[name][:, : neighbours.NEIGHBOURS] for name in ("rows", "cosines"))
    similarity = np.maximum(cosines, -1).astype(np.float16)
    return {"nearest": nearest, "nearest_similarity": similarity, "neighbours": found}


def _last(corpus: Corpus) -> neighbours.LastSearch | None:
    centres, cells, found = map(corpus.previous, SEARCH_KEPT)
    if centres is None or cells is None or found is None:
        return None
    _, cell = closest_centres(required(corpus, "cell_centres"), centres, 1)
    return neighbours.LastSearch(cells, found, required(corpus, "previous_row"), cell[:, 0])


def _train_clusters(corpus: Corpus, _part: int) -> Columns:
    return {
        "cluster_centres": train_clusters(required(corpus, "embedding"), corpus.options.classes)
    }


def _score_rows(corpus: Corpus, part: int) -> Columns:
    embedding, rows = required(corpus, "embedding"), _rows(corpus, part)
    centres = required(corpus, "cluster_centres")
    distance, cluster = closest_centres(unit_vectors(embedding[rows]), centres, 1)
    return {
        "cluster": cluster[:, 0].astype(np.int32),
        "cluster_distance": distance[:, 0],
        "uniqueness": uniqueness(required(corpus, "nearest_similarity")[rows]),
        "outlier": outlier_scores(embedding, rows, required(corpus, "random")),
    }


def _interleave(corpus: Corpus, _part: int) -> Columns:
    return {
        "diversity": diversity(required(corpus, "cluster"), required(corpus, "cluster_distance"))
    }


# These give `nearest` and `nearest_similarity`.
SEARCH_STAGES: tuple[Stage, ...] = (
    _stage("train_cells", _train_cells, only_indexed=True),
    _stage("assign_cells", _assign_cells, by_rows=True, only_indexed=True),
    _stage("nearest", _search, by_rows=True),
)
# These follow the search, and give `uniqueness`, `outlier` and `diversity`.
RANK_STAGES: tuple[Stage, ...] = (
    _stage("train_clusters", _train_clusters),
    _stage("score_embeddings", _score_rows, by_rows=True),
    _stage("diversity", _interleave),
)
