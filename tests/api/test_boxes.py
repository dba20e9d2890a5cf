import io

import numpy as np
import pytest
from PIL import Image

from faulty_boxes import LABELS, write_boxed
from pixsift.db import layers
from pixsift.db.blocks import Blocks
from pixsift.review.layers import Findings
from pixsift.review.scanned_boxes import CLASS_SCORE, SUGGESTED_CLASS
from servers import Scanned


@pytest.fixture
def boxed(client, tmp_path):
    scanned = Scanned(client, write_boxed(tmp_path / "boxed"))
    scanned.post("/taggings", tag="Keep", filter={})
    return scanned


def boxes(scanned, **query):
    """By the image's letter and the box's place in it, such as "a0"."""
    found = scanned.get("/boxes", **query)["items"]
    return {f"{box['path'][-5]}{box['place']}": box for box in found}


def names(scanned, **query):
    return " ".join(boxes(scanned, **{"sort": "path"} | query))


def decide(scanned, decision, which, status=200, query="", **body):
    ids = [boxes(scanned)[name]["id"] for name in which.split()]
    body |= {"decision": decision, "box_ids": ids}
    return scanned.call("POST", f"/box-decisions{query}", status, json=body).json()


def test_boxes_are_filtered_by_their_own_facts_and_by_their_images(boxed):
    for query, expected in [
        ({"fault": "any"}, "a1 a2 b1 b2 b3 c0 c1"),
        ({"fault": ["none", "repeated"]}, "a0 b0 b1"),
        ({"label": "dog", "split": "train"}, "a1 b3"),
        ({"size": "small"}, "a2"),
        ({"size": "large", "range": "box_width::200"}, "c0"),
        ({"range": ["box_aspect_ratio:1.5:", "area:1:"], "search": "A.PNG"}, "a1"),
        ({"image": boxed.ids("val/c.png")[0]}, "c0 c1"),
        ({"tag": "Reject"}, ""),
    ]:
        assert names(boxed, **query) == expected, query
    assert list(boxed.images(fault="two_classes")) == ["train/b.png"]
    assert list(boxed.images(empty=True)) == ["train/empty.png"]
    for part in ("fault", "size", "decision", "sort", "colour"):
        boxed.call("GET", "/boxes", 422, params={part: "odd"})


def test_faults_come_first_and_deciding_between_pages_skips_nothing(boxed):
    seen, cursor = [], ""
    while cursor is not None:
        page = boxed.get("/boxes", limit=2, fault="any", cursor=cursor)
        seen += [box["faults"] for box in page["items"]]
        boxed.post("/box-decisions", decision="keep", box_ids=[page["items"][0]["id"]])
        cursor = page["next_cursor"]
    order = "outside wrong_units too_small unknown_class repeated two_classes two_classes"
    assert [faults[0] for faults in seen] == order.split()
    assert names(boxed, sort="box_size", limit=1) == "a2"


def test_each_decision_settles_its_faults_and_is_undone(boxed):
    before = boxes(boxed)
    actions = [
        decide(boxed, "clip", "a0 a1"),
        decide(boxed, "keep", "a2"),
        decide(boxed, "relabel", "c0", label="BIRD"),
        decide(boxed, "remove", "c1"),
    ]
    assert [action["box_count"] for action in actions] == [1, 1, 1, 1]
    after = boxes(boxed)
    assert (after["a1"]["right"], after["a1"]["width"]) == (1, 50)
    assert (after["c0"]["label"], after["c0"]["relabelled_from"]) == ("bird", "7")
    assert boxed.table("manifest")["val/c.png"]["label"] == "bird"
    assert names(boxed, fault="any") == "b1 b2 b3"
    assert names(boxed, outcome="goes") == names(boxed, action=actions[3]["action_id"]) == "c1"
    assert names(boxed, decision=["kept", "clipped"]) == "a1 a2"
    assert len(boxed.get(f"/images/{after['c1']['image_id']}/boxes")["items"]) == 1
    assert boxed.get("/actions")["items"][1]["description"] == "Labelled 1 box as bird in val/c.png"
    for action in actions[:2]:
        boxed.post(f"/actions/{action['action_id']}/undo")
    decide(boxed, "reset", "c0 c1")
    assert boxes(boxed) == before


def test_removing_one_of_two_boxes_on_an_object_settles_the_other(boxed):
    action = decide(boxed, "remove", "b0 b3")
    assert names(boxed, fault=["repeated", "two_classes"]) == ""
    boxed.post(f"/actions/{action['action_id']}/undo")
    assert boxes(boxed)["b2"]["rival"]["label"] == "dog"
    decide(boxed, "relabel", "b2", label="dog")
    assert (names(boxed, fault="repeated"), names(boxed, fault="two_classes")) == ("b1 b3", "")


def test_what_would_spoil_a_box_is_refused(boxed):
    assert "Remove it" in decide(boxed, "clip", "c1", 422)["detail"]
    assert "but not the 1" in decide(boxed, "clip", "a1 c1")["caution"]
    assert "lacks 7" in decide(boxed, "relabel", "a0", 422, label="7")["detail"]
    decide(boxed, "relabel", "a0", 422, label="fish")
    decide(boxed, "relabel", "a0", 422)
    decide(boxed, "suggested", "a0", 409)
    boxed.call("POST", "/box-decisions", 404, json={"decision": "remove", "box_ids": [10**30]})
    assert names(boxed, reviewed=True) == "a1"


def test_a_bulk_decision_lands_on_the_boxes_that_were_counted(boxed):
    dogs = {"filter": {"label": "dog"}}
    counted = boxed.post("/box-selections", **dogs)
    decide(boxed, "relabel", "a0", label="dog")
    stale = dogs | {"decision": "remove", "match": counted["match"]}
    assert "are now 4" in boxed.call("POST", "/box-decisions", 409, json=stale).text
    fresh = {"match": boxed.post("/box-selections", **dogs)["match"]}
    boxed.post("/box-decisions", **stale | fresh, except_ids=[boxes(boxed)["a0"]["id"]])
    assert names(boxed, decision="removed") == "a1 b3 c1"
    boxed.post("/box-decisions", **dogs, decision="relabel", label="bird")
    assert names(boxed, label="bird") == "a0"
    assert names(boxed, decision="removed") == "a1 b3 c1"


def test_reviewers_decide_about_what_they_pick_and_are_told_of_each_other(boxed):
    ann, bob = boxed.member("ann", "reviewer"), boxed.member("bob", "reviewer")
    decide(boxed.member("vic", "viewer"), "remove", "a0", 403)
    ann.call("POST", "/box-decisions", 403, json={"filter": {}, "decision": "remove"})
    hers = decide(ann, "remove", "a2")["action_id"]
    bob.call("POST", f"/actions/{hers}/undo", 403)
    assert decide(bob, "remove", "a2")["action_id"] is None
    refusal = decide(bob, "keep", "a2", 409)
    assert "ann has removed a box of train/a.png" in refusal["detail"]
    decide(bob, "keep", "a2", query=f"?overrule={refusal['overrule']}")
    undone = ann.post(f"/actions/{hers}/undo")
    assert "a later decision about a box" in undone["caution"]
    ann.call("POST", f"/actions/{undone['action_id']}/undo", 409)
    assert boxes(boxed)["a2"]["decisions"] == ["kept"]


def test_a_decision_follows_a_moved_file_and_lapses_with_its_annotation(boxed):
    decide(boxed, "remove", "a0 a1")
    changed = boxes(boxed)["a1"]["id"]
    (boxed.folder / "train/a.png").rename(boxed.folder / "val/d.png")
    (boxed.folder / "train/a.txt").unlink()
    (boxed.folder / "val/d.txt").write_text(LABELS["train/a"].replace("1 1 .5", "1 .75 .5"))
    boxed.rescan()
    assert names(boxed, reviewed=True) == "d0"
    boxed.call("POST", "/box-decisions", 404, json={"decision": "keep", "box_ids": [changed]})


def test_suggested_classes_rank_and_are_accepted_as_they_were_seen(boxed):
    results = boxed.review.snapshot().results
    scores, suggested = np.ones(9, np.float32), np.full(9, -1, np.int32)
    scores[[0, 3]], suggested[[0, 3]] = (0.2, 0.1), results.class_places["bird"]
    with boxed.review.workspace.database.write() as connection:
        columns = {CLASS_SCORE: scores, SUGGESTED_CLASS: suggested}
        layers.save_findings(
            connection, boxed.review.dataset_id, results.scan_id, Findings(), columns
        )
    assert names(boxed, sort="worst", suggested="bird") == "b0 a0"
    decide(boxed, "suggested", "a0", 409, seen=1)
    decide(boxed, "keep", "b0")
    seen = boxed.get("/wrong-labels")["judged_at"]
    boxed.post("/box-decisions", decision="suggested", filter={}, seen=seen)
    assert (names(boxed, label="bird"), names(boxed, fault="wrong_class")) == ("a0", "")


def test_counts_by_class_split_and_size_follow_the_decisions(boxed):
    counts = boxed.get("/box-counts")
    assert (counts["boxes"], counts["faulty"], counts["splits"]) == (9, 7, {"train": 7, "val": 2})
    assert counts["classes"]["cat"] == {
        "boxes": 5,
        "faulty": 3,
        "splits": {"train": 5, "val": 0},
        "sizes": {"small": 1, "medium": 4, "large": 0},
    }
    assert (counts["empty_images"], counts["unannotated_images"]) == (1, 1)
    decide(boxed, "remove", "c0 c1")
    boxed.post("/taggings", tag="Reject", image_ids=boxed.ids("train/a.png"))
    counts = boxed.get("/box-counts", outcome="stays")
    assert (counts["boxes"], counts["images_with_boxes"], counts["empty_images"]) == (4, 1, 2)
    assert sum(boxed.get("/box-histograms/box_size", label="cat")["counts"]) == 5


@pytest.mark.parametrize("name", ["a0", "a1", "a2", "c1"])
def test_a_crop_shows_the_part_of_the_image_that_it_names(boxed, name):
    box = boxes(boxed)[name]
    shown = Image.open(io.BytesIO(boxed.call("GET", f"/boxes/{box['id']}/crop").content))
    expected = np.asarray(Image.open(boxed.folder / box["path"]).convert("RGBA").crop(box["crop"]))
    inside = expected[..., 3] > 0
    assert inside.all() == (name != "a1")
    assert np.abs(np.asarray(shown, float) - expected[..., :3])[inside].mean() < 6


def test_a_large_photograph_is_decoded_once_for_its_neighbouring_crops(client, tmp_path):
    (folder := tmp_path / "large").mkdir()
    pixels = np.zeros((1200, 2000, 3), np.uint8)
    pixels[:, 1000:] = 255
    Image.fromarray(pixels).save(folder / "a.jpg")
    (folder / "a.txt").write_text("0 .2 .5 .2 .2\n0 .8 .5 .2 .2")
    (folder / "data.yaml").write_text("names: [cat]")
    scanned = Scanned(client, folder)
    for name, level in (("a0", 0), ("a1", 255)):
        answer = scanned.call("GET", f"/boxes/{boxes(scanned)[name]['id']}/crop")
        assert np.mean(Image.open(io.BytesIO(answer.content))) == level
        (folder / "a.jpg").unlink(missing_ok=True)


def test_results_that_were_stored_without_boxes_ask_for_a_scan(boxed):
    workspace, dataset_id = boxed.review.workspace, boxed.review.dataset_id
    stored = [name for name in boxed.review.snapshot().results.arrays if name.startswith("box.")]
    with workspace.database.write() as connection:
        Blocks(connection, dataset_id, "result").delete_named(stored)
    workspace.snapshots.forget(dataset_id)
    for page in ("boxes", "box-counts"):
        assert "Scan again" in boxed.client.get(f"/datasets/{dataset_id}/{page}").text
    assert boxed.client.get(f"/datasets/{dataset_id}/gallery?empty=true").status_code == 200
    assert "Scan the dataset again" in boxed.call("GET", "/boxes", 409).text
    assert len(boxed.get(f"/images/{boxed.ids('train/a.png')[0]}/boxes")["items"]) == 3
