import io

import numpy as np
import pandas as pd
import pytest

from mislabelled import WRONG, probabilities, write_mislabelled
from pixsift.errors import InvalidInputError
from pixsift.services.import_tables import read_numbers
from sample_sets import photos, save
from servers import Scanned
from stores import run_jobs

FRAME = pd.DataFrame({"path": ["é/007.png", "b.png"], "loss": [1.5, None], "note": ["a", "b"]})


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.fixture
def colours(client, tmp_path):
    return Scanned(client, write_mislabelled(tmp_path / "colours"))


def put(scanned, kind, content, status=200):
    answer = scanned.call("PUT", f"/imports/{kind}", status, content=content).json()
    run_jobs(scanned.review.workspace)
    return answer


@pytest.mark.parametrize(
    "saved",
    [
        FRAME,
        FRAME.to_csv().encode(),
        FRAME.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n").encode("cp1252"),
        FRAME.to_csv(index=False, sep="\t", na_rep="NaN").encode("utf-16"),
        "Losses of run 3\n\nloss , File Name\n 1.5 ,é/007.png\n,\n  \nN/A,b.png".encode(
            "utf-8-sig"
        ),
        FRAME.to_json(orient="records", lines=True).encode(),
        FRAME.to_json(orient="records", indent=2).encode(),
        FRAME.to_parquet(),
        npz(path=["é/007.png", "b.png"], loss=[1.5, np.nan]),
    ],
    ids=range(9),
)
def test_a_table_reads_the_same_however_it_was_saved(saved):
    numbers = read_numbers(saved)
    assert (numbers.paths, list(numbers.columns)) == (["é/007.png", "b.png"], ["loss"])
    np.testing.assert_array_equal(numbers.columns["loss"], [1.5, np.nan])


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "not a table"),
        (b"a.png,1\nb.png,2", "no titles"),
        (b"loss,epoch\n1,2", "no column of paths"),
        (b"path,note\na.png,fine", "no numbers"),
        (b"path,loss\na.png,1\nb.png,2\nc.png,oops", "loss of 'c.png' is 'oops'"),
        (b'path,loss\na.png,1\nb.png,2\nc.png,"1,234"', "is '1,234'"),
        (b"path,loss,loss\na.png,1,2", "Two columns"),
        (b"path,loss\na.png,1,2", "Expected 2 columns"),
        (b'{"path": "a", "v": [1, 2]}\n{"path": "b", "v": [1]}', "v of 'b' has 1 numbers"),
        (npz(path=np.array(["a"], object)), "not a table"),
    ],
    ids=range(10),
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(saved, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read_numbers(saved)


def test_imported_metrics_rank_and_filter_until_their_pictures_change(colours):
    table = (
        f"path,Val loss,width\nred/00.png,0.5,1\n{colours.folder}/red/01.png,inf,2\n"
        "C:\\sets\\blue\\02.png,2,3\nred/gone.png,1,4\n03.png,1,5\ngreen/00.png,1,6\n"
    )
    loss, width = put(colours, "metrics", table)["items"]
    assert (loss["name"], width["name"]) == ("val_loss", "imported_width")
    assert (loss["matched"], loss["unmatched"]) == (4, ["red/gone.png", "03.png"])
    worst = list(colours.images(sort="val_loss", descending=True))[:4]
    assert worst == ["blue/02.png", "red/01.png", "green/00.png", "red/00.png"]
    assert colours.table("issues-summary")["red/00.png"]["val_loss"] == "0.5"
    assert "Val loss" in colours.client.get(f"{colours.url[7:]}/gallery?sort=val_loss").text

    save(photos()[0], colours.folder / "red" / "00.png")
    colours.rescan()
    assert list(colours.images(range="val_loss::1")) == ["green/00.png"]
    colours.call("DELETE", "/imports?name=val_loss", 204)
    colours.call("GET", "/images?sort=val_loss", 422)


def test_imported_vectors_take_the_models_place_until_they_are_removed(colours):
    paths, rng = list(colours.images()), np.random.default_rng(0)
    centres = dict(zip(("red", "green", "blue", "odd"), rng.normal(size=(4, 128)), strict=True))
    shown = WRONG | {"red/00.png": "odd"}
    vectors = [centres[shown.get(p, p.split("/")[0])] + rng.normal(0, 0.3, 128) for p in paths]
    put(colours, "vectors", npz(path=paths, vector=vectors))
    assert set(colours.images(flagged="wrong_label")) - {"red/00.png"} == set(WRONG)
    assert list(colours.images(flagged="outlier")) == ["red/00.png"]
    assert colours.get("/deep")["images"] == 0
    colours.call("DELETE", "/imports?name=vectors", 204)
    run_jobs(colours.review.workspace)
    colours.call("GET", "/images?flagged=wrong_label", 409)


def test_a_model_that_cannot_tell_the_classes_apart_says_so(colours):
    put(
        colours,
        "probabilities",
        "path,red,green,blue\n" + "".join(f"{p},.4,.3,.3\n" for p in colours.images()),
    )
    assert "cannot tell these classes apart" in colours.get("/wrong-labels")["not_run"]


def test_a_refused_import_leaves_the_last_one(colours):
    put(colours, "probabilities", probabilities(colours.folder))
    for table, cause in {
        "path,red,green\nred/00.png,3,-1": "red/00.png has numbers that are not probabilities",
        "path,red,green\nred/00.png,1,\nred/01.png,1,0": "red/00.png has a missing number",
        "path,0,1\nred/00.png,1,0": "such as: path,blue,green,red",
        "path,red,green\nred/00.png,1,0\n./red/00.png,1,0": "Several rows are about red/00.png",
        "path,red,green\nnone.png,1,0": "No row matches",
    }.items():
        assert cause in put(colours, "probabilities", table, 422)["detail"]
    assert set(colours.images(flagged="wrong_label")) == set(WRONG)
