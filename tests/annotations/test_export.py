import io
import json
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
import supervision as sv
from pycocotools.coco import COCO as CocoReader

import layouts
from labelled_sets import COCO, VOC, YOLO, mask, read, written
from pixsift.annotations import read_annotations, write_dataset
from pixsift.errors import ConflictError, ForbiddenError, InvalidInputError
from pixsift.output.folder import OutputFolder
from pixsift.output.sinks import ZipSink
from pixsift.sources.folders import list_folder
from pixsift.sources.source import FolderSource


def contents(folder):
    files = filter(os.path.isfile, folder.rglob("[!.]*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(params=["links", "copies", "zip"])
def export(request, tmp_path):
    def run(root, keep):
        found, out = read_annotations(FolderSource(root), list_folder(root)), tmp_path / "out"
        before, kept = contents(root), keep(found.paths)
        if request.param == "zip":
            write_dataset((sink := ZipSink()).sink("set"), FolderSource(root), found, kept)
            zipfile.ZipFile(io.BytesIO(b"".join(sink))).extractall(out)
        else:
            for name in ("earlier", "set"):
                with OutputFolder(out, root) as folder:
                    write_dataset(
                        folder.sink(name, request.param == "copies"),
                        FolderSource(root),
                        found,
                        kept,
                    )
        assert contents(root) == before
        return out / "set"

    return run


def first(paths):
    return paths[:1]


def every_other(paths):
    return paths[::2]


def boxes_of(dataset):
    return {
        os.path.split(path)[1]: (found.xyxy.tolist(), [dataset.classes[i] for i in found.class_id])
        for path, found in sorted(dataset.annotations.items())
    }


def test_pycocotools_loads_the_kept_images_with_every_field(export, image_set):
    root, name = image_set("annotated/coco"), "annotations/instances_train2017.json"
    out = export(root, every_other)
    before, after = CocoReader(root / name), CocoReader(out / name)
    names = sorted(image["file_name"] for image in before.imgs.values())[::2]
    assert sorted(path.name for path in (out / "train2017").iterdir()) == names
    images = [image for image in before.dataset["images"] if image["file_name"] in names]
    ids = {image["id"] for image in images}
    kept = [entry for entry in before.dataset["annotations"] if entry["image_id"] in ids]
    assert after.dataset == before.dataset | {"images": images, "annotations": kept}


def load_yolo(root):
    folders = (root / "images/train2017", root / "labels/train2017", root / "config.yaml")
    return boxes_of(sv.DetectionDataset.from_yolo(*map(str, folders)))


def load_voc(root):
    folders = (root / "JPEGImages", root / "Annotations")
    return boxes_of(sv.DetectionDataset.from_pascal_voc(*map(str, folders)))


@pytest.mark.parametrize(("name", "load"), [("yolo", load_yolo), ("voc", load_voc)])
def test_supervision_loads_the_kept_images_with_their_boxes(export, image_set, name, load):
    root = image_set(f"annotated/{name}")
    assert list(load(export(root, every_other)).items()) == list(load(root).items())[::2]


def test_boxes_are_those_that_supervision_reads(image_set):
    root = image_set("annotated/voc")
    found = read_annotations(FolderSource(root), list_folder(root))
    for row, (corners, labels) in enumerate(load_voc(root).values()):
        assert [box.label for box in found.boxes(row)] == labels
        own = np.multiply([box[1:] for box in found.boxes(row)], [640, 480] * 2)
        assert np.abs(own - corners).max() < 1.01  # supervision counts pixels from 1.


def test_data_yaml_and_its_lists_point_only_at_the_export(export, tmp_path):
    root = tmp_path / "set"
    rest = "test: /elsewhere/test\nnames: {0: 'no'}  # é\nflip_idx: [0]\ndownload: get.sh"
    files = {
        "data.yaml": f"path: {root} # here\ntrain: ../train/images\nval: [{root}/val.txt]\n{rest}",
        "val.txt": f"{root}/v/images/b.jpg\r\nv/images/c.jpg\r\nv/images/d.jpg\r\n",
        "v/labels/b.txt": YOLO,
        "v/labels/d.txt": YOLO,
    }
    written(root, "train/images/a.jpg v/images/b.jpg v/images/c.jpg v/images/d.jpg", files)
    out = contents(export(root, lambda paths: paths[:3]))
    assert out["data.yaml"].decode() == "train: train/images\nval: [val.txt]\n" + rest
    assert out["val.txt"] == b"./v/images/b.jpg\r\n./v/images/c.jpg\r\n"
    assert [name for name in out if "labels" in name] == ["v/labels/b.txt"]


def test_masks_image_sets_and_a_second_format_follow_the_images(export, tmp_path):
    files = {"ImageSets/Main/cat_train.txt": "a  1\nb -1\n", "coco.json": COCO}
    for name in "ab":
        files |= {f"Annotations/{name}.xml": VOC, f"SegmentationClass/{name}.png": mask()}
    out = contents(
        export(written(tmp_path / "set", "JPEGImages/a.jpg JPEGImages/b.jpg", files), first)
    )
    assert out.pop("ImageSets/Main/cat_train.txt") == b"a  1\n"
    kept = {"images": COCO["images"][::2]}  # The third was never there, so it was not left out.
    assert json.loads(out.pop("coco.json")) == COCO | kept
    assert set(out) == {"Annotations/a.xml", "JPEGImages/a.jpg", "SegmentationClass/a.png"}


def test_a_list_loses_only_the_rows_of_excluded_images(export, tmp_path):
    root, start = tmp_path / "set", '\ufeffpath;label;note\r\na.jpg;007;"x;\r\ny"\r\n'
    rows = [{"file_name": "a.jpg", "text": "é"}, {"file_name": "b.jpg"}]
    files = {
        "x.csv": f'{start}b.jpg;1;"\r\n"\r\n{root}/a.jpg;2;\r\n',
        "metadata.jsonl": "\n".join(map(json.dumps, rows)),
    }
    out = export(written(root, "a.jpg b.jpg", files), first)
    assert (out / "x.csv").read_bytes().decode() == f"{start}a.jpg;2;\r\n"
    assert pd.read_json(out / "metadata.jsonl", lines=True).to_dict("records") == rows[:1]


def test_a_document_that_broke_after_the_scan_stops_the_export(tmp_path):
    found = read(root := tmp_path / "set", "a.jpg", {"x.json": COCO})
    (root / "x.json").write_text("{")
    with pytest.raises(ConflictError, match=r"x\.json"), OutputFolder(tmp_path / "out") as folder:
        write_dataset(folder.sink("set"), FolderSource(root), found, ["a.jpg"])
    assert contents(tmp_path / "out") == {}


def test_a_zip_comes_in_pieces_and_is_unreadable_until_the_last(tmp_path):
    (tmp_path / "a").write_bytes(data := os.urandom(5 * 2**20))
    (sink := ZipSink()).place(FolderSource(tmp_path), ["a"])
    pieces = list(sink)
    assert len(pieces) >= 5 and not zipfile.is_zipfile(io.BytesIO(b"".join(pieces[:-1])))
    assert zipfile.ZipFile(io.BytesIO(b"".join(pieces))).read("a") == data


def test_a_zip_refuses_names_it_cannot_hold_and_links_to_elsewhere(tmp_path):
    root = written(tmp_path, "secret.jpg set/a.jpg") / "set"
    (root / "b.jpg").symlink_to("../secret.jpg")
    with pytest.raises(InvalidInputError, match="not UTF-8"):
        ZipSink().place(FolderSource(root), ["\udcff.jpg"])
    (sink := ZipSink([root])).place(FolderSource(root), ["b.jpg"])
    with pytest.raises(ForbiddenError):
        list(sink)


@pytest.mark.parametrize("layout", [layouts.hugging_face, layouts.hugging_face_parquet])
def test_hugging_faces_datasets_loads_the_rows_that_stay(export, tmp_path, monkeypatch, layout):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    import datasets

    staying = [0, 3, 5]
    root = written(tmp_path / "set", "", layout(layouts.NUMBERS))
    out = export(root, lambda paths: layout(staying).keys() & set(paths))
    splits = datasets.load_dataset("imagefolder", data_dir=str(out), cache_dir=str(tmp_path / "c"))
    rows = [row for split in splits.values() for row in split]
    assert sorted(row["label"] for row in rows) == ["café", "café", "tea"]
    assert {row[key].size for row in rows for key in row.keys() - {"label"}} == {layouts.SIZE}
