"""The last job: score the set and put the new results in place of the old, all at once."""

import json

import numpy as np

from pixsift.analysis import measure, second_opinion
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.duplicates.groups import PAIR_COLUMNS
from pixsift.analysis.metrics import METRICS
from pixsift.arrays import Array, Columns
from pixsift.db import datasets
from pixsift.jobs.scans import stop
from pixsift.jobs.work import Work
from pixsift.pipeline import labelling, scratch
from pixsift.pipeline.corpus import StoredColumns, columns_of, forget_ended_scans
from pixsift.pipeline.recipe import FILE_FACTS

# Deleted under one hold of the write lock: about 15 MB.
BATCHES_AT_ONCE = 20
_RELATIONS = (*PAIR_COLUMNS, "similar_group", "nearest", "nearest_similarity", "uniqueness")


def run(work: Work) -> None:
    corpus = columns_of(work)
    with work.workspace.database.read() as connection:
        per_image = work.blocks(connection, "stage").names_starting("image.")
    arrays = {name: corpus.required(name) for name in (*per_image, "content_hash")}
    not_run = work.scan.notes["not_run"] if corpus.size else "No image could be read."
    arrays |= _per_content(corpus) if corpus.size else dict.fromkeys(FILE_FACTS, np.zeros(0, int))
    labels, notes = labelling.lined_up(work, arrays)
    notes |= {name: work.scan.notes.get(name) for name in ("sample", "provisional")}
    notes["not_run"] = not_run
    arrays |= labels | {"notes": np.frombuffer(json.dumps(notes).encode(), np.uint8)}
    work.save_whole("result", work.scan.id, arrays)
    # Results that lack a comparison must not pass for final when the file is back.
    signature = str(corpus.required("signature")[0]) if corpus.column("missed") is None else None
    _drop_unused_batches(work)
    # Before the scan ends, since its workers may then be stopped at any moment.
    scratch.clear([scratch.folder_of(work.workspace.settings.home, work.scan)])
    with work.finish() as connection:
        datasets.revise(
            connection,
            work.dataset.id,
            results_scan_id=work.scan.id,
            results_signature=signature,
            image_count=len(arrays["image.id"]),
        )
        stop(connection, datasets.get(connection, work.dataset.id), "done")
    forget_ended_scans(work.workspace)


def _drop_unused_batches(work: Work) -> None:
    with work.workspace.database.read() as connection:
        unused = work.blocks(connection, "batch").unused_batches()
    for start in range(0, len(unused), BATCHES_AT_ONCE):
        with work.write_one_of_many() as connection:
            work.blocks(connection, "batch").delete_parts(unused[start : start + BATCHES_AT_ONCE])


def _per_content(corpus: StoredColumns) -> Columns:
    facts = {name: corpus.required(name) for name in FILE_FACTS}
    measured = facts | {name: corpus.required(name) for name in measure.MEASUREMENTS}
    if (opinion := corpus.column("opinion")) is not None:
        measured["opinion"] = opinion
    scores = measure.score(measured)
    columns = facts | scores | second_opinion.reconsidered(measured, scores)
    columns["random"] = _random(corpus.required("content_hash"))
    for name in (*_RELATIONS, *METRICS, *CHECKS):
        if name not in columns and (found := corpus.column(name)) is not None:
            columns[name] = found
    return columns


def _random(hashes: Array) -> Array:
    """Uniform, and the same for a picture wherever it is: 24 bits of its content hash."""
    return np.asarray(hashes[:, -3:] @ np.array([2**16, 2**8, 1]) / 2**24, np.float32)
