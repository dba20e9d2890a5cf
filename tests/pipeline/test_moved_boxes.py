import csv

import numpy as np
import pytest
from PIL import Image, ImageOps

import pixsift
from duplicate_cases import ASTRONAUT, CAT, COFFEE, ROCKET
from labelled_sets import read
from pixsift.annotations import labels_differ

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
