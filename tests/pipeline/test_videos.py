import csv
import io
import os
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from commands import environment_of, pixsift
from films import FPS, HEIGHT, WIDTH, held, scenes, view, write_film
from pixsift.db import datasets
from pixsift.decoding import video
from pixsift.errors import NotFoundError
from pixsift.jobs.scans import latest_scan
from pixsift.services.pictures import Pictures
from pixsift.workspace import open_workspace
from sample_sets import photos, save
from stand_ins import STILL_RUNS
from stores import scan


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "films"


def scanned(workspace, folder, **options):
    dataset_id = scan(workspace, folder, **{"embeddings": False} | options).dataset_id
    assert latest_scan(workspace, dataset_id).error is None
    return workspace.snapshot(dataset_id)


def ids_of(snapshot):
    results = snapshot.results
    places = zip(results.paths, results.frame_ms.tolist(), strict=True)
    return dict(zip(places, results.ids.tolist(), strict=True))


def images_read(workspace):
    return latest_scan(workspace, 1).facts.read


def seconds_that_stay(snapshot):
    return (snapshot.results.frame_ms[snapshot.verdict.stays] // 1000).tolist()


def test_frames_are_scored_beside_stills(workspace, folder):
    write_film(folder / "a.MP4", [*scenes(0, 1), *[view(2) // 16] * FPS, *scenes(3)])
    save(photos()[20], folder / "b.jpg")
    snapshot = scanned(workspace, folder)
    assert list(ids_of(snapshot)) == [*(("a.MP4", 1000 * n) for n in range(4)), ("b.jpg", -1)]
    assert snapshot.flags["dark"].tolist() == [False, False, True, False, False]
    assert snapshot.results.column("width").tolist()[:4] == [WIDTH] * 4


def test_another_rate_keeps_the_frames_that_both_rates_take(workspace, folder):
    write_film(folder / "a.mkv", scenes(0, 1, 2))
    slow = ids_of(scanned(workspace, folder))
    fast = ids_of(scanned(workspace, folder, frame_rate=2))
    assert [time for _, time in fast] == [0, 600, 1000, 1600, 2000, 2600]
    assert slow.items() <= fast.items()
    assert images_read(workspace) == 3
    assert ids_of(scanned(workspace, folder)) == slow
    assert images_read(workspace) == 0


def test_a_rate_above_the_videos_own_takes_each_frame_once(workspace, folder):
    write_film(folder / "a.mp4", scenes(0, 1))
    times = scanned(workspace, folder, frame_rate=12).results.frame_ms
    assert times.tolist() == list(range(0, 2000, 200))


def test_a_video_is_read_again_only_when_its_content_changes(workspace, folder):
    path = write_film(folder / "a.mp4", scenes(0, 1, 2))
    first = list(ids_of(scanned(workspace, folder)).values())
    for change in (
        lambda: None,
        lambda: os.utime(path, (5, 5)),
        lambda: path.rename(folder / "b.mp4"),
    ):
        change()
        snapshot = scanned(workspace, folder)
        assert (snapshot.results.ids.tolist(), images_read(workspace)) == (first, 0)
    assert set(snapshot.results.paths) == {"b.mp4"}
    write_film(folder / "b.mp4", [*scenes(3), *[view(2) // 16] * FPS])
    snapshot = scanned(workspace, folder)
    assert snapshot.results.ids.tolist() == first[:2]
    assert snapshot.flags["dark"].tolist() == [False, True]
    assert snapshot.results.changed_in_scan.all()


def test_a_video_that_goes_and_comes_back_has_its_frames_again(workspace, folder, tmp_path):
    path = write_film(folder / "a.mp4", scenes(0, 1))
    save(photos()[20], folder / "b.jpg")
    first = ids_of(scanned(workspace, folder))
    path.rename(tmp_path / "away")
    assert scanned(workspace, folder).results.paths == ["b.jpg"]
    (tmp_path / "away").rename(path)
    assert (ids_of(scanned(workspace, folder)), images_read(workspace)) == (first, 0)


def test_a_damaged_video_is_one_unreadable_row_until_it_is_mended(workspace, folder):
    whole = write_film(folder / "a.mp4", scenes(0, 1)).read_bytes()
    (folder / "cut.mp4").write_bytes(whole[: len(whole) // 2])
    (folder / "empty.avi").touch()
    (folder / "link.mov").symlink_to("nowhere")
    results = scanned(workspace, folder).results
    assert {results.paths[row]: why for row, why in results.errors.items()} == {
        "cut.mp4": "a damaged video, or a kind that is not supported",
        "empty.avi": "the file is empty",
        "link.mov": "a link to a file that does not exist",
    }
    assert results.frame_ms.tolist() == [0, 1000, -1, -1, -1]
    (folder / "cut.mp4").write_bytes(whole)
    snapshot = scanned(workspace, folder)
    assert snapshot.verdict.stays.tolist() == [True, True, False, False, False, False]
    assert snapshot.groups.count == 2


def test_the_frames_before_a_break_are_kept(workspace, folder):
    path = write_film(folder / "a.mp4", scenes(0, 1, 2, 3) * 3, movflags="faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    results = scanned(workspace, folder).results
    assert results.readable[:4].all()
    assert results.frame_ms[results.readable].max() < 8000


def test_a_frame_has_a_thumbnail_and_a_large_view(workspace, folder):
    path = write_film(folder / "a.mp4", scenes(0, 1, 2))
    results = scanned(workspace, folder).results
    with workspace.database.read() as connection:
        pictures = Pictures(workspace, datasets.get(connection, 1), results)
    saved = pictures.thumbnail(1)
    shutil.rmtree(workspace.thumbnails_of(1))
    assert pictures.thumbnail(1) == saved
    for data, size in ((saved, (256, 192)), (pictures.full_size(1)[0], (WIDTH, HEIGHT))):
        shown = np.asarray(Image.open(io.BytesIO(data)), float)
        assert np.abs(shown - cv2.resize(view(1), size)).mean() < 6
    write_film(path, scenes(3, 2, 0))
    with pytest.raises(NotFoundError, match="has changed"):
        pictures.full_size(1)


@pytest.mark.parametrize("embeddings", [False, True])
def test_a_run_of_still_frames_collapses_to_its_sharpest(workspace, folder, embeddings):
    soft = cv2.GaussianBlur(view(0), (0, 0), 0.6)
    run = [*held(soft, 7), *held(view(0), 1, seed=1), *held(soft, 6, seed=2)]
    write_film(folder / "a.mp4", [*run, *held(view(1), 12)])
    first, second = seconds_that_stay(scanned(workspace, folder, embeddings=embeddings))
    assert first == 7
    assert second >= 14


@pytest.mark.parametrize("embeddings", [False, True])
def test_a_frame_in_which_something_small_has_moved_stays(workspace, folder, embeddings):
    frames = held(view(2), 20)
    visits = {5: (40, 60), 11: (150, 200), 12: (160, 230)}
    for second, (top, left) in visits.items():
        for frame in frames[second * FPS : (second + 1) * FPS]:
            frame[top : top + 12, left : left + 8] = (20, 60, 200)
    write_film(folder / "a.mp4", frames)
    stay = seconds_that_stay(scanned(workspace, folder, embeddings=embeddings))
    assert set(visits) < set(stay)
    assert len(stay) == len(visits) + 1


@pytest.mark.parametrize("embeddings", [False, True])
@pytest.mark.parametrize("step", [1, 2])
def test_a_slow_pan_does_not_chain_into_one_group(workspace, folder, embeddings, step):
    """It moves on by over a whole width, so its two ends share nothing."""
    write_film(folder / "a.mp4", [view(0, left) for left in range(0, 400, step)])
    snapshot = scanned(workspace, folder, embeddings=embeddings)
    lefts = snapshot.results.frame_ms * FPS * step // 1000
    kept = lefts[snapshot.verdict.stays]
    assert np.abs(lefts[:, None] - kept).min(axis=1).max() <= WIDTH / 4
    for number in range(snapshot.groups.count):
        assert np.ptp(lefts[snapshot.groups.members(number)]) <= WIDTH / 2


def test_a_still_run_over_many_key_frames_is_one_group(workspace, folder):
    write_film(folder / "a.mp4", [view(0)] * 60 + [view(1)] * 30)
    snapshot = scanned(workspace, folder, frame_rate=FPS)
    assert snapshot.groups.sizes.tolist() == [60, 30]
    assert snapshot.verdict.stays.sum() == 2


def test_a_clips_still_runs_are_groups_and_its_action_stays(embedded, image_set, tmp_path):
    """In the public clip, the seconds are model-labelled. The others show a passing shadow."""
    action = {6, 7, 12, 13, 16, 17, 22, 23, 24, 28, 31, 32, 35, 36}
    out = tmp_path / "out"
    done = pixsift(environment_of(embedded), "scan", image_set("video"), "--output-dir", out)
    assert done.returncode == 0
    with (out / "issues_summary.csv").open(newline="") as file:
        groups = [row["duplicate_group"] for row in csv.DictReader(file)]
    assert not any(groups[second] for second in action)
    pictures = [group or f"second {second}" for second, group in enumerate(groups)]
    left = [len(set(pictures[first : last + 1])) for first, last in STILL_RUNS]
    assert min(left) == 1
    assert left[0] <= 2  # in second 1, a patch of light of 10 px shows beside a bottle
    assert len(set(pictures)) <= 29


def test_a_frame_after_a_pause_keeps_its_id_when_an_earlier_store_is_upgraded(
    workspace, folder, monkeypatch
):
    write_film(folder / "a.mp4", [view(0), view(1), *scenes(2, 3)], ticks=[0, 2, *range(17, 27)])
    with monkeypatch.context() as earlier:
        earlier.setattr(video, "HELD_MS", video.MAX_MS)
        earlier.setattr(video, "VERSION", "1")
        before = ids_of(scanned(workspace, folder))
    with workspace.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0003'")
    with open_workspace(workspace.settings) as upgraded:
        after = ids_of(scanned(upgraded, folder))
    assert [time for _, time in before] == [0, 3400, 4000, 5000]
    assert after == before | {("a.mp4", 400): after["a.mp4", 400]}
