"""The job after the last batch: line up the measured images for the whole-set steps."""

import hashlib
import os

import numpy as np

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.corpus import Columns
from pixsift.analysis.metrics import METRICS
from pixsift.db import images
from pixsift.db.images import ImageRow
from pixsift.db.jobs import NewJob
from pixsift.errors import InvalidInputError
from pixsift.formats.images import common_white
from pixsift.review.results import join_texts
from pixsift.services.scanning.analysing import STAGE_VERSIONS
from pixsift.services.scanning.corpus import StoredCorpus
from pixsift.services.scanning.listing import SMALLEST_BATCH
from pixsift.services.scanning.recipe import block_versions
from pixsift.services.scanning.work import Work
from pixsift.services.scans import stop

HASH_BYTES = 32


def run(work: Work) -> None:
    with work.workspace.database.read() as connection:
        rows = [row for row in images.by_path(connection, work.dataset.id) if not row.missing]
    if not rows:
        raise InvalidInputError(f"The images in {work.dataset.root} have gone. Scan it again.")
    columns = _lined_up(rows)
    if again := _at_wrong_level(StoredCorpus(work, columns)):
        work.hand_over([*again, NewJob("gather", waits=True)], "Measuring deep images")
        return
    signature = _signature(work, columns)
    if signature == work.dataset.results_signature:
        with work.finish() as connection:
            stop(connection, work.dataset, "done")
        return
    work.save_whole("stage", 0, columns | {"signature": np.array([signature])})
    work.hand_over([NewJob("plan", {"stage": 0})])


def _lined_up(rows: list[ImageRow]) -> Columns:
    """Columns for each image, and for the first image of each distinct content."""
    readable = [row for row in rows if row.error is None]
    hashes = np.frombuffer(b"".join(row.content_hash or b"" for row in readable), f"S{HASH_BYTES}")
    distinct, first, content_of_readable = np.unique(hashes, return_index=True, return_inverse=True)
    content = np.full(len(rows), -1, np.int32)
    content[[row.error is None for row in rows]] = content_of_readable
    sources = [readable[index] for index in first.tolist()]
    return {
        "image.id": np.array([row.id for row in rows], np.int64),
        "image.path": join_texts(row.path for row in rows),
        "image.size": np.array([row.size for row in rows], np.int64),
        "image.is_link": np.array([row.is_link for row in rows], bool),
        "image.changed_in_scan": np.array([row.changed_in_scan for row in rows], np.int64),
        "image.error": join_texts(os.fsencode(row.error) for row in rows if row.error is not None),
        "image.content": content,
        "content_hash": distinct.view(np.uint8).reshape(-1, HASH_BYTES),
        "source.id": np.array([row.id for row in sources], np.int64),
        "source.batch": np.array([row.batch for row in sources], np.int64),
        "source.path": join_texts(row.path for row in sources),
    }


def _at_wrong_level(corpus: StoredCorpus) -> list[NewJob]:
    """Deep images are shown on the range of the whole set, which is only known now."""
    if not corpus.size:
        return []
    wanted = common_white(corpus.required("own_white"))
    rows = np.flatnonzero(wanted != corpus.required("white"))
    ids, whites = corpus.required("source.id")[rows].tolist(), wanted[rows].tolist()
    pieces = [slice(at, at + SMALLEST_BATCH) for at in range(0, len(ids), SMALLEST_BATCH)]
    return [NewJob("measure", {"ids": ids[p], "whites": whites[p]}, len(ids[p])) for p in pieces]


def _signature(work: Work, columns: Columns) -> str:
    """Of all that the results depend on. While it stays the same, so would they."""
    notes = work.scan.notes
    code = (block_versions(notes["model"]), STAGE_VERSIONS, list(METRICS), list(CHECKS))
    digest = hashlib.sha256(repr((code, notes["not_run"], work.options.for_corpus)).encode())
    for name, column in columns.items():
        if not name.startswith("source."):
            digest.update(column.tobytes())
    return digest.hexdigest()
