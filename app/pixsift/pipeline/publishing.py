"""The last job: score the set and put the new results in place of the old, all at once."""

import numpy as np

from pixsift.analysis import measure, second_opinion
from pixsift.analysis.corpus import required
from pixsift.arrays import Columns
from pixsift.db import datasets, jobs, scans
from pixsift.db.blocks import FACTS, record_block
from pixsift.jobs.payloads import ListFiles
from pixsift.jobs.scans import rescan_followers, stop
from pixsift.jobs.work import Work
from pixsift.pipeline import labelling, sampling, scratch
from pixsift.pipeline.corpus import MISSED, StoredColumns, columns_of, forget_ended_scans
from pixsift.pipeline.steps import FILE_FACTS, STEPS, kept_versions
from pixsift.review.scan_facts import ResultFacts

# Deleted under one hold of the write lock: about 15 MB.
BATCHES_AT_ONCE = 20
_PUBLISHED = (*FILE_FACTS, "box")


def publish(work: Work) -> None:
    corpus, facts = columns_of(work, None), work.scan.facts
    with work.workspace.database.read() as connection:
        per_image = work.blocks(connection, "stage").names_starting("image.")
    arrays = {name: required(corpus, name) for name in (*per_image, "content_hash")}
    arrays |= _per_content(corpus) if corpus.size else dict.fromkeys(_PUBLISHED, np.zeros(0, int))
    labels, layout = labelling.published(work, corpus, arrays)
    # Results that lack a comparison must not pass for final when the file is back.
    is_whole = corpus.column(MISSED) is None
    found = ResultFacts(
        labels=layout,
        sample=facts.sample and sampling.timed(work, facts.sample),
        not_run=facts.not_run if corpus.size else "No image could be read.",
        shard_problems=facts.shard_problems,
        labels_stamp=facts.labels_stamp,
        reference=facts.reference,
        step_stamps=facts.step_stamps if is_whole else {},
    )
    work.save_whole("result", work.scan.id, arrays | labels | {FACTS: record_block(found)})
    _drop_unused_batches(work)
    # Before the scan ends, since its workers may then be stopped at any moment.
    scratch.clear([scratch.folder_of(work.workspace.settings.home, work.scan)])
    with work.finish() as connection:
        unchanged = [name for step in STEPS if step.name in facts.reused for name in step.kept]
        work.blocks(connection, "stage").keep(kept_versions(facts.model), unchanged)
        datasets.revise(
            connection,
            work.dataset.id,
            results_scan_id=work.scan.id,
            results_signature=facts.stamp if is_whole and not facts.sample else None,
            image_count=len(arrays["image.id"]),
        )
        stop(connection, datasets.get(connection, work.dataset.id), "done")
        # In this transaction, so that the dataset is never ready in between.
        if facts.sample and facts.sample.is_preview:
            rest = scans.add(connection, work.dataset.id, work.scan.options, "Listing files")
            jobs.add(connection, work.dataset.id, rest.id, [ListFiles().job()])
    rescan_followers(work.workspace, work.dataset.id)
    work.workspace.wake()
    forget_ended_scans(work.workspace)


def _drop_unused_batches(work: Work) -> None:
    with work.workspace.database.read() as connection:
        unused = work.blocks(connection, "batch").unused_batches()
    for start in range(0, len(unused), BATCHES_AT_ONCE):
        with work.write_one_of_many() as connection:
            work.blocks(connection, "batch").delete_parts(unused[start : start + BATCHES_AT_ONCE])


def _per_content(corpus: StoredColumns) -> Columns:
    def present(*names: str) -> Columns:
        return {name: column for name in names if (column := corpus.column(name)) is not None}

    measured = present(*_PUBLISHED, *measure.MEASUREMENTS, "opinion")
    scores = measure.score(measured)
    columns = present(*_PUBLISHED, "random", *(name for step in STEPS for name in step.outputs))
    return columns | scores | second_opinion.reconsidered(measured, scores)
