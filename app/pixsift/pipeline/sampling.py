"""A scan of a sample: which images it takes, and the provisional results that it ends with."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import Connection

from pixsift.analysis.sampling import choose, parse_size
from pixsift.db import images, jobs, scans, workers
from pixsift.db.jobs import NewJob
from pixsift.jobs.work import Work
from pixsift.pipeline import publishing
from pixsift.pipeline.batches import cost_of
from pixsift.pipeline.recipe import SECONDS
from pixsift.services.estimates import has_provisional_results

# A preview is a few seconds of measuring, and is worth it for a set that is many times as large.
PREVIEW_IMAGES, PREVIEW_BYTES, FEWEST_PREVIEWED, PREVIEW_FROM_TIMES = 1000, 2**27, 100, 5
# In a small sample the whole-set steps are mostly overhead. In full scans of small photographs
# they take up to about this share of the time that measuring does.
WHOLE_SET_SHARE = 0.5


@dataclass(frozen=True)
class Sample:
    ids: list[int]
    notes: dict[str, Any]


def draw(work: Work) -> Sample | None:
    """None for a full scan. A sample never takes the place of a full scan's results."""
    is_first = work.dataset.results_scan_id is None
    is_preview = not work.options.sample and is_first and work.scan.options["allowed"] is not None
    if not (is_preview or (work.options.sample and not _has_full_results(work))):
        return None
    ids, keys, costs = [], [], []
    with work.workspace.database.read() as connection:
        for piece in images.by_path(connection, work.dataset.id):
            rows = [row for row in piece if row.is_image]
            ids += [row.id for row in rows]
            keys += [f"{os.fsdecode(row.path)}/{row.frame}" for row in rows]
            costs += [cost_of(row.size, row.frame) for row in rows]
    size = parse_size(work.options.sample).of(len(ids)) if work.options.sample else _preview(costs)
    if size >= len(ids):
        return None
    chosen = choose(keys, size)
    notes = {"total": len(ids), "bytes": sum(costs), "is_preview": is_preview}
    timing = {"files": size, "bytes": sum(costs[row] for row in chosen)}
    return Sample([ids[row] for row in chosen], notes | {"timing": timing})


def publish(work: Work) -> None:
    """With what the sample took. After a preview the scan of the rest starts."""
    sample = work.scan.notes["sample"]
    notes = work.scan.notes | {"sample": sample | {"timing": sample["timing"] | _timing(work)}}
    kind = _Preview if sample["is_preview"] else Work
    publishing.run(kind(work.workspace, work.dataset, replace(work.scan, notes=notes), work.job))


class _Preview(Work):
    """Its end is the next scan's start, so that the dataset is never ready in between."""

    @contextmanager
    def finish(self, following: Sequence[NewJob] = (), step: str = "") -> Iterator[Connection]:
        with super().finish(following, step) as connection:
            yield connection
            scan = scans.add(connection, self.dataset.id, self.scan.options, "Listing files")
            jobs.add(connection, self.dataset.id, scan.id, [NewJob("list")])
        self.workspace.wake()


def _has_full_results(work: Work) -> bool:
    has_results = work.dataset.results_scan_id is not None
    return has_results and not has_provisional_results(work.workspace, work.dataset)


def _preview(costs: list[int]) -> int:
    affordable = PREVIEW_BYTES * len(costs) // max(1, sum(costs))
    size = max(FEWEST_PREVIEWED, min(PREVIEW_IMAGES, affordable))
    return size if len(costs) >= PREVIEW_FROM_TIMES * size else len(costs)


def _timing(work: Work) -> dict[str, float]:
    """From the time that jobs spent at work. The rest of a small scan's time does not grow."""
    with work.workspace.database.read() as connection:
        batches = [block for _, block in work.blocks(connection, "batch").named(SECONDS)]
        parts = [block for _, block in work.blocks(connection, "stage").named(SECONDS)]
        connected = workers.connected(connection, work.dataset.id)
    processes = max(1, sum(worker.processes for worker in connected))
    # Each process warms up on its first batch.
    seconds, count = np.sum(batches[processes:] or batches or [np.zeros(2)], axis=0)
    measuring = seconds / max(1, count) * work.scan.notes["sample"]["timing"]["files"] / processes
    return {
        "start_up": work.scan.read_at - work.scan.started_at,
        "measuring": float(measuring),
        "whole_set": float(min(np.sum(parts) / processes, WHOLE_SET_SHARE * measuring)),
    }
