"""`pixsift worker`: Celery's prefork pool, where each task claims and runs one job.

The parent runs neither OpenCV nor ONNX Runtime, starts no thread and keeps no connection to the
database, so it can fork a new child at any time.
"""

import logging
import math
import os
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any

import billiard  # type: ignore[import-untyped]
from celery import signals  # type: ignore[import-untyped]

from pixsift.db import workers
from pixsift.db.database import OutageError
from pixsift.db.workers import Worker
from pixsift.jobs.heartbeat import sign_off, staying_connected, worker_name
from pixsift.settings import Settings
from pixsift.workspace import Workspace, open_database, open_workspace
from pixsift_workers.broker import TASK, celery_app, waking_through
from pixsift_workers.launching import ONE_THREAD
from pixsift_workers.loop import JobLoop

# A child that has had no task for this long looks in the database itself.
POLL_SECONDS = 0.5
# Loading the libraries from a cold or busy disk takes far longer than Celery's default of 4 s.
START_SECONDS = 300

log = logging.getLogger(__name__)


def run_worker(settings: Settings, broker_url: str, processes: int) -> int:
    os.environ.update(ONE_THREAD)
    # On macOS it would spawn, and such a child has neither the task nor the receivers below.
    billiard.set_start_method("fork", force=True)
    with open_workspace(settings):
        worker = Worker(worker_name(), "celery", processes)
    child, app = _Child(settings, broker_url, worker), celery_app(broker_url)
    app.conf.update(worker_proc_alive_timeout=START_SECONDS, worker_redirect_stdouts=False)

    def run_next_job() -> None:
        child.run_task()

    app.task(run_next_job, name=TASK)
    signals.worker_process_init.connect(child.start, weak=False)
    signals.worker_process_shutdown.connect(child.stop, weak=False)
    # A receiver for this keeps Celery from setting up a log of its own.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    alone = dict.fromkeys(("without_mingle", "without_gossip", "without_heartbeat"), True)
    celery = app.Worker(concurrency=processes, pool_cls="prefork", quiet=True, **alone)
    log.info("The worker has started", extra={"worker": worker.name, "processes": processes})
    try:
        celery.start()
    finally:
        sign_off(Workspace(settings, open_database(settings)), worker.name)
    return int(celery.exitcode or 0)


class _Child:
    """One process of the pool. Its task and its polling take turns."""

    _loop: JobLoop

    def __init__(self, settings: Settings, broker_url: str, worker: Worker) -> None:
        self._settings, self._broker_url, self._worker = settings, broker_url, worker
        self._turn = threading.Lock()
        self._last_task_at = -math.inf
        self._for_life = ExitStack()

    def start(self, **_: Any) -> None:
        workspace = Workspace(self._settings, open_database(self._settings, durable=False))
        self._loop = JobLoop(workspace, self._worker.name, None)
        with suppress(OutageError), workspace.database.write() as connection:
            workers.beat(connection, self._worker)
        self._for_life.enter_context(staying_connected(workspace, self._worker))
        self._for_life.enter_context(waking_through(self._broker_url, workspace))
        threading.Thread(target=self._poll, daemon=True).start()

    def stop(self, **_: Any) -> None:
        """Celery waits for a task, and knows nothing of a job that polling found."""
        self._last_task_at = math.inf
        self._turn.acquire()

    def run_task(self) -> None:
        self._last_task_at = math.inf
        try:
            with self._turn:
                self._loop.run_one()
        finally:
            self._last_task_at = time.monotonic()

    def _poll(self) -> None:
        while True:
            ran = False
            if time.monotonic() - self._last_task_at > POLL_SECONDS:
                try:
                    with self._turn:
                        ran = self._loop.run_one()
                except Exception:
                    log.exception("Looking for a job failed")
            if not ran:
                time.sleep(POLL_SECONDS)
