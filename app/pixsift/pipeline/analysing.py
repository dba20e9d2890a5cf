"""The jobs that run the whole-set steps: one plans a stage, and one runs each of its parts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pixsift.decoding.isolation import open_decoder
from pixsift.jobs.payloads import Analyse, Plan, Publish
from pixsift.jobs.scans import scan_again
from pixsift.jobs.work import SupersededError, Work
from pixsift.pipeline.corpus import (
    MISSED,
    ReferenceChangedError,
    StoredCorpus,
    columns_of,
    first_part,
)
from pixsift.pipeline.sampling import SECONDS
from pixsift.pipeline.steps import STEPS

STAGES = [(step, stage) for step in STEPS for stage in step.stages]


def plan(work: Work) -> None:
    """Queue the parts of the next stage that has any, or else the publishing."""
    first = work.payload(Plan).stage
    for index, (step, stage) in enumerate(STAGES[first:], first):
        if step.name in work.scan.facts.reused:
            continue
        with _corpus(work, index) as corpus:
            count = corpus.size and stage.parts(corpus)
        if count:
            parts = [Analyse(index, part).job(1) for part in range(count)]
            title = f"{step.title}, step {index + 1} of {len(STAGES)}"
            work.hand_over([*parts, Plan(index + 1).job(waits=True)], title)
            return
    work.hand_over([Publish().job()], "Saving results")


def analyse(work: Work) -> None:
    job, started_at = work.payload(Analyse), time.monotonic()
    with _corpus(work, job.stage) as corpus:
        outputs = dict(STAGES[job.stage][1].run(corpus, job.part))
    outputs[SECONDS] = np.array([time.monotonic() - started_at])
    if corpus.missed:
        outputs[MISSED] = np.ones(1, bool)
    with work.finish() as connection:
        work.blocks(connection, "stage").save(first_part(job.stage) + job.part, outputs)


@contextmanager
def _corpus(work: Work, stage: int) -> Iterator[StoredCorpus]:
    with open_decoder(work.workspace.settings, separate=work.job.deaths > 0) as decoder:
        try:
            yield StoredCorpus(work, STAGES[stage][0], columns_of(work, stage), decoder)
        except ReferenceChangedError:
            with work.write():
                pass  # Only the job's current attempt may start the scan over.
            scan_again(work.workspace, work.scan)
            raise SupersededError from None
