import shutil

import numpy as np
import pytest

from drawn_classes import CLASSES, drawing, write_classes
from pixsift.errors import ConflictError
from pixsift.jobs.scans import cancel_scan, latest_scan, start_scan
from pixsift.services.datasets import dataset_state
from pixsift.services.tagging import Selection, tag_images
from pixsift.services.validation import model_check, start_validation
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import photos, save
from stores import run_jobs, scan


@pytest.fixture
def local(tmp_path):
    with open_workspace(Settings(tmp_path / "home")) as opened:
        yield opened


@pytest.fixture
def folder(tmp_path):
    return write_classes(tmp_path / "set")


def validated(review):
    start_validation(review.workspace, review.dataset_id)
    run_jobs(review.workspace)
    return model_check(review.workspace, review.dataset_id)


def ids_in(review, folder):
    results = review.snapshot().results
    return [int(i) for i, path in zip(results.ids, results.paths, strict=True) if folder in path]


def test_it_finds_nothing_in_a_sound_set_that_loses_a_few_sound_images(local, folder):
    review = scan(local, folder)
    tag_images(review, "Reject", Selection(ids_in(review, "train/")[::15]))
    result = validated(review).result
    assert result["outcome"] == "no measurable difference"
    assert result["training_images"] == {"all": 120, "cleaned": 112, "random_subset": 112}
    assert result["accuracy"]["all"] > 0.6
    assert (result["leakage"]["share"], result["leakage"]["inflation"]["value"]) == (0, 0)


def test_it_finds_the_gain_from_dropping_copies_of_mislabelled_pictures(local, folder):
    rng = np.random.default_rng(1)
    for true, wrong in zip(CLASSES, np.roll(CLASSES, 1), strict=True):
        for number in range(4):
            picture = drawing(rng, true)
            for copy in range(30):
                save(picture, folder / "train" / wrong / f"wrong-{number}-{copy}.jpg")
    result = validated(scan(local, folder)).result
    assert result["outcome"] == "better"
    assert result["accuracy"]["cleaned"] > result["accuracy"]["all"] + 0.1
    assert result["differences"]["cleaned_minus_random_subset"]["low"] > 0


def test_it_finds_test_images_that_were_copied_into_training(local, folder):
    for path in sorted(folder.glob("test/*/*"))[::2]:
        shutil.copyfile(path, folder / "train" / path.parent.name / f"leak-{path.name}")
    result = validated(scan(local, folder)).result
    assert result["leakage"]["share"] == 0.5
    assert result["leakage"]["inflation"]["low"] > 0
    assert result["training_images"]["all"] == 120


def test_a_result_is_out_of_date_only_once_what_stays_has_changed(local, folder):
    review = scan(local, folder)
    validated(review)
    some = Selection(ids_in(review, "train/")[:3])
    tag_images(review, "Nice", some)
    scan(local, folder)
    assert not model_check(local, review.dataset_id).outdated
    tag_images(review, "Reject", some)
    assert model_check(local, review.dataset_id).outdated
    assert not validated(review).outdated


def test_a_task_and_a_scan_leave_each_other_alone(workspace, tmp_path):
    review = scan(workspace, write_classes(tmp_path / "set", 8))
    dataset_id, first = review.dataset_id, validated(review)
    assert first.task.done == first.task.total > 1
    start_validation(workspace, dataset_id)
    assert dataset_state(workspace, dataset_id).status == "ready"
    start_scan(workspace, dataset_id)
    assert model_check(workspace, dataset_id).task.status == "running"
    cancel_scan(workspace, dataset_id, "validation")
    run_jobs(workspace)
    check = model_check(workspace, dataset_id)
    assert (check.task.status, check.result) == ("cancelled", first.result)
    assert latest_scan(workspace, dataset_id).status == "done"


def test_a_failed_task_says_why_and_the_dataset_stays_ready(local, tmp_path):
    review = scan(local, write_classes(tmp_path / "set", 8))
    tag_images(review, "Reject", Selection(ids_in(review, "/red/")))
    task = validated(review).task
    assert task.status == "failed"
    assert 'every training image of "red"' in task.error
    assert dataset_state(local, review.dataset_id).status == "ready"


def test_it_says_what_a_dataset_lacks(local, tmp_path):
    save(photos()[0], tmp_path / "plain" / "one.jpg")
    with pytest.raises(ConflictError, match="needs class labels"):
        validated(scan(local, tmp_path / "plain"))
    with pytest.raises(ConflictError, match="needs embeddings"):
        validated(scan(local, write_classes(tmp_path / "set", 3), embeddings=False))
