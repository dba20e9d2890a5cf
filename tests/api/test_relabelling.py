import pytest

from mislabelled import WRONG, add_conflict, probabilities, write_mislabelled
from sample_sets import photos, save
from servers import Scanned
from stores import run_jobs


@pytest.fixture
def judged(client, tmp_path):
    scanned = Scanned(client, add_conflict(write_mislabelled(tmp_path / "colours")))
    scanned.call("PUT", "/imports/probabilities", content=probabilities(scanned.folder))
    run_jobs(scanned.review.workspace)
    return scanned


def relabel(scanned, path, label, status=200, query=""):
    body = {"image_ids": scanned.ids(path), "label": label}
    return scanned.call("POST", f"/relabellings{query}", status, json=body).json()


def new_labels(scanned):
    return {path: image["labels"][0] for path, image in scanned.images(relabelled=True).items()}


def test_suggestions_are_accepted_in_one_action_and_undone(judged):
    seen, flagged = judged.get("/wrong-labels")["judged_at"], WRONG | {"blue/same.png": "green"}
    judged.call("POST", "/relabellings", 409, json={"filter": {}, "suggested": True, "seen": 1})
    done = judged.post("/relabellings", filter={}, suggested=True, seen=seen)
    assert (new_labels(judged), judged.images(flagged="wrong_label")) == (flagged, {})
    assert {path: judged.table("manifest")[path]["label"] for path in WRONG} == WRONG
    assert judged.table("issues-summary")["blue/red1.png"]["relabelled_from"] == "blue"
    assert "red/green1.png" in judged.images(label="green").keys() - judged.images(label="red")
    assert judged.get("/actions")["items"][0]["description"] == "Labelled 6 images into 2 classes"
    judged.post(f"/actions/{done['action_id']}/undo")
    assert (new_labels(judged), set(judged.images(flagged="wrong_label"))) == ({}, set(flagged))


def test_suggestions_in_bulk_pass_over_what_a_person_kept(judged):
    judged.post("/taggings", tag="Keep", image_ids=judged.ids("red/green1.png"))
    judged.post("/relabellings", filter={"label": "red"}, suggested=True)
    assert new_labels(judged) == {"red/green2.png": "green"}


def test_a_relabel_reaches_the_copies_and_settles_their_conflict(judged):
    copies = {"green/00.png", "green/same.png", "blue/same.png"}
    assert set(judged.images(label_conflict=True)) == copies
    done = relabel(judged, "green/00.png", "RED")
    assert (new_labels(judged), judged.images(label_conflict=True)) == (
        dict.fromkeys(copies, "red"),
        {},
    )
    assert len(copies & judged.table("manifest").keys()) == 1
    judged.post(f"/actions/{done['action_id']}/undo")
    assert len(copies & judged.table("manifest").keys()) == 2


def test_a_label_that_is_confirmed_is_no_longer_flagged_or_left_out(judged):
    judged.call("PUT", "/modes/wrong_label", json={"mode": "exclude"})
    assert "red/green1.png" not in judged.table("manifest")
    relabel(judged, "red/green1.png", "red")
    assert judged.table("manifest")["red/green1.png"]["label"] == "red"
    assert relabel(judged, "red/green1.png", "red")["action_id"] is None


def test_reviewers_relabel_what_they_pick_and_are_told_of_each_other(judged):
    ann, bob = judged.member("ann", "reviewer"), judged.member("bob", "reviewer")
    queue = judged.call(
        "POST", "/queues", 201, json={"name": "q", "filter": {"suggested": "green"}}
    )
    relabel(judged.member("vic", "viewer"), "red/green1.png", "green", 403)
    ann.call("POST", "/relabellings", 403, json={"filter": {}, "suggested": True})
    done = relabel(ann, "red/green1.png", "green")
    progress = judged.get("/queues")["items"][0]
    assert (progress["id"], progress["done"], progress["total"]) == (queue.json()["id"], 1, 3)
    bob.call("POST", f"/actions/{done['action_id']}/undo", 403)
    refusal = relabel(bob, "red/green1.png", "blue", 409)
    assert "ann has labelled red/green1.png as green" in refusal["detail"]
    theirs = relabel(bob, "red/green1.png", "blue", query=f"?overrule={refusal['overrule']}")
    assert new_labels(judged) == {"red/green1.png": "blue"}
    bob.post(f"/actions/{theirs['action_id']}/undo")
    assert new_labels(judged) == {"red/green1.png": "green"}


def test_a_new_label_outlasts_a_rescan_but_not_another_picture_or_label(judged):
    for path in WRONG:
        relabel(judged, path, WRONG[path])
    save(photos()[0], judged.folder / "red" / "green1.png")
    (judged.folder / "red" / "green2.png").rename(judged.folder / "blue" / "green2.png")
    judged.rescan()
    assert new_labels(judged) == {"blue/red1.png": "red"}


def test_an_unknown_class_and_an_image_without_one_are_refused(judged, scanned):
    assert "It has: blue, green, red" in relabel(judged, "red/00.png", "pink", 422)["detail"]
    assert "cannot be relabelled" in relabel(scanned, "bad/empty.jpg", "good", 422)["detail"]
    judged.call("POST", "/relabellings", 422, json={"filter": {}})
