import json

import httpx
import numpy as np
import pandas as pd
import pytest

import pixsift as library
from commands import checksums, environment_of, pixsift, rows
from mislabelled import WRONG, probabilities, write_mislabelled
from sample_sets import photos, save
from servers import running_server
from stores import wait_for


def test_the_real_model_runs_after_a_predicted_time_and_gives_vectors(embedded, tmp_path):
    for number, photo in enumerate(photos()[:3]):
        save(photo, tmp_path / "set" / f"{number}.jpg")
    env = environment_of(embedded)
    done = pixsift(env, "scan", tmp_path / "set", "--deep", "--workers=1")
    assert (done.returncode, "over 3 images should take about" in done.stderr) == (0, True)
    assert pixsift(env, "export", tmp_path / "set", tmp_path / "v.npz").returncode == 0
    assert np.load(tmp_path / "v.npz")["vector"].shape == (3, 384)


def test_without_a_network_the_rest_is_written_and_a_gate_on_labels_fails(embedded, tmp_path):
    env = environment_of(embedded) | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "empty")}
    options = ["--deep", "--workers=1", "--fail-on=wrong_label", "--output-dir", tmp_path / "out"]
    done = pixsift(env, "scan", write_mislabelled(tmp_path / "set"), *options)
    assert (done.returncode, "hf download facebook/dinov2-small" in done.stderr) == (3, True)
    assert set(WRONG) < set(rows(tmp_path / "out" / "manifest.csv"))


def test_a_server_starts_a_short_pass_by_itself(tmp_path):
    save(photos()[0], tmp_path / "set" / "a.jpg")
    with running_server(tmp_path / "home", tmp_path / "set", "--workers=1", deep_seconds=300) as at:
        url, token = f"{at.url}/api/v1/datasets/1/deep", {"Authorization": f"Bearer {at.token}"}
        with httpx.Client(headers=token, trust_env=False, timeout=60) as client:
            findings = wait_for(lambda: client.get(url).json().get("findings"))
    assert findings["vectors"] == "deep"


def test_probabilities_fail_a_gate_until_the_suggestions_are_accepted(embedded, tmp_path):
    folder, env = write_mislabelled(tmp_path / "set"), environment_of(embedded)
    (tmp_path / "p.csv").write_text(probabilities(folder) + "lost.png,1,0,0\n")
    before, scan = checksums(folder), ["scan", folder, "--no-embeddings", "--fail-on=wrong_label"]
    done = pixsift(env, *scan, "--probabilities", tmp_path / "p.csv", "--json", "--workers=1")
    assert (done.returncode, json.loads(done.stdout)["gates"][0]["count"]) == (3, 3)
    assert "Rows that match no image: lost.png." in done.stderr
    assert "Relabelled: 3." in pixsift(env, "relabel", folder, "--suggested").stdout
    assert checksums(folder) == before
    (folder / "red" / "00.png").unlink()
    assert pixsift(env, *scan, "--output-dir", tmp_path / "out", "--workers=1").returncode == 0
    assert {path: rows(tmp_path / "out" / "manifest.csv")[path]["label"] for path in WRONG} == WRONG


@pytest.mark.slow
def test_wrong_labels_that_are_left_out_stay_out_after_a_rescan(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    folder = write_mislabelled(tmp_path / "set")
    library.scan(folder, checks={"wrong_label": "exclude"}, workers=1)
    (folder / "red" / "00.png").unlink()
    assert {folder / path for path in WRONG} <= set(library.scan(folder, workers=1).excluded_paths)


def test_python_takes_data_frames_and_relabels(tmp_path, monkeypatch):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    folder = write_mislabelled(tmp_path / "set")
    (tmp_path / "p.csv").write_text(probabilities(folder))
    losses = pd.DataFrame({"path": list(WRONG), "loss": [3, 2, 1]})
    result = library.scan(folder, probabilities=tmp_path / "p.csv", metrics=losses, workers=1)
    wrong = result.to_pandas().query("is_wrong_label_issue").set_index("path")
    assert (dict(wrong.suggested_label), wrong.loss["red/green1.png"]) == (WRONG, 3)
    after = result.relabel(dict(wrong.suggested_label)).to_pandas().set_index("path")
    assert dict(after.label[list(WRONG)]) == WRONG
    paths, vectors = result.vectors()
    assert vectors.shape == (len(paths), 128)
