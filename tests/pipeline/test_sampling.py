import cv2
import numpy as np
import pytest
from PIL import Image

from films import scenes, write_film
from pixsift.cli.findings import print_estimate
from pixsift.errors import ConflictError
from pixsift.jobs.scan_options import ScanOptions
from pixsift.jobs.scans import cancel_scan, latest_scan, start_scan
from pixsift.services.datasets import register
from pixsift.services.estimates import estimate, require_complete
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from pixsift_workers.runner import run_next_job
from sample_sets import write_sample
from stores import run_jobs, scan, summary_csv


def write_tiles(folder, count):
    """Distinct textures, of which every fifth is dark."""
    folder.mkdir()
    for number in range(count):
        pixels = np.random.default_rng(number).integers(0, 256, (16, 16, 3), np.uint8)
        pixels = cv2.resize(pixels, (32, 32), interpolation=cv2.INTER_CUBIC)
        Image.fromarray(pixels if number % 5 else pixels // 16).save(folder / f"{number:03}.png")
    return folder


def undisturbed(tmp_path, folder):
    with open_workspace(Settings(tmp_path / "another home")) as other:
        return summary_csv(other, scan(other, folder, embeddings=False).dataset_id)


def test_a_sample_estimates_the_set_and_the_full_scan_reads_only_the_rest(
    workspace, tmp_path, capsys
):
    folder = write_tiles(tmp_path / "tiles", 200)
    scan(workspace, folder, embeddings=False, sample="25%")
    snapshot = workspace.snapshot(1)
    assert snapshot.results.size == latest_scan(workspace, 1).facts.read == 50
    found = estimate(snapshot)
    dark = next(defect for defect in found.defects if defect.name == "dark")
    assert dark.flagged == sum(int(path[:3]) % 5 == 0 for path in snapshot.results.paths)
    assert 0 < dark.share.low < 0.2 < dark.share.high < 0.5
    assert found.copies.low == 0 < found.copies.high
    assert 0 < found.full_scan.low <= found.full_scan.seconds <= found.full_scan.high
    print_estimate(found)
    assert "a sample of 50 of 200 images" in capsys.readouterr().out
    with pytest.raises(ConflictError, match="only a sample, 50 of 200 images"):
        require_complete(snapshot)

    start_scan(workspace, 1)
    run_jobs(workspace)
    assert latest_scan(workspace, 1).facts.read == 150
    assert estimate(workspace.snapshot(1)) is None
    assert summary_csv(workspace, 1) == undisturbed(tmp_path, folder)


def test_a_sample_that_is_cancelled_at_once_does_not_limit_the_next_scan(workspace, tmp_path):
    dataset = register(workspace, write_tiles(tmp_path / "tiles", 10), "command")
    start_scan(workspace, dataset.id, ScanOptions(embeddings=False, sample="3"))
    cancel_scan(workspace, dataset.id)
    start_scan(workspace, dataset.id)
    run_jobs(workspace)
    assert workspace.snapshot(dataset.id).results.size == 10


def test_a_larger_sample_reads_only_what_the_smaller_left(workspace, tmp_path):
    folder = write_sample(tmp_path / "set")
    scan(workspace, folder, embeddings=False, sample="8")
    scan(workspace, folder, embeddings=False, sample="20")
    assert (workspace.snapshot(1).results.size, latest_scan(workspace, 1).facts.read) == (20, 12)
    scan(workspace, folder, embeddings=False, sample="100%")
    assert estimate(workspace.snapshot(1)) is None


def test_a_sample_never_takes_the_place_of_full_results(workspace, tmp_path):
    folder = write_sample(tmp_path / "set")
    scan(workspace, folder, embeddings=False)
    (folder / "bad" / "dark.jpg").unlink()
    scan(workspace, folder, embeddings=False, sample="5")
    assert (workspace.snapshot(1).results.size, estimate(workspace.snapshot(1))) == (28, None)


def test_a_sample_of_a_video_is_drawn_from_its_frames(workspace, tmp_path):
    write_film(tmp_path / "films" / "a.mp4", scenes(0, 1, 2, 3) * 2)
    scan(workspace, tmp_path / "films", embeddings=False, sample="3")
    found = estimate(workspace.snapshot(1))
    assert (found.sampled, found.total) == (3, 8)


def test_the_api_takes_a_sample_and_gives_no_manifest_of_it(client, workspace, tmp_path):
    new = {"path": str(write_sample(tmp_path / "set")), "embeddings": False}
    for mistake in ({"sample": "half"}, {"sample": 0}, {"frame_rate": 0}, {"labels": "pdf"}):
        assert client.post("/api/v1/datasets", json=new | mistake).status_code in (400, 422)
    assert client.get("/api/v1/datasets").json()["items"] == []
    client.post("/api/v1/datasets", json=new | {"sample": 10})
    url = "/api/v1/datasets/1"
    run_jobs(workspace)
    assert client.get(url).json()["provisional"]
    found = client.get(f"{url}/estimate").json()
    assert (found["sampled"], found["total"]) == (10, 29)
    assert client.get(f"{url}/manifest").status_code == 409
    client.post(f"{url}/scan")
    run_jobs(workspace)
    assert (client.get(url).json()["provisional"], client.get(url).json()["image_count"]) == (
        False,
        29,
    )
    assert not latest_scan(workspace, 1).options["embeddings"]
    assert client.get(f"{url}/manifest").status_code == 200
    assert client.get(f"{url}/estimate").status_code == 409


def test_a_large_scan_on_a_server_shows_a_sample_first(client, workspace, tmp_path, monkeypatch):
    monkeypatch.setattr("pixsift.pipeline.sampling.PREVIEW_IMAGES", 100)
    folder, url = write_tiles(tmp_path / "tiles", 500), "/api/v1/datasets/1"
    client.post("/api/v1/datasets", json={"path": str(folder), "embeddings": False})
    while not (state := client.get(url).json())["has_results"]:
        assert run_next_job(workspace)
    assert (state["status"], state["provisional"], state["image_count"]) == ("scanning", True, 100)
    (image,) = client.get(f"{url}/images", params={"limit": 1}).json()["items"]
    client.post(f"{url}/taggings", json={"tag": "Reject", "image_ids": [image["id"]]})
    client.put(f"{url}/thresholds/dark", json={"value": 0.25})
    run_jobs(workspace)
    state = client.get(url).json()
    assert (state["status"], state["provisional"], state["image_count"]) == ("ready", False, 500)
    assert latest_scan(workspace, 1).facts.read == 400
    tagged = client.get(f"{url}/images", params={"tag": "Reject"}).json()["items"]
    assert [each["path"] for each in tagged] == [image["path"]]
    assert workspace.snapshot(1).threshold("dark").value == 0.25
    for action in client.get(f"{url}/actions").json()["items"]:
        client.post(f"{url}/actions/{action['id']}/undo")
    assert summary_csv(workspace, 1) == undisturbed(tmp_path, folder)
