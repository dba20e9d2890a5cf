"""The job that reads a batch of files once and stores all that is taken from their pixels."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pixsift.analysis.corpus import Columns
from pixsift.db import images
from pixsift.db.images import ImageRow
from pixsift.errors import UnreadableImageError
from pixsift.formats.images import ImageFile
from pixsift.picture import WORKING_SIDE
from pixsift.services import thumbnails
from pixsift.services.originals import content_hash, read_original
from pixsift.services.scanning.decoding import Decoder, open_decoder
from pixsift.services.scanning.recipe import LIMITS, block_versions, embedder_for, measure_files
from pixsift.services.scanning.work import Work

# Decoded pixels held at once: enough to work on many small images together.
CHUNK_BYTES = 4 * 2**20
# A file of this size costs over ten times as much to decode again as its thumbnail does to save.
THUMBNAIL_FROM_BYTES = 400_000


@dataclass(frozen=True)
class _Read:
    image_id: int
    file: ImageFile
    white: float | None


def run(work: Work) -> None:
    with work.workspace.database.read() as connection:
        rows = images.with_ids(connection, work.job.payload["ids"])
    changes = {row.id: _change(work, row) for row in rows}
    with open_decoder(work.workspace.settings, separate=work.job.deaths > 0) as decoder:
        chunks = [_measured(work, chunk) for chunk in _chunks(work, decoder, rows, changes)]
    _commit(work, chunks, list(changes.values()))


def _change(work: Work, row: ImageRow) -> dict[str, Any]:
    return {
        "image_id": row.id,
        "batch": work.job.id,
        "error": None,
        "missing": False,
        "size": row.size,
        "content_hash": row.content_hash,
        "changed_in_scan": row.changed_in_scan,
    }


def _chunks(
    work: Work, decoder: Decoder, rows: list[ImageRow], changes: dict[int, dict[str, Any]]
) -> Iterator[list[_Read]]:
    """The readable files, decoded. What is learnt of each file goes into its change."""
    whites = dict(zip(work.job.payload["ids"], work.job.payload.get("whites", ()), strict=False))
    chunk: list[_Read] = []
    held = 0
    for row in rows:
        if file := _read(work, decoder, row, whites.get(row.id), changes[row.id]):
            chunk.append(_Read(row.id, file, whites.get(row.id)))
            held += file.picture.decoded.nbytes
        if held >= CHUNK_BYTES:
            yield chunk
            chunk, held = [], 0
    if chunk:
        yield chunk


def _read(
    work: Work, decoder: Decoder, row: ImageRow, white: float | None, change: dict[str, Any]
) -> ImageFile | None:
    path = os.fsdecode(row.path)
    try:
        data = read_original(work.dataset.root, path)
        change["content_hash"] = found = content_hash(data)
        change["size"] = len(data)
        if row.content_hash not in (None, found):
            change["changed_in_scan"] = work.scan.id
        file = decoder.decode(path, data, WORKING_SIDE, white)
    except UnreadableImageError as error:
        change["error"] = str(error)
    except OSError as error:
        work.leave_to_others(path, error)
        change |= _not_opened(f"{work.dataset.root}/{path}", error)
    else:
        if len(data) >= THUMBNAIL_FROM_BYTES:
            place = thumbnails.place(work.workspace, work.dataset.id, found, white or file.white)
            thumbnails.make(place, file.picture)
        return file
    return None


def _not_opened(path: str, error: OSError) -> dict[str, Any]:
    """With no batch, the next scan tries again: a new permission leaves no trace on a file."""
    if not isinstance(error, FileNotFoundError | NotADirectoryError):
        return {"error": (error.strerror or "cannot be opened").lower(), "batch": None}
    if os.path.lexists(path):
        return {"error": "a link to a file that does not exist", "batch": None}
    return {"missing": True, "batch": None}


def _measured(work: Work, chunk: list[_Read]) -> Columns:
    model = work.scan.notes["model"]
    embedder = embedder_for(work.options.model, model) if model else None
    columns = measure_files([read.file for read in chunk], [read.white for read in chunk], embedder)
    return columns | {"image_id": np.array([read.image_id for read in chunk], np.int64)}


def _commit(work: Work, chunks: list[Columns], changes: list[dict[str, Any]]) -> None:
    versions = block_versions(work.scan.notes["model"])
    # Empty blocks still say which code found nothing readable here.
    columns = {
        name: np.concatenate([chunk[name] for chunk in chunks] or [np.zeros(0)])
        for name in versions
    }
    if any(change["error"] for change in changes):
        columns[LIMITS], versions[LIMITS] = np.zeros(0), work.scan.notes[LIMITS]
    with work.finish() as connection:
        work.blocks(connection, "batch").save(work.job.id, columns, versions)
        images.change(connection, changes)
