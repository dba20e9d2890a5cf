"""Claiming and running jobs. Every kind of worker is a loop around `run_next_job`."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

from pixsift.db import datasets, jobs, scans, workers
from pixsift.db.database import DiskFullError, OutageError
from pixsift.db.jobs import LEASE_SECONDS, Claim
from pixsift.errors import NotFoundError, PixsiftError, UnavailableError
from pixsift.jobs import payloads
from pixsift.jobs.heartbeat import BEATS_PER_SPAN, beating, has_ended, this_process, worker_name
from pixsift.jobs.scans import stop
from pixsift.jobs.work import CannotOpenError, SupersededError, Work
from pixsift.pipeline import analysing, gathering, listing, measuring, publishing, video_frames
from pixsift.pipeline.steps import code_version
from pixsift.services import deep_jobs, image_map, repair_search, validation
from pixsift.workspace import Workspace

HANDLERS: dict[str, Callable[[Work], None]] = {
    payloads.ListFiles.kind: listing.list_files,
    payloads.ListFrames.kind: video_frames.list_frames,
    payloads.QueueBatches.kind: measuring.queue_batches,
    payloads.Measure.kind: measuring.measure_batch,
    payloads.Gather.kind: gathering.gather,
    payloads.Plan.kind: analysing.plan,
    payloads.Analyse.kind: analysing.analyse,
    payloads.Publish.kind: publishing.publish,
    "validation": validation.run,
    "map": image_map.draw,
    "repairs": repair_search.plan,
    payloads.TryRepairs.kind: repair_search.try_images,
    "end_repairs": repair_search.end,
    "deep": deep_jobs.advance,
    "phrase": deep_jobs.advance,
    payloads.Embed.kind: deep_jobs.embed,
}
# Restarts and kills from outside hit many jobs. One that is hit this often is the cause itself.
MAX_DEATHS = 12

log = logging.getLogger(__name__)

# What this process is working on. Any other claim in its name was cut short by an outage.
_in_hand: set[tuple[int, int]] = set()


def run_next_job(
    workspace: Workspace, dataset_id: int | None = None, worker: str | None = None
) -> bool:
    """Run one job, of this dataset or of any, in the worker's name. False when none was ready.

    After an OutageError just call it again: the job is then taken up afresh.
    """
    work = _claim(workspace, dataset_id, worker or worker_name())
    if work is None:
        return False
    held = (work.job.id, work.job.attempt)
    _in_hand.add(held)
    # Pass the word on: there may be a job for the next worker too.
    workspace.wake()
    lease = beating(workspace, lambda to: jobs.renew(to, work.job), LEASE_SECONDS / BEATS_PER_SPAN)
    try:
        # NotFoundError: the dataset was removed meanwhile.
        with suppress(SupersededError, NotFoundError), lease:
            _run(work)
    finally:
        _in_hand.discard(held)
    return True


def _claim(workspace: Workspace, dataset_id: int | None, worker: str) -> Work | None:
    with workspace.database.read() as connection:
        running, any_queued = (
            jobs.running(connection),
            jobs.any_queued(connection, worker, dataset_id),
        )
    lost = [claim for claim, lapsed in running.items() if lapsed or _is_abandoned(claim)]
    for claim in lost:
        with workspace.database.write() as connection:
            jobs.requeue(connection, claim, died=claim.process != this_process())
        log.info("A job was taken back", extra={"job": claim.id, "attempt": claim.attempt})
    if not (lost or any_queued):
        return None
    with workspace.database.write() as connection:
        job = jobs.claim(connection, worker, this_process(), dataset_id)
        if job is None or (scan := scans.get(connection, job.scan_id)) is None:
            return None
        return Work(workspace, datasets.get(connection, job.dataset_id), scan, job)


def _is_abandoned(claim: Claim) -> bool:
    """On its own machine a dead process shows at once; elsewhere its lease has to run out."""
    if claim.process == this_process():
        return (claim.id, claim.attempt) not in _in_hand
    return has_ended(claim.process)


def _run(work: Work) -> None:
    job, started_at = work.job, time.monotonic()
    facts = {"dataset": job.dataset_id, "scan": job.scan_id, "job": job.id, "kind": job.kind}
    try:
        _require_fit(work)
        HANDLERS[job.kind](work)
    except DiskFullError as error:
        with suppress(OutageError), work.write() as connection:
            scans.set_hindrance(connection, job.scan_id, _message(error))
        raise
    except (SupersededError, OutageError):
        raise
    except UnavailableError as error:
        _refuse(work, _message(error), isinstance(error, CannotOpenError))
        log.info("A job was left to other workers", extra=facts | {"reason": _message(error)})
    except Exception as error:
        # The write raises SupersededError where a cancelled scan is the real cause.
        with work.write() as connection:
            stop(connection, work.dataset, "failed", _message(error), work.scan.kind)
        level = logging.INFO if isinstance(error, PixsiftError) else logging.ERROR
        noun = "scan" if work.scan.kind == "scan" else "task"
        log.log(level, "A %s failed", noun, extra=facts, exc_info=error)
    else:
        log.info(
            "A job is done", extra=facts | {"seconds": round(time.monotonic() - started_at, 3)}
        )


def _require_fit(work: Work) -> None:
    if work.job.deaths >= MAX_DEATHS:
        raise PixsiftError(
            f"Workers keep dying at the step '{work.scan.step}', most likely for lack of "
            "memory. Try again with fewer workers."
        )
    scan = work.scan
    if scan.kind == "scan" and scan.notes and scan.facts.code != code_version():
        raise UnavailableError(
            "Another release of pixsift began this scan. Give all workers the same one, "
            "and scan again."
        )


def _refuse(work: Work, reason: str, of_one_file: bool) -> None:
    """What this worker lacks, such as the folder, another may have. If none has, the scan fails."""
    with work.write() as connection:
        if of_one_file or work.others_could_try(connection, of_files_too=False):
            workers.refuse(connection, work.scan.id, work.job.worker, reason, of_one_file)
            jobs.requeue(connection, work.job)
        else:
            stop(connection, work.dataset, "failed", reason, work.scan.kind)
    work.workspace.wake()


def _message(error: Exception) -> str:
    if isinstance(error, PixsiftError):
        return str(error).encode(errors="backslashreplace").decode()
    return f"The work met an error in pixsift itself: {error!r}. The worker's log has the details."
