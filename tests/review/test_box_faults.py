import copy
import io
import json

import numpy as np
import pytest
from PIL import Image

from labelled_sets import png, written
from pixsift.review.box_faults import box_issues_table
from pixsift.settings import Settings
from stores import scan

WIDTH, HEIGHT = 200, 100
PICTURE = png(np.random.default_rng(0).integers(0, 255, (HEIGHT, WIDTH, 3), np.uint8))
# A class, corners in pixels, and the faults that it has.
CASES = [
    ("cat", (20, 20, 60, 60), ""),
    ("cat", (0, 0, 200, 100), ""),
    ("dog", (100, 4, 104, 8), ""),
    ("dog", (180, 20, 230, 60), "outside"),
    ("dog", (-10, 70, 20, 90), "outside"),
    ("cat", (90, 60, 70, 40), "negative"),
    ("cat", (90, 70, 90, 90), "empty"),
    ("cat", (120, 50, 123, 90), "too_small"),
    ("cat", (20, 20, 60, 60), "repeated"),
    ("cat", (21, 22, 61, 61), "repeated"),
    ("cat", (130, 20, 170, 60), "two_classes"),
    ("dog", (131, 20, 170, 60), "two_classes"),
]
CLASSES = ["cat", "dog"]


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "home")


@pytest.fixture
def found(workspace, tmp_path):
    def faults(files):
        folder = written(tmp_path / "set", "", {"a.png": PICTURE} | files)
        faults.snapshot = scan(workspace, folder, embeddings=False).snapshot()
        table = box_issues_table(faults.snapshot)
        return list(zip(table["box"].tolist(), table["issue"], strict=True))

    return faults


def yolo(boxes):
    lines = (
        f"{CLASSES.index(name)} {(x + r) / 2 / WIDTH:.6f} {(y + b) / 2 / HEIGHT:.6f} "
        f"{(r - x) / WIDTH:.6f} {(b - y) / HEIGHT:.6f}"
        for name, (x, y, r, b), *_ in boxes
    )
    return {"a.txt": "\n".join(lines), "classes.txt": "cat\ndog"}


def coco(boxes, width=WIDTH, height=HEIGHT):
    entries = [
        {"image_id": 1, "category_id": CLASSES.index(name), "bbox": [x, y, r - x, b - y]}
        for name, (x, y, r, b), *_ in boxes
    ]
    images = [{"id": 1, "file_name": "a.png", "width": width, "height": height}]
    classes = [{"id": at, "name": name} for at, name in enumerate(CLASSES)]
    return {"coco.json": {"images": images, "annotations": entries, "categories": classes}}


def voc(boxes, width=WIDTH, height=HEIGHT):
    objects = "".join(
        f"<object><name>{name}</name><bndbox><xmin>{x}</xmin><ymin>{y}</ymin>"
        f"<xmax>{r}</xmax><ymax>{b}</ymax></bndbox></object>"
        for name, (x, y, r, b), *_ in boxes
    )
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    return {"a.xml": f"<annotation>{size}{objects}</annotation>"}


def cvat(boxes, width=WIDTH, height=HEIGHT):
    shapes = "".join(
        f'<box label="{name}" xtl="{x}" ytl="{y}" xbr="{r}" ybr="{b}"/>'
        for name, (x, y, r, b), *_ in boxes
    )
    image = f'<image id="0" name="a.png" width="{width}" height="{height}">{shapes}</image>'
    return {"annotations.xml": f"<annotations>{image}</annotations>"}


def table(boxes, width=WIDTH, height=HEIGHT):
    rows = (",".join(map(str, ["a.png", width, height, name, *box])) for name, box, *_ in boxes)
    return {"labels.csv": "\n".join(["filename,width,height,class,xmin,ymin,xmax,ymax", *rows])}


def create_ml(boxes):
    def place(x, y, r, b):
        return {"x": (x + r) / 2, "y": (y + b) / 2, "width": r - x, "height": b - y}

    objects = [{"label": name, "coordinates": place(*box)} for name, box, *_ in boxes]
    return {"annotations.json": json.dumps([{"image": "a.png", "annotations": objects}])}


def keras(boxes):
    words = (",".join(map(str, [*box, [*CLASSES, "owl"].index(name)])) for name, box, *_ in boxes)
    return {"_annotations.txt": " ".join(["a.png", *words]), "_classes.txt": "cat\ndog"}


def test_a_keras_list_knows_its_classes(found):
    assert found(keras([CASES[0], ("owl", (100, 20, 150, 60))])) == [(1, "unknown_class")]


@pytest.mark.parametrize("format", [yolo, coco, voc, cvat, table, create_ml, keras])
def test_each_format_gives_the_same_faults_and_the_image_stays(found, format):
    assert found(format(CASES)) == [(at, fault) for at, (*_, fault) in enumerate(CASES) if fault]
    assert "box" not in " ".join(found.snapshot.verdict.reasons)


@pytest.mark.parametrize("format", [coco, voc, cvat, table])
def test_shares_among_pixels_are_the_wrong_units(found, format):
    assert found(format([*CASES[:2], ("cat", (0.1, 0.2, 0.5, 0.6))])) == [(2, "wrong_units")]


@pytest.mark.parametrize("format", [coco, voc, cvat, table])
@pytest.mark.parametrize("size", [(400, 200), (100, 200), (0, 0)])
def test_an_annotated_size_must_be_the_images(found, format, size):
    assert found(format(CASES[:1], *size)) == [(0, "wrong_image_size")]


@pytest.mark.parametrize(
    ("size", "corners"), [((200, 100), (0.4, 0.1, 0.8, 0.3)), ((100, 200), (0.2, 0.1, 0.6, 0.3))]
)
def test_either_size_of_a_turned_picture_is_right(found, tmp_path, size, corners):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (WIDTH, HEIGHT), "red").save(tmp_path / "a.png", exif=exif)
    assert found(voc(CASES[:1], *size) | {"a.png": (tmp_path / "a.png").read_bytes()}) == []
    assert found.snapshot.results.boxes.corners[0] == pytest.approx(corners)


BOX, TRIANGLE = "0 .3 .3 .2 .2", "0 .5 .5 .9 .5 .9 .9"


@pytest.mark.parametrize(
    ("line", "config", "fault"),
    [
        ("0 100 50 40 40", "names: [a]", "wrong_units"),
        ("0 .7 .7 1.02 .2", "names: [a]", "outside"),
        ("1 .7 .7 .2 .2", "names: [a]", "unknown_class"),
        ("2 .7 .7 .2 .2", "nc: 2", "unknown_class"),
        ("-1 .7 .7 .2 .2", "nc: 2", "unknown_class"),
        ("0.5 .7 .7 .2 .2", "nc: 2", "unknown_class"),
        ("0 .7 .7 .2 .2 .93", "nc: 1", "malformed"),
        ("0 .7 .7 .2 .2 .7 .7 2", "nc: 1", "malformed"),
        ("0 .7 .7 .2 .2 # sure", "nc: 1", "malformed"),
    ],
)
def test_a_line_that_ultralytics_refuses_is_a_fault(found, line, config, fault):
    assert found({"a.txt": f"{BOX}\n{line}", "data.yaml": config}) == [(1, fault)]


def test_polygons_and_keypoints_are_held_to_their_forms(found):
    other_half = "0 .5 .5 .5 .9 .86 .9"
    lines = [TRIANGLE, other_half, BOX, TRIANGLE]
    assert found({"a.txt": "\n".join(lines)}) == [(2, "malformed"), (3, "repeated")]
    lines = [f"{BOX} .3 .3 2", "0 .7 .3 .2 .2 1.2 .3 2", "0 .7 .7 .2 .2"]
    files = {"a.txt": "\n".join(lines), "data.yaml": "nc: 1\nkpt_shape: [1, 3]"}
    assert found(files) == [(1, "outside"), (2, "malformed")]


SPLITS = "train: .\nval: .\n"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (f"{SPLITS}nc: 2\nnames: [a]", "nc is 2, but names has 1"),
        (f"{SPLITS}nc: many", "not a whole number"),
        (f"{SPLITS}names: {{0: a, 2: b}}", "have a gap"),
        (f"{SPLITS}names: []", "no classes"),
        ("nc: 1\ntrain: .", "no val"),
        ("nc: 1\ntrain: .\nvalidation: .", "no val"),
        ("nc: 1", "no train and no val"),
    ],
)
def test_a_config_that_ultralytics_refuses_is_a_problem(found, config, cause):
    found({"a.txt": BOX, "data.yaml": config})
    (problem,) = found.snapshot.results.facts.labels.problems
    assert problem.startswith("data.yaml") and cause in problem


def encoded(format, size=(WIDTH, HEIGHT)):
    Image.open(io.BytesIO(PICTURE)).resize(size).save(file := io.BytesIO(), format)
    return file.getvalue()


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.txt": BOX.encode("utf-16")}, "a.txt: Ultralytics reads only UTF-8"),
        ({"b.jpg": encoded("GIF")}, "b.jpg: Ultralytics skips a GIF"),
        ({"b.jpg": encoded("JPEG", (9, 90))}, "b.jpg: Ultralytics skips an image with a side"),
        ({"b.jpg": encoded("JPEG") + b"SEFT"}, "b.jpg: Ultralytics compresses"),
        ({"b.png": PICTURE[:-12]}, "b.png: Ultralytics skips a PNG"),
    ],
)
def test_a_file_that_ultralytics_skips_or_rewrites_is_a_problem_in_its_datasets(
    found, files, cause
):
    files = {"a.txt": BOX.encode("utf-8-sig"), "c.jpg": encoded("JPEG", (10, 90))} | files
    found(files)
    assert found.snapshot.results.facts.labels.problems == []
    found({"data.yaml": f"{SPLITS}nc: 1"})
    (problem,) = found.snapshot.results.facts.labels.problems
    assert problem.startswith(cause)


def test_coco_knows_its_classes_and_a_second_file_repeats_nothing(found):
    files = coco([*CASES[:2], CASES[1]])
    files["coco.json"]["annotations"][0]["category_id"] = 7
    files["coco.json"]["annotations"][1]["iscrowd"] = 1
    files["coco.json"]["annotations"][2]["bbox"][0] = 1
    files["keypoints.json"] = copy.deepcopy(files["coco.json"])
    assert found(files) == [(0, "unknown_class")]
    assert found.snapshot.results.boxes.size == 3


def test_a_box_is_odd_against_its_own_class_unless_an_edge_cuts_it(found):
    usual = [
        ("cat", (x, y, x + 12 + x % 3, y + 12)) for x in range(4, 180, 16) for y in (4, 20, 36, 52)
    ]
    odd = [("cat", (20, 30, 120, 95)), ("cat", (130, 70, 160, 75)), ("cat", (40, 96, 70, 100))]
    large = ("dog", (60, 10, 190, 90))
    assert found(coco([*odd, large, *usual])) == [(0, "odd_size"), (1, "odd_shape")]


def test_classes_that_often_overlap_are_not_one_object(found):
    outer = [(x, y, x + 20, y + 40) for x in range(2, 180, 22) for y in (4, 50)]
    inner = [(x, y, r, b - (4 if at == 0 else 9)) for at, (x, y, r, b) in enumerate(outer)]
    boxes = [*(("cat", box) for box in outer), *(("dog", box) for box in inner)]
    assert found(coco(boxes)) == []
    assert found(coco([boxes[0], boxes[len(outer)]])) == [(0, "two_classes"), (1, "two_classes")]


def test_an_entry_that_gives_no_box_among_boxes_is_a_problem(found, tmp_path):
    def problems(files):
        found(files)
        for name in files:
            (tmp_path / "set" / name).unlink()
        return found.snapshot.results.facts.labels.problems

    files = coco(CASES[:3])
    del (
        files["coco.json"]["annotations"][1]["bbox"],
        files["coco.json"]["annotations"][2]["category_id"],
    )
    assert problems(files) == [
        "coco.json: annotations[1] has no bbox. Give it one.",
        "coco.json: annotations[2] has no category_id. Give it one.",
    ]
    text = voc(CASES[:1])["a.xml"].replace("</size>", "</size><object><name>x</name></object>")
    assert problems({"a.xml": text}) == ["a.xml: object 1 has no <bndbox>. Give it one."]
    (problem,) = problems({"a.txt": f"# by hand\n{BOX}", "data.yaml": f"{SPLITS}nc: 1"})
    assert problem.startswith("a.txt, line 1: Ultralytics refuses")
