"""The first job: list the folder, note what changed, and cut what is unmeasured into batches."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pixsift.analysis.embeddings.model import locate_model
from pixsift.db import images, scans
from pixsift.db.jobs import NewJob
from pixsift.errors import UnavailableError, UnreadableImageError
from pixsift.formats.folders import ListedFile
from pixsift.review.results import shown
from pixsift.services.originals import content_hash, list_images, read_original
from pixsift.services.scanning.batches import measuring_jobs
from pixsift.services.scanning.recipe import LIMITS, block_versions
from pixsift.services.scanning.reconcile import Differences, Values, differences
from pixsift.services.scanning.work import Work

# Rows written under one hold of the write lock: about 50 ms.
ROWS_AT_ONCE = 5000
UNLISTED_NOTED = 100


def run(work: Work) -> None:
    settings = work.workspace.settings
    limits = f"{settings.decode_seconds}/{settings.decode_megabytes}"
    notes = _record_files(work) | _model_notes(work) | {LIMITS: limits}
    versions = block_versions(notes["model"])
    with work.workspace.database.read() as connection:
        current = work.blocks(connection, "batch").parts_with(versions, {LIMITS: limits})
        ids, sizes = images.unmeasured(connection, work.dataset.id, current)
    following = [*measuring_jobs(sizes, ids=ids), NewJob("gather", waits=True)]
    with work.finish(following, "Measuring images") as connection:
        scans.set_notes(connection, work.scan.id, notes | {"read": len(ids)})


def _record_files(work: Work) -> dict[str, Any]:
    """Bring the image rows in line with the folder. Returns what a person should know of that."""
    root, allowed = work.dataset.root, work.scan.options["allowed"]
    roots = None if allowed is None else [Path(folder) for folder in allowed]
    listing = list_images(root, roots, work.options.include, work.options.exclude)

    def hash_of(file: ListedFile) -> bytes | None:
        try:
            return content_hash(read_original(root, file.path))
        except (OSError, UnreadableImageError):
            return None

    def known() -> Iterator[list[images.ImageRow]]:
        with work.workspace.database.read() as connection:
            yield from images.by_path(connection, work.dataset.id)

    found = differences(chain.from_iterable(known()), listing, hash_of)
    _write(work, found)
    unlisted = [shown(folder) for folder in listing.unlisted[:UNLISTED_NOTED]]
    return {"skipped": listing.skipped, "unlisted": unlisted, "removed": len(found.gone)}


def _write(work: Work, found: Differences) -> None:
    for changes in chain(_pieces(found.updated), _pieces(found.gone)):
        with work.write_one_of_many() as connection:
            images.change(connection, changes)
    for files in _pieces(found.added):
        with work.write_one_of_many() as connection:
            images.add(connection, work.dataset.id, files)


def _pieces(rows: Iterable[Values]) -> Iterator[list[Values]]:
    remaining = iter(rows)
    while piece := list(islice(remaining, ROWS_AT_ONCE)):
        yield piece


def _model_notes(work: Work) -> dict[str, Any]:
    """The version of the scan's model, or why it has none."""
    if not work.options.embeddings:
        return {"model": None, "not_run": "It needs embeddings, which were off for this scan."}
    try:
        return {"model": locate_model(work.options.model).version, "not_run": None}
    except UnavailableError as error:
        return {"model": None, "not_run": str(error)}
