"""The jobs that run the whole-set stages: one plans a stage, and one runs each of its parts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from pixsift.analysis.duplicates import stages as duplicates
from pixsift.analysis.embeddings import stages as embeddings
from pixsift.db.jobs import NewJob
from pixsift.decoding.isolation import open_decoder
from pixsift.jobs.work import Work
from pixsift.pipeline import sampling
from pixsift.pipeline.corpus import StoredCorpus, columns_of
from pixsift.pipeline.recipe import SECONDS
from pixsift.pipeline.runs import STILL_RUNS

# Each stage, with the step that a person sees while it runs.
STAGES = [
    *((stage, "Finding similar images") for stage in embeddings.SEARCH_STAGES),
    *((stage, "Comparing copies") for stage in (STILL_RUNS, *duplicates.DUPLICATE_STAGES)),
    *((stage, "Finding outliers") for stage in embeddings.RANK_STAGES),
]
# Parts are numbered on through the stages, so that two stages can add to one column.
MOST_PARTS = 10**9


def plan(work: Work) -> None:
    """Queue the parts of the next stage that has any, or else the publishing."""
    with _corpus(work) as corpus:
        for index in range(work.job.payload["stage"], len(STAGES) if corpus.size else 0):
            stage, name = STAGES[index]
            step = f"{name}, step {index + 1} of {len(STAGES)}"
            if count := stage.parts(corpus):
                parts = [NewJob("analyse", {"stage": index, "part": n}, 1) for n in range(count)]
                work.hand_over([*parts, NewJob("plan", {"stage": index + 1}, waits=True)], step)
                return
    if work.scan.notes.get("sample"):
        sampling.publish(work)
    else:
        work.hand_over([NewJob("publish")], "Saving results")


def analyse(work: Work) -> None:
    index, part = work.job.payload["stage"], work.job.payload["part"]
    started_at = time.perf_counter()
    with _corpus(work) as corpus:
        outputs = dict(STAGES[index][0].run(corpus, part))
    if work.scan.notes.get("sample"):
        outputs[SECONDS] = np.array([time.perf_counter() - started_at])
    if corpus.missed:
        outputs["missed"] = np.ones(1, bool)
    with work.finish() as connection:
        work.blocks(connection, "stage").save(index * MOST_PARTS + part, outputs)


@contextmanager
def _corpus(work: Work) -> Iterator[StoredCorpus]:
    with open_decoder(work.workspace.settings, separate=work.job.deaths > 0) as decoder:
        yield StoredCorpus(work, columns_of(work), decoder)
