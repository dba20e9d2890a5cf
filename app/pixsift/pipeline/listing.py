"""The first job: list the folder, and bring the image rows in line with it."""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

from pixsift.analysis.embeddings.model import locate_model
from pixsift.analysis.embeddings.neighbours import NEIGHBOURS
from pixsift.db import images, scans
from pixsift.db.images import pieces
from pixsift.decoding import damage
from pixsift.errors import UnavailableError
from pixsift.jobs.payloads import ListFiles, QueueBatches
from pixsift.jobs.scans import stop
from pixsift.jobs.work import Work
from pixsift.pipeline import video_frames
from pixsift.pipeline.labelling import annotate
from pixsift.pipeline.measuring import queue_batches
from pixsift.pipeline.reconcile import Differences, differences
from pixsift.pipeline.steps import code_version
from pixsift.review.results import shown
from pixsift.review.scan_facts import ScanFacts
from pixsift.services.uploads.unpacking import unpack_pending
from pixsift.sources.folders import ListedFile, Listing
from pixsift.sources.hashes import hashes_of
from pixsift.workspace.reference import reference_now

UNLISTED_NOTED = 100
NEAREST_BYTES = 4 * NEIGHBOURS
# How far apart a disk's times are: a kernel's slowest tick, or FAT's where they are whole seconds.
FINE_TICK_SECONDS, COARSE_TICK_SECONDS = 0.02, 2.0
REPORT_SECONDS = 0.5
# The options that leave a full scan's results as they are.
IDLE_OPTIONS = ("sample", "method", "allowed")


def list_files(work: Work) -> None:
    """Where there are videos, their frames are listed by jobs of their own before the batches."""
    listing, facts = _survey(work)
    if _is_unchanged(work, listing, facts):
        with work.finish() as connection:
            scans.set_notes(connection, work.scan.id, facts)
            stop(connection, work.dataset, "done")
        return
    _require_room(work, listing)
    found = _record_files(work, listing, facts.reread)
    facts = replace(facts, removed=len(found.gone), compared=found.compared)
    if facts.videos and (jobs := video_frames.jobs_for(work, facts.limits)):
        with work.finish([*jobs, QueueBatches().job(waits=True)], "Opening videos") as connection:
            scans.set_notes(connection, work.scan.id, facts)
    else:
        queue_batches(work, facts)


def _survey(work: Work) -> tuple[Listing, ScanFacts]:
    """The folder's images and videos, and what holds for the whole scan."""
    settings, options, reread = (
        work.workspace.settings,
        work.options,
        work.payload(ListFiles).reread,
    )
    not_unpacked = unpack_pending(work) if work.dataset.origin == "upload" else {}
    if reread:
        work.dataset.source.indexes.forget()
    listing = work.dataset.source.list_images(
        work.allowed, options.include, options.exclude, _now_and_then(work)
    )
    _outwait_tick(listing)
    listing, labels_stamp, classes = annotate(work, listing, reread)
    closed = (shown(folder) for folder in listing.unlisted[:UNLISTED_NOTED])
    unlisted = {f"folder that could not be opened: {folder}": 1 for folder in closed}
    model, not_run = _model(work)
    facts = ScanFacts(
        code=code_version(),
        limits=f"{settings.decode_seconds}/{settings.decode_megabytes}/{damage.VERSION}",
        model=model,
        not_run=not_run,
        labels_stamp=labels_stamp,
        classes=classes or None,
        skipped=unlisted | listing.skipped | not_unpacked,
        shard_problems=[shown(problem) for problem in listing.shard_problems[:UNLISTED_NOTED]],
        videos=len(listing.videos),
    )
    if options.against:
        with work.workspace.database.read() as connection:
            facts = replace(facts, reference=reference_now(connection, options.against)[0])
    return listing, replace(facts, stamp=_stamp(work, listing, facts), reread=reread)


def _stamp(work: Work, listing: Listing, facts: ScanFacts) -> str:
    """The labels' stamp holds every file's path and status, but not where a link leads."""
    options = {k: v for k, v in work.scan.options.items() if k not in IDLE_OPTIONS}
    facts = replace(facts, reference=facts.reference and replace(facts.reference, scan_id=None))
    digest = hashlib.sha256(ascii((facts, options, listing.unlisted)).encode())
    for file in chain(listing.files, listing.videos):
        if file.is_link:
            hops, real = work.dataset.source.follow_links(file.path)
            digest.update(b"%d%b\0" % (hops, os.fsencode(real)))
    return digest.hexdigest()


def _is_unchanged(work: Work, listing: Listing, facts: ScanFacts) -> bool:
    """The one place that decides that the published results still hold."""
    if facts.reread or facts.stamp != work.dataset.results_signature:
        return False
    with work.workspace.database.read() as connection:
        last = scans.latest(connection, work.dataset.id, before=work.scan.id)
        untried = set(map(os.fsdecode, images.to_try_again(connection, work.dataset.id)))
    listed = (file.path for file in chain(listing.files, listing.videos))
    return bool(last and last.status == "done") and not (untried and untried.intersection(listed))


def _outwait_tick(listing: Listing) -> None:
    """Before any file is read, so that a later write cannot get the status time that was listed."""
    newest = max(file.ctime_ns for file in chain(listing.files, listing.videos, listing.others))
    tick = FINE_TICK_SECONDS if newest % 10**9 else COARSE_TICK_SECONDS
    time.sleep(min(tick, max(0.0, newest / 10**9 + tick - time.time())))


def _record_files(work: Work, listing: Listing, reread: bool) -> Differences:
    def known() -> Iterator[list[images.ImageRow]]:
        with work.workspace.database.read() as connection:
            yield from images.by_path(connection, work.dataset.id)

    found = differences(chain.from_iterable(known()), listing, partial(_hashes, work), reread)
    _write(work, found)
    return found


def _hashes(work: Work, files: Sequence[ListedFile]) -> Iterator[bytes | None]:
    if files:
        work.begin("Rechecking files", len(files))
    tell = _now_and_then(work)
    for done, found in enumerate(hashes_of(work.dataset.source, [file.path for file in files])):
        tell(done, len(files))
        yield found


def _now_and_then(work: Work) -> Callable[[int, int], None]:
    told_at = time.monotonic()

    def tell(done: int, total: int) -> None:
        nonlocal told_at
        if time.monotonic() - told_at > REPORT_SECONDS:
            work.report(done, total)
            told_at = time.monotonic()

    return tell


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


def _model(work: Work) -> tuple[str | None, str | None]:
    """The version of the scan's model, or why it has none."""
    if not work.options.embeddings:
        return None, "It needs embeddings, which were off for this scan."
    try:
        return locate_model(work.options.model).version, None
    except UnavailableError as error:
        return None, str(error)
