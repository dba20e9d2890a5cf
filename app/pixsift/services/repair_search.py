"""The jobs that look for repairs: one to choose the images, many to try them, and one to end."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from pixsift.analysis import repair
from pixsift.analysis.repair import CURABLE, PIXEL_CHECKS, Repair
from pixsift.db import images, offers, scans
from pixsift.db.images import ImageRow
from pixsift.db.jobs import NewJob
from pixsift.decoding.encoding import can_rewrite
from pixsift.decoding.images import read_image
from pixsift.errors import ForbiddenError, NotFoundError, UnreadableImageError
from pixsift.jobs import tasks
from pixsift.jobs.payloads import TryRepairs
from pixsift.jobs.work import Work
from pixsift.review.flags import MILD, SEVERE
from pixsift.review.results import Mask, Rows
from pixsift.review.snapshot import Snapshot
from pixsift.services.pictures import scored_bytes

# About a second of work.
IMAGES_IN_A_JOB = 100


@dataclass(frozen=True)
class Search:
    """What a search's offers rest on, and how many images it tried."""

    results_scan: int
    thresholds: dict[str, float]
    tried: int = field(default=0, compare=False)


def candidates(snapshot: Snapshot) -> Mask:
    """Mildly flagged or dark, only for what a fix may cure, and not left out for anything else.

    A validation or test image stays as it is, since mending it would flatter the model.
    """
    results = snapshot.results
    mild, barred = np.zeros(results.size, bool), results.in_evaluation | (results.frame_ms >= 0)
    for name in snapshot.grades.keys() & PIXEL_CHECKS:
        mild |= snapshot.flags[name]
        if name != "dark":  # brightening has its own limit, which lies among the severe
            barred |= snapshot.grades[name] >= (SEVERE if name in CURABLE else MILD)
    for reason in snapshot.verdict.reasons.keys() - CURABLE:
        barred |= snapshot.verdict.reasons[reason]
    return mild & ~barred


def plan(work: Work) -> None:
    with work.workspace.database.read() as connection:
        snapshot = tasks.snapshot_for(work, connection)
    rows = np.flatnonzero(candidates(snapshot))
    search = replace(searched_with(snapshot), tried=len(rows))
    following = [*_trials(snapshot, rows), NewJob("end_repairs", waits=True)]
    with work.finish(following, "Trying repairs") as connection:
        scans.set_notes(connection, work.scan.id, search)


def try_images(work: Work) -> None:
    job = work.payload(TryRepairs)
    flags = dict(zip(job.ids, job.flags, strict=True))
    with work.workspace.database.read() as connection:
        files = images.with_ids(connection, list(flags))
    thresholds = work.scan.noted(Search).thresholds
    found = {file.id: _offer(work, file, flags[file.id], thresholds) for file in files}
    with work.finish() as connection:
        offers.add(connection, work.scan.id, [(k, v.code) for k, v in found.items() if v])


def end(work: Work) -> None:
    tasks.complete(work, work.scan.noted(Search))


def searched_with(snapshot: Snapshot) -> Search:
    in_force = (name for name in PIXEL_CHECKS if name in snapshot.flags)
    thresholds = {name: snapshot.threshold(name).value for name in in_force}
    return Search(snapshot.results.scan_id, thresholds)


def _trials(snapshot: Snapshot, rows: Rows) -> Iterator[NewJob]:
    flags = {name: snapshot.flags[name] for name in CURABLE if name in snapshot.flags}
    for start in range(0, len(rows), IMAGES_IN_A_JOB):
        part = rows[start : start + IMAGES_IN_A_JOB]
        names = [[name for name, flag in flags.items() if flag[row]] for row in part]
        yield TryRepairs(snapshot.results.ids[part].tolist(), names).job(len(part))


def _offer(
    work: Work, file: ImageRow, flags: Collection[str], thresholds: Mapping[str, float]
) -> Repair | None:
    """Only content that a scan has decoded is decoded here, so no file can crash the worker."""
    with suppress(ForbiddenError, NotFoundError, UnreadableImageError):
        data = scored_bytes(
            work.dataset.source, os.fsdecode(file.path), file.content_hash, work.allowed
        )
        if not file.error and can_rewrite(data, image := read_image(data)):
            return repair.offer(image.picture, flags, thresholds)
    return None
