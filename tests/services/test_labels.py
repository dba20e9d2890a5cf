import csv
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

import layouts
from labelled_sets import mask, png, written
from layouts import encoded, picture
from pixsift.review.filters import ImageFilter
from pixsift.services.datasets import dataset_state
from pixsift.services.exports import export_of, write_folder
from pixsift.services.labels import annotations_of, boxes_of, recognised
from pixsift.services.pictures import Pictures
from sample_sets import photos, save
from servers import Scanned
from stores import scan, summary_csv


def write_yolo(root, labels):
    """Each image has a photograph's number and the text of its label file, or None."""
    root.mkdir()
    (root / "data.yaml").write_text("names: [cat, dog]\ntrain: images/train\nval: images/val\n")
    for name, (photo, text) in labels.items():
        save(photos()[photo], root / "images" / f"{name}.jpg")
        if text is not None:
            (root / "labels" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "labels" / f"{name}.txt").write_text(text)
    return root


def rows_of(workspace, review):
    text = summary_csv(workspace, review.dataset_id).decode("utf-8-sig")
    return {
        row["path"].removeprefix("images/")[:-4]: row for row in csv.DictReader(io.StringIO(text))
    }


def holding(rows, column):
    return {path for path, row in rows.items() if row[column] == "true"}


def test_a_scan_finds_leaks_and_boxes_that_differ(workspace, tmp_path):
    box, near, far = "0 0.5 0.5 0.2 0.2", "0 0.505 0.5 0.2 0.2", "0 0.2 0.2 0.2 0.2"
    labels = {
        "train/leak": (0, box),
        "val/leak": (0, near),
        "train/here": (1, box),
        "train/there": (1, far),
        "train/bare": (2, None),
        "train/ground": (2, ""),
        "train/both": (3, f"{box}\n1 0.3 0.3 0.1 0.1"),
    }
    review = scan(workspace, write_yolo(tmp_path / "set", labels), embeddings=False)
    rows, snapshot = rows_of(workspace, review), review.snapshot()
    assert holding(rows, "is_leakage_issue") == {"train/leak", "val/leak"}
    assert holding(rows, "is_label_conflict_issue") == {"train/here", "train/there"}
    assert (rows["train/both"]["label"], rows["val/leak"]["split"]) == ("cat;dog", "val")
    going = {path for path, stays in zip(rows, snapshot.verdict.stays, strict=True) if not stays}
    assert going == {"train/leak", "train/bare"}
    assert recognised(snapshot.results).unannotated == 1


def test_a_rescan_follows_a_changed_label_file_and_an_owners_correction(workspace, tmp_path):
    root = write_yolo(tmp_path / "set", {"train/a": (0, "0 0.5 0.5 0.2 0.2")})
    scan(workspace, root, embeddings=False)
    (root / "labels/train/a.txt").write_text("1 0.5 0.5 0.25 0.25")
    for _ in range(2):
        assert (
            rows_of(workspace, scan(workspace, root, embeddings=False))["train/a"]["label"] == "dog"
        )
    assert (
        "label"
        not in rows_of(workspace, scan(workspace, root, embeddings=False, labels="none"))["train/a"]
    )


def test_a_mask_is_not_scanned_and_follows_its_image(workspace, tmp_path):
    save(photos()[0], tmp_path / "set/images/a.jpg")
    (tmp_path / "set/masks").mkdir()
    (tmp_path / "set/masks/a.png").write_bytes(png(np.pad(np.ones((20, 20), np.uint8), 20)))
    results = scan(workspace, tmp_path / "set", embeddings=False).snapshot().results
    assert results.paths == ["images/a.jpg"]
    assert annotations_of(results).companions_of(results.paths) == {"masks/a.png"}


def test_boxes_on_the_stored_pixels_turn_with_the_exif_orientation(workspace, tmp_path):
    root, exif = tmp_path / "set", Image.Exif()
    root.mkdir()
    exif[0x0112] = 6  # Shown after a quarter turn clockwise, which takes top left to top right.
    photos()[0].resize((200, 100)).save(root / "a.jpg", exif=exif)
    (root / "a.xml").write_text(
        "<annotation><size><width>200</width><height>100</height></size><object><name>cat</name>"
        "<bndbox><xmin>0</xmin><ymin>0</ymin><xmax>100</xmax><ymax>25</ymax></bndbox>"
        "</object></annotation>"
    )
    review = scan(workspace, root, embeddings=False)
    dataset = dataset_state(workspace, review.dataset_id).dataset
    (box,) = boxes_of(Pictures(workspace, dataset, review.snapshot().results), 0)
    assert box[1:] == pytest.approx((0.75, 0, 1, 0.5))


@pytest.mark.parametrize(
    ("folders", "chosen", "classes", "conflicts"),
    [
        ({"cat": [0, 1], "dog": [2, 3], "old": [0, 1, 2, 3]}, None, ["cat", "dog"], 0),
        ({"cat": range(10), "dog": range(10, 20), "old": range(21)}, None, ["cat", "dog"], 0),
        ({"new": [0, 1], "old": [0, 1]}, None, [], 0),
        ({"cat": [0, 1], "dog": [0, 1]}, True, ["cat", "dog"], 4),
        ({"cat": [0, 1, 3], "dog": [1, 2], "fox": [0]}, None, ["cat", "dog", "fox"], 4),
    ],
)
def test_a_folder_of_nothing_but_copies_is_no_class_unless_the_owner_says_so(
    workspace, tmp_path, folders, chosen, classes, conflicts
):
    for folder, numbers in folders.items():
        for number in numbers:
            save(photos()[number], tmp_path / "set" / folder / f"{number}.jpg")
    found = scan(workspace, tmp_path / "set", embeddings=False, folders_are_classes=chosen)
    assert recognised(found.snapshot().results).classes == classes
    assert found.snapshot().label_conflict.sum() == conflicts


def test_an_image_with_only_a_mask_is_not_called_a_background(client, tmp_path):
    for number in range(3):
        save(photos()[number], tmp_path / f"set/images/{number}.jpg")
    written(tmp_path / "set", "", {"masks/0.png": mask(), "labels/1.txt": ""})
    scanned = Scanned(client, tmp_path / "set")
    pages = [
        client.get(f"/datasets/{scanned.review.dataset_id}/images/{number}/facts").text
        for number in scanned.ids("images/0.jpg", "images/1.jpg", "images/2.jpg")
    ]
    words = [re.findall("A mask|Background|Not annotated", page) for page in pages]
    assert words == [["A mask"], ["Background"], ["Not annotated"]]


def test_copies_with_different_captions_both_stay(workspace, tmp_path):
    names = ["txt", "caption", "column", "coco", "alike", "bare"]
    for number, name in enumerate(names):
        for copy in "12":
            save(photos()[number], tmp_path / f"set/{name}{copy}.jpg")
    images = [{"id": n, "file_name": f"coco{n}.jpg"} for n in (1, 2)]
    captions = [{"image_id": n, "caption": f"{n} cats"} for n in (1, 2)]
    files = {
        "metadata.csv": "file_name,text\ncolumn1.jpg,a cat\ncolumn2.jpg,a dog\n",
        "captions.json": {"images": images, "annotations": captions},
        "alike1.txt": "a cat\r\n",
        "alike2.txt": "a cat",
        "bare2.txt": "a cat",
    } | {f"{kind}{n}.{kind}": f"{n} cats" for kind in ("txt", "caption") for n in (1, 2)}
    snapshot = scan(workspace, written(tmp_path / "set", "", files), embeddings=False).snapshot()
    going = np.compress(~snapshot.verdict.stays, snapshot.results.paths)
    assert going.tolist() == ["alike2.jpg", "bare1.jpg"]


def staying(review):
    snapshot = review.snapshot()
    return set(np.compress(snapshot.verdict.stays, snapshot.results.paths).tolist())


def test_an_annotated_copy_does_not_give_way_to_a_bare_one_in_val(workspace, tmp_path):
    root = write_yolo(tmp_path / "set", {"train/a": (0, "0 .5 .5 .2 .2"), "val/a": (0, None)})
    assert len(staying(scan(workspace, root, embeddings=False))) == 2


def test_no_copy_goes_while_a_label_file_cannot_be_read(workspace, tmp_path):
    files = {"a.jpg": picture(0), "t.jpg": picture(0)}
    text = "path,split\na.jpg,{}train\nt.jpg,test\n"
    root = written(tmp_path / "set", "", files | {"labels.csv": text.format('"')})
    assert staying(scan(workspace, root, embeddings=False)) == {"a.jpg", "t.jpg"}
    written(root, "", {"labels.csv": text.format("")})
    assert staying(scan(workspace, root, embeddings=False)) == {"t.jpg"}


def test_an_input_and_its_target_stay_or_go_together(workspace, tmp_path):
    files = layouts.super_resolution(range(20))
    black = encoded(Image.new("RGB", layouts.SIZE), "JPEG")
    files |= {"scharf/0001.jpg": black, "weich/0002x2.jpg": b"broken", "weich/0003x2.jpg": black}
    # The same pair twice, and the same picture with another partner.
    files |= {"scharf/0020.jpg": picture(4), "weich/0020x2.jpg": files["weich/0004x2.jpg"]}
    files |= {"scharf/0021.jpg": picture(5), "weich/0021x2.jpg": files["weich/0006x2.jpg"]}
    stay = staying(scan(workspace, written(tmp_path / "set", "", files), embeddings=False))
    assert sorted(files.keys() - stay) == [
        *(f"scharf/{n:04}.jpg" for n in (1, 2, 20)),
        *(f"weich/{n:04}x2.jpg" for n in (1, 2, 20)),
    ]


def test_a_file_that_names_an_excluded_image_is_copied_and_named(workspace, tmp_path):
    files = {"a.jpg": picture(0), "b.jpg": b"broken", "x.md": "See a.jpg", "y.md": "See b.jpg"}
    review = scan(workspace, written(tmp_path / "set", "", files), embeddings=False)
    export = export_of(workspace, review.dataset_id, "me")
    assert export.cautions()[0].endswith("copied as they are: y.md.")
    write_folder(export, out := tmp_path / "out")
    assert json.loads((out / "export.json").read_text())["not_rewritten"] == ["y.md"]
    assert sorted(path.name for path in (out / "dataset").iterdir()) == ["a.jpg", "x.md", "y.md"]


def test_a_filtered_export_keeps_pairs_whole(workspace, tmp_path):
    root = written(tmp_path / "set", "", layouts.hugging_face(range(4)))
    review = scan(workspace, root, embeddings=False)
    export = export_of(workspace, review.dataset_id, "me", ImageFilter(label="tea"))
    assert export.names(export.rows) == [
        f"train/{name}.jpg" for name in ("0000", "0002", "s/7x", "s/9x")
    ]
