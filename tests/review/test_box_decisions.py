"""Boxes under the log, with the decisions that only an annotation tool's export brings."""

from contextlib import suppress
from random import Random

import pytest

from labelled_sets import written
from pixsift.errors import ConflictError
from pixsift.review.box_changes import Addition, BoxEdit, Move, box_change, edits_by_image
from pixsift.review.history import entries
from pixsift.services.deciding import undo
from pixsift.services.tagging import Selection, tag_images
from stores import scan

LINES = "0 0.25 0.5 0.25 0.5\n1 1 0.5 0.5 0.5\n0 0.75 0.25 0.25 0.25\n"
DRAWN = (0.25, 0.25, 0.5, 1.0)


@pytest.fixture
def review(workspace, tmp_path):
    files = {"data.yaml": "names: [cat, dog]", "a.txt": LINES, "b.txt": ""}
    return scan(workspace, written(tmp_path / "set", "a.png b.png", files), embeddings=False)


def record(review, steps, *more, **detail):
    return review.record(lambda now: box_change(now.boxes, steps, *more, **detail)).action_id


def edits(review):
    """They must be the same after a replay of the whole log."""
    now = review.snapshot()
    found = edits_by_image(now.boxes)
    assert edits_by_image(now.with_log(now.log, now.method).boxes) == found
    return found


def test_mixed_edits_are_one_action_that_an_export_reads_back(review):
    steps = {("clip", ""): [1], ("relabel", "cat"): [1], ("remove", ""): [2]}
    action = record(review, steps, [Move(0, DRAWN)], [Addition(1, "dog", DRAWN)], tool="CVAT")
    assert edits(review) == {
        0: [
            BoxEdit(0, False, None, DRAWN, False),
            BoxEdit(1, False, "cat", (0.75, 0.25, 1.0, 0.75), True),
            BoxEdit(2, True, None, None, False),
        ],
        1: [BoxEdit(None, False, "dog", DRAWN, False)],
    }
    assert entries(review.snapshot(), 1)[0].description == (
        "Added 1 box, moved 1 box, clipped 1 box, labelled 1 box as cat and removed 1 box "
        "in 2 images, from CVAT"
    )
    undo(review, action)
    assert edits(review) == {}


def test_an_added_box_can_be_decided_about_like_any_other(review):
    record(review, {}, [], [Addition(1, "dog", (0, 0, 1, 1))])
    record(review, {("relabel", "cat"): [3]}, [Move(3, DRAWN)])
    assert edits(review) == {1: [BoxEdit(None, False, "cat", DRAWN, False)]}
    record(review, {("remove", ""): [3]})
    assert edits(review) == {}


def test_a_decision_lapses_with_its_own_annotation_and_no_other(review, workspace, tmp_path):
    record(review, {("remove", ""): [0, 2]}, [], [Addition(1, "dog", DRAWN)])
    first, second, third = LINES.splitlines()
    files = {"a.txt": "\n".join([third, second, "1" + first[1:]]), "b.txt": "1 .375 .625 .25 .75"}
    scan(workspace, written(tmp_path / "set", "", files), embeddings=False)
    assert edits(review) == {0: [BoxEdit(0, True, None, None, False)]}


def test_any_run_of_decisions_and_undos_equals_a_replay(workspace, tmp_path):
    lines = dict.fromkeys(("a.txt", "b.txt", "c.txt"), LINES * 2 + "1 0.25 0.5 0.25 0.5")
    files = written(
        tmp_path / "set", "a.png b.png c.png", {"data.yaml": "names: [cat, dog]"} | lines
    )
    review = scan(workspace, files, embeddings=False)
    steps = [(verb, "") for verb in ("keep", "remove", "clip", "reset")]
    steps, rng = [*steps, ("relabel", "cat"), ("relabel", "dog")], Random(0)
    for turn in range(150):
        now = review.snapshot()
        rows = rng.sample(range(now.boxes.size), 2)
        if turn % 3 == 2:
            with suppress(ConflictError):  # It is undone already.
                undo(review, rng.choice(now.log).id)
        elif turn % 10 == 0:
            record(review, {}, [Move(rows[0], DRAWN)], [Addition(0, "cat", DRAWN)])
        elif turn % 10 == 1:
            tag_images(review, rng.choice(["Keep", "Reject"]), Selection(now.results.ids.tolist()))
        else:
            record(review, {rng.choice(steps): rows})
        now = review.snapshot()
        replayed = now.with_log(now.log, now.method)
        assert (now.boxes, now.verdict.stays[0]) == (replayed.boxes, replayed.verdict.stays[0])
