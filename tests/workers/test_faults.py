"""Embedded scans, as real processes, while things go wrong."""

import os
import random
import resource
import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest
from sqlalchemy import select, update

from commands import (
    SECONDS,
    children_of,
    environment_of,
    fresh_summary,
    have_ended,
    one_line,
    pixsift,
    rows,
    started,
    undisturbed,
)
from pixsift.db import tables
from pixsift.jobs.scans import latest_scan
from pixsift.workspace import open_workspace
from sample_sets import photos, save
from stores import wait_for


@pytest.fixture
def settings(embedded):
    return embedded


@pytest.fixture
def scan(folder, tmp_path):
    return ("scan", folder, "--output-dir", tmp_path / "out", "--workers", 2)


@pytest.fixture
def summary(tmp_path):
    return (tmp_path / "out" / "issues_summary.csv").read_bytes


def running_jobs(workspace):
    with workspace.database.read() as connection:
        query = select(tables.jobs).where(tables.jobs.c.state == "running")
        return connection.execute(query).all()


def append(path, data):
    path.write_bytes(path.read_bytes() + data)


def test_workers_killed_at_random_moments_change_nothing(workspace, scan, summary):
    chance, hit = random.Random(1), set()
    with started(environment_of(workspace.settings), *scan) as command:
        while command.poll() is None and len(hit) < 6:
            time.sleep(chance.uniform(0, 0.05))
            for job in [job for job in running_jobs(workspace) if job.id not in hit][:1]:
                hit.add(job.id)
                for child in children_of(command):
                    if job.process.endswith(f":{child.pid}"):
                        with suppress(psutil.Error):
                            child.kill()
        assert command.wait(SECONDS) == 0
    assert hit
    assert summary() == undisturbed()


def test_a_scan_killed_at_random_moments_resumes(workspace, scan, summary, gate):
    chance = random.Random(2)
    env = environment_of(workspace.settings, gate.fault)
    with started(env, *scan) as command:
        gate.held()
        wait_for(lambda: latest_scan(workspace, 1).done == 16)
        workers = children_of(command)
        command.kill()
        wait_for(lambda: have_ended(workers))
    gate.open()
    for number in (2, 3):
        with started(env, *scan):
            wait_for(lambda n=number: (last := latest_scan(workspace, 1)).id == n and last.notes)
            time.sleep(chance.uniform(0, 0.4))
        assert latest_scan(workspace, 1).facts.read <= 14
    assert pixsift(env, *scan).returncode == 0
    assert summary() == undisturbed()


def test_a_batch_delivered_twice_counts_once(workspace, scan, summary, gate):
    with started(environment_of(workspace.settings, gate.fault), *scan) as command:
        (frozen,) = gate.held()
        wait_for(lambda: latest_scan(workspace, 1).done == 16)
        with workspace.database.write() as connection:
            os.kill(frozen, signal.SIGSTOP)
            connection.execute(update(tables.jobs).values(lease_until=0))
        gate.held(2)
        os.kill(frozen, signal.SIGCONT)
        gate.open()
        assert command.wait(SECONDS) == 0
    assert summary() == undisturbed()


def test_files_that_crash_or_hang_the_decoder_are_alone_unreadable(
    settings, folder, scan, summary, tmp_path
):
    causes = {"CRASH": "crashed", "EXIT": "crashed", "SLEEP": "hung", "SPIN": "hung"}
    for number, fault in enumerate(causes):
        path = folder / "good" / f"{number * 6:02}{fault}.jpg"
        save(photos()[27], path)
        append(path, fault.encode())
    done = pixsift(environment_of(settings, {"DECODER": tmp_path}, decode_seconds=1), *scan)
    assert done.returncode == 0, done.stderr
    found = rows(summary())
    for number, (fault, cause) in enumerate(causes.items()):
        assert cause in found.pop(f"good/{number * 6:02}{fault}.jpg")["error"]
    assert found == rows(undisturbed())


def test_a_good_file_is_not_blamed_for_kills_from_outside(
    settings, folder, scan, summary, tmp_path
):
    append(folder / "good" / "03.jpg", b"UNLUCKY")
    for number in range(5):
        (tmp_path / f"kill-{number}").touch()
    done = pixsift(environment_of(settings, {"DECODER": tmp_path}), *scan)
    assert (done.returncode, list(tmp_path.glob("kill-*"))) == (0, [])
    assert summary() == fresh_summary(folder)


def test_a_slow_disk_is_not_a_hang(settings, scan, summary, gate):
    with started(environment_of(settings, gate.fault, decode_seconds=1), *scan) as command:
        gate.held()
        time.sleep(2.5)
        gate.open()
        assert command.wait(SECONDS) == 0
    assert summary() == undisturbed()


def test_files_deleted_or_changed_in_mid_scan_count_as_they_then_are(
    settings, folder, scan, summary, gate
):
    with started(environment_of(settings, gate.fault), *scan) as command:
        gate.held()
        (folder / "good" / "20.jpg").unlink()
        save(photos()[28], folder / "good" / "21.jpg")
        gate.open()
        assert command.wait(SECONDS) == 0
    assert summary() == fresh_summary(folder)


def test_a_folder_that_vanishes_stops_the_scan_clearly(
    settings, folder, scan, summary, tmp_path, gate
):
    with started(environment_of(settings, gate.fault), *scan) as command:
        gate.held()
        shutil.move(folder, tmp_path / "away")
        gate.open()
        assert command.wait(SECONDS) == 1
        assert f"pixsift: The folder {folder} is gone" in command.output()
    shutil.move(tmp_path / "away", folder)
    assert pixsift(environment_of(settings), *scan).returncode == 0
    assert summary() == undisturbed()


@pytest.mark.parametrize("kilobytes", [1, 200])
def test_a_full_disk_is_one_line_and_the_scan_resumes(settings, scan, summary, kilobytes):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (kilobytes * 1024, resource.RLIM_INFINITY))

    with open_workspace(settings):
        undisturbed()
    done = pixsift(environment_of(settings), *scan, preexec_fn=fill_disk)
    assert "Its disk is full" in one_line(done)
    assert pixsift(environment_of(settings), *scan).returncode == 0
    assert summary() == undisturbed()
