"""The job after the last batch: line up the measured images for the whole-set steps."""

import hashlib
import os
from collections.abc import Iterable, Iterator

import numpy as np

from pixsift.arrays import Columns
from pixsift.db import images
from pixsift.db.images import FIRST_FRAME, ImageRow
from pixsift.db.jobs import NewJob
from pixsift.decoding.images import common_white
from pixsift.errors import InvalidInputError
from pixsift.jobs.scans import stop
from pixsift.jobs.work import Work
from pixsift.pipeline import earlier
from pixsift.pipeline.batches import measuring_jobs
from pixsift.pipeline.corpus import StoredColumns, corpus_options
from pixsift.pipeline.links import removable_links
from pixsift.pipeline.recipe import code_version
from pixsift.review.restored import INTERLUDES
from pixsift.review.results import join_texts
from pixsift.services.videos import time_of
from pixsift.sources.originals import require_present

HASH_BYTES = 32


def run(work: Work) -> None:
    require_present(work.dataset.root)
    with work.workspace.database.read() as connection:
        known = images.by_path(connection, work.dataset.id)
        pieces = [_columns_of(rows) for rows in _images(known, work.job.payload.get("sample"))]
    columns = _lined_up({name: np.concatenate([p[name] for p in pieces]) for name in pieces[0]})
    if not len(columns["image.id"]):
        raise InvalidInputError(f"The images in {work.dataset.root} have gone. Scan it again.")
    columns["image.is_link"] = removable_links(work.dataset.root, columns)
    signature = _signature(work, columns)
    # Label files count by their status, which a full re-read does not trust.
    if signature == work.dataset.results_signature and not work.scan.notes.get("reread"):
        with work.finish() as connection:
            stop(connection, work.dataset, "done")
    elif again := _at_wrong_level(StoredColumns(work, columns)):
        work.hand_over(
            [*again, NewJob("gather", work.job.payload, waits=True)], "Measuring deep images"
        )
    else:
        work.save_whole("stage", 0, columns | {"signature": np.array([signature])})
        work.hand_over([NewJob("plan", {"stage": 0})])


def _images(known: Iterable[list[ImageRow]], sample: list[int] | None) -> Iterator[list[ImageRow]]:
    """Where a video has no frame in a slot, that slot and the next give the same one."""
    chosen, last = set(sample or ()), None
    for piece in known:
        rows = []
        for row in piece:
            if not row.is_image or (chosen and row.id not in chosen):
                continue
            if row.frame >= FIRST_FRAME:
                if last == (row.path, row.content_hash):
                    continue
                last = (row.path, row.content_hash)
            rows.append(row)
        yield rows


def _frame_ms(row: ImageRow) -> int:
    return time_of(row.content_hash) if row.frame >= FIRST_FRAME and row.content_hash else -1


def _columns_of(rows: list[ImageRow]) -> Columns:
    readable = [row for row in rows if row.error is None]
    hashes = b"".join(row.content_hash or b"" for row in readable)
    interludes = [each for row in rows if row.earlier for each in earlier.interludes(row)]
    return {
        "image.id": np.array([row.id for row in rows], np.int64),
        "image.path": join_texts(row.path for row in rows),
        "image.size": np.array([row.size for row in rows], np.int64),
        "image.frame_ms": np.array([_frame_ms(row) for row in rows], np.int64),
        "image.is_link": np.array([row.is_link for row in rows], bool),
        "image.changed_in_scan": np.array([earlier.first_found(row) for row in rows], np.int64),
        INTERLUDES: np.array(interludes, np.int64).reshape(-1, 3),
        "image.error": join_texts(os.fsencode(row.error) for row in rows if row.error is not None),
        "is_readable": np.array([row.error is None for row in rows], bool),
        "hash": np.frombuffer(hashes, f"S{HASH_BYTES}"),
        "batch": np.array([row.batch for row in readable], np.int64),
    }


def _lined_up(found: Columns) -> Columns:
    """Columns for each image, and for the first image of each distinct content."""
    distinct, first, content_of = np.unique(found["hash"], return_index=True, return_inverse=True)
    content = np.full(len(found["image.id"]), -1, np.int32)
    content[found["is_readable"]] = content_of
    sources = np.flatnonzero(found["is_readable"])[first]
    paths = found["image.path"].tobytes().split(b"\0")
    return {name: column for name, column in found.items() if name.startswith("image.")} | {
        "image.content": content,
        "content_hash": distinct.view(np.uint8).reshape(-1, HASH_BYTES),
        "source.id": found["image.id"][sources],
        "source.size": found["image.size"][sources],
        "source.batch": found["batch"][first],
        "source.path": join_texts(paths[row] for row in sources.tolist()),
    }


def _at_wrong_level(corpus: StoredColumns) -> list[NewJob]:
    """Deep images are shown on the range of the whole set, which is only known now."""
    if not corpus.size:
        return []
    wanted = common_white(corpus.required("own_white"))
    rows = np.flatnonzero(wanted != corpus.required("white"))
    ids, sizes = (corpus.required(f"source.{name}")[rows].tolist() for name in ("id", "size"))
    return list(measuring_jobs(sizes, ids=ids, whites=wanted[rows].tolist()))


def _signature(work: Work, columns: Columns) -> str:
    """Of all that the results depend on. While it stays the same, so would they."""
    notes = work.scan.notes
    code = (code_version(), notes["model"])
    sampled = notes.get("sample", {}).get("total")
    facts = (notes["not_run"], notes.get("labels_stamp"), sampled, corpus_options(work))
    digest = hashlib.sha256(repr((code, facts)).encode())
    for name, column in columns.items():
        if not name.startswith("source."):
            digest.update(column.tobytes())
    return digest.hexdigest()
