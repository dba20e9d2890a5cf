"""An export with other splits or classes is read back with all else as it was."""

import io
import json
from itertools import cycle

import pytest
import yaml
from pyarrow import parquet

import layouts
from labelled_sets import VOC, YOLO, read, written
from layouts import LAYOUTS, NUMBERS, picture
from pixsift.annotations import SPLITS, Choice, contents_of
from pixsift.annotations.placement import Placement
from pixsift.annotations.rearranging import rearranged
from pixsift.errors import ConflictError
from pixsift.sources.source import FolderSource


def moved(tmp_path, files, new=None, labels=None, **choice):
    """`splits` and `labels` are by path. Gives the export's files, and where each image went."""
    found, source = read(tmp_path / "in", "", files, **choice), FolderSource(tmp_path / "in")
    own = {path: SPLITS[split] for path, split in zip(found.paths, found.split, strict=True)}
    placements = [
        Placement(path, SPLITS.index(split), (labels or {}).get(path, ""))
        for path, split in (own | (new or {})).items()
    ]
    contents = contents_of(source, found, found.paths)
    export = rearranged(contents, placements, Choice(**choice), new is not None)
    files = {new: source.read(old) for new, old in export.placed.items()} | export.written
    return files, {each.path: export.targets[each][each.path] for each in placements}


def images(paths):
    return {path: picture(number) for number, path in enumerate(paths.split())}


# Their masks and pairs are only recognised from three in a folder on.
IN_SERIES = (layouts.drive, layouts.input_and_target, layouts.super_resolution)
WAYS = ["test train train", "train val val train", "train val train test train", "val test train"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_takes_any_new_splits(tmp_path, layout, way):
    before = read(tmp_path / "in", "", layout(NUMBERS))
    names = way.split()
    if layout in IN_SERIES:
        names = list(dict.fromkeys(names))[:2]
    elif layout is layouts.celeba:  # Numbers are known for splits if all are there, most of all 0.
        names = ["train", *names, "val", "train", "test"]
    firsts = [path for row, path in enumerate(before.paths) if row not in before.pairs[:, 1]]
    splits = dict(zip(firsts, cycle(names)))
    splits |= {before.paths[other]: splits[before.paths[first]] for first, other in before.pairs}

    files, places = moved(tmp_path, layout(NUMBERS), splits)

    after = read(tmp_path / "out", "", files)
    assert after.paths == sorted(places.values())
    assert after.orphan_count == before.orphan_count
    if layout is layouts.yolo:  # Its data.yaml lacks a val, unless the new splits have one.
        assert ["no val" in each for each in after.problems] == [True] * ("val" not in names)
    else:
        assert bool(after.problems) == bool(before.problems)
    assert len(after.pairs) == len(before.pairs)
    for old, path in enumerate(before.paths):
        new = after.row(places[path])
        assert SPLITS[after.split[new]] == splits[path]
        assert (after.labels(new), after.boxes(new)) == (before.labels(old), before.boxes(old))
        own = [(tmp_path / "in" / each).read_bytes() for each in (path, *before.companions(old))]
        assert sorted(files[p] for p in (places[path], *after.companions(new))) == sorted(own)


def test_a_name_that_is_taken_gets_a_number_and_its_files_follow(tmp_path):
    files = images("train/images/a.jpg train/images/b.jpg valid/images/A.png")
    files |= {
        f"{name}.txt": YOLO for name in ("train/labels/a", "train/labels/b", "valid/labels/A")
    }
    files["data.yaml"] = (
        "# ours\npath: /x\ntrain:\n  - train/images\nval: valid/images\nnames: [c]\n"
    )
    files["train/labels/classes.txt"] = "c\n"

    found, _ = moved(tmp_path, files, {"train/images/a.jpg": "val", "train/images/b.jpg": "test"})

    assert {"valid/images/a-2.jpg", "valid/labels/a-2.txt", "test/labels/classes.txt"} < set(found)
    config = {"val": "valid/images", "test": "test/images", "names": ["c"]}
    assert yaml.safe_load(found["data.yaml"]) == config


def test_a_renamed_images_voc_file_names_it(tmp_path):
    files = images("train/other.jpg train/b.jpg test/other.jpg")
    files |= {path.replace("jpg", "xml"): VOC for path in files}
    found, _ = moved(tmp_path, files, {"train/other.jpg": "test"})
    assert b"<filename>other-2.jpg<" in found["test/other-2.xml"]


def test_voc_without_splits_gets_image_sets_and_nothing_moves(tmp_path):
    files = images("JPEGImages/a.jpg JPEGImages/b.jpg JPEGImages/c.jpg")
    splits = dict(zip(files, SPLITS[1:], strict=True))
    found, _ = moved(tmp_path, files | {f"Annotations/{n}.xml": VOC for n in "abc"}, splits)
    sets = {name: found[f"ImageSets/Main/{name}.txt"] for name in ("val", "test", "trainval")}
    assert sets == {"val": b"b\n", "test": b"c\n", "trainval": b"a\nb\n"}


def test_trainval_and_the_lists_of_a_class_follow_and_an_image_in_two_lists_ends_in_one(tmp_path):
    files = images(" ".join(f"JPEGImages/{name}.jpg" for name in "abcd"))
    sets = {"train": "a\nb\nd\n", "val": "c\n", "trainval": "a\nb\nc\n", "test": "d"}
    sets |= {"cat_train": "a 1\nb -1\n", "cat_test": "d -1\n"}
    files |= {f"ImageSets/Main/{name}.txt": text for name, text in sets.items()}

    found, _ = moved(tmp_path, files, {"JPEGImages/a.jpg": "test", "JPEGImages/d.jpg": "val"})

    sets = {path[15:-4]: text.split() for path, text in found.items() if path.endswith(".txt")}
    assert (sets["train"], sets["val"], sets["test"]) == ([b"b"], [b"c", b"d"], [b"a"])
    assert (sets["trainval"], sets["cat_test"]) == ([b"b", b"c", b"d"], [b"a", b"1"])


def test_coco_files_with_clashing_ids_and_other_categories_are_merged(tmp_path):
    from pycocotools.coco import COCO

    def file(names, classes):
        return {
            "images": [{"id": n, "file_name": name} for n, name in enumerate(names, 1)],
            "annotations": [
                {"id": n, "image_id": n, "category_id": n, "bbox": [n, 2, 3, 4]} for n in (1, 2)
            ],
            "categories": [{"id": n, "name": name} for n, name in enumerate(classes, 1)],
        }

    files = images("train2014/a.jpg train2014/b.jpg val2017/a.jpg val2017/c.jpg")
    files["annotations/instances_train2014.json"] = file(["a.jpg", "b.jpg"], ["cat", "dog"])
    files["annotations/instances_val2017.json"] = file(["a.jpg", "c.jpg"], ["dog", "owl"])

    found, _ = moved(tmp_path, files, {"val2017/a.jpg": "train", "val2017/c.jpg": "train"})

    coco = COCO(written(tmp_path / "out", "", found) / "annotations/instances_train2014.json")
    assert {
        coco.imgs[each["image_id"]]["file_name"]: coco.cats[each["category_id"]]["name"]
        for each in coco.anns.values()
    } == {"a.jpg": "cat", "b.jpg": "dog", "a-2.jpg": "dog", "c.jpg": "owl"}
    assert len(coco.cats) == 3 and "train2014/a-2.jpg" in found


def test_only_the_cell_of_the_split_changes_and_it_is_spelt_as_the_others(tmp_path):
    table = (
        'file;"Set";note\r\na.jpg; "Train";"Train;\r\nx"\r\nb.jpg;Valid;Train\r\nc.jpg;Train;\r\n'
    )
    splits = {"a.jpg": "val", "b.jpg": "test"}
    found, _ = moved(tmp_path, images("a.jpg b.jpg c.jpg") | {"x.csv": table}, splits)
    assert found["x.csv"].decode() == table.replace("Valid", "Test").replace('"Train";', '"Valid";')


def test_lists_with_other_columns_are_joined_by_their_titles(tmp_path):
    files = images("a.jpg b.jpg c.jpg")
    files |= {"train.csv": "file,label\na.jpg,x\nb.jpg,y\n", "val.csv": "label;file;by\ny;c.jpg;me"}
    found, _ = moved(tmp_path, files, {"c.jpg": "train", "a.jpg": "val"})
    assert found["train.csv"] == b"file,label,by\nb.jpg,y,\nc.jpg,y,me\n"


def test_a_folder_that_a_person_called_a_split_is_used_as_one(tmp_path):
    said = {"splits": {"fit": "train", "held": "test"}, "folders_are_classes": False}
    _, places = moved(
        tmp_path, images("fit/a.jpg fit/b.jpg held/c.jpg"), {"fit/a.jpg": "test"}, **said
    )
    assert places["fit/a.jpg"] == "held/a.jpg"


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("x.csv", "id,label,by\r\na,x,me\r\nb,y", "id,label,by,split\r\na,x,me,train\r\nb,y,,test"),
        (
            "x.json",
            '[{"id": "a", "label": "x"},\n{"id": "b", "label": "y"}]\n',
            '[{"id": "a", "label": "x", "split": "train"},\n'
            '{"id": "b", "label": "y", "split": "test"}]\n',
        ),
    ],
)
def test_a_list_without_splits_gets_a_column_and_nothing_moves(tmp_path, name, text, expected):
    files = images("a.jpg b.jpg")
    found, _ = moved(tmp_path, files | {name: text}, {"a.jpg": "train", "b.jpg": "test"})
    assert found == files | {name: expected.encode()}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"x.csv": "file,is_valid\na.jpg,True\nb.jpg,False\n"}, "x.csv has a column of yes and no"),
        ({"x.csv": "file,split\na.jpg,train\nb.jpg,what\n"}, "while this is unclear"),
        (
            {"train/names.names": "x", "test/names.names": "y"}
            | {f"{path}.txt": YOLO for path in ("train/b", "train/c", "test/d")}
            | images("train/b.jpg train/c.jpg test/d.jpg"),
            "train/b.jpg would not have the label",
        ),
    ],
)
def test_a_layout_that_cannot_hold_the_new_splits_is_refused(tmp_path, files, cause):
    files = files if "train/b.jpg" in files else files | images("a.jpg b.jpg")
    with pytest.raises(ConflictError, match=cause):
        moved(tmp_path, files, {path: "test" for path in files if path.endswith("b.jpg")})


def test_a_new_class_moves_an_image_and_its_mask_between_class_folders(tmp_path):
    files, places = moved(tmp_path, layouts.mvtec(NUMBERS), labels={"test/cut/000.png": "hole"})
    assert places["test/cut/000.png"] == "test/hole/000-2.png"
    assert files["ground_truth/hole/000-2_mask.png"] == layouts.shape(2)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("x.csv", "file,label\na.jpg,a\nb.jpg,b\n", "file,label\na.jpg,b\nb.jpg,b\n"),
        ("labels.csv", "file,a,b\na.jpg,1,0\nb.jpg,0,1\n", "file,a,b\na.jpg,0,1\nb.jpg,0,1\n"),
        (
            "x.jsonl",
            '{"file":"a.jpg",  "label":["a"]}\n{"file":"b.jpg","label":["b"]}\n',
            '{"file":"a.jpg",  "label":["b"]}\n{"file":"b.jpg","label":["b"]}\n',
        ),
        ("x.txt", "a.jpg a\nb.jpg b\nc.jpg b\nd.jpg a\n", "a.jpg b\nb.jpg b\nc.jpg b\nd.jpg a\n"),
        (
            "x.xml",
            '<a><image name="a.jpg"><tag label="a"/></image></a>',
            '<a><image name="a.jpg"><tag label="b"/></image></a>',
        ),
    ],
)
def test_a_new_class_is_written_in_place_of_the_old(tmp_path, name, text, expected):
    files = images("a.jpg b.jpg c.jpg d.jpg") | {name: text}
    assert moved(tmp_path, files, labels={"a.jpg": "b"})[0][name].decode() == expected


def test_a_class_that_is_a_number_stays_one(tmp_path):
    rows = [{"file_name": "a.jpg", "label": 0}, {"file_name": "b.jpg", "label": 1}]
    parquet.write_table(layouts.pa.Table.from_pylist(rows), table := io.BytesIO())
    files = images("a.jpg b.jpg") | {"x.json": json.dumps(rows), "x.parquet": table.getvalue()}

    found, _ = moved(tmp_path, files, labels={"a.jpg": "1"})

    rows[0]["label"] = 1
    assert parquet.read_table(io.BytesIO(found["x.parquet"])).to_pylist() == rows
    assert json.loads(found["x.json"]) == rows


@pytest.mark.parametrize("valid", ["", "valid=data/test.txt\r\n"])
def test_darknet_is_told_of_the_new_list_to_validate_on(tmp_path, valid):
    files = images("obj/a.jpg obj/b.jpg obj/c.jpg") | {f"obj/{name}.txt": YOLO for name in "abc"}
    files |= {"train.txt": "data/obj/a.jpg\ndata/obj/b.jpg\n", "test.txt": "data/obj/c.jpg\n"}
    config = "classes = 1\r\ntrain = data/train.txt\r\n{}names = data/obj.names\r\n"
    files |= {"obj.names": "c\n", "obj.data": config.format(valid).encode()}

    found, _ = moved(tmp_path, files, {"obj/b.jpg": "val"})

    assert found["obj.data"].decode() == config.format("valid = data/val.txt\r\n")
    assert found["val.txt"] == b"data/obj/b.jpg\n"


def test_an_entry_whose_image_is_missing_does_not_come_to_name_one_that_moves_in(tmp_path):
    def coco(left, *names):
        entries = [{"id": n, "file_name": name} for n, name in enumerate(names)]
        boxes = [
            {"id": n, "image_id": n, "category_id": 1, "bbox": [left, 0, 2, 2]}
            for n in range(len(names))
        ]
        kinds = [{"id": 1, "name": "c"}]
        return json.dumps({"images": entries, "annotations": boxes, "categories": kinds})

    files = images("train/1.jpg train/2.jpg test/1.jpg")
    files["train/_annotations.coco.json"] = coco(0, "1.jpg", "2.jpg")
    files["test/_annotations.coco.json"] = coco(3, "1.jpg", "2.jpg")

    found, places = moved(tmp_path, files, {"train/2.jpg": "test"})

    listed = json.loads(found["test/_annotations.coco.json"])["images"]
    assert [each["file_name"] for each in listed] == ["1.jpg", "2.jpg", "2-2.jpg"]
    assert places["train/2.jpg"] == "test/2-2.jpg"
