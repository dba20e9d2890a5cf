"""What a worker process of either kind does around each job."""

import logging
import os
import resource
import signal
import time

from pixsift.db.database import DiskFullError, OutageError
from pixsift.workspace import Workspace
from pixsift_workers.launching import ONE_THREAD

OUTAGE_SECONDS = 1.0

log = logging.getLogger(__name__)


class JobLoop:
    """Made in the process that will run the jobs, and never before a fork.

    It waits out any outage, except that a full disk is raised unless it is `patient`.
    """

    def __init__(
        self, workspace: Workspace, worker: str, dataset_id: int | None, patient: bool = True
    ) -> None:
        os.environ.update(ONE_THREAD)
        import cv2

        cv2.setNumThreads(1)
        # A core dump would land in the working folder, which may be the scanned one.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # The decoder's time limit relies on this, and a parent may have left it ignored.
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        self._workspace, self._worker, self._dataset_id = workspace, worker, dataset_id
        self._patient, self._reported = patient, ""

    def run_one(self) -> bool:
        """False when no job was ready."""
        from pixsift.pipeline.corpus import forget_ended_scans
        from pixsift_workers.runner import run_next_job

        try:
            if run_next_job(self._workspace, self._dataset_id, self._worker):
                self._reported = ""
                return True
            forget_ended_scans(self._workspace)
        except OutageError as error:
            if isinstance(error, DiskFullError) and not self._patient:
                raise
            if str(error) != self._reported:
                log.warning("%s", error)
            self._reported = str(error)
            time.sleep(OUTAGE_SECONDS)
        return False
