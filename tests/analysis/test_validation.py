import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.stats import norm

from pixsift.analysis.validation import LabelledSet, holdout, validate
from pixsift.errors import InvalidInputError, LimitError

# The classes' centres are this far apart, in deviations of the noise.
DISTANCE = 2


def planted(count=600, seed=0, classes=3, width=16, own_splits=False):
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % classes
    centres = np.eye(classes, width) * DISTANCE / np.sqrt(2)
    return LabelledSet(
        embeddings=(centres[labels] + rng.normal(size=(count, width))).astype(np.float16),
        labels=labels,
        classes=[f"class {label}" for label in range(classes)],
        stays=np.ones(count, bool),
        duplicate_group=np.full(count, -1),
        source_group=np.full(count, -1),
        in_evaluation=np.arange(count) >= count // 2 if own_splits else None,
    )


def with_copies(images, rows):
    """Each of `rows` once more, in training, and in a duplicate group with its original."""
    count = len(images.labels)
    source = np.concatenate([np.arange(count), rows])
    original = np.arange(len(source)) < count
    return replace(
        images,
        embeddings=images.embeddings[source],
        labels=images.labels[source],
        stays=original,
        duplicate_group=np.where(np.isin(source, rows), source, -1),
        source_group=np.full(len(source), -1),
        in_evaluation=(
            None if images.in_evaluation is None else images.in_evaluation[source] & original
        ),
    )


@pytest.mark.parametrize("own_splits", [True, False])
def test_a_planted_gain_is_found(own_splits):
    images = planted(1200, own_splits=own_splits)
    damaged = np.random.default_rng(1).random(1200) < 0.25
    # Damage that misleads: far out, where the next class lies.
    images.embeddings[damaged] = 4 * np.eye(16)[(images.labels[damaged] + 1) % 3]
    images.embeddings[damaged] -= 4 * np.eye(16)[images.labels[damaged]]
    result = validate(replace(images, stays=~damaged))
    assert result.accuracy["cleaned"] > result.accuracy["all"] + 0.1
    assert result.differences["cleaned_minus_random_subset"].low > 0
    assert result.verdict.startswith("Cleaning helps")


def test_cleaning_that_guts_a_class_is_found_to_hurt_that_class():
    images = planted()
    result = validate(replace(images, stays=(images.labels != 0) | (np.arange(600) < 30)))
    assert result.outcome == "worse"
    gutted = result.by_class[0].accuracy
    assert gutted["cleaned"].high < gutted["all"].low


def test_nothing_is_found_where_cleaning_is_random():
    alarms = 0
    for seed in range(100):
        stays = np.random.default_rng(seed + 1000).random(600) > 0.2
        result = validate(replace(planted(seed=seed, own_splits=True), stays=stays))
        alarms += result.differences["cleaned_minus_random_subset"].outcome in ("better", "worse")
    assert alarms <= 9  # At a true 5%, more come up 3% of the time.


def test_intervals_cover_the_true_accuracy_at_about_their_stated_rate():
    best = norm.cdf(DISTANCE / 2)
    sets = (planted(seed=seed, classes=2, width=2, own_splits=True) for seed in range(100))
    found = [validate(images).intervals["all"] for images in sets]
    assert sum(each.low <= best <= each.high for each in found) >= 90
    assert max(each.high - each.low for each in found) < 0.11  # Binomial: 0.083 for 300 images.


def test_dropping_hard_images_does_not_flatter_cleaning():
    images = planted(classes=2)
    easy = images.embeddings[:, :2].argmax(axis=1) == images.labels
    result = validate(replace(images, stays=easy))
    assert result.held_out == 600
    assert result.accuracy["cleaned"] < norm.cdf(DISTANCE / 2) + 0.04
    assert result.outcome == "no measurable difference"
    assert "no measurable difference" in result.verdict


def test_blank_frames_and_further_copies_are_not_judged_on():
    images = with_copies(planted(), np.arange(100, 150))
    assert validate(replace(images, blank=np.arange(650) < 30)).held_out == 570


@pytest.mark.parametrize("own_splits", [True, False])
def test_planted_leakage_is_found_and_kept_out_of_the_accuracy(own_splits):
    images = planted(200, classes=4, width=128, own_splits=own_splits)
    noise = replace(images, embeddings=np.random.default_rng(1).normal(size=(200, 128)))
    result = validate(with_copies(noise, np.tile(np.arange(100, 200), 3)))
    assert result.intervals["all"].low < 0.25 < result.intervals["all"].high
    # At random, 400 of 500 images have three copies, each in training four times in five.
    share = 1 if own_splits else 0.8 * (1 - 0.2**3)
    assert result.leakage.share == pytest.approx(share, abs=0.02)
    assert result.leakage.inflation.low > 0.25
    assert "inflates" in result.leakage.summary


def test_shots_of_one_scene_are_held_out_together():
    scene = np.arange(300) // 6
    noise = np.random.default_rng(0).normal(size=(50, 128))[scene]
    images = replace(planted(300), embeddings=noise, labels=scene % 3, source_group=scene)
    result = validate(images)
    assert result.accuracy["all"] < 0.55
    assert result.leakage.accuracy_with > 0.9
    assert result.intervals["all"].high - result.intervals["all"].low > 0.18  # 50 scenes, not 300.


def test_own_splits_are_judged_without_the_sources_that_training_shares():
    source = np.arange(600) % 300
    noise = np.random.default_rng(0).normal(size=(300, 400))[source]
    groups = np.where(source < 150, source, -1)
    result = validate(replace(planted(own_splits=True), embeddings=noise, source_group=groups))
    assert (result.leakage.share, result.training_images["all"]) == (0.5, 150)
    assert result.leakage.inflation.low > 0.1


@pytest.mark.parametrize("own_splits", [True, False])
def test_a_set_with_nothing_to_clean_shows_no_difference_and_no_leakage(own_splits):
    result = validate(planted(own_splits=own_splits))
    assert len(set(result.accuracy.values())) == 1
    assert result.leakage.inflation.value == result.leakage.share == 0
    assert result.method == ("own splits" if own_splits else "cross-validation")


def test_the_result_is_repeatable_json_that_starts_with_the_accuracies():
    images, steps = replace(planted(), stays=np.arange(600) >= 100), []
    result = validate(images, lambda done, total: steps.append(done / total))
    text = json.dumps(asdict(result), allow_nan=False)
    assert text.startswith('{"accuracy": {"all": 0.')
    assert list(result.accuracy) == ["all", "cleaned", "random_subset"]
    assert result.training_images == {"all": 480, "cleaned": 400, "random_subset": 400}
    assert result == validate(images)
    assert steps == sorted(steps)
    assert steps[-1] == 1


def test_a_large_set_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(holdout, "MOST_TRAINING", 200)
    result = validate(planted())
    assert result.held_out == 200
    assert result.notes == ["A random 200 of the 600 labelled images were used."]


def test_tiny_classes_and_unlabelled_images_are_left_out():
    images = planted()
    images.labels[:3], images.labels[3:10] = 3, -1
    result = validate(replace(images, classes=[*images.classes, "rare"]))
    assert result.held_out == 590
    assert '"rare"' in result.notes[0]


def test_a_class_that_only_the_test_split_has_is_left_out_by_name():
    images = planted(own_splits=True)
    images.labels[-30:] = 3
    result = validate(replace(images, classes=[*images.classes, "unseen"]))
    assert result.held_out == 270
    assert '"unseen"' in result.notes[0]


def test_a_test_split_of_a_few_images_is_not_relied_on():
    result = validate(replace(planted(), in_evaluation=np.arange(600) < 6))
    assert result.method == "cross-validation"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": np.full(600, -1)}, "one folder for each class"),
        ({"labels": np.zeros(600, int)}, 'one class, "class 0"'),
        ({"labels": (np.arange(600) < 3).astype(int)}, 'fewer than 5 .*"class 1"'),
        ({"source_group": np.arange(600) % 3}, "fewer than 5 pictures of different sources"),
        ({"stays": np.zeros(600, bool)}, "leaves no labelled image"),
        ({"stays": np.arange(600) < 3}, "too few labelled images"),
        ({"stays": np.arange(600) % 3 != 2}, 'every training image of "class 2"'),
        ({"blank": np.ones(600, bool)}, "Too few different pictures"),
    ],
)
def test_a_set_that_cannot_train_a_model_is_refused_with_the_reason(change, message):
    with pytest.raises(InvalidInputError, match=message):
        validate(replace(planted(), **change))


def test_too_many_classes_are_refused():
    with pytest.raises(LimitError, match="5,001 classes"):
        validate(planted(5 * 5001, classes=5001))
