"""Cutting the images to measure into jobs."""

from collections.abc import Iterator, Sequence

from pixsift.db.images import FIRST_FRAME
from pixsift.db.jobs import NewJob

# A batch is under a second of work, so progress is smooth and a kill loses little.
BATCH_IMAGES, BATCH_BYTES = 500, 32 * 2**20
# A small set is still cut into about this many batches, for all workers to share.
SMALL_SET_BATCHES, SMALLEST_BATCH = 8, 16
# No batch takes more than this part of what is left, so that the workers finish together.
TAIL_BATCHES = 4
# A byte of video takes about this many times as long to decode as a byte of JPEG.
VIDEO_COST = 8


def cost_of(size: int, frame: int) -> int:
    """The work of reading an image, in bytes of JPEG. A frame's size is its share of its video."""
    return size * VIDEO_COST if frame >= FIRST_FRAME else size


def measuring_jobs(sizes: Sequence[int], **columns: Sequence[float]) -> Iterator[NewJob]:
    """`sizes` are the images' costs. A job's payload is its share of each column."""
    start, held, most = 0, 0, _most_images(len(sizes), len(sizes))
    for end, size in enumerate(sizes, start=1):
        held += size
        if end - start == most or held >= BATCH_BYTES or end == len(sizes):
            payload = {name: list(column[start:end]) for name, column in columns.items()}
            yield NewJob("measure", payload, end - start)
            start, held, most = end, 0, _most_images(len(sizes), len(sizes) - end)


def _most_images(total: int, left: int) -> int:
    share = min(total // SMALL_SET_BATCHES, left // TAIL_BATCHES)
    return min(BATCH_IMAGES, max(SMALLEST_BATCH, share))
