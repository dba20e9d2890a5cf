from dataclasses import replace

import pytest

from made_up_scans import BAD, Content, Desk
from pixsift.analysis.duplicates.lineage import Merit
from pixsift.review import views
from pixsift.review.export_columns import excluded_table
from pixsift.review.group_lists import summarise_tiers
from pixsift.review.results import Results
from pixsift.review.snapshot import Snapshot
from pixsift.services.tagging import Selection, tag_images
from pixsift.services.thresholds import CheckSettings, apply_settings

ORIGINAL = Content("original", "cat")
ENLARGED = Content("enlarged", "cat", side=300, lacks=Merit.DETAIL)
MIRRORED = Content("mirrored", "cat", plain=False)
CARD = Content("not available")


def won_by(desk, path):
    return views.image(desk.now, desk.now.results.paths.index(path)).duplicate.keeper_won_by


@pytest.mark.parametrize(
    ("better", "worse", "reason"),
    [
        ({"lacks": Merit.VIEW}, {"dark": BAD}, "defect"),
        ({"grayscale": BAD}, {"lacks": Merit.VIEW, "side": 300, "camera": True}, "view"),
        ({}, {"grayscale": BAD, "camera": True}, "flag"),
        ({"camera": True}, {"side": 300}, "camera"),
        ({"side": 300}, {"bytes": 2000}, "size"),
        ({"bytes": 2000}, {"sharpness": 0.9}, "bytes"),
        ({"sharpness": 0.9}, {}, "sharpness"),
    ],
)
@pytest.mark.parametrize(("keeper", "copy"), ["ab", "ba"])
def test_the_keeper_wins_by_the_first_thing_that_differs(better, worse, reason, keeper, copy):
    desk = Desk.of({keeper: Content("1", "cat", **better), copy: Content("2", "cat", **worse)})
    assert desk.staying == {keeper}
    assert (won_by(desk, keeper), won_by(desk, copy)) == (None, reason)


@pytest.mark.parametrize("name", ["Copy of x.jpg", "x (1).jpg", "x - Kopie.jpg", "a_copy/x.jpg"])
def test_of_identical_files_the_one_named_as_a_copy_goes(name):
    desk = Desk.of({name: ORIGINAL, "z_microscopy.jpg": ORIGINAL})
    assert (desk.staying, won_by(desk, name)) == ({"z_microscopy.jpg"}, "name")


def test_both_stay_where_neither_was_plainly_made_from_the_other():
    desk = Desk.of({"a": ORIGINAL, "b": MIRRORED, "c": MIRRORED})
    assert (desk.staying, won_by(desk, "b")) == ({"a", "b"}, "path")
    assert [tier.groups for tier in summarise_tiers(desk.now)] == [1, 0, 0]


@pytest.mark.parametrize(
    ("files", "staying"),
    [
        ({"train/x/a": ENLARGED, "train/x/b": ORIGINAL}, {"train/x/b"}),
        ({"train/x/a": ENLARGED, "b": ORIGINAL}, {"train/x/a", "b"}),
        ({"test/x/a": ENLARGED, "train/x/b": ORIGINAL}, {"test/x/a"}),
        ({"test/x/a": ORIGINAL, "train/x/b": MIRRORED}, {"test/x/a"}),
    ],
)
def test_a_better_or_equal_picture_gives_way_to_its_keeper_only_as_a_leak(files, staying):
    assert Desk.of(files).staying == staying


def test_results_from_before_lineages_keep_the_larger_of_the_unmarked():
    files = {
        "a": ORIGINAL,
        "b": Content("2", "cat", 200),
        "c": Content("3", "cat", 300, differs=True),
    }
    results = Desk.of(files).now.results
    added = ("pair_merit", "pair_plain", "camera")
    earlier = {name: column for name, column in results.arrays.items() if name not in added}
    verdict = Snapshot(Results(1, earlier, results.facts), [], "fixed").verdict
    assert (verdict.copies.keepers.tolist(), verdict.stays.tolist()) == ([1], [False, True, True])


def test_only_a_copy_whose_keeper_stays_has_a_keeper_path():
    dark = Content("dark", dark=BAD)
    dim = replace(ORIGINAL, dark=BAD, differs=True)
    desk = Desk.of({"a": ORIGINAL, "b": ENLARGED, "c": dark, "d": dark, "e": dim})
    table = excluded_table(desk.now)
    named = dict(zip(table["path"][:], table["keeper_path"][:], strict=True))
    assert named == {"b": "a", "c": "", "d": "", "e": ""}


def classes_with(card_in, shared=0):
    """Ten classes of three pictures. The first `shared` pictures are in a second class too."""
    files = {f"train/{n % 10}/{n}": Content(str(n)) for n in range(30)}
    files |= {f"train/{n + 1}/{n}": Content(str(n)) for n in range(shared)}
    return Desk.of(files | {f"train/{n}/card": CARD for n in range(card_in)})


@pytest.mark.parametrize(("classes", "shared"), [(10, 0), (5, 2)])
def test_one_card_in_many_classes_is_a_placeholder_and_goes_from_all(classes, shared):
    desk = classes_with(classes, shared)
    cards = {f"train/{n}/card" for n in range(classes)}
    assert (
        desk.paths(desk.now.verdict.reasons["placeholder"])
        == set(desk.files) - desk.staying
        == cards
    )
    assert not cards & desk.paths(desk.now.label_conflict | desk.now.verdict.copies.uncertain)
    assert set(excluded_table(desk.now)["keeper_path"][:]) == {""}
    tag_images(desk, "Keep", Selection(desk.ids("train/3/card")))
    assert cards & desk.staying == {"train/3/card"}
    apply_settings(desk, CheckSettings(modes={"duplicates": "review"}))
    assert cards <= desk.staying


@pytest.mark.parametrize(("classes", "shared"), [(4, 0), (5, 5)])
def test_a_picture_in_few_classes_or_among_tags_is_a_conflict_and_stays(classes, shared):
    desk = classes_with(classes, shared)
    assert desk.staying == set(desk.files)
    assert "train/0/card" in desk.paths(desk.now.label_conflict)


@pytest.mark.parametrize(
    ("how", "staying"),
    [({"lacks": Merit.DETAIL}, 0), ({"plain": False}, 6), ({"differs": True}, 6)],
)
def test_a_cards_plain_copies_are_placeholders_and_look_alikes_are_not(how, staying):
    others = {f"train/{n}/card": Content(str(n), "cat", **how) for n in range(1, 6)}
    assert len(Desk.of({"train/0/card": ORIGINAL} | others).staying) == staying
