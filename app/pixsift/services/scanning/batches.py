"""Cutting the images to measure into jobs."""

from collections.abc import Iterator, Sequence

from pixsift.db.jobs import NewJob

# A batch is under a second of work, so progress is smooth and a kill loses little.
BATCH_IMAGES, BATCH_BYTES = 500, 32 * 2**20
# A small set is still cut into about this many batches, for all workers to share.
SMALL_SET_BATCHES, SMALLEST_BATCH = 8, 16


def measuring_jobs(sizes: Sequence[int], **columns: Sequence[float]) -> Iterator[NewJob]:
    """`sizes` are the files' bytes. A job's payload is its share of each column."""
    most = min(BATCH_IMAGES, max(SMALLEST_BATCH, len(sizes) // SMALL_SET_BATCHES))
    start = held = 0
    for end, size in enumerate(sizes, start=1):
        held += size
        if end - start == most or held >= BATCH_BYTES or end == len(sizes):
            payload = {name: list(column[start:end]) for name, column in columns.items()}
            yield NewJob("measure", payload, end - start)
            start, held = end, 0
