"""The jobs that cut the unmeasured images into batches, and read and measure one batch."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pixsift.analysis.sampling import work_by_share
from pixsift.arrays import Columns
from pixsift.db import images, scans
from pixsift.db.images import FIRST_FRAME, STILL, ImageRow
from pixsift.db.jobs import NewJob
from pixsift.decoding import video
from pixsift.decoding.images import ImageFile
from pixsift.decoding.isolation import open_decoder
from pixsift.jobs.payloads import Gather, Measure
from pixsift.jobs.work import Work
from pixsift.pipeline import sampling
from pixsift.pipeline.reading import LIMITS, Change, Reader, change_for
from pixsift.pipeline.sampling import SECONDS, cost_of
from pixsift.pipeline.steps import Decoded, column_versions, measurements, run_measurements
from pixsift.review.scan_facts import ScanFacts

# A batch is under a second of work, so progress is smooth and a kill loses little.
BATCH_IMAGES, BATCH_BYTES = 500, 32 * 2**20
# A small set is still cut into about this many batches, for all workers to share.
SMALL_SET_BATCHES, SMALLEST_BATCH = 8, 16
# In a bucket, each batch begins by waiting for a request.
SMALLEST_REMOTE_BATCH = 96
# No batch takes more than this part of what is left, so that the workers finish together.
TAIL_BATCHES = 4
# Decoded pixels held at once: enough to work on many small images together.
CHUNK_BYTES = 4 * 2**20
# A batch with frames has this empty block, at the version of the video reader.
FRAMES_READ = "video"


@dataclass(frozen=True)
class _Read:
    image_id: int
    file: ImageFile
    white: float
    is_as_before: bool


def queue_batches(work: Work, facts: ScanFacts | None = None) -> None:
    facts = facts or work.scan.facts
    sample, chosen = sampling.draw(work)
    with work.workspace.database.read() as connection:
        blocks = work.blocks(connection, "batch")
        current = blocks.parts_with(column_versions(facts.model), _reader_versions(facts))
        rows = images.unmeasured(connection, work.dataset.id, current, chosen)
    costs = [cost_of(size, frame) for _, size, frame in rows]
    least = SMALLEST_BATCH if work.dataset.source.local_path() else SMALLEST_REMOTE_BATCH
    jobs = batch_jobs([image_id for image_id, *_ in rows], costs, least=least)
    step = "Measuring a sample" if sample else "Measuring images"
    facts = replace(facts, read=len(rows), sample=sample, work_by_share=work_by_share(costs))
    with work.finish([*jobs, Gather(chosen).job(waits=True)], step) as connection:
        scans.set_notes(connection, work.scan.id, facts)


def batch_jobs(
    ids: list[int], costs: list[int], whites: Sequence[float] = (), least: int = SMALLEST_BATCH
) -> Iterator[NewJob]:
    start, held, most = 0, 0, _most_images(len(ids), len(ids), least)
    for end, cost in enumerate(costs, start=1):
        held += cost
        if end - start == most or held >= BATCH_BYTES or end == len(ids):
            yield Measure(ids[start:end], list(whites[start:end])).job(end - start)
            start, held, most = end, 0, _most_images(len(ids), len(ids) - end, least)


def measure_batch(work: Work) -> None:
    job, facts = work.payload(Measure), work.scan.facts
    with work.workspace.database.read() as connection:
        rows = images.with_ids(connection, job.ids)
    work.dataset.source.prefetch((r.path, r.size, r.inode or 0) for r in rows if r.frame == STILL)
    changes = {row.id: change_for(work, row) for row in rows}
    table, earlier = measurements(facts.model, work.options.model), _EarlierColumns(work, rows)
    whites, chunks, started_at = dict(zip(job.ids, job.whites, strict=False)), [], time.monotonic()
    with open_decoder(work.workspace.settings, separate=work.job.deaths > 0) as decoder:
        reader = Reader(work, decoder)
        for chunk in _chunks(reader, rows, whites, changes):
            files, levels = [read.file for read in chunk], [read.white for read in chunk]
            columns = run_measurements(table, Decoded(files, levels, earlier.of(chunk)))
            chunks.append(columns | {"image_id": np.array([read.image_id for read in chunk])})
    columns = _joined(chunks, reader.twins, facts.model)
    columns[SECONDS] = np.array([time.monotonic() - started_at, len(rows)])
    _commit(work, columns, rows, list(changes.values()))


class _EarlierColumns:
    """Those of the images' stored columns that are up to date, which are copied and not redone."""

    def __init__(self, work: Work, rows: list[ImageRow]) -> None:
        self._columns: Columns = {}
        batches = {row.id: row.batch for row in rows if row.batch is not None and not row.error}
        self._row_of = {image_id: row for row, image_id in enumerate(batches)}
        if not batches:
            return
        with work.workspace.database.read() as connection:
            blocks, parts = work.blocks(connection, "batch"), set(batches.values())
            if blocks.parts_with({}, _reader_versions(work.scan.facts), parts) == parts:
                places = blocks.places(np.array([*batches]), parts)
                for name, version in column_versions(work.scan.facts.model).items():
                    if (column := blocks.column(name, version, places)) is not None:
                        self._columns[name] = column

    def of(self, chunk: list[_Read]) -> Columns:
        rows = [self._row_of.get(read.image_id, -1) if read.is_as_before else -1 for read in chunk]
        if -1 in rows or "white" not in self._columns:
            return {}
        columns = {name: column[rows] for name, column in self._columns.items()}
        whites = np.array([read.white for read in chunk], np.float32)
        return columns if np.array_equal(columns["white"], whites) else {}


def _most_images(total: int, left: int, least: int) -> int:
    share = min(total // SMALL_SET_BATCHES, left // TAIL_BATCHES)
    return min(BATCH_IMAGES, max(least, share))


def _reader_versions(facts: ScanFacts) -> dict[str, str]:
    return {LIMITS: facts.limits, FRAMES_READ: video.VERSION}


def _chunks(
    reader: Reader, rows: list[ImageRow], whites: dict[int, float], changes: dict[int, Change]
) -> Iterator[list[_Read]]:
    """The readable images, decoded. What is learnt of each goes into its change."""
    chunk: list[_Read] = []
    held = 0
    for row in rows:
        if file := reader.read(row, whites.get(row.id), changes[row.id]):
            is_as_before = changes[row.id]["content_hash"] == row.content_hash
            chunk.append(_Read(row.id, file, whites.get(row.id) or file.white, is_as_before))
            held += file.picture.decoded.nbytes
        if held >= CHUNK_BYTES:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk


def _joined(chunks: list[Columns], twins: dict[int, int], model: str | None) -> Columns:
    """In order of id. Empty blocks still say which code found nothing readable here."""
    columns = {
        name: np.concatenate([chunk[name] for chunk in chunks] or [np.zeros(0)])
        for name in ("image_id", *column_versions(model))
    }
    row_of = {image_id: row for row, image_id in enumerate(columns["image_id"].tolist())}
    ids = sorted([*row_of, *twins])
    rows = [row_of[twins.get(image_id, image_id)] for image_id in ids]
    ordered = {name: column[rows] for name, column in columns.items()}
    return ordered | {"image_id": np.array(ids, np.int64)}


def _commit(work: Work, columns: Columns, rows: list[ImageRow], changes: list[Change]) -> None:
    if any(change["error"] for change in changes):
        columns[LIMITS] = np.zeros(0)
    if any(row.frame >= FIRST_FRAME for row in rows):
        columns[FRAMES_READ] = np.zeros(0)
    versions = column_versions(work.scan.facts.model) | _reader_versions(work.scan.facts)
    with work.finish() as connection:
        work.blocks(connection, "batch").save(work.job.id, columns, versions)
        images.change(connection, changes)
