"""Claiming and running jobs. Every kind of worker is a loop around `run_next_job`."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil
from sqlalchemy.exc import OperationalError

from pixsift.db import datasets, jobs, scans
from pixsift.db.jobs import LEASE_SECONDS, Job
from pixsift.errors import NotFoundError, PixsiftError, UnavailableError
from pixsift.services.scanning import analysing, gathering, listing, measuring, publishing
from pixsift.services.scanning.work import SupersededError, Work
from pixsift.services.scans import stop
from pixsift.services.workspace import Workspace

HANDLERS: dict[str, Callable[[Work], None]] = {
    "list": listing.run,
    "measure": measuring.run,
    "gather": gathering.run,
    "plan": analysing.plan,
    "analyse": analysing.analyse,
    "publish": publishing.run,
}
# A job that has outlived this many workers is what kills them.
MAX_DEATHS = 5

log = logging.getLogger(__name__)


def run_next_job(workspace: Workspace, dataset_id: int | None = None) -> bool:
    """Run one job, of this dataset or of any. False when none was ready."""
    work = _claim(workspace, dataset_id)
    if work is None:
        return False
    # NotFoundError: the dataset was removed meanwhile.
    with suppress(SupersededError, NotFoundError), _lease_kept(work):
        _run(work)
    return True


def _claim(workspace: Workspace, dataset_id: int | None) -> Work | None:
    with workspace.database.read() as connection:
        abandoned = [job for job in jobs.running(connection) if _is_abandoned(job)]
        if not abandoned and not jobs.any_queued(connection, dataset_id):
            return None
    with workspace.database.write() as connection:
        for job in abandoned:
            jobs.requeue(connection, job)
        claimed = jobs.claim(connection, f"{socket.gethostname()}:{os.getpid()}", dataset_id)
        if claimed is None or (scan := scans.get(connection, claimed.scan_id)) is None:
            return None
        return Work(workspace, datasets.get(connection, claimed.dataset_id), scan, claimed)


def _run(work: Work) -> None:
    try:
        if work.job.attempt > MAX_DEATHS:
            raise UnavailableError(
                f"Workers keep dying at the step '{work.scan.step}', most likely for lack of "
                "memory. Scan again with fewer workers."
            )
        HANDLERS[work.job.kind](work)
    except (SupersededError, OperationalError):
        raise
    except Exception as error:
        # The write raises SupersededError where a cancelled scan is the real cause.
        with work.write() as connection:
            stop(connection, work.dataset, "failed", _message(error))


def _message(error: Exception) -> str:
    if isinstance(error, PixsiftError):
        return str(error).encode(errors="backslashreplace").decode()
    log.error("A scan job failed", exc_info=error)
    return f"The scan met an error in pixsift itself: {error!r}. The worker's log has the details."


def _is_abandoned(job: Job) -> bool:
    """On its own machine a dead worker shows at once; elsewhere its lease has to run out."""
    host, _, pid = job.worker.rpartition(":")
    if job.lease_until < time.time():
        return True
    try:
        return host == socket.gethostname() and psutil.Process(int(pid)).status() == "zombie"
    except psutil.Error as error:
        return isinstance(error, psutil.NoSuchProcess)


@contextmanager
def _lease_kept(work: Work) -> Iterator[None]:
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(LEASE_SECONDS / 5):
            with suppress(OperationalError), work.workspace.database.write() as connection:
                jobs.renew(connection, work.job)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
