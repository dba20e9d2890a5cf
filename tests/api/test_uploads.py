import io
import socket
import tarfile
import zipfile

import httpx
import pytest

from browsers import server_without_workers
from pixsift.settings import Settings
from sample_sets import photos
from stores import run_jobs, wait_for

MOMENT = 1_700_000_000_123


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr("pixsift.services.scanning.listing._model_notes", no_model)
    return Settings(tmp_path / "home")


def no_model(_work):
    return {"model": None, "not_run": "Not needed here."}


class Upload:
    def __init__(self, client):
        made = client.post("/api/v1/uploads", json={"name": "dropped"}).json()
        self.client, self.url = client, f"/api/v1/datasets/{made['id']}"

    def put(self, path, data, start=0, end=None):
        query = {"path": path, "size": len(data), "modified": MOMENT, "offset": start}
        return self.client.put(
            f"{self.url}/files", params=query, content=data[start:end]
        ).status_code

    def offset(self, path, data, modified=MOMENT):
        offer = {"files": [{"path": path, "size": len(data), "modified": modified}]}
        return self.client.post(f"{self.url}/file-offsets", json=offer).json()["offsets"][0]

    def scan(self, workspace):
        self.client.post(f"{self.url}/scan")
        run_jobs(workspace)
        return self.client.get(self.url).json()

    def paths(self):
        return [image["path"] for image in self.client.get(f"{self.url}/images").json()["items"]]


def jpeg(number):
    photos()[number].save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def packed(kind, files):
    file = io.BytesIO()
    with (
        zipfile.ZipFile(file, "w") if kind == "zip" else tarfile.open(None, "w:gz", file) as archive
    ):
        for name, data in files.items():
            if kind == "zip":
                archive.writestr(name, data)
            else:
                (entry := tarfile.TarInfo(name)).size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    return file.getvalue()


def test_a_file_in_chunks_appears_only_when_whole_and_is_known_again(client, workspace):
    upload, data = Upload(client), jpeg(0)
    assert [upload.put("é/a.jpg", data, 0, 1000), upload.put("é/a.jpg", data, 2000)] == [204, 409]
    assert (upload.offset("é/a.jpg", data), list(workspace.uploads.rglob("*.jpg"))) == (1000, [])
    assert [upload.put("é/a.jpg", data, 500), upload.put("é/a.jpg", data, 500)] == [204, 204]
    assert [path.read_bytes() for path in workspace.uploads.rglob("a.jpg")] == [data]
    assert [upload.offset("é/a.jpg", data, at) for at in (MOMENT, MOMENT + 1, None)] == [None, 0, 0]


def test_a_form_s_files_are_known_again_too(client):
    upload = Upload(client)
    form = {"paths": ["a.jpg", "a.txt"], "modified": [MOMENT] * 2}
    client.post(f"{upload.url}/files", files=[("files", jpeg(0)), ("files", b"")], data=form)
    assert [upload.offset("a.jpg", jpeg(0)), upload.offset("a.txt", b"")] == [None, None]


def test_a_chunk_stays_inside_its_dataset_and_its_size(client, scanned):
    upload = Upload(client)
    for path in ("../a.jpg", "/a.jpg", ".pixsift-unfinished/lock", "b/.pixsift-output"):
        assert upload.put(path, b"data") == 422
    for url, status in ((upload.url, 422), (scanned.url, 409)):
        assert client.put(f"{url}/files?path=a.jpg&size=3", content=b"data").status_code == status


def test_what_arrived_before_a_connection_broke_is_kept(workspace, tmp_path):
    data = bytes(range(256)) * 40_000
    with server_without_workers(workspace, tmp_path) as server:
        token = {"Authorization": f"Bearer {server.token}"}
        with httpx.Client(base_url=server.url, headers=token, trust_env=False) as client:
            upload = Upload(client)
            head = (
                f"PUT {upload.url}/files?path=a.mp4&size={len(data)}&modified={MOMENT} HTTP/1.1\r\n"
                f"Host: localhost\r\nAuthorization: {token['Authorization']}\r\n"
                f"Content-Length: {len(data)}\r\n\r\n"
            )
            with socket.create_connection(("127.0.0.1", client.base_url.port)) as connection:
                connection.sendall(head.encode() + data[:7_000_000])
            offset = wait_for(lambda: upload.offset("a.mp4", data))
            assert (offset <= 7_000_000, upload.put("a.mp4", data, offset)) == (True, 204)
    assert [path.read_bytes() == data for path in workspace.uploads.rglob("a.mp4")] == [True]


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_the_scan_unpacks_an_archive_and_more_can_be_added_later(kind, client, workspace):
    upload = Upload(client)
    data = packed(kind, {"cat/a.jpg": jpeg(0), "dog/b.jpg": jpeg(1), "../c.jpg": jpeg(2)})
    upload.put(f"pets.{kind}", data)
    upload.put("unfinished.jpg", jpeg(4), 0, 100)
    assert list(workspace.uploads.rglob("*.jpg")) == []
    assert upload.scan(workspace)["scan"]["skipped"] == {
        "in an archive: path outside the folder": 1
    }
    assert upload.paths() == ["cat/a.jpg", "dog/b.jpg"]
    assert (upload.offset(f"pets.{kind}", data), upload.offset("unfinished.jpg", jpeg(4))) == (
        None,
        100,
    )
    assert (
        list(workspace.uploads.rglob(f"*.{kind}")) == list(workspace.uploads.rglob("c.jpg")) == []
    )
    upload.put(f"more/pets.{kind}", packed(kind, {"d.jpg": jpeg(3)}))
    upload.scan(workspace)
    assert upload.paths() == ["cat/a.jpg", "dog/b.jpg", "more/d.jpg"]


def test_labels_that_the_scan_itself_unpacked_do_not_count_as_changed(client, workspace):
    upload, label = Upload(client), b"0 0.5 0.5 0.2 0.2\n"
    upload.put("set.zip", packed("zip", {"a.jpg": jpeg(0), "a.txt": label}))
    upload.scan(workspace)
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"{upload.url}/zip").content))
    assert archive.read("dataset/a.txt") == label
    upload.put("a.txt", b"")
    assert client.get(f"{upload.url}/zip").status_code == 409


def test_a_damaged_archive_fails_one_scan_and_not_the_next(client, workspace):
    upload = Upload(client)
    upload.put("a.jpg", jpeg(0))
    upload.put("cut.zip", packed("zip", {"b.jpg": jpeg(1)})[:-30])
    assert "Cannot unpack cut.zip" in upload.scan(workspace)["scan"]["error"]
    assert (upload.scan(workspace)["status"], upload.paths()) == ("ready", ["a.jpg"])


def test_unpacking_is_not_shown_as_listing_files(client, workspace):
    upload = Upload(client)
    upload.put("cut.zip", packed("zip", {"b.jpg": jpeg(1)})[:-30])
    assert upload.scan(workspace)["scan"]["step"] == "Unpacking, in MB"
