"""Files that are not read are named before an export, and raise a doubt only where they must."""

import io
import json
from zipfile import ZipFile

import numpy as np
import pytest

import pixsift
from labelled_sets import COCO, VOC, mask, read, written
from layouts import picture
from pixsift.annotations import SPLITS, write_dataset
from pixsift.output.sinks import ZipSink
from pixsift.sources.source import FolderSource

NUMBERS = range(1, 13)
FLAT = " ".join(f"images/{n}.jpg" for n in NUMBERS)
IN_CLASSES = [f"{('cat', 'dog')[n % 2]}/{n}.jpg" for n in NUMBERS]


def lines(pattern):
    return "".join(pattern.format(n=n, odd=n % 2) + "\n" for n in NUMBERS)


def array(values):
    np.save(file := io.BytesIO(), values)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "is_in_doubt"),
    [
        ("y.txt", "cat\ndog\n" * 6, True),
        ("y.json", json.dumps([0, 1] * 6), True),
        ("y.npy", array([0, 1] * 6), True),
        ("gt/gt.txt", lines("{n},1,10,20,30,40") * 2, True),
        ("parts.txt", lines("{n} 1 0.5 0.5") * 3, False),
        ("features.npy", array(np.zeros((12, 3))), False),
    ],
)
def test_a_file_that_goes_by_position_or_id_may_name_any_image(
    tmp_path, name, content, is_in_doubt
):
    found = read(tmp_path, FLAT, {name: content})
    assert (found.unread, found.mentions.tolist()) == ([name], [[0, -1]])
    assert bool(found.doubts) == is_in_doubt


@pytest.mark.parametrize(
    ("name", "content", "is_named"),
    [
        ("classes.txt", "cat\ndog\n", False),
        ("colours.csv", "class,r,g,b\ncat,0,0,9\ndog,9,0,0\n", False),
        ("README.txt", "Pets.\nSee cat/2.jpg, or dog/1.jpg.\nFree to use.\n", True),
        ("log.json", {path: f"https://example.org/{path}" for path in IN_CLASSES}, True),
        ("index.json", {"all": [path.removesuffix(".jpg") for path in IN_CLASSES]}, True),
        ("label_encoder.pkl", b"\x80\x04cat dog", True),
    ],
)
def test_an_ordinary_file_beside_class_folders_raises_no_doubt(tmp_path, name, content, is_named):
    found = read(tmp_path, " ".join(IN_CLASSES), {name: content})
    assert (found.doubts, found.unread) == ([], [name] * is_named)


@pytest.mark.parametrize(("caption", "staying"), [("a flag", 1), ("a pilot", 2)])
def test_copies_that_differ_only_in_their_address_are_no_conflict(
    tmp_path, monkeypatch, caption, staying
):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    files = {}
    for key, text in (("001", "a flag"), ("002", caption)):
        record = {"url": f"https://example.org/{key}?s=1", "key": key, "caption": text}
        files |= {f"{key}.jpg": picture(0), f"{key}.json": record}
    assert (
        len(pixsift.scan(written(tmp_path / "crawl", "", files), embeddings=False).kept_paths)
        == staying
    )


@pytest.mark.parametrize(
    ("word", "encoding", "is_told"),
    [
        ("Käse", "cp1252", True),
        ("①良", "cp932", True),
        ("Käse", "utf-8", False),
        ("café ", "cp1252", False),
        ("正常", "shift_jis", False),
    ],
)
@pytest.mark.parametrize("name", ["labels.csv", "a.xml"])
def test_a_class_in_an_ambiguous_encoding_is_reported(tmp_path, word, encoding, is_told, name):
    text = VOC.replace("cat", word) if name == "a.xml" else f"file,label\na.jpg,{word}\n"
    found = read(tmp_path, "a.jpg", {name: text.encode(encoding)})
    told = [each for each in found.problems if each.startswith(name) and "UTF-8" in each]
    assert len(told) == is_told
    assert is_told or found.classes == [word.strip()]


def test_coco_keeps_its_bytes_whatever_its_encoding_was_taken_for(tmp_path):
    coco = COCO | {"info": {}, "categories": [{"id": 3, "name": "Käse"}]}
    data = json.dumps(coco, ensure_ascii=False).encode("cp1252")
    found = read(tmp_path, "a.jpg b.jpg", {"coco.json": data})
    write_dataset(sink := ZipSink(), FolderSource(tmp_path), found, ["a.jpg"])
    cut = json.loads(ZipFile(io.BytesIO(b"".join(sink))).read("coco.json").decode("cp1252"))
    assert (cut["categories"], len(cut["images"])) == (coco["categories"], 2)


def test_cities_are_no_classes_and_a_small_one_keeps_its_files(tmp_path):
    names = [f"{city}_00000{n}_000019" for city in ("train/ulm/ulm", "val/hof/hof") for n in (1, 2)]
    files = {f"gtFine/{name}_gtFine_labelIds.png": mask() for name in names}
    files |= {f"gtFine/{name}_gtFine_polygons.json": {"objects": []} for name in names}
    found = read(tmp_path, " ".join(f"leftImg8bit/{n}_leftImg8bit.png" for n in names), files)
    assert (found.classes, [len(found.companions(row)) for row in range(4)]) == ([], [2] * 4)


def test_a_list_gives_the_classes_of_a_split_without_class_folders(tmp_path):
    images = [*(f"train/{path}" for path in IN_CLASSES), *(f"val/v{n}.jpg" for n in range(4))]
    listed = "".join(f"v{n}.jpg\t{('cat', 'dog')[n % 2]}\t0\t{n}\t9\t9\n" for n in range(4))
    found = read(tmp_path, " ".join(images), {"val/val_annotations.txt": listed})
    assert [found.labels(row) for row in range(12, 16)] == [["cat"], ["dog"]] * 2


def test_query_and_gallery_are_test_splits_only_beside_a_training_split(tmp_path):
    found = read(tmp_path / "reid", "gallery/a.jpg query/b.jpg train/c.jpg")
    assert [SPLITS[split] for split in found.split] == ["test", "test", "train"]
    assert not read(tmp_path / "places", "bus/a.jpg gallery/b.jpg train/c.jpg").split.any()
    assert not read(tmp_path / "photos", "gallery/a.jpg").split.any()


def test_a_note_that_names_two_images_does_not_pair_them(tmp_path):
    found = read(
        tmp_path, " ".join(IN_CLASSES), {"notes.txt": "May\ncat/2.jpg is like dog/1.jpg\n"}
    )
    assert (len(found.pairs), found.documents, found.unread) == (0, {}, ["notes.txt"])


def test_a_label_after_a_name_may_have_spaces(tmp_path):
    listed = "".join(f"{n}.jpg {('A300', 'Cessna 172')[n % 2]}\n" for n in NUMBERS)
    assert read(tmp_path, FLAT, {"variants.txt": listed}).classes == ["A300", "Cessna 172"]
