import numpy as np
import pytest

from labelled_sets import png, written
from mislabelled import COLOURS
from servers import Scanned
from stores import run_jobs

IMAGES, NAMES = 8, list(COLOURS)
# Six tiles of 40 pixels in a row, whose colours go round.
LINES = [f"{at % 3} {(at + 0.5) / 6:.6f} .5 {0.8 / 6:.6f} .8" for at in range(6)]


@pytest.fixture
def tiles(client, tmp_path):
    rng, files = np.random.default_rng(0), {"classes.txt": "\n".join(NAMES)}
    for number in range(IMAGES):
        colours = np.array([*COLOURS.values()] * 2).repeat(4, axis=0) + rng.integers(
            -50, 50, (4, 24, 1)
        )
        files[f"{number}.png"] = png(colours.astype(np.uint8).repeat(10, 0).repeat(10, 1))
        files[f"{number}.txt"] = "\n".join(LINES)
    files["3.txt"] = "\n".join([*LINES[:4], "2" + LINES[4][1:], LINES[5], "0 .5 .5 .001 .5"])
    return Scanned(client, written(tmp_path / "tiles", "", files))


def run_pass(scanned):
    scanned.call("POST", "/deep", 202)
    run_jobs(scanned.review.workspace)
    return scanned.call("GET", "/box-issues").text.splitlines()


def test_a_box_of_another_class_is_found_and_no_crop_is_embedded_twice(tiles, embedded_crops):
    assert tiles.get("/deep")["boxes"] == 6 * IMAGES
    stays = tiles.get("/summary")["stays"]
    assert run_pass(tiles) == [
        "path,box,label,issue,suggested_label",
        "3.png,4,blue,wrong_class,green",
        "3.png,6,red,too_small,",
    ]
    assert tiles.get("/gates", fail_on="box_wrong_class")["gates"][0]["count"] == 1
    assert (tiles.get("/summary")["stays"], len(embedded_crops)) == (stays, 6 * IMAGES)

    (tiles.folder / "3.txt").write_text("\n".join([*LINES[:5], LINES[5].replace(".5", ".45")]))
    tiles.rescan()
    state = tiles.get("/deep")
    assert (state["images"], state["boxes"], state["is_current"]) == (0, 1, False)
    assert (run_pass(tiles)[1:], len(embedded_crops)) == ([], 6 * IMAGES + 1)
    assert tiles.get("/deep")["is_current"]


def test_boxes_of_one_class_are_not_embedded(tiles, embedded_crops):
    for number in range(IMAGES):
        (tiles.folder / f"{number}.txt").write_text(LINES[0])
    tiles.rescan()
    assert (run_pass(tiles), embedded_crops) == (["path,box,label,issue"], [])
    assert "two classes" in tiles.get("/summary")["boxes"]["wrong_class_not_run"]
