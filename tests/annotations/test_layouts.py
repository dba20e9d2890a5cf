"""Layouts are read by evidence, and an export is the dataset minus what was left out."""

import io
import json
import zipfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from pyarrow import parquet

import layouts
from labelled_sets import BOX, COCO, VOC, YOLO, read, written
from layouts import LAYOUTS, NUMBERS, degraded, encoded, picture, shape
from pixsift.annotations import SPLITS, lookup, read_annotations, write_dataset
from pixsift.output.sinks import ZipSink
from pixsift.sources.folders import list_folder
from pixsift.sources.source import FolderSource


def exported(root, found, kept, **options):
    write_dataset(sink := ZipSink(), FolderSource(root), found, kept, **options)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(sink)))
    assert len(set(archive.namelist())) == len(archive.namelist())
    return {name: archive.read(name) for name in archive.namelist()}


def as_bytes(files):
    return {path: each.encode() if isinstance(each, str) else each for path, each in files.items()}


def meaning(path, data):
    """JSON and Parquet are laid out anew once something is taken out."""
    if path.endswith(".parquet"):
        return parquet.read_table(io.BytesIO(data))
    return json.dumps(json.loads(data)) if path.endswith(".json") else data


def splits(found):
    return [SPLITS[split] for split in found.split]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_read_rightly(tmp_path, layout):
    found = read(tmp_path, "", layout(NUMBERS))
    assert (found.summary, found.doubts) == (LAYOUTS[layout], [])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_export_is_the_dataset_as_if_it_never_had_what_is_left_out(tmp_path, layout):
    found = read(tmp_path, "", layout(NUMBERS))
    assert exported(tmp_path, found, found.paths) == as_bytes(layout(NUMBERS))

    @settings(max_examples=12, derandomize=True, deadline=None, database=None)
    @given(st.sets(st.sampled_from(NUMBERS)))
    @example({0})
    def holds(staying):
        expected = as_bytes(layout(sorted(staying)))
        files = exported(tmp_path, found, expected.keys() & set(found.paths))
        assert files.keys() == expected.keys()
        for path, data in files.items():
            assert meaning(path, data) == meaning(path, expected[path])

    holds()


def test_absolute_paths_change_in_every_column(tmp_path):
    files = layouts.camvid(NUMBERS) | {"test.txt": "/x/y/test/0003.jpg /x/y/testannot/0003.png 7\n"}
    found = read(tmp_path, "", files)
    text = exported(tmp_path, found, found.paths)["test.txt"]
    assert text == b"./test/0003.jpg ./testannot/0003.png 7\n"


def test_what_a_scan_passed_over_is_left_out_with_its_rows_and_files(tmp_path):
    patterns = ["0002.jpg", "*.data"]
    written(tmp_path, "", layouts.yolo(NUMBERS))
    found = read_annotations(FolderSource(tmp_path), list_folder(tmp_path, exclude=patterns))
    expected = as_bytes(layouts.yolo([0, 1, *range(3, 8)]))
    del expected["obj.data"]
    assert exported(tmp_path, found, found.paths, exclude=patterns) == expected


def test_a_mask_that_lost_its_image_is_no_image_and_is_exported(tmp_path):
    found = read(tmp_path, "", layouts.camvid(NUMBERS) | {"trainannot/0020.png": shape(1)})
    assert (len(found.paths), found.orphans) == (8, ["trainannot/0020.png"])
    assert "trainannot/0020.png" in exported(tmp_path, found, found.paths[:1])


def drawing(n, format="PNG"):
    page = Image.new("RGB", layouts.SIZE, "white")
    ImageDraw.Draw(page).rectangle((8 * n, 8, 8 * n + 24, 48), fill="navy")
    return encoded(page, format)


@pytest.mark.parametrize(
    "files",
    [
        lambda n: {f"cat/{n}.jpg": picture(n), f"dog/{n}.jpg": picture(n + 8)},
        lambda n: {f"a/{n}.jpg": picture(n), f"b/{n}.jpg": picture(n)},
        lambda n: {f"photos/{n}.jpg": picture(n), f"thumbnails/{n}.jpg": degraded(n)},
        lambda n: {f"train/{n}.jpg": picture(n), f"test/{n}.jpg": degraded(n)},
        lambda n: {f"{n}.png": drawing(n), f"{n}.jpg": drawing(n, "JPEG")},
        lambda n: {f"box/{n}.png": drawing(n), f"disc/{n}.png": shape(n)},
        lambda n: {f"{n}.jpg": picture(n), f"{n}.png": encoded(Image.new("L", (96, 72)), "PNG")},
        lambda n: {f"s{n}/photo.jpg": picture(n)} | ({"s0/plan.png": drawing(1)} if n else {}),
    ],
    ids=["classes", "backup", "thumbnails", "leaks", "converted", "drawings", "black", "one plan"],
)
def test_namesakes_are_not_always_masks_or_pairs(tmp_path, files):
    found = read(tmp_path, "", layouts.each(NUMBERS, files))
    assert (found.masks, found.pairs.tolist()) == ([], [])


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"test.csv": "path,split\na.jpg,train\nb.jpg,val\nc.jpg,val"}, "train val val"),
        ({"eval.csv": "id,partition\na,0\nb,0\nc,0\nd,1\ne,2"}, "train train train val test"),
        ({"x.csv": "path,label,is_valid\na.jpg,x,False\nb.jpg,x,True"}, "train val"),
        ({"x.csv": "TRAIN,a.jpg,x\nTEST,b.jpg,y"}, "train test"),
        ({"labels.txt": "a.jpg train\nb.jpg test"}, "train test"),
    ],
)
def test_a_files_content_gives_the_splits_whatever_its_name(tmp_path, files, expected):
    found = read(tmp_path, " ".join(f"{n}.jpg" for n in "abcde"[: len(expected.split())]), files)
    assert (splits(found), found.doubts) == (expected.split(), [])


def test_folders_beat_a_stray_list_and_the_name_of_a_list_of_everything(tmp_path):
    images = "test/cat/a.jpg train/cat/b.jpg train/dog/c.jpg train/dog/d.jpg"
    stray = read(tmp_path / "1", images, {"test.csv": "file,label\nb.jpg,checked"})
    assert (stray.classes, splits(stray)) == (["cat", "dog"], ["test", *["train"] * 3])
    rows = "".join(f"{name}.jpg,x\n" for name in "abcd")
    whole = read(tmp_path / "2", images, {"training_labels.csv": f"file,label\n{rows}"})
    assert (whole.classes, splits(whole)) == (["x"], ["test", *["train"] * 3])


def test_the_chosen_format_also_decides_the_splits(tmp_path):
    text = "path,label,split\n" + layouts.lines(NUMBERS, "{:04}.jpg,x,val\n".format)
    files = layouts.voc(NUMBERS) | {"test.csv": text}
    assert set(splits(read(tmp_path, "", files, format="list"))) == {"val"}
    assert set(splits(read(tmp_path, format="voc"))) == {"train", "test"}
    (tmp_path / "ImageSets/Main/test.txt").unlink()
    assert set(splits(read(tmp_path, format="voc"))) == {"train", ""}


@pytest.mark.parametrize("extension", ["txt", "lst", "list"])
def test_trainval_beside_its_parts_puts_no_image_in_two_splits(tmp_path, extension):
    lists = {"train": "a.jpg\nb.jpg\n", "val": "c.jpg\n", "trainval": "a.jpg\nb.jpg\nc.jpg\n"}
    files = {f"{name}.{extension}": text for name, text in lists.items()}
    found = read(tmp_path, "a.jpg b.jpg c.jpg d.jpg", files)
    assert [SPLITS[at] for at in found.split] == ["train", "train", "val", ""]
    assert found.problems == []


def test_a_class_that_was_seen_to_be_absent_is_no_label(tmp_path):
    text = "ImageID,LabelName,Confidence\na,cat,1\nb,cat,0\n"
    found = read(tmp_path, "a.jpg b.jpg", {"x.csv": text})
    assert (found.labels(0), found.labels(1), found.unannotated()) == (["cat"], [], [])


def test_labels_from_excel_keep_their_letters(tmp_path):
    assert read(tmp_path / "1", "", layouts.excel(NUMBERS)).classes == ["café", "tea"]
    assert read(tmp_path / "2", "", layouts.japanese(NUMBERS)).classes == ["犬", "猫"]


@pytest.mark.parametrize("bad", [[float("nan"), 0, 1, 1], [None, 0, 1, 1], "none", [1, 2], 5])
def test_one_bad_box_loses_only_that_box(tmp_path, bad):
    boxes = [COCO["annotations"][0] | {"bbox": bad}, COCO["annotations"][0]]
    objects = {"bbox": [bad, [10, 5, 10, 10]], "category": ["cat"] * 2}
    for name, content in {
        "x.json": COCO | {"annotations": boxes},
        "metadata.jsonl": json.dumps({"file_name": "a.jpg", "objects": objects}),
    }.items():
        found = read(tmp_path / name, "a.jpg", {name: content})
        assert (found.boxes(0), found.problem_count, found.doubts) == ([BOX], 1, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.csv", 'path,label\na.jpg,"x\nb.jpg,y\n'),
        ("labels.csv", "path,split\na.jpg,A\nb.jpg,B\n"),
        ("labels.csv", "photo,kind\n17,x\n18,y\n"),
        ("labels.csv", ""),
        ("a.xml", VOC[:-5]),
        ("metadata.parquet", "PAR1"),
        ("via.json", '{"a.jpg123": {"filename": "a.jpg", "regions": []}}'),
        ("train_test_split.yaml", "train: [1]\ntest: [2]"),
        ("imagelabels.mat", b"\x00\x01"),
        ("splits.pkl", b"\x80\x04\x8c\x05train\x94\x8c\x05a.jpg\x94"),
    ],
)
def test_a_label_file_that_is_not_understood_raises_a_doubt(tmp_path, name, content):
    found = read(tmp_path, "a.jpg b.jpg", {name: content})
    assert len(found.doubts) == 1 and found.doubts[0].startswith(name)
    assert name in exported(tmp_path, found, found.paths)
    assert read(tmp_path, trust_layout=True).doubts == []


def test_files_that_hold_no_labels_raise_no_doubt(tmp_path):
    files = {"README.md": "See a.jpg", "info.json": "{}", "_classes.csv": "Value,Class\n0,sky"}
    found = read(tmp_path, "a.jpg", files | {"a.txt": YOLO})
    assert (found.doubts, found.problems, found.unread) == ([], [], ["README.md"])


def test_an_owner_corrects_splits_classes_masks_and_pairs(tmp_path):
    files = {"x.csv": "path,split,n,kind\nx/a.jpg,A,1,p\nx/b.jpg,B,2,q\n"}
    found = read(
        tmp_path / "1",
        "x/a.jpg x/b.jpg y/c.jpg y/d.jpg z/c.jpg",
        files,
        label_column="Kind",
        splits={"A": "train", "B": "test", "y": "val", "y/d.jpg": "none", "gone": "val"},
        class_names={"y": "owl", "b.*": "-"},
        roles={"z": "mask"},
    )
    assert (splits(found), found.doubts) == (["train", "test", "val", ""], [])
    assert list(map(found.labels, range(4))) == [["p"], [], ["owl"], ["owl"]]
    assert found.companions(2) == ["z/c.jpg"] and "'gone' matches no image" in found.problems[0]
    for layout, pattern in ((layouts.beside, "*.png"), (layouts.super_resolution, "weich")):
        plain = read(tmp_path / pattern, "", layout(NUMBERS), roles={pattern: "image"})
        assert (len(plain.paths), len(plain.pairs)) == (16, 0)


def test_sequences_that_repeat_bare_names_are_read_in_linear_time(tmp_path, monkeypatch):
    fit, calls = lookup.Finder._fit, []
    monkeypatch.setattr(lookup.Finder, "_fit", lambda *given: calls.append(1) or fit(*given))
    names = [f"seq{n}" for n in range(60)]
    files = {f"annotations/{n}.json": json.dumps(COCO).replace('"cat"', f'"{n}"') for n in names}
    found = read(tmp_path, " ".join(f"frames/{n}/a.jpg frames/{n}/b.jpg" for n in names), files)
    assert [found.labels(found.row(f"frames/{n}/a.jpg")) for n in names] == [[n] for n in names]
    assert len(calls) <= 2 * len(found.paths)


def test_train_is_a_split_beside_a_folder_that_a_person_called_test(tmp_path):
    names = "holdback/cat/a.jpg holdback/dog/b.jpg train/cat/c.jpg train/dog/d.jpg"
    found = read(tmp_path, names, {}, splits={"holdback": "test"})
    assert (splits(found), found.classes) == (["test", "test", "train", "train"], ["cat", "dog"])
