"""Worker processes on this machine, started when there are jobs and replaced when they die.

They are plain subprocesses: OpenCV and ONNX Runtime can hang in a fork, and multiprocessing's
spawn would run a user's script again.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import OperationalError

from pixsift.db import jobs
from pixsift.errors import NotFoundError
from pixsift.services.scans import fail_scan
from pixsift.services.workspace import Workspace

BUSY_SECONDS, IDLE_SECONDS = 0.1, 1.0
# Workers that end on an error of their own, rather than a signal, will go on doing so.
MAX_FAILED_WORKERS = 6
# The workers are the parallelism. Threads inside each would only compete with them.
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@contextmanager
def local_workers(
    workspace: Workspace, count: int, dataset_id: int | None = None
) -> Iterator[None]:
    """Run the jobs of one dataset, or of all, on up to `count` processes."""
    pool = _Pool(workspace, count, dataset_id)
    supervisor = threading.Thread(target=pool.supervise, daemon=True)
    workspace.wake = pool.woken.set
    supervisor.start()
    try:
        yield
    finally:
        pool.stopping = True
        pool.woken.set()
        supervisor.join()


class _Pool:
    def __init__(self, workspace: Workspace, count: int, dataset_id: int | None) -> None:
        self.woken = threading.Event()
        self.stopping = False
        self._workspace, self._count, self._dataset_id = workspace, count, dataset_id
        self._processes: list[subprocess.Popen[bytes]] = []
        self._failed = 0

    def supervise(self) -> None:
        try:
            while not self.stopping:
                with suppress(OperationalError, NotFoundError):
                    self._tend()
                self.woken.wait(BUSY_SECONDS if self._processes else IDLE_SECONDS)
                self.woken.clear()
        finally:
            # A worker commits whole jobs or nothing, so there is nothing to wait for.
            for process in self._processes:
                process.kill()
                process.communicate()

    def _tend(self) -> None:
        for process in [process for process in self._processes if process.poll() is not None]:
            self._processes.remove(process)
            process.communicate()
            self._failed += process.returncode > 0
        with self._workspace.database.read() as connection:
            pending = jobs.count_by_dataset(connection, self._dataset_id)
        if not pending:
            self._failed = 0
        elif self._failed >= MAX_FAILED_WORKERS:
            for dataset_id in pending:
                fail_scan(self._workspace, dataset_id, "The workers keep failing. See their log.")
        else:
            # One spare, so that it has loaded its libraries when the first job makes more.
            for _ in range(min(self._count, sum(pending.values()) + 1) - len(self._processes)):
                self._processes.append(self._start())

    def _start(self) -> subprocess.Popen[bytes]:
        scope = [] if self._dataset_id is None else [str(self._dataset_id)]
        return subprocess.Popen(
            # -P: a user's working folder may hold modules of any name.
            [sys.executable, "-P", "-m", "pixsift_workers.process", *scope],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env=os.environ | ONE_THREAD | self._workspace.settings.as_environment(),
            # Ctrl+C is for the parent, which knows what to do with the scan.
            process_group=0,
        )
