from contextlib import suppress
from dataclasses import asdict
from random import Random

import numpy as np
import pytest

from made_up_scans import Content, Desk
from pixsift.errors import ConflictError, NotFoundError
from pixsift.review import history
from pixsift.review.decisions import replay
from pixsift.services.deciding import undo
from pixsift.services.duplicates import choose_keepers, separate
from pixsift.services.tagging import Selection, define_tag, delete_tag, tag_images, untag_images
from pixsift.services.thresholds import CheckSettings, apply_settings

# More than a step that is merged with others can hold.
IMAGES = 130
TAGS = ["Keep", "Reject", "Duplicate", "own", "other"]


def busy_desk(seed, undoing):
    rng = Random(seed)
    desk = Desk.of({f"{n:03}": Content(str(n), f"picture {n // 3}") for n in range(IMAGES)})

    def some():
        return Selection(
            rng.sample(*rng.choice([(range(1, 9), 2)] * 5 + [(range(1, IMAGES), 110)]))
        )

    moves = [
        *[lambda: tag_images(desk, rng.choice(TAGS), some())] * 6,
        lambda: untag_images(desk, rng.choice(TAGS), some()),
        lambda: define_tag(desk, rng.choice(TAGS[3:]), rng.choice(["keep", "exclude", "label"])),
        lambda: rng.random() < 0.3 and delete_tag(desk, rng.choice(TAGS[3:])),
        lambda: choose_keepers(desk, [rng.randint(1, 12)]),
        lambda: separate(desk, [rng.randint(1, 12)]),
        lambda: apply_settings(desk, CheckSettings({"dark": rng.choice([None, 0.2, 0.7])})),
        lambda: desk.rewrite(f"{rng.randrange(8):03}", Content(str(rng.random()))),
        lambda: undoing and desk.log and undo(desk, rng.choice(desk.log).id),
    ]
    for _ in range(50):
        with suppress(ConflictError, NotFoundError):
            rng.choice(moves)()
    return desk


def tags_one_image_at_a_time(log):
    effects = {"Keep": "keep", "Reject": "exclude", "Duplicate": "exclude"}
    tags = {image: set() for image in range(1, IMAGES + 1)}
    for action in log:
        name = action.detail.get("tag")
        if action.kind == "define_tag":
            effects[name] = action.detail["effect"]
        if action.kind == "delete_tag":
            tags = {image: held - {name} for image, held in tags.items()}
            effects.pop(name, None)
        for place, image in enumerate(action.image_ids):
            if action.kind == "choose":
                name = "Keep" if place < action.detail["kept"] else "Duplicate"
            if action.kind in ("untag", "separate"):
                tags[image].discard(name or "Duplicate")
                continue
            effect = effects.setdefault(name, "label")
            rivals = {t for t in tags[image] if {effect, effects[t]} == {"keep", "exclude"}}
            tags[image] = tags[image] - rivals | {name}
    return tags


def tags_in(snapshot):
    marks, ids = snapshot.decisions.tag_masks, snapshot.results.ids
    return {image: {tag for tag in marks if marks[tag][row]} for row, image in enumerate(ids)}


def never_undone(log):
    """Take the last undo out together with its action, until none is left."""
    while undos := [action for action in log if action.kind == "undo"]:
        gone = (undos[-1].id, undos[-1].detail["action"])
        log = [action for action in log if action.id not in gone]
    return log


@pytest.mark.parametrize("seed", range(15))
def test_tags_are_as_if_each_action_not_undone_was_applied_to_each_image_in_turn(seed):
    desk = busy_desk(seed, undoing=True)
    assert tags_in(desk.now) == tags_one_image_at_a_time(never_undone(desk.log))


@pytest.mark.parametrize("seed", range(10))
def test_adding_actions_one_by_one_equals_replaying_them_all(seed):
    desk = busy_desk(seed, undoing=False)
    desk.remove("003")
    results = desk.now.results
    snapshot = type(desk.now)(results, [], "fixed")
    for action in desk.log:
        snapshot = snapshot.after([action], "fixed")
    np.testing.assert_equal(asdict(snapshot.decisions), asdict(replay(results, desk.log)))
    assert np.array_equal(snapshot.verdict.stays, desk.now.verdict.stays)


@pytest.mark.parametrize("seed", range(5))
def test_undoing_everything_leaves_the_dataset_as_it_was_scanned(seed):
    desk = busy_desk(seed, undoing=False)
    for action in Random(seed).sample(desk.log, len(desk.log)):
        undo(desk, action.id)
    np.testing.assert_equal(asdict(desk.now.decisions), asdict(replay(desk.now.results, [])))


def test_a_later_action_leaves_an_earlier_snapshot_as_it_was():
    desk = Desk.of({"a": Content("1")})
    tag_images(desk, "Keep", Selection([1]))
    earlier = desk.now
    tag_images(desk, "Reject", Selection([1]))
    assert (tags_in(earlier), tags_in(desk.now)) == ({1: {"Keep"}}, {1: {"Reject"}})


def test_the_history_tells_what_was_undone_and_redone_across_its_pages():
    desk = Desk.of({"a": Content("1"), "b": Content("2")})
    tag_images(desk, "Reject", Selection([1, 2]))
    apply_settings(desk, CheckSettings({"dark": 0.25}, {"dark": "off"}))
    undo(desk, undo(desk, 1).action_id)
    undo(desk, 2)
    pages = [history.entries(desk.now, 2, before) for before in (None, 4, 2)]
    assert [(entry.description, entry.undone_by) for page in pages for entry in page] == [
        ("Undid: Set the Dark threshold to 0.25, Dark to Off", None),
        ("Redid: Tagged 2 images Reject", None),
        ("Undid: Tagged 2 images Reject", 4),
        ("Set the Dark threshold to 0.25, Dark to Off", 5),
        ("Tagged 2 images Reject", None),
    ]
