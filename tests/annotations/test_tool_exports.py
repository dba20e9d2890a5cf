"""Reading the native exports of CVAT, Label Studio and LabelMe."""

import json

import pytest

from labelled_sets import read

SIZE = {"original_width": 40, "original_height": 20}


def pixels(found, row=0):
    return [
        (box.label, *(round(side * n, 2) for side, n in zip((40, 20) * 2, box[1:], strict=True)))
        for box in found.boxes(row)
    ]


def tasks(*values, image="a.jpg", **more):
    results = [{"value": value, **SIZE} for value in values]
    return json.dumps([{"data": {"image": image}, "annotations": [{"result": results}], **more}])


def test_cvats_areas_are_boxes_and_its_points_and_lines_only_classes(tmp_path):
    shapes = """
    <box label="turned" xtl="10" ytl="8" xbr="20" ybr="12" rotation="90"/>
    <ellipse label="oval" cx="20" cy="10" rx="8" ry="2" rotation="90"/>
    <mask label="blob" rle="0, 4" left="1" top="2" width="2" height="2"/>
    <points label="dot" points="5,5"/><polyline label="line" points="1,1;9,9"/>
    <tag label="day"/><tag label="pixsift"/>"""
    xml = f'<annotations><image name="a.jpg" width="40" height="20">{shapes}</image></annotations>'
    found = read(tmp_path, "a.jpg", {"annotations.xml": xml})
    assert pixels(found) == [
        ("turned", 13, 5, 17, 15),
        ("oval", 18, 2, 22, 18),
        ("blob", 1, 2, 3, 4),
    ]
    assert found.labels(0) == ["blob", "day", "dot", "line", "oval", "turned"]


def test_cvats_tracks_give_boxes_to_the_frames_in_which_they_are_in_view(tmp_path):
    box = '<box frame="{}" outside="{}" xtl="1" ytl="2" xbr="3" ybr="4"/>'.format
    xml = f'<annotations><track label="car">{box(7, 0)}{box(8, 1)}</track></annotations>'
    found = read(tmp_path / "frames", "frame_000007.PNG frame_000008.PNG", {"annotations.xml": xml})
    assert (pixels(found), pixels(found, 1)) == ([("car", 1, 2, 3, 4)], [])
    assert found.annotated.all()
    assert (
        "frames that are not here" in read(tmp_path / "other", "a.jpg", {"x.xml": xml}).problems[0]
    )


def test_label_studio_turns_a_rectangle_about_its_first_corner_in_pixels(tmp_path):
    turned = {"x": 50, "y": 25, "width": 25, "height": 20, "rotation": 90, "rectanglelabels": ["a"]}
    outline = {"points": [[0, 0], [50, 10], [25, 50]], "polygonlabels": ["b"]}
    about = {"points": outline["points"], "choices": ["blurred"]}
    point = {"x": 1, "y": 1, "width": 1, "keypointlabels": ["c"]}
    found = read(
        tmp_path, "a.jpg", {"x.json": tasks(turned, outline, about, point, {"choices": ["d"]})}
    )
    assert pixels(found) == [("a", 16, 5, 20, 15), ("b", 0, 0, 20, 10)]
    assert found.labels(0) == ["a", "b", "c", "d"]


def test_only_submitted_annotations_count_and_an_empty_one_is_a_background(tmp_path):
    guess = [{"result": [{"value": {"choices": ["guess"]}}]}]
    file = [
        {"data": {"image": "a.jpg"}, "annotations": [{"result": []}], "predictions": guess},
        {"data": {"image": "b.jpg"}, "annotations": [guess[0] | {"was_cancelled": True}]},
        {"data": {"image": "c.jpg"}, "annotations": [], "drafts": guess},
    ]
    found = read(tmp_path, "a.jpg b.jpg c.jpg", {"x.json": json.dumps(file)})
    assert (found.classes, found.annotated.tolist()) == ([], [True, False, False])


@pytest.mark.parametrize(
    "address",
    [
        "/data/upload/12/0a1b2c3d-my_café_1.jpg",
        "http://localhost:8080/data/upload/12/0a1b2c3d-my_caf%C3%A9_1.jpg",
        "/data/local-files/?d=sets/x/my%20caf%C3%A9%20%281%29.jpg",
        "https://example.com/x/my%20caf%C3%A9%20(1).jpg?signature=a/b.c",
        "s3://bucket/x/my café (1).jpg",
    ],
)
def test_label_studios_addresses_mean_the_file(tmp_path, address):
    files = {"x/my café (1).jpg": b"", "x.json": tasks({"choices": ["cat"]}, image=address)}
    found = read(tmp_path, "a.jpg", files)
    assert (found.labels(1), found.orphans) == (["cat"], [])


def test_label_studios_bookkeeping_does_not_hide_a_column_of_choices(tmp_path):
    rows = "".join(f"{n},1,2024-01-0{n},{n},{n}.jpg,3.{n},{'ab'[n % 2]}\n" for n in range(1, 5))
    text = f"annotation_id,annotator,created_at,id,image,lead_time,weather\n{rows}"
    assert read(tmp_path, "1.jpg 2.jpg 3.jpg 4.jpg", {"x.csv": text}).classes == ["a", "b"]


def test_labelmes_shapes_and_flags(tmp_path):
    shapes = [
        {"label": "box", "points": [[20, 15], [10, 5]], "shape_type": "rectangle"},
        {"label": "old", "points": [[1, 1], [9, 2], [5, 8]]},
        {"label": "round", "points": [[20, 10], [23, 14]], "shape_type": "circle"},
        {"label": "dot", "points": [[1, 1]], "shape_type": "point"},
        {"label": "broken", "points": "none"},
    ]
    file = {"flags": {"day": True, "night": False}, "shapes": shapes, "imagePath": "..\\x\\a.jpg"}
    found = read(
        tmp_path, "x/a.jpg x/b.jpg", {"y/1.json": file, "x/b.json": '{"shapes": [{"points"'}
    )
    assert found.format == "labelme"
    assert pixels(found) == [("box", 10, 5, 20, 15), ("old", 1, 1, 9, 8), ("round", 15, 5, 25, 15)]
    assert found.labels(0) == ["box", "day", "dot", "old", "round"]
    assert [problem[:18] for problem in found.problems] == [
        "y/1.json: shape 5 ",
        "x/b.json, line 1: ",
    ]


@pytest.mark.parametrize("damaged", ["", '// Note\n{"shapes": [], "imagePath": "b.jpg"}'])
def test_a_damaged_file_among_labelmes_is_reported(tmp_path, damaged):
    files = {
        "a.json": {"shapes": [], "imagePath": "a.jpg", "flags": {"x": True}},
        "b.json": damaged,
    }
    (problem,) = read(tmp_path, "a.jpg b.jpg", files).problems
    assert problem.startswith("b.json")


def test_regions_that_a_spreadsheet_has_cut_are_reported_and_are_no_class(tmp_path):
    region = {"x": 0, "y": 0, "width": 50, "height": 50, "rectanglelabels": ["a"], **SIZE}
    cell = json.dumps([region]).replace('"', '""')
    text = f'image,label\na.jpg," {cell} "\nb.jpg,"{cell[:20]}"\n'
    found = read(tmp_path, "a.jpg b.jpg", {"x.csv": text})
    assert (found.classes, pixels(found)) == (["a"], [("a", 0, 0, 20, 10)])
    assert "line 3: its regions are damaged" in found.doubts[0]
