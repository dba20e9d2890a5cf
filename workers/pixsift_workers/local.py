"""Worker processes on this machine, started when there are jobs and replaced when they die."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pixsift.db import jobs
from pixsift.db.database import DiskFullError, OutageError
from pixsift.db.workers import Worker
from pixsift.errors import NotFoundError
from pixsift.jobs.heartbeat import registered, worker_name
from pixsift.jobs.scans import fail_scan
from pixsift.workspace import Workspace
from pixsift_workers.launching import Process, end, launch

BUSY_SECONDS, IDLE_SECONDS = 0.1, 1.0
# Processes that end on an error of their own, with no job done in between, will go on doing so.
MAX_FAILED_ROUNDS = 4


@contextmanager
def local_workers(
    workspace: Workspace, count: int, dataset_id: int | None = None
) -> Iterator[Callable[[], None]]:
    """Run the jobs of one dataset, or of all, on up to `count` processes.

    Gives a function that raises DiskFullError once that has stopped them.
    """
    pool = _Pool(workspace, Worker(worker_name(), "local", count, dataset_id))
    supervisor = threading.Thread(target=pool.supervise, daemon=True)
    workspace.wake = pool.woken.set
    with registered(workspace, pool.worker):
        supervisor.start()
        try:
            yield pool.check
        finally:
            pool.stopping = True
            pool.woken.set()
            supervisor.join()


class _Pool:
    def __init__(self, workspace: Workspace, worker: Worker) -> None:
        self.woken = threading.Event()
        self.stopping = False
        self.worker = worker
        self._workspace = workspace
        self._processes: list[Process] = []
        self._pending: dict[int, int] = {}
        self._failed = 0
        self._disk_full: str | None = None

    def check(self) -> None:
        if self._disk_full:
            raise DiskFullError(self._disk_full)

    def supervise(self) -> None:
        try:
            while not self.stopping:
                # OSError: no new process can be started just now.
                with suppress(OutageError, NotFoundError, OSError):
                    self._bury()
                    self._tend()
                self.woken.wait(BUSY_SECONDS if self._processes else IDLE_SECONDS)
                self.woken.clear()
        finally:
            for process in self._processes:
                end(process)

    def _bury(self) -> None:
        for process in [process for process in self._processes if process.poll() is not None]:
            self._processes.remove(process)
            printed, _ = process.communicate()
            if process.returncode == os.EX_IOERR:
                self._disk_full = os.fsdecode(printed)
            else:
                self._failed += process.returncode > 0

    def _tend(self) -> None:
        with self._workspace.database.read() as connection:
            pending = jobs.count_by_dataset(connection, self.worker.dataset_id)
        if pending != self._pending:
            self._pending, self._failed = pending, 0
        if self._failed >= MAX_FAILED_ROUNDS * self.worker.processes:
            for dataset_id in pending:
                fail_scan(self._workspace, dataset_id, "The workers keep failing. See their log.")
        elif pending:
            # One spare, so that it has loaded its libraries when the first job makes more.
            wanted = min(self.worker.processes, sum(pending.values()) + 1)
            for _ in range(wanted - len(self._processes)):
                self._processes.append(
                    launch(self._workspace.settings, self.worker.name, self.worker.dataset_id)
                )
