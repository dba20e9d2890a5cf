"""The last job: score the set and put the new results in place of the old, all at once."""

import json

import numpy as np

from pixsift.analysis import measure
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.corpus import Array, Columns
from pixsift.analysis.duplicates.groups import PAIR_COLUMNS
from pixsift.analysis.metrics import METRICS
from pixsift.db import datasets
from pixsift.review.results import IMAGE_COLUMNS
from pixsift.services.scanning.corpus import StoredCorpus, corpus_of
from pixsift.services.scanning.recipe import FILE_FACTS
from pixsift.services.scanning.work import Work
from pixsift.services.scans import stop

_RELATIONS = (*PAIR_COLUMNS, "similar_group", "nearest", "nearest_similarity", "uniqueness")


def run(work: Work) -> None:
    corpus = corpus_of(work)
    arrays = {name: corpus.required(name) for name in (*IMAGE_COLUMNS, "content_hash")}
    not_run = work.scan.notes["not_run"] if corpus.size else "No image could be read."
    arrays["notes"] = np.frombuffer(json.dumps({"not_run": not_run}).encode(), np.uint8)
    arrays |= _per_content(corpus) if corpus.size else dict.fromkeys(FILE_FACTS, np.zeros(0, int))
    work.save_whole("result", work.scan.id, arrays)
    signature = str(corpus.required("signature")[0])
    with work.finish() as connection:
        datasets.revise(
            connection,
            work.dataset.id,
            results_scan_id=work.scan.id,
            results_signature=signature,
            image_count=len(arrays["image.id"]),
        )
        work.blocks(connection, "batch").delete_unused()
        stop(connection, datasets.get(connection, work.dataset.id), "done")


def _per_content(corpus: StoredCorpus) -> Columns:
    facts = {name: corpus.required(name) for name in FILE_FACTS}
    measured = {name: corpus.required(name) for name in measure.MEASUREMENTS}
    columns = facts | measure.score(facts | measured)
    columns["random"] = _random(corpus.required("content_hash"))
    for name in (*_RELATIONS, *METRICS, *CHECKS):
        if name not in columns and (found := corpus.column(name)) is not None:
            columns[name] = found
    return columns


def _random(hashes: Array) -> Array:
    """Uniform, and the same for a picture wherever it is: 24 bits of its content hash."""
    return np.asarray(hashes[:, -3:] @ np.array([2**16, 2**8, 1]) / 2**24, np.float32)
