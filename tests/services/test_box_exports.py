"""Exports apply decisions about boxes in every format, and change nothing else."""

import io
import json
import zipfile
from dataclasses import replace
from xml.etree.ElementTree import canonicalize

import numpy as np
import pytest
from PIL import Image
from pyarrow import parquet

import boxed_sets
from boxed_sets import EDITED, FORMATS, THINGS, Thing, pictures, shares
from labelled_sets import read, written
from layouts import picture
from pixsift.errors import ConflictError
from pixsift.review.box_changes import Addition, Move, box_change
from pixsift.review.resplit import Resplit
from pixsift.services.exports import export_of, read_record, repeated, write_folder, zip_chunks
from pixsift.services.tagging import Selection, tag_images
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from stores import scan

each_format = pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.__name__)
DECIDED = {("remove", ""): [2], ("clip", ""): [1], ("relabel", "éland"): [3]}
MOVED = [Move(4, shares((12, 0, 48, 27)))]
NEW = Thing(0, "dog", 24, 18, 48, 63)


@pytest.fixture
def workspace(tmp_path):
    with open_workspace(Settings(tmp_path / "home")) as opened:
        yield opened


@pytest.fixture
def decided(workspace, tmp_path):
    """Scans the files, decides about their boxes, and gives the export."""

    def decide(files, steps, moves=(), additions=(), rejected=()):
        review = scan(workspace, written(tmp_path / "set", "", files), embeddings=False)
        review.record(lambda now: box_change(now.boxes, steps, moves, additions))
        ids = review.snapshot().results.ids.tolist()
        tag_images(review, "Keep", Selection(ids))
        if rejected:
            tag_images(review, "Reject", Selection([ids[row] for row in rejected]))
        return export_of(workspace, review.dataset_id, "someone")

    return decide


def as_bytes(files):
    return {path: each.encode() if isinstance(each, str) else each for path, each in files.items()}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def zipped(export):
    archive = zipfile.ZipFile(io.BytesIO(b"".join(zip_chunks(export))))
    names = (name for name in archive.namelist() if name.startswith("dataset/"))
    return {name.removeprefix("dataset/"): archive.read(name) for name in names}


def boxes_in(folder, **choice):
    """By an image's name, in pixels."""
    found = read(folder, **choice)
    assert found.problems == []
    return {
        path.rpartition("/")[2]: [
            (box.label, *np.multiply(box[1:], boxed_sets.SIZE * 2).round(1).tolist())
            for box in found.boxes(row)
        ]
        for row, path in enumerate(found.paths)
    }


def plain(things):
    return {name: [thing[1:] for thing in own] for name, own in things.items()}


@each_format
def test_an_export_is_the_dataset_as_if_it_had_been_annotated_so(format, decided, tmp_path):
    export = decided(format(THINGS), DECIDED, MOVED)
    write_folder(export, tmp_path / "out")
    found, expected = files_in(tmp_path / "out/dataset"), as_bytes(format(EDITED))
    assert zipped(export) == found
    for path in (path for path in expected if path.endswith(".parquet")):
        for files in (found, expected):
            files[path] = parquet.read_table(io.BytesIO(files[path])).to_pylist()
    assert found == expected
    assert files_in(tmp_path / "set") == as_bytes(format(THINGS))


@each_format
def test_boxes_are_added_and_edited_while_images_go_and_get_new_splits(format, decided, tmp_path):
    additions = [Addition(row, NEW.label, shares(NEW[2:])) for row in (0, 2, 2)]
    export = decided(format(THINGS), DECIDED | {("remove", ""): [2, 5]}, MOVED, additions, [3])
    write_folder(replace(export, resplit=Resplit(resplit="67/33/0")), tmp_path / "out")
    wanted = {"a.jpg": [*EDITED["a.jpg"], NEW], "b.jpg": EDITED["b.jpg"], "c.jpg": [NEW, NEW]}
    for choice in (
        [{"format": "voc"}, {"format": "yolo"}] if format is boxed_sets.voc_and_yolo else [{}]
    ):
        assert boxes_in(tmp_path / "out/dataset", **choice) == plain(wanted)
    assert sorted(read(tmp_path / "out/dataset").split) == [1, 1, 2]


@each_format
def test_an_image_whose_only_box_is_removed_stays(format, decided, tmp_path):
    write_folder(decided(format(THINGS), {("remove", ""): [5]}), tmp_path / "out")
    assert boxes_in(tmp_path / "out/dataset") == plain(THINGS | {"c.jpg": []})


@pytest.mark.parametrize("format", [boxed_sets.yolo, boxed_sets.voc, boxed_sets.labelme])
def test_an_image_without_a_label_file_gets_one_for_a_new_box(format, decided, tmp_path):
    files = format(THINGS) | {p: d for p, d in format({"e.jpg": []}).items() if p.endswith(".jpg")}
    export = decided(files, {}, [], [Addition(4, NEW.label, shares(NEW[2:]))])
    write_folder(export, tmp_path / "out")
    assert boxes_in(tmp_path / "out/dataset") == plain(THINGS | {"e.jpg": [NEW]})


def test_a_polygon_is_cut_at_the_edge_and_a_rotated_box_keeps_four_points(decided):
    lines = (
        "0 0.5 0.1 1.5 0.1 0.5 0.9\n0 0.5 0.1 1.1 0.5 0.5 0.9 0.1 0.5 # kept\n0 .1 .1 .2 .1 .2 .2"
    )
    export = decided({"a.jpg": picture(0), "a.txt": lines}, {("clip", ""): [0, 1, 2]})
    assert zipped(export)["a.txt"].decode().splitlines() == [
        "0 0.5 0.1 1 0.1 1 0.5 0.5 0.9",
        "0 0.5 0.1 1 0.5 0.5 0.9 0.1 0.5 # kept",
        "0 .1 .1 .2 .1 .2 .2",
    ]


def test_new_corners_are_turned_back_onto_the_stored_pixels(decided):
    exif = Image.Exif()
    exif[0x0112] = 6  # Shown after a quarter turn clockwise.
    Image.open(io.BytesIO(picture(0))).save(file := io.BytesIO(), "JPEG", exif=exif)
    files = boxed_sets.coco({"a.jpg": THINGS["c.jpg"]}) | {"images/a.jpg": file.getvalue()}
    export = decided(files, {}, [Move(0, (0, 0, 0.25, 0.5))])
    (entry,) = json.loads(zipped(export)["instances.json"])["annotations"]
    assert entry["bbox"] == [0, 54, 48, 18]


def track(id, label, *outsides):
    boxes = "".join(
        f'<box frame="{at}" outside="{outside}" keyframe="{keyframe}" '
        'xtl="12" ytl="9" xbr="48" ybr="36"/>'
        for at, outside, keyframe in outsides
    )
    return f'<track id="{id}" label="{label}">{boxes}</track>'


def video(*tracks):
    frames = {f"images/frame_{at:06}.jpg": picture(at) for at in range(5)}
    return frames | {"annotations.xml": f"<annotations>{''.join(tracks)}</annotations>"}


LONG, SHORT = [(at, 0, int(not at)) for at in range(5)], [(0, 0, 1), (1, 1, 1)]


def test_a_track_is_out_of_view_where_its_box_is_removed_and_keeps_the_rest(decided):
    files = video(track(0, "cat", *LONG), track(1, "dog", *SHORT))
    export = decided(files, {("remove", ""): [3], ("relabel", "cat"): [1]})
    edited = track(0, "cat", (0, 0, 1), (1, 0, 1), (2, 1, 1), (3, 0, 1), (4, 0, 0))
    assert zipped(export) == as_bytes(video(edited, track(1, "cat", *SHORT)))


def test_the_boxes_of_a_track_that_get_another_class_become_a_track_of_their_own(decided):
    files = video(track(0, "cat", *LONG), track(1, "dog", *SHORT))
    export = decided(files, {("relabel", "dog"): [2, 3]})
    old = track(0, "cat", (0, 0, 1), (1, 1, 1), (2, 1, 1), (3, 0, 1), (4, 0, 0))
    new = track(2, "dog", (1, 0, 1), (2, 0, 1), (3, 1, 1))
    wanted = video(old, track(1, "dog", *SHORT), new)["annotations.xml"]
    found = zipped(export)["annotations.xml"].decode()
    assert canonicalize(found, strip_text=True) == canonicalize(wanted)


def test_a_clipped_polygon_keeps_the_digits_of_the_points_that_stay(decided):
    inside = [[10.123456789, 10.987654321], [10.5, 60.111111111]]
    file = {"shapes": [{"label": "a", "points": [[120, 30], *inside]}], "imagePath": "a.jpg"}
    export = decided({"a.jpg": picture(0), "a.json": json.dumps(file)}, {("clip", ""): [0]})
    (shape,) = json.loads(zipped(export)["a.json"])["shapes"]
    assert shape["points"] == [[96, 36.6], [96, 25.85], *inside]


def test_a_regions_text_and_bare_shape_follow_it_in_json_min(decided):
    def with_texts(things):
        rows = json.loads(boxed_sets.label_studio_min(things)["project-3.json"])
        for row, own in zip(rows, things.values(), strict=True):
            row["bbox"] = [{k: v for k, v in r.items() if "labels" not in k} for r in row["label"]]
            row |= {"text": [f"about {thing.id}" for thing in own], "sources": ["a", "b", "c"]}
        return pictures(things) | {"project-3.json": json.dumps(rows, ensure_ascii=False)}

    assert zipped(decided(with_texts(THINGS), DECIDED, MOVED)) == as_bytes(with_texts(EDITED))


def test_a_frame_that_is_left_out_leaves_its_tracks(decided):
    export = decided(video(track(0, "cat", *LONG), track(1, "dog", *SHORT)), {}, rejected=[0])
    kept = track(0, "cat", (1, 0, 1), *LONG[2:])
    assert zipped(export)["annotations.xml"].decode() == video(kept)["annotations.xml"]


ROTATED = boxed_sets.cvat(THINGS)
ROTATED["annotations.xml"] = ROTATED["annotations.xml"].replace("occluded", 'rotation="9" occluded')
POLYGONS = pictures(["a.jpg"]) | {"a.txt": "0 0.1 0.1 0.9 0.1 0.5 0.9"}
TWO_FILES = pictures(THINGS) | {
    f"{split}.json": boxed_sets.coco({name: THINGS[name]})["instances.json"].replace(*change)
    for split, name, change in (("train", "c.jpg", ('"dog"', '"ox"')), ("val", "b.jpg", ("", "")))
}
REFUSED = {
    "a rotated box cannot be clipped": (ROTATED, {("clip", ""): [1]}),
    "only bounds a polygon": (POLYGONS, {}, [Move(0, (0, 0, 1, 1))]),
    "a new box has no outline": (POLYGONS, {}, [], [Addition(0, "0", (0, 0, 1, 1))]),
    "the categories lack 'dog'": (TWO_FILES, {("relabel", "dog"): [2]}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_a_format_cannot_hold_is_refused_before_anything_is_written(cause, decided, tmp_path):
    export = decided(*REFUSED[cause])
    with pytest.raises(ConflictError, match=cause):
        write_folder(export, tmp_path / "out")
    assert files_in(tmp_path / "out") == {}
    with pytest.raises(ConflictError, match=cause):
        zip_chunks(export)


def test_the_record_repeats_the_edits_in_another_store(decided, tmp_path):
    export = decided(boxed_sets.yolo(THINGS), DECIDED, MOVED, [Addition(2, "dog", (0, 0, 1, 1))])
    write_folder(export, tmp_path / "out")
    record = read_record(tmp_path / "out/export.json")
    with open_workspace(Settings(tmp_path / "other")) as other:

        def again():
            review = scan(other, tmp_path / "set", embeddings=False)
            return repeated(export_of(other, review.dataset_id, "someone"), record)

        assert zipped(again()) == zipped(repeated(export, record)) == zipped(export)
        (tmp_path / "set/labels/b.txt").write_text("0 0.5 0.5 0.5 0.5\n")
        with pytest.raises(ConflictError, match=r"the boxes of images/b\.jpg have changed"):
            again()
