"""A claimed job, and the only way for it to write."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import msgspec
from sqlalchemy import Connection

from pixsift.arrays import Array
from pixsift.db import datasets, jobs, scans, workers
from pixsift.db.blocks import FACTS, Blocks, Scope, facts_in
from pixsift.db.datasets import Dataset
from pixsift.db.jobs import Job, NewJob
from pixsift.db.scans import Scan
from pixsift.errors import UnavailableError
from pixsift.jobs.payloads import Payload
from pixsift.jobs.scan_options import ScanOptions
from pixsift.review.scan_facts import ResultFacts
from pixsift.sources.source import Allowed
from pixsift.workspace import Workspace

P = TypeVar("P", bound=Payload)

# Between two of a job's many writes, so that somebody's tag gets SQLite's write lock too.
PAUSE_SECONDS = 0.004
WRITTEN_ALONE_BYTES = 2**19


class SupersededError(Exception):
    """The job was cancelled or handed to another worker, so this attempt's work is dropped."""


class CannotOpenError(UnavailableError):
    """This worker cannot open a file, and another may."""


@dataclass(frozen=True)
class Work:
    workspace: Workspace
    dataset: Dataset
    scan: Scan
    job: Job

    @cached_property
    def options(self) -> ScanOptions:
        return ScanOptions(**self.scan.chosen)

    @property
    def allowed(self) -> Allowed:
        return self.scan.allowed

    def payload(self, kind: type[P]) -> P:
        return msgspec.convert(self.job.payload, kind)

    def published(self, connection: Connection, name: str) -> Array | None:
        """A column of the results that people see while this job runs."""
        found = self.blocks(connection, "result").named(name, [self.dataset.results_scan_id or 0])
        return dict(found).get(self.dataset.results_scan_id or 0)

    def published_facts(self) -> ResultFacts:
        with self.workspace.database.read() as connection:
            block = self.published(connection, FACTS)
        return ResultFacts() if block is None else facts_in(block)

    def blocks(self, connection: Connection, scope: Scope) -> Blocks:
        return Blocks(connection, self.dataset.id, scope)

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction that only the job's current attempt gets."""
        with self.workspace.database.write() as connection:
            datasets.lock(connection, self.dataset.id)
            if not jobs.renew(connection, self.job):
                raise SupersededError
            yield connection

    @contextmanager
    def finish(self, following: Sequence[NewJob] = (), step: str = "") -> Iterator[Connection]:
        """The last transaction. It queues the jobs that follow, as a new step if that is named."""
        with self.write() as connection:
            yield connection
            jobs.add(connection, self.dataset.id, self.scan.id, following)
            released = jobs.finish(connection, self.job)
            workers.withdraw_refusal(connection, self.scan.id, self.job.worker)
            weight = sum(job.weight for job in following)
            if step:
                scans.begin_step(connection, self.scan.id, step, weight)
            else:
                scans.advance(connection, self.scan.id, self.job.weight - weight)
        if following or released:
            self.workspace.wake()

    def hand_over(self, following: Sequence[NewJob], step: str = "") -> None:
        with self.finish(following, step):
            pass

    def begin(self, step: str, total: int = 0) -> None:
        with self.write() as connection:
            scans.begin_step(connection, self.scan.id, step, total)

    def report(self, done: int, total: int) -> None:
        """The progress of a step that is this one job."""
        with self.write() as connection:
            scans.set_progress(connection, self.scan.id, done, total)

    def save_whole(self, scope: Scope, part: int, arrays: Mapping[str, Array]) -> None:
        """Whole-set arrays can be large, so others get to write between any two of them."""
        large = {name for name, array in arrays.items() if array.nbytes > WRITTEN_ALONE_BYTES}
        groups = [[name for name in arrays if name not in large], *([name] for name in large)]
        for names in groups:
            with self.write_one_of_many() as connection:
                self.blocks(connection, scope).save(part, {name: arrays[name] for name in names})

    @contextmanager
    def write_one_of_many(self) -> Iterator[Connection]:
        with self.write() as connection:
            yield connection
        time.sleep(PAUSE_SECONDS)

    def others_could_try(self, connection: Connection, of_files_too: bool) -> bool:
        """Whether another worker is connected that has not refused the scan, or even a file."""
        names = {worker.name for worker in workers.connected(connection, self.dataset.id)}
        refused = workers.refusals_of(connection, self.scan.id, of_files_too=of_files_too)
        return bool(names - {self.job.worker, *refused})

    def leave_to_others(self, path: str, error: OSError) -> None:
        """A file that this worker cannot open is only given up when no other could do better."""
        with self.workspace.database.read() as connection:
            if self.others_could_try(connection, of_files_too=True):
                raise CannotOpenError(f"Cannot open {self.dataset.top / path}: {error.strerror}.")
