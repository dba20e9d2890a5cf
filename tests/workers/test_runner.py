"""Several workers, taking turns inside this process."""

import errno
from contextlib import contextmanager

import pytest
from sqlalchemy import update

from commands import rows
from pixsift.analysis import measure
from pixsift.db import blocks, scans, tables, workers
from pixsift.db.workers import Worker
from pixsift.jobs.scan_options import ScanOptions
from pixsift.jobs.scans import latest_scan, start_scan
from pixsift.services.datasets import register
from pixsift.sources.source import FolderSource
from pixsift_workers.runner import run_next_job
from sample_sets import photos, save
from stores import summary_csv


@pytest.fixture
def folder(workspace, tmp_path, monkeypatch):
    """Listed, with one batch to measure and the workers "first" and "second" connected."""
    monkeypatch.setattr(workers, "REFUSED_SECONDS", -1)
    for number in range(3):
        save(photos()[number], tmp_path / "set" / f"{number}.jpg")
    dataset = register(workspace, tmp_path / "set", "command")
    start_scan(workspace, dataset.id, ScanOptions(embeddings=False))
    run_next_job(workspace)
    with workspace.database.write() as connection:
        for name in ("first", "second"):
            workers.beat(connection, Worker(name, "celery", 1))
        connection.execute(update(tables.workers).values(seen_at=tables.workers.c.seen_at + 3600))
    return tmp_path / "set"


@contextmanager
def reading_fails(number):
    def fail(source, path):
        raise OSError(number, errno.errorcode[number])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(FolderSource, "_open", fail)
        yield


def statuses_after(workspace, worker):
    while run_next_job(workspace, worker=worker):
        pass
    return [row["status"] for row in rows(summary_csv(workspace, 1)).values()]


@pytest.mark.parametrize("number", [errno.EACCES, errno.ENOENT, errno.ESTALE])
def test_files_that_one_worker_cannot_open_are_left_to_another(workspace, folder, number):
    with reading_fails(number):
        run_next_job(workspace, worker="first")
    assert statuses_after(workspace, "second") == ["ok"] * 3


def test_files_that_no_worker_may_open_are_unreadable(workspace, folder):
    with reading_fails(errno.EACCES):
        run_next_job(workspace, worker="first")
        assert statuses_after(workspace, "second") == ["unreadable"] * 3


def test_trouble_of_the_machines_fails_the_scan_and_marks_no_file(workspace, folder):
    with reading_fails(errno.EMFILE):
        run_next_job(workspace, worker="first")
        run_next_job(workspace, worker="second")
    assert "for now: EMFILE" in latest_scan(workspace, 1).error


def test_a_deleted_file_and_a_blind_worker_together_do_not_fail_the_scan(workspace, folder):
    (folder / "1.jpg").unlink()
    run_next_job(workspace, worker="first")
    with reading_fails(errno.ESTALE):
        run_next_job(workspace, worker="second")
    assert statuses_after(workspace, "first") == ["ok"] * 2


def test_a_job_that_keeps_killing_its_workers_fails_the_scan(workspace, folder):
    with workspace.database.write() as connection:
        connection.execute(update(tables.jobs).values(deaths=12))
    run_next_job(workspace)
    assert "Workers keep dying at the step 'Measuring images'" in latest_scan(workspace, 1).error


def test_a_worker_of_another_release_leaves_the_scan_to_the_others(workspace, folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(measure, "VERSION", "newer")
        run_next_job(workspace, worker="first")
    assert latest_scan(workspace, 1).done == 0
    assert statuses_after(workspace, "second") == ["ok"] * 3


def test_a_dataset_too_large_for_the_database_is_refused_before_it_is_measured(
    workspace, folder, monkeypatch
):
    monkeypatch.setattr(blocks, "LARGEST_BLOCK", {"sqlite": 100, "postgresql": 100})
    start_scan(workspace, 1)
    run_next_job(workspace)
    assert "Scan its folders as separate datasets" in latest_scan(workspace, 1).error


def test_a_scan_that_an_earlier_release_began_is_not_carried_on_with_other_steps(workspace, folder):
    notes = latest_scan(workspace, 1).notes
    with workspace.database.write() as connection:
        scans.set_notes(connection, 1, {name: notes[name] for name in notes.keys() - {"code"}})
    for worker in ("first", "second"):
        run_next_job(workspace, worker=worker)
    assert "scan again" in latest_scan(workspace, 1).error
