"""The job that reads a batch of files once and stores all that is taken from their pixels."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pixsift.analysis.embeddings.model import Embedder
from pixsift.arrays import Columns
from pixsift.db import images
from pixsift.db.images import FIRST_FRAME, ImageRow
from pixsift.decoding import video
from pixsift.decoding.images import ImageFile
from pixsift.decoding.isolation import open_decoder
from pixsift.jobs.work import Work
from pixsift.pipeline.read_ahead import read_ahead
from pixsift.pipeline.reading import Change, Reader, change_for
from pixsift.pipeline.recipe import (
    FRAMES_READ,
    LIMITS,
    SECONDS,
    block_versions,
    embedder_for,
    measure_files,
)

# Decoded pixels held at once: enough to work on many small images together.
CHUNK_BYTES = 4 * 2**20


@dataclass(frozen=True)
class _Read:
    image_id: int
    file: ImageFile
    white: float | None


def run(work: Work) -> None:
    with work.workspace.database.read() as connection:
        rows = images.with_ids(connection, work.job.payload["ids"])
    read_ahead(work.dataset.root, rows)
    changes = {row.id: change_for(work, row) for row in rows}
    model = work.scan.notes["model"]
    embedder = embedder_for(work.options.model, model) if model else None
    started_at = time.perf_counter()
    with open_decoder(work.workspace.settings, separate=work.job.deaths > 0) as decoder:
        reader = Reader(work, decoder)
        chunks = [_measured(chunk, embedder) for chunk in _chunks(reader, rows, changes)]
    columns = _joined(chunks, reader.twins, model)
    if work.scan.notes.get("sample"):
        columns[SECONDS] = np.array([time.perf_counter() - started_at, len(rows)])
    _commit(work, columns, rows, list(changes.values()))


def _chunks(
    reader: Reader, rows: list[ImageRow], changes: dict[int, Change]
) -> Iterator[list[_Read]]:
    """The readable images, decoded. What is learnt of each goes into its change."""
    payload = reader.work.job.payload
    whites = dict(zip(payload["ids"], payload.get("whites", ()), strict=False))
    chunk: list[_Read] = []
    held = 0
    for row in rows:
        if file := reader.read(row, whites.get(row.id), changes[row.id]):
            chunk.append(_Read(row.id, file, whites.get(row.id)))
            held += file.picture.decoded.nbytes
        if held >= CHUNK_BYTES:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk


def _measured(chunk: list[_Read], embedder: Embedder | None) -> Columns:
    columns = measure_files([read.file for read in chunk], [read.white for read in chunk], embedder)
    return columns | {"image_id": np.array([read.image_id for read in chunk], np.int64)}


def _joined(chunks: list[Columns], twins: dict[int, int], model: str | None) -> Columns:
    """In order of id. Empty blocks still say which code found nothing readable here."""
    columns = {
        name: np.concatenate([chunk[name] for chunk in chunks] or [np.zeros(0)])
        for name in block_versions(model)
    }
    row_of = {image_id: row for row, image_id in enumerate(columns["image_id"].tolist())}
    ids = sorted([*row_of, *twins])
    rows = [row_of[twins.get(image_id, image_id)] for image_id in ids]
    ordered = {name: column[rows] for name, column in columns.items()}
    return ordered | {"image_id": np.array(ids, np.int64)}


def _commit(work: Work, columns: Columns, rows: list[ImageRow], changes: list[Change]) -> None:
    marks = {}
    if any(change["error"] for change in changes):
        marks[LIMITS] = work.scan.notes[LIMITS]
    if any(row.frame >= FIRST_FRAME for row in rows):
        marks[FRAMES_READ] = video.VERSION
    versions = block_versions(work.scan.notes["model"]) | marks
    with work.finish() as connection:
        blocks = columns | dict.fromkeys(marks, np.zeros(0))
        work.blocks(connection, "batch").save(work.job.id, blocks, versions)
        images.change(connection, changes)
