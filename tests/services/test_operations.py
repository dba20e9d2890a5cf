import shutil
from types import SimpleNamespace

from sqlalchemy import update

from pixsift.db import tables
from pixsift.db.workers import Worker
from pixsift.jobs.heartbeat import registered
from pixsift.jobs.scans import start_scan
from pixsift.services.datasets import register
from pixsift.services.operations import operations, why_not_ready
from pixsift.settings import Settings
from pixsift.workspace import Workspace, open_database
from pixsift_workers.runner import run_next_job
from sample_sets import write_sample
from stores import free_port, scan

GPU_BOX = Worker("gpu-box:7", "celery", 4)


def test_a_worker_is_connected_until_it_leaves_or_falls_silent(workspace):
    assert "No worker is connected" in operations(workspace).warning
    with registered(workspace, GPU_BOX):
        assert (operations(workspace).workers, operations(workspace).warning) == ([GPU_BOX], None)
    assert operations(workspace).workers == []
    with registered(workspace, GPU_BOX):
        with workspace.database.write() as connection:
            connection.execute(update(tables.workers).values(seen_at=tables.workers.c.seen_at - 21))
        assert operations(workspace).workers == []


def test_the_queue_shows_what_waits_and_why_a_worker_refused_it(workspace, tmp_path):
    start_scan(workspace, register(workspace, write_sample(tmp_path / "pets"), "server").id)
    run_next_job(workspace)
    shutil.rmtree(tmp_path / "pets")
    with registered(workspace, GPU_BOX):
        assert run_next_job(workspace, worker="laptop:1")
        assert not run_next_job(workspace, worker="laptop:1")
    (queued,) = operations(workspace).queue
    assert (queued.dataset_name, queued.waiting, queued.running) == ("pets", 3, {})
    assert queued.progress == "Measuring images: 0 of 29 images"
    assert "cannot be seen from here" in queued.refusals["laptop:1"]


def test_a_failed_scan_is_listed_with_its_cause(workspace, tmp_path):
    (tmp_path / "empty").mkdir()
    scan(workspace, tmp_path / "empty")
    (failure,) = operations(workspace).failures
    assert (failure.dataset_name, failure.step) == ("empty", "Listing files")
    assert "no images" in failure.error


def test_readiness_needs_room_on_the_disk(workspace, monkeypatch):
    assert why_not_ready(workspace) is None
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=4096))
    assert "full" in why_not_ready(workspace)


def test_readiness_needs_the_database(tmp_path):
    settings = Settings(tmp_path, f"postgresql://127.0.0.1:{free_port()}/gone")
    workspace = Workspace(settings, open_database(settings))
    assert why_not_ready(workspace) == "The database cannot be reached."
