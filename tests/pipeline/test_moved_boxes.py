import csv

import numpy as np
import pytest
from PIL import Image, ImageOps

import pixsift
from duplicate_cases import ASTRONAUT, CAT, COFFEE, ROCKET
from labelled_sets import read
from pixsift.annotations import labels_differ
from pixsift.pipeline.label_columns import variants
from pixsift.sources.source import FolderSource

BOXES = [(0, 0.3, 0.2, 0.6, 0.5), (1, 0.9, 0.05, 0.99, 0.2)]


def cropped(image):
    return image.crop((0, 0, round(0.85 * image.width), image.height))


def tilted(image):
    return image.rotate(7, Image.Resampling.BICUBIC)


def write(folder, name, image, edit, edit_boxes):
    """Each box is drawn, edited as a picture, and measured again."""
    edit(image).save(folder / f"{name}.jpg", quality=95)
    lines = []
    for label, *corners in BOXES:
        mask = Image.new("L", image.size)
        mask.paste(255, np.multiply(corners, image.size * 2).round().astype(int).tolist())
        if found := (mask := edit_boxes(mask)).getbbox():
            low, high = np.divide(found, mask.size * 2).reshape(2, 2)
            lines.append(" ".join(map(str, [label, *(low + high) / 2, *(high - low)])))
    (folder / f"{name}.txt").write_text("\n".join(lines))


def test_only_boxes_that_did_not_move_with_their_picture_are_a_conflict(tmp_path):
    (folder := tmp_path / "set").mkdir()
    cases = {
        "mirrored": (ASTRONAUT, ImageOps.mirror, ImageOps.mirror),
        "cropped": (COFFEE, cropped, cropped),
        "tilted": (CAT, tilted, tilted),
        "stale": (ROCKET, ImageOps.mirror, Image.Image.copy),
    }
    for name, (image, *edits) in cases.items():
        write(folder, name, image, Image.Image.copy, Image.Image.copy)
        write(folder, f"{name}-2", image, *edits)
    pixsift.scan(folder, output_dir=tmp_path / "out", embeddings=False)
    with (tmp_path / "out" / "issues_summary.csv").open() as summary:
        rows = list(csv.DictReader(summary))
    assert all(row["duplicate_group"] for row in rows)
    conflicts = {row["path"] for row in rows if row["is_label_conflict_issue"] == "true"}
    assert conflicts == {"stale.jpg", "stale-2.jpg"}


@pytest.mark.parametrize(
    ("other", "differs"),
    [("0 .8 .5 .4 .2", False), ("0 .7 .5 .2 .2", True), ("0 .75 .5 .5 .2", True), ("", True)],
)
def test_a_box_that_a_crop_cuts_must_reach_the_new_edge(tmp_path, other, differs):
    found = read(tmp_path, "a.jpg b.jpg", {"a.txt": "0 .425 .5 .25 .2", "b.txt": other})
    left_half = np.array([[2, 0, 1], [0, 1, 0], [0, 0, 1]])
    assert labels_differ(found, 0, 1, left_half) == differs


def variants_of(folder, lines, pairs):
    """`pairs` has two images' numbers, their strength, and -1 if one is the other mirrored."""
    files = {f"{n}.txt": line for n, line in enumerate(lines)} | {"classes.txt": "boat"}
    found = read(folder, " ".join(f"{n}.jpg" for n in range(len(lines))), files)
    rows, (first, second, strength, across) = np.arange(len(lines)), zip(*pairs, strict=True)
    columns = {"image.content": rows, "content_hash": rows, "pair_strength": strength}
    columns |= {"pair_first": first, "pair_second": second}
    columns |= {"pair_change": np.zeros(len(pairs), "u1"), "pair_differs": [False] * len(pairs)}
    columns["pair_warp"] = [[[sign, 0, 0], [0, 1, 0]] for sign in across]
    arrays = {name: np.array(column) for name, column in columns.items()}
    return variants(found, rows, arrays, FolderSource(folder))


LEFT, RIGHT = "0 .2 .5 .1 .1", "0 .8 .5 .1 .1"


def test_earlier_frames_that_look_alike_do_not_set_two_copies_in_conflict(tmp_path):
    pairs = [(0, 1, 0.3, 1), (1, 2, 0.3, 1), (2, 3, 0.9, -1)]
    found = variants_of(tmp_path, [LEFT, LEFT, LEFT, RIGHT], pairs)
    assert found[2] == found[3]


@pytest.mark.parametrize(("other", "is_alike"), [(RIGHT, True), (LEFT, False)])
def test_a_box_of_a_class_without_a_name_moves_like_any_other(tmp_path, other, is_alike):
    one, copy = variants_of(tmp_path, [f"1{LEFT}", f"1{other}"], [(0, 1, 0.9, -1)])
    assert (one == copy) == is_alike


@pytest.mark.parametrize(("side", "differs"), [(0.72, False), (0.9, True)])
def test_the_box_of_a_copy_that_was_tilted_further_may_have_grown(tmp_path, side, differs):
    labels = {"a.txt": "0 .5 .5 .6 .6", "b.txt": f"0 .5 .5 {side} {side}"}
    tilt = np.array([[1, -0.07, 0], [0.07, 1, 0], [0, 0, 1]])
    assert labels_differ(read(tmp_path, "a.jpg b.jpg", labels), 0, 1, tilt) == differs
