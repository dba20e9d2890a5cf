"""A claimed job, and the only way for it to write."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy import Connection

from pixsift.analysis.corpus import Array
from pixsift.db import datasets, jobs, scans
from pixsift.db.blocks import Blocks, Scope
from pixsift.db.datasets import Dataset
from pixsift.db.jobs import Job, NewJob
from pixsift.db.scans import Scan
from pixsift.services.scan_options import ScanOptions
from pixsift.services.workspace import Workspace


class SupersededError(Exception):
    """The job was cancelled or handed to another worker, so this attempt's work is dropped."""


@dataclass(frozen=True)
class Work:
    workspace: Workspace
    dataset: Dataset
    scan: Scan
    job: Job

    @cached_property
    def options(self) -> ScanOptions:
        return ScanOptions(**{k: v for k, v in self.scan.options.items() if k != "allowed"})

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
            jobs.finish(connection, self.job)
            weight = sum(job.weight for job in following)
            if step:
                scans.begin_step(connection, self.scan.id, step, weight)
            else:
                scans.advance(connection, self.scan.id, self.job.weight - weight)
        if following:
            self.workspace.wake()

    def hand_over(self, following: Sequence[NewJob], step: str = "") -> None:
        with self.finish(following, step):
            pass

    def save_whole(self, scope: Scope, part: int, arrays: Mapping[str, Array]) -> None:
        """Whole-set arrays can be large, so others get to write between any two of them."""
        for name, array in arrays.items():
            with self.write() as connection:
                self.blocks(connection, scope).save(part, {name: array})
