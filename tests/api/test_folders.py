from dataclasses import replace

import pytest

from pixsift.services.roots import DataRoots
from sample_sets import photos, save
from servers import Scanned, signed_in
from stores import run_jobs

DATASETS = "/api/v1/datasets"


@pytest.fixture
def confined(workspace, tmp_path):
    """Its one data root is `allowed`, and `allowed-not` lies beside that."""
    save(photos()[0], tmp_path / "allowed" / "dogs'" / "own.jpg")
    save(photos()[1], tmp_path / "allowed-not" / "private.jpg")
    settings = replace(workspace.settings, data_roots=(tmp_path / "allowed",))
    return signed_in(workspace, DataRoots.of(settings))


def paths_in(client, dataset):
    images = client.get(f"{DATASETS}/{dataset['id']}/images").json()["items"]
    return [image["path"] for image in images if image["status"] == "ok"]


def test_a_folder_outside_the_data_roots_is_refused_however_it_is_named(confined, tmp_path):
    (tmp_path / "allowed" / "link").symlink_to(tmp_path / "allowed-not")
    for path in ("allowed-not", "allowed/../allowed-not", "allowed/link", "not-there"):
        answer = confined.post(DATASETS, json={"path": f"{tmp_path}/{path}"})
        assert (answer.status_code, "PIXSIFT_DATA_ROOTS" in answer.text) == (403, True)
    assert confined.get(DATASETS).json()["items"] == []


def test_a_scan_follows_no_link_out_of_the_data_roots(confined, workspace, tmp_path):
    folder = tmp_path / "allowed" / "dogs'"
    (folder / "file.jpg").symlink_to(tmp_path / "allowed-not" / "private.jpg")
    (folder / "folder").symlink_to(tmp_path / "allowed-not")
    dataset = confined.post(DATASETS, json={"path": str(folder)}).json()
    assert confined.post(DATASETS, json={"path": f' "{folder}"'}).json()["id"] == dataset["id"]
    run_jobs(workspace)
    assert paths_in(confined, dataset) == ["own.jpg"]


def test_no_picture_is_served_from_outside_the_data_roots(confined, tmp_path):
    outside, inside = (Scanned(confined, tmp_path / name) for name in ("allowed-not", "allowed"))
    file = tmp_path / "allowed" / "dogs'" / "own.jpg"
    file.symlink_to(file.rename(tmp_path / "allowed-not" / "own.jpg"))
    for scanned in (outside, inside):
        [image] = scanned.images().values()
        for route in ("thumbnail", "picture"):
            scanned.call("GET", f"/images/{image['id']}/{route}", 403)
    outside.call("POST", "/scan", 403)


def test_pixsifts_own_folder_is_no_dataset(client, workspace):
    assert client.post(DATASETS, json={"path": str(workspace.settings.home)}).status_code == 403


def test_a_registered_folder_is_neither_written_to_nor_deleted(scanned):
    before = sorted(scanned.folder.rglob("*"))
    scanned.call("POST", "/files", 409, files={"files": ("new.jpg", b"data")})
    assert scanned.call("PATCH", "", json={"name": "renamed"}).json()["name"] == "renamed"
    assert scanned.call("POST", "/scan", 202).json()["status"] == "scanning"
    assert scanned.call("DELETE", "/scan").json()["status"] == "ready"
    scanned.call("DELETE", "", 204)
    scanned.call("GET", "/summary", 404)
    assert sorted(scanned.folder.rglob("*")) == before


def test_uploads_stay_inside_their_dataset_and_go_with_it(client, workspace, tmp_path):
    photo = tmp_path / "photo.jpg"
    save(photos()[0], photo)
    dataset = client.post("/api/v1/uploads", json={"name": "dropped"}).json()
    url = f"{DATASETS}/{dataset['id']}"

    def send(*paths):
        files = [("files", ("name.jpg", photo.read_bytes()))] * len(paths)
        return client.post(f"{url}/files", files=files, data={"paths": list(paths)}).status_code

    for path in ("../a.jpg", "b/../../a.jpg", f"{tmp_path}/a.jpg", "b//a.jpg", "a\0", "a" * 256):
        assert send("first.jpg", path) == 422
    assert [send("é/a.jpg", "b.jpg"), send("b.jpg"), send("b.jpg/c.jpg")] == [204, 204, 409]
    assert client.get(f"{url}/summary").status_code == 409
    client.post(f"{url}/scan")
    run_jobs(workspace)
    assert paths_in(client, dataset) == ["b.jpg", "é/a.jpg"]
    client.delete(url)
    assert list(tmp_path.rglob("*.jpg")) == [photo]


def test_a_page_says_why_a_server_with_other_roots_shows_no_pictures(scanned, tmp_path):
    workspace, page = scanned.review.workspace, scanned.url.removeprefix("/api/v1")
    elsewhere = signed_in(workspace, DataRoots((tmp_path / "other",), tmp_path / "home", False))
    assert "PIXSIFT_DATA_ROOTS" in elsewhere.get(page).text
    assert "PIXSIFT_DATA_ROOTS" not in scanned.client.get(page).text
