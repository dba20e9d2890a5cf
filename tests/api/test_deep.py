import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from pyarrow import parquet

from mislabelled import IMAGES, WRONG, write_mislabelled
from pixsift.analysis.embeddings import hub, pretrained
from pixsift.db import datasets
from pixsift.jobs.scans import start_scan
from pixsift.services.deep_pass import start_if_short
from pixsift_workers.runner import run_next_job
from sample_sets import photos, save
from servers import Scanned
from stores import run_jobs, scan


@pytest.fixture
def colours(client, tmp_path):
    return Scanned(client, write_mislabelled(tmp_path / "colours"))


def run_pass(scanned):
    scanned.call("POST", "/deep", 202)
    run_jobs(scanned.review.workspace)
    return scanned.get("/deep")


def suggestions(scanned):
    found = scanned.images(flagged="wrong_label")
    return {path: image["suggested_label"] for path, image in found.items()}


def test_a_pass_is_predicted_and_then_flags_wrong_labels_which_stay(colours, embedded_pictures):
    before = colours.get("/deep")
    assert (before["images"], before["is_current"], before["seconds"] > 0) == (IMAGES, False, True)
    assert "deep pass" in colours.get("/wrong-labels")["not_run"]
    stays = colours.get("/summary")["stays"]

    after = run_pass(colours)
    assert (after["task"]["status"], after["is_current"], after["images"]) == ("done", True, 0)
    assert (suggestions(colours), colours.get("/summary")["stays"]) == (WRONG, stays)
    assert colours.get("/wrong-labels")["confusions"] == [
        {"given": "red", "suggested": "green", "flagged": 2, "images": 16},
        {"given": "blue", "suggested": "red", "flagged": 1, "images": 15},
    ]
    typical = [image["path"] for image in colours.get("/typical-images", label="red")["items"]]
    assert len(typical) == 4
    assert all(path.startswith("red/") and path not in WRONG for path in typical)
    table = colours.table("issues-summary")
    assert {p: r["suggested_label"] for p, r in table.items() if r["suggested_label"]} == WRONG
    assert {p for p, r in table.items() if r["is_wrong_label_issue"] == "true"} == set(WRONG)
    assert sum(colours.get("/histograms/wrong_label")["counts"]) == IMAGES
    assert set(colours.images(sort="diversity")) == set(table)


def test_the_report_asks_for_a_look_at_what_a_pass_finds_off_topic(colours, embedded_pictures):
    run_pass(colours)
    colours.call("PUT", "/thresholds/outlier", json={"value": 1})
    assert "may be off topic" in colours.call("GET", "/report").text


def test_no_picture_is_embedded_twice(colours, embedded_pictures, workspace):
    colours.call("POST", "/deep", 202)
    for _ in ("choosing the images", "the first batch"):
        run_next_job(workspace)
    colours.call("DELETE", "/deep", 204)
    assert colours.get("/deep")["images"] == IMAGES - len(embedded_pictures) < IMAGES
    run_pass(colours)

    shutil.copyfile(colours.folder / "red" / "00.png", colours.folder / "red" / "copy.png")
    (colours.folder / "red" / "green1.png").rename(colours.folder / "green" / "moved.png")
    save(photos()[0], colours.folder / "blue" / "new.png")
    colours.rescan()
    assert colours.get("/wrong-labels")["not_run"]
    run_pass(colours)
    assert len(embedded_pictures) == IMAGES + 1
    assert set(suggestions(colours)) - {"blue/new.png"} == set(WRONG) - {"red/green1.png"}


def test_a_scan_goes_before_a_pass_which_then_covers_its_results(
    colours, embedded_pictures, workspace
):
    colours.call("POST", "/deep", 202)
    run_next_job(workspace)
    save(photos()[0], colours.folder / "blue" / "new.png")
    start_scan(workspace, colours.review.dataset_id)
    while colours.get("")["status"] == "scanning":
        run_next_job(workspace)
    assert embedded_pictures == []
    run_jobs(workspace)
    assert (len(embedded_pictures), colours.get("/deep")["is_current"]) == (IMAGES + 1, True)
    assert "outlier" in colours.images()["blue/new.png"]["scores"]


def test_a_file_that_changed_since_the_scan_is_left_unjudged(colours, embedded_pictures):
    save(photos()[0], colours.folder / "red" / "00.png")
    (colours.folder / "red" / "01.png").unlink()
    assert run_pass(colours)["is_current"]
    assert {p for p, i in colours.images().items() if "wrong_label" not in i["scores"]} == {
        "red/00.png",
        "red/01.png",
    }


def test_without_the_model_the_pages_say_what_is_missing(colours, monkeypatch):
    def refuse(_):
        raise OSError("no network")

    real = pretrained.MODELS["deep"]
    other = replace(real, version="absent", weights=replace(real.weights, revision="0" * 40))
    monkeypatch.setitem(pretrained.MODELS, "deep", other)
    monkeypatch.setattr(hub, "_download", refuse)
    state = run_pass(colours)
    assert (state["task"]["status"], state["megabytes"]) == ("failed", 88)
    for page in ("", "/deep", "/wrong-labels"):
        text = colours.client.get(colours.url.removeprefix("/api/v1") + page).text
        assert "hf download facebook/dinov2-small" in text
    assert len(colours.table("manifest")) == colours.get("/summary")["stays"]


def test_a_server_starts_a_short_pass_once_and_no_long_one(
    client, workspace, tmp_path, embedded_pictures
):
    review = scan(workspace, write_mislabelled(tmp_path / "colours"))
    url = f"/api/v1/datasets/{review.dataset_id}/deep"

    def status_within(seconds):
        limited = replace(workspace, settings=replace(workspace.settings, deep_seconds=seconds))
        with workspace.database.read() as connection:
            dataset = datasets.get(connection, review.dataset_id)
        start_if_short(limited, client.app.state.site.roots, dataset)
        return (client.get(url).json()["task"] or {}).get("status")

    assert (status_within(1), status_within(10_000)) == (None, "running")
    client.delete(url)
    assert status_within(10_000) == "cancelled"


def test_the_model_check_and_the_export_take_the_deep_vectors(colours, embedded_pictures):
    colours.call("GET", "/vectors", 409)
    run_pass(colours)
    arrays = np.load(io.BytesIO(colours.call("GET", "/vectors?format=npz").content))
    table = parquet.read_table(io.BytesIO(colours.call("GET", "/vectors").content)).to_pydict()
    assert arrays["path"].tolist() == table["path"] == list(colours.images())
    assert arrays["vector"].tolist() == table["vector"]
    # The tiny model's first four numbers are the red channel.
    reddest = {path for path, vector in zip(*table.values(), strict=True) if vector[0] > 0}
    assert reddest == {p for p in table["path"] if WRONG.get(p, p.split("/")[0]) == "red"}
    colours.call("POST", "/validation", 202)
    run_jobs(colours.review.workspace)
    assert "deep vectors" in colours.get("/validation")["result"]["notes"][-1]
