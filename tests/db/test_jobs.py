from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sqlalchemy import update

from pixsift.db import datasets, jobs, scans, tables
from pixsift.db.jobs import NewJob


def queue(workspace, name, new):
    with workspace.database.write() as connection:
        dataset = datasets.add(connection, name, Path("/", name), "command")
        jobs.add(connection, dataset.id, scans.add(connection, dataset.id, {}, "").id, new)


def claim(workspace):
    with workspace.database.write() as connection:
        return jobs.claim(connection, "worker", "elsewhere:1", None)


def test_workers_at_once_get_each_job_once(workspace):
    queue(workspace, "set", [NewJob(str(number)) for number in range(60)])
    with ThreadPoolExecutor(6) as pool:
        claimed = pool.map(lambda _: claim(workspace), range(70))
    assert sorted(int(job.kind) for job in claimed if job) == list(range(60))


def test_a_small_scan_goes_before_the_rest_of_a_huge_one(workspace):
    queue(workspace, "huge", [NewJob("huge")] * 500)
    for _ in range(5):
        claim(workspace)
    queue(workspace, "small", [NewJob("small")] * 3)
    assert [claim(workspace).kind for _ in range(4)] == ["small", "small", "small", "huge"]


def test_a_waiting_job_starts_when_the_last_other_is_done(workspace):
    queue(workspace, "set", [NewJob("first"), NewJob("second"), NewJob("last", waits=True)])
    for job in (claim(workspace), claim(workspace)):
        assert claim(workspace) is None
        with workspace.database.write() as connection:
            jobs.finish(connection, job)
    assert claim(workspace).kind == "last"


def test_only_the_current_attempt_holds_a_job(workspace):
    queue(workspace, "set", [NewJob("only")])
    first = claim(workspace)
    with workspace.database.write() as connection:
        assert list(jobs.running(connection).values()) == [False]
        connection.execute(update(tables.jobs).values(lease_until=tables.jobs.c.lease_until - 21))
        assert list(jobs.running(connection).values()) == [True]
        jobs.requeue(connection, first, died=True)
    second = claim(workspace)
    with workspace.database.write() as connection:
        assert (jobs.renew(connection, first), jobs.renew(connection, second)) == (False, True)
    assert second.deaths == 1
