from dataclasses import replace
from random import Random

import pytest

from made_up_scans import BAD, Content, Desk, File
from pixsift.errors import InvalidInputError
from pixsift.review.classes import Tally, before_and_after
from pixsift.review.export_columns import excluded_table, manifest_table, summary_table
from pixsift.review.filters import ImageFilter, matches
from pixsift.review.summary import summarise
from pixsift.services.duplicates import accept_keepers, choose_keepers
from pixsift.services.thresholds import (
    CheckSettings,
    apply_settings,
    read_settings_file,
    settings_file,
)

LARGE, SMALL = Content("large", "cat", 400), Content("small", "cat", 300)


def set_modes(desk, **modes):
    apply_settings(desk, CheckSettings(modes=modes))


def matching(desk, **parts):
    return desk.paths(matches(desk.now, ImageFilter(**parts)))


def classes(**dark_counts):
    """Ten training images in each class, of which the first so many are dark."""
    return Desk.of(
        {
            f"train/{name}/{n}": Content(f"{name}{n}", dark=BAD if n < dark else 0.9)
            for name, dark in dark_counts.items()
            for n in range(10)
        }
    )


def test_the_test_copy_stays_and_the_better_training_copy_goes():
    desk = Desk.of({"train/cat/a": LARGE, "test/cat/a": SMALL, "test/cat/b": Content("b")})
    summary = summarise(desk.now)
    assert desk.staying == {"test/cat/a", "test/cat/b"}
    assert (summary.reasons, summary.leakage) == ({"leakage": 1}, 2)
    assert [(leak.split, leak.share, leak.remaining) for leak in summary.leaks] == [
        ("test", 0.5, 0)
    ]


def test_a_leak_remains_while_both_copies_stay():
    desk = Desk.of({"train/cat/a": LARGE, "test/cat/a": SMALL})
    set_modes(desk, duplicates="review")
    assert summarise(desk.now).leaks[0].remaining == 1


def test_leakage_and_conflicts_did_not_run_without_splits_or_with_duplicates_off():
    plain, labelled = Desk.of({"a": LARGE, "b": SMALL}), Desk.of({"train/cat/a": LARGE})
    set_modes(labelled, duplicates="off")
    for summary in (summarise(plain.now), summarise(labelled.now)):
        assert (summary.leakage, summary.label_conflicts) == (None, None)
    assert not {"split", "label", "is_leakage_issue", "timestamp_ms"} & {*summary_table(plain.now)}


def test_evaluation_splits_stay_whole_until_the_owner_says_otherwise():
    dark = Content("dark", dark=BAD)
    desk = Desk.of({"val/cat/a": dark, "test/cat/b": LARGE, "test/cat/c": SMALL, "val/cat/d": None})
    assert desk.staying == {"val/cat/a", "test/cat/b", "test/cat/c"}
    assert matching(desk, spared="evaluation_splits") == {"val/cat/a", "test/cat/c"}
    set_modes(desk, evaluation_splits="exclude")
    assert desk.staying == {"test/cat/b"}


def test_a_label_conflict_keeps_one_copy_of_each_side_until_a_person_decides():
    desk = Desk.of({"train/cat/a": LARGE, "train/dog/a": LARGE, "train/dog/b": SMALL})
    for tier in ("doubtful", "near", "identical"):
        accept_keepers(desk, tier)
    assert desk.staying == {"train/cat/a", "train/dog/a"}
    assert (
        matching(desk, range="singularity:0:0")
        == matching(desk, duplicate="copy")
        == {"train/dog/b"}
    )
    choose_keepers(desk, desk.ids("train/dog/a"))
    assert desk.staying == {"train/dog/a"}


def test_neither_a_defect_nor_a_leak_settles_a_label_conflict():
    desk = Desk.of({"test/cat/a": LARGE, "train/dog/a": replace(SMALL, dark=BAD)})
    assert len(desk.staying) == 2


def test_a_conflict_keeps_no_side_of_a_picture_that_is_defective_on_all():
    dark = replace(SMALL, dark=BAD)
    assert Desk.of({"train/cat/a": dark, "train/dog/a": dark}).staying == set()


def test_an_annotated_copy_is_the_keeper_and_a_bare_one_is_no_conflict():
    desk = Desk.of({"train/a": LARGE, "train/cat/a": SMALL})
    assert (desk.staying, summarise(desk.now).label_conflicts) == ({"train/cat/a"}, 0)


def test_flags_that_pile_up_in_some_classes_stay_until_the_owner_says_otherwise():
    desk = classes(night=9, cave=10, day=1, snow=0)
    assert matching(desk, outcome="goes") == {"train/day/0"}
    (fallback,) = summarise(desk.now).fallbacks
    assert (fallback.spared, [pile.label for pile in fallback.pile_ups]) == (19, ["cave", "night"])
    set_modes(desk, dark_pile_up="exclude")
    assert len(desk.staying) == 20


@pytest.mark.parametrize("dark", [{"cat": 5, "dog": 6, "fox": 4}, {"cat": 6}, {"cat": 2, "dog": 0}])
def test_flags_that_are_spread_evenly_or_few_do_not_pile_up(dark):
    assert summarise(classes(**dark).now).goes == sum(dark.values())


def test_the_thresholds_file_carries_the_owners_word_on_fall_backs():
    desk, other = classes(night=9, day=0), classes(night=8, day=0)
    set_modes(desk, dark_pile_up="exclude")
    apply_settings(other, read_settings_file(settings_file(desk.now)))
    assert len(other.staying) == 12


def test_a_class_that_loses_half_of_its_training_images_is_gutted():
    files = {f"test/rare/{n}": Content(str(n)) for n in range(3)}
    dark = Content("dark", dark=BAD)
    desk = Desk.of(
        files
        | {"train/rare/a": dark, "train/common/a": Content("a"), "train/common/b": Content("b")}
    )
    balance = before_and_after(desk.now)
    assert balance.classes == [Tally("rare", 4, 3, True), Tally("common", 2, 2, False)]
    assert balance.splits == [Tally("train", 3, 2, False), Tally("test", 3, 3, False)]


def test_an_image_is_found_by_any_of_its_labels_and_by_its_split():
    desk = Desk.of({"train/cat+dog/a": Content("1"), "test/dog/b": Content("2"), "c": Content("3")})
    assert matching(desk, label="dog") == {"train/cat+dog/a", "test/dog/b"}
    assert matching(desk, label="dog", split="test") == {"test/dog/b"}
    assert matching(desk, split="none") == matching(desk, annotated=False) == {"c"}
    assert list(manifest_table(desk.now)["label"]) == ["", "dog", "cat;dog"]
    with pytest.raises(InvalidInputError, match="not a split"):
        matching(desk, split="tset")


def test_tables_give_the_timestamps_of_a_frame_and_of_its_keeper():
    desk = Desk(
        {
            "a": File(1, LARGE, frame_ms=2000),
            "b": File(2, SMALL, frame_ms=0),
            "c": File(3, Content("c")),
        }
    )
    excluded = excluded_table(desk.now)
    assert manifest_table(desk.now)["timestamp_ms"].tolist() == [2000, None]
    assert [*excluded["timestamp_ms"], *excluded["keeper_timestamp_ms"]] == [0, 2000]


@pytest.mark.parametrize("seed", range(40))
def test_the_machine_keeps_each_picture_under_each_label_and_every_evaluation_image(seed):
    rng, files = Random(seed), {}
    for number in range(12):
        picture, side = rng.choice("abc"), rng.choice([100, 300])
        folder = (
            f"{rng.choice(['train', 'train', 'val', 'test'])}/{rng.choice(['cat', 'cat', 'dog'])}"
        )
        files[f"{folder}/{number}"] = Content(f"{picture}{side}", picture, side)
    desk = Desk.of(files)

    def labelled(paths):
        return {(files[path].picture, path.split("/")[1]) for path in paths}

    assert {path for path in files if not path.startswith("train")} <= desk.staying
    training = {path for path in desk.staying if path.startswith("train")}
    assert len(labelled(training)) == len(training)
    assert not labelled(training) & labelled(desk.staying - training)
    for tier in ("doubtful", "near", "identical"):
        accept_keepers(desk, tier)
    assert labelled(desk.staying) == labelled(files)
