"""Decisions follow content, however the files were moved about."""

import shutil

import pytest

from sample_sets import photos, save

TWINS = ["good/00.jpg", "later/same.jpg"]


def copy_and_delete(source, target):
    shutil.copyfile(source, target)
    source.unlink()


def tag(scanned, name, *paths):
    scanned.post("/taggings", tag=name, image_ids=scanned.ids(*paths))


@pytest.mark.parametrize("move", [shutil.move, copy_and_delete])
def test_identical_files_that_are_both_renamed_stay_rejected(scanned, move):
    tag(scanned, "Reject", *TWINS)
    for old, new in zip(TWINS, ("a.jpg", "b.jpg"), strict=True):
        move(scanned.folder / old, scanned.folder / new)
    scanned.rescan()
    assert list(scanned.images(tag="Reject")) == ["a.jpg", "b.jpg"]


def test_renamed_identical_files_each_keep_their_own_decision(scanned):
    scanned.post("/duplicate-keepers", image_ids=scanned.ids(TWINS[0]))
    for old, new in zip(TWINS, ("z.jpg", "a.jpg"), strict=True):
        (scanned.folder / old).rename(scanned.folder / new)
    scanned.rescan()
    assert list(scanned.images(tag="Keep")) == ["z.jpg"]


def test_decisions_follow_files_that_swap_names_by_copying(scanned):
    tag(scanned, "Reject", "good/03.jpg")
    first, second = scanned.folder / "good/03.jpg", scanned.folder / "good/04.jpg"
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    scanned.rescan()
    assert list(scanned.images(tag="Reject", reviewed=True)) == ["good/04.jpg"]
    assert not scanned.images(outdated=True)


def test_each_content_of_a_file_gets_its_own_decision_back(scanned):
    file = scanned.folder / "later/smaller.jpg"
    original = file.read_bytes()
    save(photos()[28], file.with_suffix(".jpeg"))
    edited = file.with_suffix(".jpeg").read_bytes()
    file.with_suffix(".jpeg").unlink()

    def holding(content):
        file.write_bytes(content)
        scanned.rescan()
        image = scanned.images()["later/smaller.jpg"]
        return image["tags"], image["reviewed"], image["stays"]

    tag(scanned, "Duplicate", "later/smaller.jpg")
    assert holding(edited) == (["Duplicate"], False, True)
    tag(scanned, "Keep", "later/smaller.jpg")
    assert holding(original) == (["Duplicate"], True, False)
    assert holding(edited) == (["Keep"], True, True)


def test_a_copy_of_an_edit_stays_once_the_edited_file_is_restored(scanned):
    file, copy = scanned.folder / "good/03.jpg", scanned.folder / "later/copy.jpg"
    original = file.read_bytes()
    for path in (file, copy):
        save(photos()[28], path)
    scanned.rescan()
    tag(scanned, "Duplicate", "later/copy.jpg")
    file.write_bytes(original)
    scanned.rescan()
    assert scanned.images()["later/copy.jpg"]["stays"]
