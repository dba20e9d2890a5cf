from contextlib import suppress
from dataclasses import replace
from random import Random

import pytest

from made_up_scans import BAD, Content, Desk, File
from pixsift.errors import ConflictError
from pixsift.review.group_lists import summarise_tiers
from pixsift.services.deciding import undo
from pixsift.services.duplicates import accept_keepers, choose_keepers, separate
from pixsift.services.tagging import Selection, define_tag, tag_images, untag_images
from pixsift.services.thresholds import CheckSettings, apply_settings

LARGE, MEDIUM, SMALL = (Content(str(side), "cat", side) for side in (300, 200, 100))


def tag(desk, name, *paths):
    return tag_images(desk, name, Selection(desk.ids(*paths)))


def dissolve_groups(desk):
    apply_settings(desk, CheckSettings({"duplicates": 1}))


@pytest.fixture
def accepted():
    """Three sizes of one picture, of which `b` and `c` are tagged as copies of `a`."""
    desk = Desk.of({"a": LARGE, "b": MEDIUM, "c": SMALL})
    accept_keepers(desk, "near")
    assert desk.staying == {"a"}
    return desk


@pytest.mark.parametrize(
    ("mode", "staying", "flagged"),
    [
        ("exclude", {"ok"}, {"dark"}),
        ("review", {"ok", "dark"}, {"dark"}),
        ("off", {"ok", "dark"}, set()),
    ],
)
def test_a_checks_mode_says_what_its_flags_do(mode, staying, flagged):
    desk = Desk.of({"ok": Content("1"), "dark": Content("2", dark=BAD)})
    apply_settings(desk, CheckSettings(modes={"dark": mode}))
    assert (desk.staying, desk.paths(desk.now.verdict.flagged)) == (staying, flagged)


def test_a_tag_beats_any_flag_but_cannot_keep_an_unreadable_file():
    desk = Desk.of({"ok": Content("1"), "dark": Content("2", dark=BAD), "broken": None})
    tag(desk, "Keep", "dark", "broken")
    tag(desk, "Reject", "ok")
    assert desk.staying == {"dark"}


def test_a_copy_with_a_local_difference_stays_until_a_person_decides():
    marked = replace(SMALL, differs=True)
    desk = Desk.of({"a": LARGE, "b": MEDIUM, "marked": marked, "marked again": marked})
    assert desk.staying == {"a", "marked"}
    assert [tier.groups for tier in summarise_tiers(desk.now)] == [1, 0, 0]
    accept_keepers(desk, "doubtful")
    assert desk.staying == {"a"}


@pytest.mark.parametrize("grouped", [True, False])
@pytest.mark.parametrize(
    "lose_keeper",
    [
        lambda desk: desk.remove("a"),
        lambda desk: desk.rewrite("a", Content("dog")),
        lambda desk: desk.rewrite("a", None),
        lambda desk: tag(desk, "Reject", "a"),
    ],
    ids=["gone", "changed", "unreadable", "rejected"],
)
def test_the_best_copy_stays_when_its_keeper_is_lost(accepted, lose_keeper, grouped):
    if not grouped:
        dissolve_groups(accepted)
        assert accepted.staying == {"a"}
    lose_keeper(accepted)
    assert (
        accepted.staying - {"a"}
        == accepted.paths(accepted.now.verdict.ignored_duplicate_tag)
        == {"b"}
    )


def test_tagging_a_whole_group_duplicate_leaves_the_best(accepted):
    tag(accepted, "Duplicate", "a")
    assert accepted.staying == {"a"}


def test_reject_never_lapses(accepted):
    tag_images(accepted, "Reject", Selection(accepted.ids("a"), whole_groups=True))
    accepted.remove("a")
    assert accepted.staying == set()


def test_a_copy_stays_when_a_threshold_drops_its_keeper_after_their_group_came_apart():
    desk = Desk.of({"a": replace(LARGE, dark=0.6), "b": SMALL})
    accept_keepers(desk, "near")
    apply_settings(desk, CheckSettings({"duplicates": 1, "dark": 0.7}))
    assert desk.staying == {"b"}


def test_a_keeper_that_was_called_another_picture_no_longer_stands_for_its_copies(accepted):
    separate(accepted, accepted.ids("a"))
    accepted.remove("b")
    assert accepted.staying == {"a", "c"}


def test_tagging_a_copy_again_outside_its_group_still_lets_the_tag_lapse(accepted):
    dissolve_groups(accepted)
    tag(accepted, "Duplicate", "b", "c")
    accepted.remove("a")
    assert accepted.staying == {"b"}


def test_a_duplicate_tag_never_returns_to_a_file_that_now_holds_another_picture(accepted):
    accepted.rewrite("c", Content("dog"))
    assert accepted.paths(accepted.now.verdict.outdated) == {"c"}
    tag(accepted, "Reject", "c")
    untag_images(accepted, "Reject", Selection(accepted.ids("c")))
    assert accepted.staying == {"a", "c"}


def test_each_picture_that_a_lost_keepers_file_held_keeps_a_copy(accepted):
    accepted.rewrite("a", Content("large dog", "dog", 300))
    accepted.put("d", File(9, Content("small dog", "dog")))
    accept_keepers(accepted, accepted.ids("d"))
    dissolve_groups(accepted)
    accepted.remove("a")
    assert accepted.staying == {"b", "d"}


def test_a_chosen_keeper_stays_the_keeper_when_a_better_copy_arrives():
    desk = Desk.of({"b": MEDIUM, "c": SMALL})
    choose_keepers(desk, desk.ids("c"))
    desk.put("a", File(9, LARGE))
    assert desk.keepers == desk.staying == {"c"}


def test_keep_on_a_copy_keeps_it_beside_the_keeper():
    desk = Desk.of({"a": LARGE, "b": MEDIUM, "c": SMALL})
    tag(desk, "Keep", "c")
    assert desk.staying == {"a", "c"}


def test_a_chain_of_chosen_keepers_ends_with_one_picture(accepted):
    for path in "bcb":
        choose_keepers(accepted, accepted.ids(path))
        assert accepted.staying == {path}
    accepted.remove("b")
    assert accepted.staying == {"a"}
    accepted.remove("a")
    assert accepted.staying == {"c"}


def test_one_of_several_identical_files_can_be_called_no_duplicate():
    desk = Desk.of(dict.fromkeys("abc", LARGE))
    separate(desk, desk.ids("c"))
    desk.rescan()
    assert desk.staying == {"a", "c"}


def test_an_own_tag_does_what_it_is_defined_to_do_now():
    desk = Desk.of({"a": Content("1"), "b": Content("2")})
    tag(desk, "watermark", "a")
    assert desk.staying == {"a", "b"}
    define_tag(desk, "Watermark", "exclude")
    assert desk.staying == {"b"}


def random_content(rng):
    """Contents of one picture match at several strengths, and some are dim."""
    picture, side = rng.choice(["cat", "dog"]), rng.choice([100, 200, 300, 400])
    strength, dark = {100: 0.6, 200: 0.8}.get(side, 0.9), 0.6 if side == 400 else 0.9
    return Content(f"{picture}{side}", picture, side, dark=dark, strength=strength)


@pytest.mark.parametrize("seed", range(100))
def test_removing_copies_never_removes_the_picture(seed):
    rng = Random(seed)
    folders = ["", "train/x/", "train/y/", "val/x/", "test/x/"] if seed % 2 else [""]
    desk, away = Desk.of({f"{rng.choice(folders)}{n}": random_content(rng) for n in range(8)}), []

    def some_grouped():
        grouped = sorted(desk.paths(desk.now.groups.of_row >= 0))
        return rng.sample(grouped, rng.randint(min(1, len(grouped)), len(grouped)))

    def take_away():
        path = rng.choice(sorted(desk.files))
        away.append((path, desk.remove(path)))

    moves = [
        lambda: tag(desk, "Duplicate", *some_grouped()),
        lambda: accept_keepers(desk, rng.choice(["conflict", "near", "identical"])),
        lambda: (paths := some_grouped()) and choose_keepers(desk, desk.ids(paths[0])),
        lambda: (paths := some_grouped()) and separate(desk, desk.ids(paths[0])),
        lambda: tag(desk, "Reject", rng.choice(sorted(desk.files))),
        lambda: apply_settings(desk, CheckSettings({"duplicates": rng.choice([0.5, 0.7, 1])})),
        lambda: apply_settings(desk, CheckSettings({"dark": rng.choice([0.5, 0.7])})),
        lambda: apply_settings(
            desk, CheckSettings(modes={"evaluation_splits": rng.choice(["exclude", "review"])})
        ),
        lambda: apply_settings(
            desk, CheckSettings(modes={"dark": rng.choice(["exclude", "severe"])})
        ),
        lambda: desk.log and undo(desk, rng.choice(desk.log).id),
        lambda: len(desk.files) > 1 and take_away(),
        lambda: away and desk.put(*away.pop()),
        lambda: desk.rewrite(rng.choice(sorted(desk.files)), random_content(rng)),
    ]
    for _ in range(40):
        with suppress(ConflictError):
            rng.choice(moves)()
        rejected, cut = desk.paths(desk.now.decisions.tagged("Reject")), desk.now.threshold("dark")
        wanted = {
            file.content.picture
            for path, file in desk.files.items()
            if path not in rejected and file.content.dark >= cut.value
        }
        assert wanted <= {desk.files[path].content.picture for path in desk.staying}
