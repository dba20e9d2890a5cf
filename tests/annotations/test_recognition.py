import json
import random

import numpy as np
import pytest

from labelled_sets import BOX, COCO, VOC, YOLO, mask, photograph, png, read, written
from pixsift.annotations import (
    SPLITS,
    Annotations,
    Choice,
    annotations_stamp,
    read_annotations,
    still_skipped,
    write_dataset,
)
from pixsift.decoding.images import read_picture
from pixsift.output.sinks import ZipSink
from pixsift.sources.folders import list_folder
from pixsift.sources.source import FolderSource


def described(found):
    return " ".join(
        f"{SPLITS[split]}:{'+'.join(found.labels(row))}" for row, split in enumerate(found.split)
    )


@pytest.mark.parametrize(
    ("folders", "expected"),
    [
        ("cat dog", ":cat :dog"),
        ("0 1", ":0 :1"),
        ("Train/cat Train/dog Validation/cat", "train:cat train:dog val:cat"),
        ("data/test data/train/cat/images data/train/dog/images", "test: train:cat train:dog"),
        ("bus test_tube train", ":bus :test_tube :train"),
        ("train/bus train/train val/train", "train:bus train:train val:train"),
        ("seg_test/seg_test/a seg_train/seg_train/b", "test:a train:b"),
        ("cat/test cat/train dog/train", "test:cat train:cat train:dog"),
        ("test/test train/train", "test: train:"),
        ("images/train2017 images/val2017", "train: val:"),
        ("train/images valid/images", "train: val:"),
        ("images", ":"),
        ("holiday", ":"),
        ("raw resized", ": :"),
        ("2023-01-05 2024/03", ": :"),
        ("DCIM/100CANON DCIM/101CANON", ": :"),
        ("batch_1 batch_2", ": :"),
        ("00000 00001", ": :"),
        ("training_data/test training_data/train", "test: train:"),
        ("test_set/train/cat test_set/train/dog test_set/val/cat", "train:cat train:dog val:cat"),
        ("cooked raw", ":cooked :raw"),
        ("train/forged train/original val/original", "train:forged train:original val:original"),
        (".readme photos_2", ": :"),
        ("new used", ":new :used"),
        ("new/cat raw/cat raw/dog", ":cat :cat :dog"),
    ],
)
def test_folders_give_splits_and_classes_only_where_they_mean_them(tmp_path, folders, expected):
    found = read(tmp_path, " ".join(f"{f}/a.jpg {f}/b.jpg" for f in folders.split()))
    assert described(found).split()[::2] == expected.split()


def test_the_user_can_correct_what_was_recognised(tmp_path):
    files = {"2023/a.txt": YOLO, "labels.csv": "path,label\n2023/a.jpg,x\n2024/b.jpg,y"}
    assert described(read(tmp_path, "2023/a.jpg 2024/b.jpg", files)) == ":x :y"
    assert described(read(tmp_path, format="yolo")) == ":0 :"
    assert described(read(tmp_path, format="none")) == ": :"
    assert described(read(tmp_path, format="none", folders_are_classes=True)) == ":2023 :2024"
    other = read(tmp_path / "o", "a/1.jpg a/2.jpg b/1.jpg", folders_are_classes=False)
    assert other.summary == "No labels."


def test_coco_gives_boxes_backgrounds_orphans_and_bare_images(tmp_path):
    files = {"annotations/instances_val.json": COCO, "annotations/keypoints_val.json": COCO}
    found = read(tmp_path, "train/a.jpg val/a.jpg val/b.jpg", files | {"package.json": "{"})
    assert [found.boxes(row) for row in range(3)] == [[], [BOX], []]
    assert found.unannotated() == ["train/a.jpg"]
    assert (found.orphans[0], found.problems) == ("annotations/instances_val.json: gone.jpg", [])
    assert found.summary == "COCO JSON: 2 of 3 images annotated, 1 class, 1 box; train 1, val 2."
    assert still_skipped(list_folder(tmp_path), found) == {".json": 1}


def test_yolo_gives_boxes_polygons_and_backgrounds(tmp_path):
    files = {
        "data.yaml": "path: C:\\sets\\x\ntrain: images\\one\nval: lists/v.txt\nnames: [cat, no]",
        "lists/v.txt": "/home/x/images/two/c.jpg\n",
        "labels/one/a.txt": YOLO,
        "labels/one/b.txt": "",
        "labels/one/gone.txt": YOLO,
        "labels/two/c.txt": "1 0.25 0.25 0.5 0.25 0.5 0.75",
    }
    images = "images/one/a.jpg images/one/b.png images/two/c.jpg images/two/d.jpg"
    found = read(tmp_path, images, files)
    assert described(found) == "train:cat train: val:no :"
    assert (found.boxes(0), found.boxes(2)) == ([BOX], [("no", *BOX[1:])])
    assert (found.unannotated(), found.orphans) == (["images/two/d.jpg"], ["labels/one/gone.txt"])
    assert found.companions(1) == ["labels/one/b.txt"]


def test_one_folder_named_for_both_train_and_val_is_train_and_is_reported(tmp_path):
    found = read(tmp_path, "images/a.jpg", {"data.yaml": "train: images\nval: images\nnc: 1"})
    assert described(found) == "train:" and "more than one split" in found.problems[0]


def test_captions_are_companions_and_not_labels(tmp_path):
    found = read(tmp_path, "a.jpg", {"a.txt": "2 cats on a mat", "a.json": "{}", "README.txt": "x"})
    assert (found.format, found.problems, found.companions(0)) == ("none", [], ["a.json", "a.txt"])


def test_voc_gives_boxes_and_its_image_sets_give_splits(tmp_path):
    files = {
        "Annotations/a.xml": VOC,
        "Annotations/b.xml": VOC.replace("40", "0"),
        "Annotations/gone.xml": VOC,
        "ImageSets/Main/train.txt": "a\n",
        "ImageSets/Main/val.txt": "b\n",
        "ImageSets/Main/trainval.txt": "a\nb\n",
        "ImageSets/Main/train_val.txt": "b -1\n",
    }
    found = read(tmp_path, "JPEGImages/a.jpg JPEGImages/b.jpg", files)
    assert (described(found), found.boxes(0), found.boxes(1)) == ("train:cat val:cat", [BOX], [BOX])
    assert (found.orphans, found.problems) == (["Annotations/gone.xml"], [])


def test_each_split_folder_can_have_its_own_metadata(tmp_path):
    objects = {"bbox": [[10, 5, 10, 10]], "categories": ["cat"]}
    files = {
        "test/metadata.csv": "file_name,label\na.jpg,dog\nb.jpg,dog\n",
        "train/metadata.jsonl": json.dumps({"file_name": "a.jpg", "objects": objects})
        + '\n{"file_name": "b.jpg", "labels": [1, 2]}',
    }
    found = read(tmp_path, "test/a.jpg train/a.jpg train/b.jpg", files)
    assert (described(found), found.boxes(1)) == ("test:dog train:cat train:1+2", [BOX])
    assert found.orphans == ["test/metadata.csv, line 3: b.jpg"]


@pytest.mark.parametrize(
    "text",
    [
        "path,label,split\nimgs/é.jpg,cat,val\n",
        "\ufeffFile Name;Label;Split\r\n\r\n;;\r\nimgs\\É.JPG; cat ;Validation\r\n",
        "My images\n\nid\tclass\tsubset\re\u0301\tcat\tvalid\r".encode("utf-16"),
        'sep=,\n"image","label","set"\n"C:\\Users\\me\\photos\\é.jpg","cat","dev"',
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    found = read(tmp_path, "imgs/é.jpg", {"mine.csv": text})
    assert (described(found), found.problems, found.orphans) == ("val:cat", [], [])


def test_a_missing_image_is_not_taken_for_its_namesake(tmp_path):
    text = "path,label\ncat/1.jpg,a\ndog/2.jpg,b\n/x/dog/2.jpg,b\n../../outside.jpg,c"
    written(tmp_path, "outside.jpg")
    found = read(
        tmp_path / "in/set", "cat/1.jpg cat/2.jpg dog/3.jpg", {"labels.csv": text}, format="list"
    )
    assert (described(found), found.orphan_count) == (":a : :", 3)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("x.json", '{"images": [\n{"file_name": "a.jpg",,', "x.json, line 2: JSON is malformed"),
        ("x.json", '{"images": [{"file_name": "a.jpg"}]}', "`id` - at `$.images[0]`"),
        ("instances.json", "", "instances.json, line 1: Input data was truncated"),
        ("x.json", json.dumps(COCO).replace("5, 10, 10", "5"), "annotations[0] is not 4 numbers"),
        ("data.yaml", "names: [a\ntrain: b: c", "data.yaml, line 2: not valid YAML"),
        ("data.yaml", "names: " + "[" * 600, "not valid YAML"),
        ("labels/a.txt", YOLO + "cat 1 1 1 1", "labels/a.txt, line 2: 'cat 1 1 1 1' is not"),
        ("labels/a.txt", YOLO + "0 nan 1 1 1", "labels/a.txt, line 2: '0 nan 1 1 1' is not"),
        ("labels/a.txt", "cat 1 1 1 1", "labels/a.txt, line 1: 'cat 1 1 1 1' is not"),
        ("labels/a.txt", "0 10 5 10 10", "line 1: the numbers are not shares"),
        ("a.xml", VOC[:-5], "a.xml, line 4: not valid XML"),
        ("a.xml", VOC.replace(">5<", ">five<"), "object 1 is not 4 numbers"),
        ("a.xml", '<!DOCTYPE a [<!ENTITY e SYSTEM "a.jpg">]>' + VOC, "entities are not read"),
        ("a.xml", ('<!DOCTYPE a [<!ENTITY e "x">]>' + VOC).encode("utf-16"), "entities are not"),
        ("x.csv", 'path,label\na.jpg,x\na.jpg,"y\na.jpg,z\n', "line 3: a quote is never closed"),
        ("metadata.csv", "who,what\nx,y", "no column names images"),
        ("metadata.jsonl", '{"file_name": "a.jpg"}\n[1', "line 2: not a JSON object"),
    ],
)
def test_a_broken_file_is_reported_with_its_line_and_cause(tmp_path, name, text, message):
    (problem,) = read(tmp_path, "a.jpg", {name: text}).problems
    assert problem.startswith(name) and message in problem


@pytest.mark.parametrize(
    ("image", "path"),
    [
        ("a.jpg", "a_mask.png"),
        ("a.jpg", "masks/a.png"),
        ("train_images/a.png", "train_masks/a.png"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png"),
        ("images/training/a.jpg", "annotations/training/a.png"),
        ("leftImg8bit/val/x/a_leftImg8bit.png", "gtFine/val/x/a_gtFine_labelIds.png"),
    ],
)
def test_a_mask_belongs_to_its_image_but_a_photograph_of_that_name_does_not(tmp_path, image, path):
    found = read(tmp_path, image, {path: mask()})
    assert (found.paths, found.masks, found.companions(0)) == ([image], [path], [path])
    assert read(tmp_path, path).paths == sorted([image, path])


def test_face_masks_and_masks_without_an_image_stay_images(tmp_path):
    drawings = ["mask/1.png", "mask/2.png", "no_mask/1.png", "other/1.png", "other/b_mask.png"]
    found = read(tmp_path, "", dict.fromkeys(drawings, mask()))
    assert (found.paths, found.classes) == (drawings, ["mask", "no_mask", "other"])


def test_one_photograph_among_many_masks_stays_an_image(tmp_path):
    files = {f"{n}_mask.png": mask() for n in range(30)} | {"9_mask.png": photograph()}
    found = read(tmp_path, " ".join(f"{n}.jpg" for n in range(30)), files)
    assert len(found.masks) == 29 and "9_mask.png" in found.paths


@pytest.mark.parametrize("name", ["special/products", "special/night", "special/receipts"])
def test_photographs_in_a_masks_place_stay_images(tmp_path, image_set, name):
    for number, path in enumerate(sorted(image_set(name).iterdir())[:12]):
        gray = read_picture(path.read_bytes()).working[..., 1]
        written(tmp_path, f"{number}/a.jpg", {f"{number}/a_mask.png": png(gray)})
    assert read(tmp_path).masks == []


def test_the_stamp_changes_with_an_annotation_file_an_image_or_the_choice(tmp_path):
    def stamp(images="", files=None, **choice):
        return annotations_stamp(list_folder(written(tmp_path, images, files)), Choice(**choice))

    first = stamp("a.jpg", {"a.txt": YOLO})
    assert stamp() == first
    assert len({first, stamp(format="voc"), stamp("", {"a.txt": ""}), stamp("b.jpg")}) == 4


def test_a_label_file_that_links_outside_the_allowed_folders_is_not_read(tmp_path):
    root = written(tmp_path, "set/a.jpg", {"secret.txt": YOLO}) / "set"
    (root / "a.txt").symlink_to("../secret.txt")
    assert read_annotations(FolderSource(root), list_folder(root, [root])).summary == "No labels."


@pytest.mark.parametrize("images", ["", "\udcff/a.jpg \udcff/b.jpg c/d.jpg"])
def test_the_record_comes_back_from_its_bytes(tmp_path, images):
    found = read(tmp_path, images, {"x.json": COCO}, folders_are_classes=True)
    again = Annotations.from_bytes(found.to_bytes())
    assert repr(again) == repr(found) and again.paths == sorted(images.split())


def test_a_split_that_is_missing_is_not_taken_for_its_parent_folder(tmp_path):
    text = "train: images/train\ntest: ../test/images\nnames: [cat]"
    found = read(tmp_path, "images/train/a.jpg", {"data.yaml": text})
    assert (described(found), found.orphans) == ("train:", ["data.yaml: test: ../test/images"])


def test_an_accent_gives_one_class_however_it_is_stored(tmp_path):
    found = read(tmp_path, "a.jpg b.jpg", {"x.csv": "path,label\na.jpg,\xe9\nb.jpg,e\u0301"})
    assert found.classes == ["\xe9"]


SOUND_FILES = {
    "coco.json": json.dumps(COCO),
    "a.xml": VOC,
    "a.txt": YOLO,
    "data.yaml": "path: .\ntrain: [train.txt]\nnames:\n  0: cat\n",
    "train.txt": "./a.jpg 1\n",
    "labels.csv": 'filename,class,xmin,ymin,xmax,ymax\n"a.jpg",cat,1,2,3,4\n',
    "metadata.jsonl": '{"file_name": "a.jpg", "objects": {"bbox": [[1, 2, 3, 4]], "label": [0]}}',
}
DAMAGE = [b"", b"1e300", b"9" * 400, b"null", b"[]", b"{}", b"\\ud800", *b'\0\xff"\n\r,:-&*./']


@pytest.mark.parametrize("name", SOUND_FILES)
def test_no_damage_to_a_file_fails_the_scan_or_the_export(tmp_path, name):
    chance, sound = random.Random(0), SOUND_FILES[name].encode()
    written(tmp_path, "a.jpg", {"b.txt": "", "labels/a.txt": YOLO})
    for _ in range(150):
        at, piece = chance.randrange(len(sound)), chance.choice(DAMAGE)
        piece = bytes([piece]) if isinstance(piece, int) else piece
        found = read(tmp_path, "", {name: sound[:at] + piece + sound[at + chance.randrange(4) :]})
        assert found.paths == ["a.jpg"] and np.isfinite(found.box_corners).all()
        write_dataset(sink := ZipSink(), FolderSource(tmp_path), found, found.paths)
        assert b"a.jpg" in b"".join(sink)
