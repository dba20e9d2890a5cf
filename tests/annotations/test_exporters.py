"""Datasets as annotation tools and competitions lay them out."""

import io
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw

from labelled_sets import BOX, COCO, VOC, YOLO, read, written
from pixsift.annotations import SPLITS, upright_boxes


def jpeg(image, **options):
    file = io.BytesIO()
    image.save(file, "JPEG", **options)
    return file.getvalue()


RECTANGLE = {"x": 25, "y": 25, "width": 25, "height": 50, "rectanglelabels": ["cat"]}
LAYOUTS = {
    "roboflow coco": ("valid/a.jpg valid/b.jpg", {"valid/_annotations.coco.json": COCO}),
    "roboflow darknet": ("valid/a.jpg", {"valid/a.txt": YOLO, "valid/_darknet.labels": "cat"}),
    "roboflow yolo": (
        "valid/images/a.jpg",
        {
            "valid/labels/a.txt": YOLO,
            "data.yaml": "train: ../train/images\nval: ../valid/images\nnc: 1\nnames: ['cat']",
        },
    ),
    "cvat yolo": (
        "obj_valid_data/a.jpg",
        {
            "obj_valid_data/a.txt": YOLO,
            "obj.names": "cat\n",
            "valid.txt": "data/obj_valid_data/a.jpg\n",
        },
    ),
    "cvat coco": ("images/Validation/a.jpg", {"annotations/instances_Validation.json": COCO}),
    "label studio coco": (
        "val/images/a.jpg",
        {"val/result.json": json.dumps(COCO).replace("a.jpg", "../../media/upload/1/a.jpg")},
    ),
    "labelimg with a count of classes": (
        "val/a.jpg",
        {"val/a.txt": YOLO, "classes.txt": "cat\n", "data.yaml": "nc: 1\ntrain:\nval: val"},
    ),
    "coco through pandas": (
        "val/a.jpg",
        {"x.json": re.sub(r'(_id": \d)', r"\1.0", json.dumps(COCO))},
    ),
    "open images": (
        "val/a.jpg",
        {"x.csv": "ImageID,LabelName,XMin,XMax,YMin,YMax\na,cat,0.25,0.5,0.25,0.75"},
    ),
    "hugging face, an object at a time": (
        "val/a.jpg",
        {
            "val/metadata.jsonl": json.dumps(
                {"file_name": "a.jpg", "objects": [{"bbox": [10, 5, 10, 10], "category": "cat"}]}
            )
        },
    ),
    "cvat xml": (
        "images/a.jpg",
        {
            "annotations.xml": '<annotations><image name="a.jpg" subset="Validation" width="40" '
            'height="20"><polygon label="cat" points="10,5;20,15;12,9"/></image></annotations>'
        },
    ),
    "dlib": (
        "a.jpg",
        {
            "validation.xml": "<dataset><images><image file='a.jpg'><box top='5' left='10' "
            "width='10' height='10'><label>cat</label></box></image></images></dataset>"
        },
    ),
    "keras yolo": (
        "valid/a.jpg",
        {"valid/_annotations.txt": "a.jpg 10,5,20,15,1\n", "valid/_classes.txt": "dog\ncat"},
    ),
    "retinanet": ("valid/a.jpg", {"valid/_annotations.csv": "a.jpg,10,5,20,15,cat\n"}),
    "create ml": (
        "valid/a.jpg",
        {
            "valid/_annotations.createml.json": '[{"image": "a.jpg", "annotations": [{"label": '
            '"cat", "coordinates": {"x": 15, "y": 10, "width": 10, "height": 10}}]}]'
        },
    ),
    "label studio csv": (
        "val/a.jpg",
        {
            "result.csv": 'id,image,label\n1,/data/upload/1/a.jpg,"[{}]"'.format(
                json.dumps(RECTANGLE).replace('"', '""')
            )
        },
    ),
    "label studio json": (
        "val/a.jpg",
        {
            "project.json": json.dumps(
                [{"data": {"image": "/a.jpg"}, "annotations": [{"result": [{"value": RECTANGLE}]}]}]
            )
        },
    ),
    "ultralytics ndjson": (
        "a.jpg",
        {
            "x.ndjson": '{"type": "dataset", "path": ".", "class_names": {"0": "cat"}}\n{"file": '
            '"a.jpg", "split": "val", "annotations": {"boxes": [[0, 0.375, 0.5, 0.25, 0.5]]}}'
        },
    ),
    "yolo in a folder of any name": ("val/a.jpg", {"boxen/a.txt": YOLO, "classes.txt": "cat"}),
    "voc with a doctype": ("val/a.jpg", {"val/a.xml": "<!DOCTYPE annotation>" + VOC}),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_an_exporters_layout_gives_the_box_its_class_and_its_split(tmp_path, name):
    found = read(tmp_path, *LAYOUTS[name])
    assert (found.boxes(0), SPLITS[found.split[0]], found.problems) == ([BOX], "val", [])


@pytest.mark.parametrize(
    ("line", "config"),
    [
        ("0 .375 .5 .25 .5 .9", ""),  # A confidence.
        ("0 .25 .25 .5 .25 .5 .75 .25 .75", ""),  # An oriented box.
        ("0 .25 .25 .5 .25 .5 .75 .25 .75 .9", ""),  # With its confidence.
        ("0 .375 .5 .25 .5 .3 .3 2", ""),  # Keypoints.
        ("0 .375 .5 .25 .5 .3 .3 2 0 0 0", ""),
        ("0 .375 .5 .25 .5 .3 .3 .4 .4", "kpt_shape: [2, 2]"),
    ],
)
def test_every_kind_of_yolo_line_gives_the_box_around_its_object(tmp_path, line, config):
    config = f"train: train\nval: val\nnames: [cat]\n{config}"
    found = read(tmp_path, "train/a.jpg val/b.jpg", {"train/a.txt": line, "data.yaml": config})
    assert (found.boxes(0), found.problems) == ([BOX], [])


def test_a_column_for_each_class_gives_labels(tmp_path):
    text = "filename, Tabby Cat, dog\na.jpg, 1, 0\nb.jpg, 1.0, 1\nc.jpg, 0, 0\n"
    found = read(tmp_path, "a.jpg b.jpg c.jpg", {"_classes.csv": text})
    assert list(map(found.labels, range(3))) == [["Tabby Cat"], ["Tabby Cat", "dog"], []]
    assert found.annotated.all()


@pytest.mark.parametrize(
    ("name", "titles", "choice", "classes"),
    [
        ("labels.csv", "blurry,seen", {}, ["cat", "dog"]),
        ("quality.csv", "blurry,seen", {"folders_are_classes": False}, []),
        ("labels.csv", "train,test", {"folders_are_classes": False}, []),
        ("quality.csv", "blurry,seen", {"format": "list"}, ["blurry", "seen"]),
    ],
)
def test_columns_of_0_and_1_are_the_last_resort_for_labels(tmp_path, name, titles, choice, classes):
    files = {name: f"path,{titles}\ncat/a.jpg,1,0\ndog/b.jpg,0,1\n"}
    assert (
        read(tmp_path, "cat/a.jpg cat/c.jpg dog/b.jpg dog/d.jpg", files, **choice).classes
        == classes
    )


def test_columns_of_other_numbers_are_no_classes(tmp_path):
    text = "filename,ok,count\na.jpg,1,0\nb.jpg,1,2\n"
    assert read(tmp_path, "a.jpg b.jpg", {"labels.csv": text}).summary == "No labels."


def test_the_placeholders_of_a_sample_submission_are_no_labels(tmp_path):
    files = {"train.csv": "id,label\na,cat", "sample_submission.csv": "id,label\nb,0"}
    found = read(tmp_path, "test/b.jpg train/a.jpg", files)
    assert (found.classes, found.unannotated()) == (["cat"], ["test/b.jpg"])
    assert set(found.documents) == set(files)


def test_a_lists_boxes_lie_on_the_upright_picture_when_it_gives_no_size(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    row = {"file_name": "a.jpg", "objects": {"bbox": [[10, 5, 10, 10]], "category": ["cat"]}}
    files = {"a.jpg": jpeg(Image.new("L", (20, 40)), exif=exif), "metadata.jsonl": json.dumps(row)}
    assert upright_boxes(read(tmp_path, "", files), 0, (20, 40, 6)) == [BOX]


def test_a_mask_saved_as_jpeg_belongs_to_its_image_but_a_dark_photograph_does_not(tmp_path):
    drawn = Image.new("L", (200, 160))
    ImageDraw.Draw(drawn).ellipse((31, 27, 150, 141), fill=255)
    dark = Image.fromarray(np.random.default_rng(0).integers(0, 24, (160, 200), np.uint8))
    files = {"masks/a.jpg": jpeg(drawn, quality=75), "masks/b.jpg": jpeg(dark)}
    assert read(tmp_path, "images/a.jpg images/b.jpg", files).masks == ["masks/a.jpg"]


def test_a_dataset_without_annotation_files_loads_no_parser(tmp_path):
    program = (
        "import pathlib, sys\n"
        "from pixsift.annotations import read_annotations\n"
        "from pixsift.sources.source import FolderSource\n"
        "source = FolderSource(pathlib.Path(sys.argv[1]))\n"
        "print(read_annotations(source, source.list()).paths)\n"
        "print({'msgspec', 'yaml', 'xml.etree.ElementTree'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, written(tmp_path, "a.jpg")]
    assert subprocess.check_output(command, text=True) == "['a.jpg']\nset()\n"


def test_a_decimal_comma_is_read_and_what_could_be_thousands_is_reported(tmp_path):
    rows = ["path;label;xmin;ymin;xmax;ymax", "a.jpg;cat;10,0;5;20,00;15", "a.jpg;cat;1,100;1;2;2"]
    found = read(tmp_path, "a.jpg", {"x.csv": "\n".join([*rows, "a.jpg;cat;;1;2;2"])})
    assert found.boxes(0) == [BOX]
    assert [problem[:13] for problem in found.problems] == ["x.csv, line 3", "x.csv, line 4"]


def test_images_of_one_name_in_many_folders_are_told_apart(tmp_path):
    paths = [f"frames/item{number}/rgb/0.jpg" for number in range(9)]
    text = "path,label\n" + "".join(f"/home/me/{path},{at}\n" for at, path in enumerate(paths))
    found = read(tmp_path, " ".join(paths), {"x.csv": text})
    assert [found.labels(row) for row in range(9)] == [[str(row)] for row in range(9)]


def test_voc_files_of_one_name_go_by_their_folders(tmp_path):
    files = {f"Annotations/{name}/0.xml": VOC.replace("cat", name) for name in ("s1", "s10")}
    found = read(tmp_path, "Data/s1/0.jpg Data/s10/0.jpg", files)
    assert (found.labels(0), found.labels(1), found.orphans) == (["s1"], ["s10"], [])


def test_each_of_many_exported_tasks_annotates_its_own_frames(tmp_path):
    tasks = ["t1", "t10", "t2", "t3", "t4", "t5"]
    files = {f"{t}/annotations/x.json": json.dumps(COCO).replace('"cat"', f'"{t}"') for t in tasks}
    found = read(tmp_path, " ".join(f"{task}/images/a.jpg" for task in tasks), files)
    assert [found.labels(row) for row in range(6)] == [[task] for task in tasks]


@pytest.mark.parametrize("name", ["special/products", "special/receipts"])
def test_jpegs_on_white_in_a_masks_place_stay_images(tmp_path, image_set, name):
    for number, path in enumerate(sorted(image_set(name).glob("*.jpg"))[:12]):
        written(tmp_path, f"{number}/a.png", {f"{number}/a_label.jpg": path.read_bytes()})
    assert read(tmp_path).masks == []
