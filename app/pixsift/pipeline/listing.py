"""The first job: list the folder, note what changed, and cut what is unmeasured into batches."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from pixsift.analysis.embeddings.model import locate_model
from pixsift.analysis.embeddings.neighbours import NEIGHBOURS
from pixsift.db import datasets, images, scans
from pixsift.db.images import pieces
from pixsift.db.jobs import NewJob
from pixsift.decoding import damage, video
from pixsift.errors import UnavailableError
from pixsift.jobs.work import Work
from pixsift.pipeline import sampling, unchanged, video_frames
from pixsift.pipeline.batches import cost_of, measuring_jobs
from pixsift.pipeline.labelling import annotate
from pixsift.pipeline.recipe import FRAMES_READ, LIMITS, block_versions, code_version
from pixsift.pipeline.reconcile import Differences, differences
from pixsift.pipeline.unpacking import unpack_archives
from pixsift.review.results import shown
from pixsift.services.hashing import hashes_of
from pixsift.sources.folders import ListedFile, Listing
from pixsift.sources.originals import list_images

UNLISTED_NOTED = 100
NEAREST_BYTES = 4 * NEIGHBOURS
# How far apart a disk's times are: a kernel's slowest tick, or FAT's where they are whole seconds.
FINE_TICK_SECONDS, COARSE_TICK_SECONDS = 0.02, 2.0
REPORT_SECONDS = 0.5


def run(work: Work) -> None:
    """Where there are videos, their frames are listed by jobs of their own before the batches."""
    if "videos" in work.job.payload:
        video_frames.run(work)
    elif work.job.payload.get("is_listed"):
        _queue_batches(work, work.scan.notes)
    else:
        _list(work)


def _list(work: Work) -> None:
    settings = work.workspace.settings
    limits = f"{settings.decode_seconds}/{settings.decode_megabytes}/{damage.VERSION}"
    if work.options.sample:
        with work.write() as connection:
            options = datasets.get(connection, work.dataset.id).options | {"sample": None}
            datasets.revise(connection, work.dataset.id, options=options)
    listing, notes = _list_files(work)
    notes |= _model_notes(work) | {LIMITS: limits, "code": code_version()}
    notes["reread"] = bool(work.job.payload.get("reread"))
    if unchanged.is_unchanged(work, notes):
        unchanged.finish(work, notes)
        return
    _require_room(work, listing)
    notes |= _record_files(work, listing, notes["reread"])
    if not (notes["videos"] and (cuts := video_frames.jobs_for(work, limits))):
        _queue_batches(work, notes)
        return
    following = [*cuts, NewJob("list", {"is_listed": True}, waits=True)]
    with work.finish(following, "Opening videos") as connection:
        scans.set_notes(connection, work.scan.id, notes)


def _queue_batches(work: Work, notes: dict[str, Any]) -> None:
    sample = sampling.draw(work)
    chosen = set(sample.ids) if sample else None
    marks = {LIMITS: notes[LIMITS], FRAMES_READ: video.VERSION}
    ids, costs = [], []
    with work.workspace.database.read() as connection:
        current = work.blocks(connection, "batch").parts_with(block_versions(notes["model"]), marks)
        for image_id, size, frame in images.unmeasured(connection, work.dataset.id, current):
            if chosen is None or image_id in chosen:
                ids.append(image_id)
                costs.append(cost_of(size, frame))
    notes = (
        notes
        | {"read": len(ids)}
        | ({"sample": sample.notes, "provisional": True} if sample else {})
    )
    gather = NewJob("gather", {"sample": sample.ids} if sample else {}, waits=True)
    step = "Measuring a sample" if sample else "Measuring images"
    with work.finish([*measuring_jobs(costs, ids=ids), gather], step) as connection:
        scans.set_notes(connection, work.scan.id, notes)


def _list_files(work: Work) -> tuple[Listing, dict[str, Any]]:
    """The folder's images and videos, and the scan's notes on them."""
    root, allowed = work.dataset.root, work.scan.options["allowed"]
    roots = None if allowed is None else [Path(folder) for folder in allowed]
    not_unpacked = unpack_archives(work)
    listing = list_images(root, roots, work.options.include, work.options.exclude)
    _outwait_tick(listing)
    listing, label_notes = annotate(work, listing)
    closed = (shown(folder) for folder in listing.unlisted[:UNLISTED_NOTED])
    unlisted = {f"folder that could not be opened: {folder}": 1 for folder in closed}
    return listing, label_notes | {
        "skipped": unlisted | listing.skipped | not_unpacked,
        "videos": len(listing.videos),
        "has_links": any(file.is_link for file in chain(listing.files, listing.videos)),
        "has_unlisted": bool(unlisted),
    }


def _outwait_tick(listing: Listing) -> None:
    """Before any file is read, so that a later write cannot get the status time that was listed."""
    newest = max(file.ctime_ns for file in chain(listing.files, listing.videos, listing.others))
    tick = FINE_TICK_SECONDS if newest % 10**9 else COARSE_TICK_SECONDS
    time.sleep(min(tick, max(0.0, newest / 10**9 + tick - time.time())))


def _record_files(work: Work, listing: Listing, reread: bool) -> dict[str, int]:
    """Bring the image rows in line with the folder. Returns notes for the scan."""

    def known() -> Iterator[list[images.ImageRow]]:
        with work.workspace.database.read() as connection:
            yield from images.by_path(connection, work.dataset.id)

    found = differences(chain.from_iterable(known()), listing, partial(_hashes, work), reread)
    _write(work, found)
    return {"removed": len(found.gone), "compared": found.compared}


def _hashes(work: Work, files: Sequence[ListedFile]) -> Iterator[bytes | None]:
    if files:
        with work.write() as connection:
            scans.begin_step(connection, work.scan.id, "Rechecking files", len(files))
    told_at = time.monotonic()
    for done, found in enumerate(hashes_of(work.dataset.root, [file.path for file in files])):
        if time.monotonic() - told_at > REPORT_SECONDS:
            work.report(done, len(files))
            told_at = time.monotonic()
        yield found


def _require_room(work: Work, listing: Listing) -> None:
    """Now, and not after hours of measuring. The widest columns are the paths and the nearest."""
    paths = sum(len(file.path) + 1 for file in listing.files)
    with work.workspace.database.read() as connection:
        work.blocks(connection, "result").require_room(
            max(paths, len(listing.files) * NEAREST_BYTES)
        )


def _write(work: Work, found: Differences) -> None:
    """Frames change together with their video, so that a kill cannot part them."""
    for changes in chain(pieces(found.updated), pieces(found.gone)):
        with work.write_one_of_many() as connection:
            images.change(connection, changes)
            for image_id in found.frames.keys() & {change["image_id"] for change in changes}:
                path, values = found.frames[image_id]
                images.change_frames(connection, work.dataset.id, path, **values)
    for files in pieces(found.added):
        with work.write_one_of_many() as connection:
            images.add(connection, work.dataset.id, files)


def _model_notes(work: Work) -> dict[str, Any]:
    """The version of the scan's model, or why it has none."""
    if not work.options.embeddings:
        return {"model": None, "not_run": "It needs embeddings, which were off for this scan."}
    try:
        return {"model": locate_model(work.options.model).version, "not_run": None}
    except UnavailableError as error:
        return {"model": None, "not_run": str(error)}
