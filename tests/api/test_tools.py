"""Tasks for annotation tools, and their corrected exports, through the REST API."""

import csv
import io
import json
import zipfile
from xml.etree.ElementTree import SubElement, fromstring, tostring

import pytest
from PIL import Image

import boxed_sets
from boxed_sets import THINGS
from labelled_sets import COCO, VOC, written
from layouts import encoded, picture
from sample_sets import photos
from servers import Scanned


@pytest.fixture
def boxed(client, tmp_path):
    return Scanned(client, written(tmp_path / "set", "", boxed_sets.yolo(THINGS)))


def task(scanned, tool="cvat", **filter):
    data = scanned.call("GET", "/annotation-task", params={"tool": tool, **filter}).content
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def in_cvat(scanned, **filter):
    return fromstring(task(scanned, **filter)["annotations.xml"])


def send(scanned, file, route="", status=200, **query):
    content = file if isinstance(file, bytes | str) else tostring(file)
    return scanned.call(
        "POST", f"/corrections{route}", status, content=content, params=query
    ).json()


def boxes(scanned, path):
    image = in_cvat(scanned, search=path).find("image")
    corners = ("xtl", "ytl", "xbr", "ybr")
    return [(b.get("label"), *(float(b.get(c)) for c in corners)) for b in image.iter("box")]


def corrected(top):
    """The repeat goes, the dog is pulled in, an éland becomes a cat, and a dog is drawn."""
    a, b, c, _ = top.iter("image")
    a.remove(a[2])
    a[1].set("xbr", "90.50")
    b[1].set("label", "cat")
    SubElement(c, "box", label="dog", xtl="0", ytl="54", xbr="24", ybr="72")
    return top


def test_a_task_has_the_filters_images_with_their_boxes_and_the_findings(boxed):
    files = task(boxed, fault="any")
    (image,) = fromstring(files["annotations.xml"]).iter("image")
    assert files[f"images/{image.get('name')}"] == picture(0)
    assert [box.get("xbr") for box in image.iter("box")] == ["48.00", "120.00", "48.00"]
    note = image.findtext("tag/attribute[@name='note']")
    assert "Box 2 (dog at 60, 18): outside the image. Box 3 (cat at 12, 9): repeated." in note
    names = [label["name"] for label in json.loads(files["labels.json"])]
    assert names == [*boxed_sets.CLASSES, "pixsift"]
    refusal = boxed.call("GET", "/annotation-task", 422, params={"split": "val"})
    assert "No readable image matches" in refusal.text


def test_an_image_without_annotations_goes_with_that_note_and_takes_a_box(client, tmp_path):
    files = boxed_sets.yolo(THINGS)
    del files["labels/d.txt"]
    scanned = Scanned(client, written(tmp_path / "set", "", files))
    (image,) = (top := in_cvat(scanned, annotated=False)).iter("image")
    assert image.findtext("tag/attribute[@name='note']").startswith("It has no annotation.")
    SubElement(image, "box", label="dog", xtl="0", ytl="54", xbr="24", ybr="72")
    send(scanned, top)
    assert boxes(scanned, "images/d.jpg") == [("dog", 0, 54, 24, 72)]


def test_corrections_are_shown_first_and_taken_as_one_action_that_can_be_undone(boxed):
    file = corrected(in_cvat(boxed))
    preview = send(boxed, file, "/preview")
    assert preview["counts"] == {"labels": 0, "added": 1, "removed": 1, "moved": 1, "relabelled": 1}
    assert [[box["words"] for box in each["boxes"]] for each in preview["changes"]] == [
        ["dog gets new corners", "cat removed"],
        ["éland becomes cat"],
        ["dog added"],
    ]
    assert boxed.get("/actions")["total"] == 0
    assert "something else" in send(boxed, file, status=409, seen="0")["detail"]
    receipt = send(boxed, file, seen=preview["seen"])
    assert (receipt["image_count"], boxed.get("/actions")["total"]) == (3, 1)
    assert boxes(boxed, "images/a.jpg") == [("cat", 12, 9, 48, 36), ("dog", 60, 18, 90.5, 54)]
    assert boxes(boxed, "images/c.jpg") == [("cat", 36, 9, 84, 45), ("dog", 0, 54, 24, 72)]
    assert send(boxed, file)["action_id"] is None
    boxed.post(f"/actions/{receipt['action_id']}/undo")
    assert boxes(boxed, "images/a.jpg") == [thing[1:] for thing in THINGS["a.jpg"]]


def test_a_decision_made_meanwhile_stands_unless_the_annotator_changed_that_image_too(boxed):
    file = corrected(in_cvat(boxed))
    ids = [each["id"] for each in boxed.get("/boxes", sort="path")["items"]]
    boxed.post("/box-decisions", decision="remove", box_ids=[ids[3], ids[6]])
    refusal = send(boxed, file, status=409)["detail"]
    assert "stale for 1 image. For one, images/b.jpg: Its labels or boxes have changed" in refusal
    assert boxed.get("/actions")["total"] == 1
    assert send(boxed, file, stale="skip")["image_count"] == 2
    assert boxes(boxed, "images/b.jpg") == [("éland", 0, 0, 36, 18)]
    assert send(boxed, file, stale="overwrite")["image_count"] == 1
    assert sorted(boxes(boxed, "images/b.jpg")) == [("cat", 0, 0, 36, 18), ("dog", 24, 27, 72, 63)]
    assert boxes(boxed, "images/d.jpg") == []


def test_corrections_never_land_on_another_picture(boxed):
    file = corrected(in_cvat(boxed))
    (boxed.folder / "images/a.jpg").write_bytes(picture(7))
    boxed.rescan()
    assert "Its picture has changed" in send(boxed, file, status=409)["detail"]
    preview = send(boxed, file, "/preview", stale="overwrite")
    assert [each["path"] for each in preview["changes"]] == ["images/b.jpg", "images/c.jpg"]


@pytest.mark.parametrize(
    "format",
    [
        boxed_sets.cvat,
        boxed_sets.label_studio,
        boxed_sets.label_studio_min,
        boxed_sets.label_studio_csv,
    ],
)
def test_the_export_of_a_project_that_pixsift_did_not_make_is_taken_by_names(boxed, format):
    (file,) = (text for text in format(boxed_sets.EDITED).values() if isinstance(text, str))
    preview = send(boxed, file.encode(), "/preview")
    assert preview["counts"] == {"labels": 0, "added": 0, "removed": 1, "moved": 2, "relabelled": 1}
    assert "without a task's stamp" in preview["cautions"][0]


@pytest.mark.parametrize(
    ("title", "cell", "removed"), [("label", "", len(THINGS["a.jpg"])), ("bbox", None, 0)]
)
def test_a_label_column_counts_when_it_is_empty_or_has_another_title(boxed, title, cell, removed):
    row = next(csv.DictReader(io.StringIO(CSV)))
    label = row["label"] if cell is None else cell
    csv.writer(table := io.StringIO()).writerows(
        [("annotation_id", "image", title), (1, row["image"], label)]
    )
    assert send(boxed, table.getvalue(), "/preview")["counts"]["removed"] == removed


def test_a_tag_that_is_also_the_class_of_a_box_is_no_correction(client, tmp_path):
    files = boxed_sets.cvat(THINGS)
    xml = files["annotations.xml"].replace("</image>", '<tag label="cat"/></image>')
    scanned = Scanned(client, written(tmp_path / "set", "", files | {"annotations.xml": xml}))
    preview = send(scanned, xml.encode(), "/preview")
    assert (preview["changed"], preview["passed_over"]) == (0, [])


def test_an_uploads_image_is_found_under_any_key(boxed):
    tasks = json.loads(boxed_sets.label_studio(boxed_sets.EDITED)["project-3.json"])
    for each in tasks:
        address = each.pop("data")["image"]
        each |= {"file_upload": address.rpartition("/")[2], "data": {"ocr": address}}
    assert send(boxed, json.dumps(tasks), "/preview")["changed"] == 2


def test_what_no_export_could_hold_is_passed_over(client, tmp_path):
    lines = {f"{name}.txt": "0 0.25 0.25 0.75 0.25 0.5 0.75" for name in "abcd"}
    scanned = Scanned(client, written(tmp_path / "set", "", boxed_sets.pictures(THINGS) | lines))
    a, b, c, _ = (top := in_cvat(scanned)).iter("image")
    a[0].set("xbr", "90")
    b.remove(b[0])
    c[0].set("label", "ox")
    preview = send(scanned, top, "/preview")
    assert [each["path"] for each in preview["changes"]] == ["b.jpg"]
    causes = {each["path"]: each["cause"] for each in preview["passed_over"]}
    assert "only bounds a polygon" in causes["a.jpg"]
    assert causes["c.jpg"] == "This dataset has no class 'ox'."


def test_classes_go_as_choices_and_come_back_as_labels(client, tmp_path):
    files = {f"{'ab'[n % 2]}/{n // 2}.jpg": picture(n) for n in range(4)}
    files["a/scan.tif"] = encoded(photos()[5].resize((96, 72)), "TIFF")
    scanned = Scanned(client, written(tmp_path / "set", "", files))
    made = task(scanned, "label-studio", image_url="https://example.com/x")
    assert [each.get("value") for each in fromstring(made["config.xml"]).iter("Choice")] == [
        "a",
        "b",
    ]
    tasks = {each["data"]["path"]: each for each in json.loads(made["tasks.json"])}
    name = tasks["a/scan.tif"]["data"]["image"].removeprefix("https://example.com/x/")
    assert Image.open(io.BytesIO(made[f"images/{name}"])).format == "PNG"
    for each in tasks.values():
        each["annotations"] = each.pop("predictions")
    tasks["b/0.jpg"]["annotations"][0]["result"][0]["value"]["choices"] = ["a"]
    assert send(scanned, json.dumps(list(tasks.values())))["image_count"] == 1
    assert scanned.images()["b/0.jpg"]["labels"] == ["a"]


def zipped(**files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


XML = boxed_sets.cvat(THINGS)["annotations.xml"]
JSON = boxed_sets.label_studio(THINGS)["project-3.json"]
CSV = boxed_sets.label_studio_csv(THINGS)["project-3.csv"]
WRONG_FILES = [
    ("", "is empty"),
    (picture(0), "is no export of CVAT or Label Studio"),
    ("path,loss\na.jpg,1", "is no export of CVAT or Label Studio"),
    (json.dumps(COCO), "is COCO JSON"),
    (VOC, "is Pascal VOC"),
    ("<html/>", "lists no images"),
    (XML[:-30], "not valid XML"),
    (XML.replace("12.00", "twelve"), "a.jpg has a shape without valid corners"),
    (XML.replace("12.00", "nan"), "corners are not numbers"),
    (XML.replace(".jpg", "x.jpg"), "It has 4 images, and this one lacks 4"),
    (XML.replace('"96"', '"640"'), "It is 640 by 72 pixels there, and 96 by 72 here"),
    ('<annotations><track label="a"><box frame="0"/></track></annotations>', "has tracks"),
    (JSON[:-30], "truncated"),
    (JSON.replace('"x":12.5', '"x":"left"'), "entry 1: a region has no valid place"),
    (JSON.replace("false", "true"), "No task in the file has been submitted"),
    ("[\n\n]", "No task in the file has been submitted"),
    ('"annotation_id","annotator","created_at"\r\n', "No task in the file has been submitted"),
    (CSV[:-60], "line 5: it is cut short"),
    ("annotation_id,image\r\n1,a.jpg\r\n2,b.jpg\r\n", "has no column of labels"),
    (zipped(a="1"), "has no annotations.xml"),
    (zipped(**{"annotations.xml": XML})[:-40], "damaged or cut short"),
]


def test_a_malformed_or_foreign_file_is_told_why_and_changes_nothing(boxed):
    for file, cause in WRONG_FILES:
        assert cause in send(boxed, file, status=422)["detail"]
    assert boxed.get("/actions")["total"] == 0
    assert send(boxed, zipped(**{"job/annotations.xml": XML}), "/preview")["images"] == 4
