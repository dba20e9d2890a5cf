import os
import random
import shutil

import pytest
from sqlalchemy import func, select

from commands import rows
from pixsift.analysis import measure
from pixsift.db import tables
from pixsift.decoding import isolation
from pixsift.jobs.scans import cancel_scan, latest_scan, start_scan
from pixsift.pipeline import measuring, scratch
from pixsift.services.datasets import dataset_state, register
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from pixsift_workers.runner import run_next_job
from sample_sets import photos, save, write_sample
from stores import run_jobs, scan, summary_csv


@pytest.fixture
def folder(tmp_path):
    return write_sample(tmp_path / "set")


def scanned(workspace, folder):
    """The summary, and how many files were read and found removed."""
    dataset_id = scan(workspace, folder).dataset_id
    last = latest_scan(workspace, dataset_id)
    assert last.status == "done", last.error
    return summary_csv(workspace, dataset_id), last.facts.read, last.facts.removed


def fresh(folder):
    with open_workspace(Settings(folder.with_name("fresh-home"))) as workspace:
        return scanned(workspace, folder)[0]


def ids(workspace):
    results = workspace.snapshot(1).results
    return dict(zip(results.paths, results.ids.tolist(), strict=True))


def test_images_keep_their_ids_when_their_files_are_renumbered(workspace, folder):
    scanned(workspace, folder)
    before, good = ids(workspace), folder / "good"
    (good / "21.jpg").unlink()
    for old, new in (("22", "21"), ("23", "22"), ("10", "spare"), ("11", "10"), ("spare", "11")):
        (good / f"{old}.jpg").rename(good / f"{new}.jpg")
    assert scanned(workspace, folder) == (fresh(folder), 0, 1)
    for old, new in (("22", "21"), ("23", "22"), ("10", "11"), ("11", "10")):
        assert ids(workspace)[f"good/{new}.jpg"] == before[f"good/{old}.jpg"]


def test_an_unchanged_folder_is_not_read_again(workspace, folder):
    first, read, _ = scanned(workspace, folder)
    assert read == 29
    assert scanned(workspace, folder) == (first, 0, 0)


def test_a_second_scan_reads_the_new_and_changed_and_ends_as_a_fresh_one(workspace, folder):
    scanned(workspace, folder)
    save(photos()[27], folder / "new.jpg")
    save(photos()[3].resize((100, 100)), folder / "a-copy.jpg")
    save(photos()[28], folder / "good" / "05.jpg")
    (folder / "good" / "00.jpg").unlink()
    assert scanned(workspace, folder) == (fresh(folder), 3, 1)


def test_a_moved_file_keeps_its_id_and_is_not_decoded_again(workspace, folder):
    scanned(workspace, folder)
    before = ids(workspace)
    (folder / "good").rename(folder / "fine")
    (folder / "bad" / "dark.jpg").rename(folder / "night.jpg")
    assert scanned(workspace, folder) == (fresh(folder), 0, 0)
    after = ids(workspace)
    assert after["fine/00.jpg"] == before["good/00.jpg"]
    assert after["night.jpg"] == before["bad/dark.jpg"]


def test_a_file_that_comes_back_has_its_old_id(workspace, folder, tmp_path):
    first, before = scanned(workspace, folder)[0], ids(workspace)
    (folder / "good" / "07.jpg").rename(tmp_path / "away.jpg")
    assert "good/07.jpg" not in rows(scanned(workspace, folder)[0])
    (tmp_path / "away.jpg").rename(folder / "good" / "07.jpg")
    assert scanned(workspace, folder) == (first, 0, 0)
    assert ids(workspace) == before


@pytest.mark.parametrize("size", [1, 7])
def test_the_batch_size_changes_nothing(workspace, folder, monkeypatch, size):
    expected = fresh(folder)
    monkeypatch.setattr(measuring, "BATCH_IMAGES", size)
    assert scanned(workspace, folder)[0] == expected


def test_the_order_of_arrival_changes_nothing(workspace, folder, tmp_path):
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*.jpg"))
    random.Random(0).shuffle(paths)
    for start in range(0, len(paths), 10):
        for path in paths[start : start + 10]:
            (tmp_path / "growing" / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(folder / path, tmp_path / "growing" / path)
        summary, *_ = scanned(workspace, tmp_path / "growing")
    assert summary == fresh(folder)


def test_columns_shared_as_files_change_nothing_and_are_cleared(workspace, folder, monkeypatch):
    expected, seen = fresh(folder), set()
    monkeypatch.setattr(scratch, "SHARED_FROM_BYTES", 100)
    start_scan(workspace, register(workspace, folder, "command").id)
    while run_next_job(workspace):
        seen |= {path.name for path in workspace.settings.home.glob("scratch/*/*")}
    assert "sketch.npy" in seen
    assert summary_csv(workspace, 1) == expected
    assert list(workspace.settings.home.glob("scratch/*")) == []


def test_a_new_version_of_a_block_measures_again_and_drops_the_old(workspace, folder, monkeypatch):
    def stored():
        with workspace.database.read() as connection:
            return connection.scalar(select(func.count()).select_from(tables.blocks))

    first, blocks = scanned(workspace, folder)[0], stored()
    monkeypatch.setattr(measure, "VERSION", "next")
    assert scanned(workspace, folder) == (first, 29, 0)
    assert stored() == blocks


def test_a_scan_cancelled_after_any_job_resumes_to_the_same_results(workspace, folder):
    dataset, read = register(workspace, folder, "command"), []
    for jobs in range(1, 100):
        start_scan(workspace, dataset.id)
        if not all(run_next_job(workspace) for _ in range(jobs)):
            break
        read.append(latest_scan(workspace, dataset.id).facts.read)
        cancel_scan(workspace, dataset.id)
        assert not run_next_job(workspace)
    assert read[:4] == [29, 29, 13, 0]
    assert summary_csv(workspace, dataset.id) == fresh(folder)


def test_a_copy_that_was_away_during_the_comparing_is_found_next_time(workspace, folder, tmp_path):
    start_scan(workspace, register(workspace, folder, "command").id)
    for _job in ("list", "measure", "measure", "gather"):
        run_next_job(workspace)
    (folder / "later" / "smaller.jpg").rename(tmp_path / "away.jpg")
    run_jobs(workspace)
    (tmp_path / "away.jpg").rename(folder / "later" / "smaller.jpg")
    summary, read, _ = scanned(workspace, folder)
    assert rows(summary)["later/smaller.jpg"]["duplicate_group"]
    assert (summary, read) == (fresh(folder), 0)


@pytest.mark.parametrize("jobs", range(4))
def test_a_folder_that_vanishes_at_any_job_marks_no_image(workspace, folder, tmp_path, jobs):
    first = scanned(workspace, folder)[0]
    for path in folder.rglob("*.jpg"):
        os.utime(path, (1, 1))
    save(photos()[3].resize((100, 100)), folder / "a-copy.jpg")
    start_scan(workspace, 1)
    for _ in range(jobs):
        run_next_job(workspace)
    folder.rename(tmp_path / "unmounted")
    folder.mkdir()
    run_jobs(workspace)
    state = dataset_state(workspace, 1)
    assert (state.status, str(folder) in state.scan.error) == ("failed", True)
    assert summary_csv(workspace, 1) == first
    with workspace.database.read() as connection:
        marked = tables.images.c.missing | tables.images.c.error.is_not(None)
        assert connection.scalars(select(tables.images.c.path).where(marked)).all() == [
            b"bad/empty.jpg"
        ]


def test_a_folder_of_links_whose_disk_is_gone_marks_no_image(workspace, folder, tmp_path):
    (tmp_path / "links").mkdir()
    for path in (folder / "good").iterdir():
        (tmp_path / "links" / path.name).symlink_to(path)
    first = scanned(workspace, tmp_path / "links")[0]
    folder.rename(tmp_path / "unmounted")
    scan(workspace, tmp_path / "links")
    assert "24 x link that leads nowhere" in latest_scan(workspace, 1).error
    assert summary_csv(workspace, 1) == first


def test_identical_files_are_decoded_once_and_any_of_them_can_stand_for_the_rest(
    workspace, tmp_path, monkeypatch
):
    folder, decoded, read_image = tmp_path / "twins", [], isolation.read_image
    for number in range(6):
        save(photos()[number % 2], folder / f"{number}.jpg")
    monkeypatch.setattr(isolation, "read_image", lambda *a: decoded.append(1) or read_image(*a))
    scanned(workspace, folder)
    assert len(decoded) == 2
    for name in ("0.jpg", "1.jpg", "3.jpg"):
        (folder / name).unlink()
    assert scanned(workspace, folder) == (fresh(folder), 0, 3)


def test_a_file_that_was_away_when_its_turn_came_is_read_though_the_listing_is_the_same(
    workspace, folder, tmp_path
):
    start_scan(workspace, register(workspace, folder, "command").id)
    run_next_job(workspace)
    (folder / "good" / "21.jpg").rename(tmp_path / "away.jpg")
    run_jobs(workspace)
    (tmp_path / "away.jpg").rename(folder / "good" / "21.jpg")
    assert scanned(workspace, folder) == (fresh(folder), 1, 0)


def test_a_rescan_of_an_unchanged_folder_is_a_single_job(workspace, folder):
    scanned(workspace, folder)
    for _ in range(2):
        start_scan(workspace, 1)
        run_next_job(workspace)
        assert latest_scan(workspace, 1).status == "done"
