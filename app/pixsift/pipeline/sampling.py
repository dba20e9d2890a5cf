"""A scan of a sample: which images it takes, and how long they took."""

import os
from dataclasses import replace

import numpy as np

from pixsift.analysis.sampling import Timing, choose, sample_size
from pixsift.db import images, workers
from pixsift.db.images import FIRST_FRAME
from pixsift.jobs.work import Work
from pixsift.review.scan_facts import Sample
from pixsift.services.estimates import has_provisional_results

# A preview is a few seconds of measuring, and is worth it for a set that is many times as large.
PREVIEW_IMAGES, PREVIEW_BYTES, FEWEST_PREVIEWED, PREVIEW_FROM_TIMES = 1000, 2**27, 100, 5
# A byte of video takes about this many times as long to decode as a byte of JPEG.
VIDEO_COST = 8
# The block that says how long a job was at work. A batch also gives its number of images.
SECONDS = "seconds"


def cost_of(size: int, frame: int) -> int:
    """The work of reading an image, in bytes of JPEG. A frame's size is its share of its video."""
    return size * VIDEO_COST if frame >= FIRST_FRAME else size


def draw(work: Work) -> tuple[Sample, list[int]] | tuple[None, None]:
    """With its images' ids. A sample never takes the place of a full scan's results."""
    is_first = work.dataset.results_scan_id is None
    is_preview = not work.options.sample and is_first and work.allowed is not None
    if not (is_preview or (work.options.sample and not _has_full_results(work))):
        return None, None
    ids, keys, costs, are_frames = [], [], [], []
    with work.workspace.database.read() as connection:
        for piece in images.by_path(connection, work.dataset.id):
            rows = [row for row in piece if row.is_image]
            ids += [row.id for row in rows]
            keys += [f"{os.fsdecode(row.path)}/{row.frame}" for row in rows]
            costs += [cost_of(row.size, row.frame) for row in rows]
            are_frames += [row.frame >= FIRST_FRAME for row in rows]
    size = sample_size(work.options.sample, len(ids)) if work.options.sample else _preview(costs)
    if size >= len(ids):
        return None, None
    chosen = choose(keys, size)
    cost, frames = (sum(each[row] for row in chosen) for each in (costs, are_frames))
    timing = Timing(files=size, bytes=cost, frames=frames)
    return Sample(len(ids), sum(costs), is_preview, timing), [ids[row] for row in chosen]


def timed(work: Work, sample: Sample) -> Sample:
    """From the time that jobs spent at work. The rest of a small scan's time does not grow."""
    with work.workspace.database.read() as connection:
        batches = [block for _, block in work.blocks(connection, "batch").named(SECONDS)]
        parts = [block for _, block in work.blocks(connection, "stage").named(SECONDS)]
        connected = workers.connected(connection, work.dataset.id)
    processes = max(1, sum(worker.processes for worker in connected))
    # Each process warms up on its first batch.
    seconds, count = np.sum(batches[processes:] or batches or [np.zeros(2)], axis=0)
    measuring = float(seconds / max(1, count) * sample.timing.files / processes)
    timing = replace(
        sample.timing,
        start_up=work.scan.read_at - work.scan.started_at,
        measuring=measuring,
        whole_set=float(np.sum(parts)) / processes,
    )
    return replace(sample, timing=timing)


def _has_full_results(work: Work) -> bool:
    has_results = work.dataset.results_scan_id is not None
    return has_results and not has_provisional_results(work.workspace, work.dataset)


def _preview(costs: list[int]) -> int:
    affordable = PREVIEW_BYTES * len(costs) // max(1, sum(costs))
    size = max(FEWEST_PREVIEWED, min(PREVIEW_IMAGES, affordable))
    return size if len(costs) >= PREVIEW_FROM_TIMES * size else len(costs)
