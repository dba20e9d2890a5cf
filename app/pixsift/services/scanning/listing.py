"""The first job: list the folder, note what changed, and cut what is unmeasured into batches."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pixsift.analysis.embeddings.model import locate_model
from pixsift.db import images, scans
from pixsift.db.jobs import NewJob
from pixsift.errors import InvalidInputError, UnavailableError, UnreadableImageError
from pixsift.formats.folders import ListedFile, Listing, list_folder
from pixsift.services.originals import content_hash, read_original
from pixsift.services.scanning.recipe import block_versions
from pixsift.services.scanning.reconcile import Differences, Values, differences
from pixsift.services.scanning.work import Work

# A batch is under a second of work, so progress is smooth and a kill loses little.
BATCH_IMAGES, BATCH_BYTES = 500, 32 * 2**20
# A small set is still cut into about this many batches, for all workers to share.
SMALL_SET_BATCHES, SMALLEST_BATCH = 8, 16
# Rows written under one hold of the write lock: about 50 ms.
ROWS_AT_ONCE = 5000


def run(work: Work) -> None:
    listing = _listing(work)
    found = _record(work, listing)
    notes = {"skipped": listing.skipped, "unlisted": listing.unlisted[:100], **_model_notes(work)}
    with work.workspace.database.read() as connection:
        current = work.blocks(connection, "batch").parts_with(block_versions(notes["model"]))
        present = images.present(connection, work.dataset.id)
    unmeasured = [(image_id, size) for image_id, size, batch in present if batch not in current]
    notes |= {"read": len(unmeasured), "removed": found}
    following = [*_batches(unmeasured), NewJob("gather", waits=True)]
    with work.finish(following, "Measuring images") as connection:
        scans.set_notes(connection, work.scan.id, notes)


def _listing(work: Work) -> Listing:
    """An unmounted disk looks like an empty folder, so that fails before any image is marked."""
    allowed = work.scan.options["allowed"]
    roots = None if allowed is None else [Path(root) for root in allowed]
    listing = list_folder(work.dataset.root, roots, work.options.include, work.options.exclude)
    if not listing.files:
        skipped = ", ".join(f"{n:,} x {why}" for why, n in list(listing.skipped.items())[:5])
        raise InvalidInputError(
            f"There are no images in {work.dataset.root}{skipped and f' (skipped: {skipped})'}. "
            "Check the path, and that its disk is mounted."
        )
    return listing


def _record(work: Work, listing: Listing) -> int:
    """Bring the image rows in line with the listing. Returns how many files have gone."""

    def hash_of(file: ListedFile) -> bytes | None:
        try:
            return content_hash(read_original(work.dataset.root, file.path))
        except (OSError, UnreadableImageError):
            return None

    with work.workspace.database.read() as connection:
        known = images.by_path(connection, work.dataset.id)
    found = differences(known, listing, hash_of)
    _write(work, found)
    return len(found.gone)


def _write(work: Work, found: Differences) -> None:
    for changes in (*_pieces(found.updated), *_pieces(found.gone)):
        with work.write() as connection:
            images.change(connection, changes)
    for files in _pieces(found.added):
        with work.write() as connection:
            images.add(connection, work.dataset.id, files)


def _pieces(rows: list[Values]) -> Iterator[list[Values]]:
    return (rows[start : start + ROWS_AT_ONCE] for start in range(0, len(rows), ROWS_AT_ONCE))


def _model_notes(work: Work) -> dict[str, Any]:
    """The version of the scan's model, or why it has none."""
    if not work.options.embeddings:
        return {"model": None, "not_run": "It needs embeddings, which were off for this scan."}
    try:
        return {"model": locate_model(work.options.model).version, "not_run": None}
    except UnavailableError as error:
        return {"model": None, "not_run": str(error)}


def _batches(unmeasured: Sequence[tuple[int, int]]) -> Iterator[NewJob]:
    most = min(BATCH_IMAGES, max(SMALLEST_BATCH, len(unmeasured) // SMALL_SET_BATCHES))
    ids: list[int] = []
    size = 0
    for position, (image_id, file_size) in enumerate(unmeasured, start=1):
        ids.append(image_id)
        size += file_size
        if len(ids) == most or size >= BATCH_BYTES or position == len(unmeasured):
            yield NewJob("measure", {"ids": ids}, len(ids))
            ids, size = [], 0
