import io
import socket
import tarfile
import zipfile
from pathlib import Path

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
    monkeypatch.setattr("pixsift.pipeline.listing._model", no_model)
    return Settings(tmp_path / "home")


def no_model(_work):
    return None, "Not needed here."


class Upload:
    def __init__(self, client, name="dropped"):
        made = client.post("/api/v1/uploads", json={"name": name}).json()
        self.client, self.url = client, f"/api/v1/datasets/{made['id']}"

    def put(self, path, data, start=0, end=None, **order):
        query = {"path": path, "size": len(data), "modified": MOMENT, "offset": start} | order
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

    def files(self):
        """What an export would start from."""
        root = Path(self.client.get(self.url).json()["path"])
        found = {path.relative_to(root).as_posix(): path for path in root.rglob("*")}
        return {name: p.read_bytes() for name, p in found.items() if p.is_file() and name[0] != "."}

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


def test_a_chunk_that_a_resumed_upload_overtakes_leaves_no_part_to_go_on_from(client, monkeypatch):
    upload, data = Upload(client), jpeg(0)
    upload.put("a.jpg", data, 0, 1000)

    def resume_meanwhile(*_):
        racing.undo()
        assert upload.put("a.jpg", data, 1000) == 204

    with monkeypatch.context() as racing:
        racing.setattr("pixsift.services.uploads.receiving.require_room", resume_meanwhile)
        upload.put("a.jpg", data, 1000, 2000)
    assert (upload.offset("a.jpg", data), upload.files()) == (None, {"a.jpg": data})


def test_a_file_that_is_sent_again_is_stored_though_its_size_and_time_are_the_same(client):
    upload = Upload(client)
    for data in (b"0 0.5", b"1 0.5"):
        assert [upload.put("a.txt", data, 0, 2), upload.put("a.txt", data, 2)] == [204, 204]
    assert upload.files() == {"a.txt": b"1 0.5"}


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
        with httpx.Client(
            base_url=server.url, headers=token, timeout=60, trust_env=False
        ) as client:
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


def test_an_archive_that_gives_nothing_fails_one_scan_and_is_told_until_dismissed(
    client, workspace
):
    upload = Upload(client)
    upload.put("a.jpg", jpeg(0))
    upload.put("cut.zip", packed("zip", {"b.jpg": jpeg(1)})[:300])
    failed = upload.scan(workspace)["scan"]
    assert ("Cannot unpack cut.zip" in failed["error"], failed["step"]) == (
        True,
        "Unpacking",
    )
    again = upload.scan(workspace)
    assert (again["status"], upload.paths()) == ("ready", ["a.jpg"])
    assert [problem["archive"] for problem in again["archive_problems"]] == ["cut.zip"]
    assert len(list(workspace.uploads.rglob("cut.zip"))) == 1
    client.delete(f"{upload.url}/archive-problems")
    assert (
        upload.scan(workspace)["archive_problems"] == list(workspace.uploads.rglob("*.zip")) == []
    )


def flipped(files, name):
    data = bytearray(packed("zip", files))
    data[data.index(files[name]) + 700] ^= 1
    return bytes(data)


@pytest.mark.parametrize("mend", ["archive", "file"])
def test_a_flipped_bit_loses_one_file_which_is_named_until_it_arrives(mend, client, workspace):
    upload, files = Upload(client), {f"set/{number:02}.jpg": jpeg(number) for number in range(20)}
    upload.put("set.zip", flipped(files, "set/05.jpg"))
    for _ in range(2):
        state = upload.scan(workspace)
        assert (state["status"], state["image_count"]) == ("ready", 19)
        assert state["archive_problems"][0]["left_out"] == {"set/05.jpg": "damaged"}
        assert state["scan"]["skipped"] == {"in an archive: damaged": 1}
    assert "set/05.jpg: damaged" in client.get("/datasets/1/export").text
    assert len(list(workspace.uploads.rglob("set.zip"))) == 1
    # The bit flipped on the way, so the sound zip has the same size and time.
    upload.put(
        *(("set.zip", packed("zip", files)) if mend == "archive" else ("set/05.jpg", jpeg(5)))
    )
    assert (upload.scan(workspace)["archive_problems"], upload.files()) == ([], files)
    assert list(workspace.uploads.rglob("set.zip")) == []


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
def test_an_archive_sent_again_replaces_what_differs_also_with_an_older_one(
    kind, client, workspace
):
    upload = Upload(client)
    for label in (0, 1, 0):
        files = {"a.jpg": jpeg(0), "a.txt": b"%d 0.5 0.5 0.2 0.2\n" % label}
        upload.put(f"set.{kind}", packed(kind, files), modified=MOMENT + label)
        assert (upload.scan(workspace)["archive_problems"], upload.files()) == ([], files)
        assert client.get(f"{upload.url}/images").json()["items"][0]["labels"] == [str(label)]


def test_an_archive_is_wanted_again_once_one_of_its_files_was_replaced(client, workspace):
    upload, data = Upload(client), packed("zip", {"a.jpg": jpeg(0)})
    upload.put("set.zip", data)
    upload.scan(workspace)
    upload.put("a.jpg", jpeg(1))
    assert upload.offset("set.zip", data) == 0


def test_an_archive_removes_files_only_when_told_to_and_none_that_it_lost(client, workspace):
    upload, files = Upload(client, "set"), {f"{number}.jpg": jpeg(number) for number in range(3)}
    upload.put("set.zip", packed("zip", files | {"old.jpg": jpeg(3)}))
    upload.scan(workspace)
    upload.put("set.zip", packed("zip", files))
    upload.scan(workspace)
    assert "old.jpg" in upload.files()
    upload.put("set.zip", flipped(files, "1.jpg"), replaces=True)
    upload.scan(workspace)
    assert upload.files() == files


PETS = {"cat/a.jpg": jpeg(0), "cat/b.jpg": jpeg(1), "dog/c.jpg": jpeg(2), "notes.txt": b"new"}


def under(prefix, files):
    return {prefix + name: data for name, data in files.items()}


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize("top", ["", "pets/", "home/ana/backup/"])
def test_a_folder_s_own_archive_stays_packed(kind, top, client, workspace):
    backup = packed(kind, under(top, PETS | {"notes.txt": b"old", "dog/deleted.jpg": jpeg(3)}))
    upload, files = Upload(client, "pets"), PETS | {f"pets.{kind}": backup}
    for name, data in files.items():
        upload.put(name, data)
    assert (upload.scan(workspace)["image_count"], upload.files()) == (3, files)
    assert upload.offset(f"pets.{kind}", backup) is None


OTHERS = {"cat/a.jpg": jpeg(3), "dog/c.jpg": jpeg(4)}


@pytest.mark.parametrize("is_at_once", [False, True])
@pytest.mark.parametrize("top", ["", "images/"])
def test_archives_of_splits_that_repeat_names_lose_nothing(top, is_at_once, client, workspace):
    upload = Upload(client, "train")
    upload.put("train.zip", packed("zip", under(top, PETS)))
    if not is_at_once:
        upload.scan(workspace)
    upload.put("test.zip", packed("zip", under(top, OTHERS)))
    upload.scan(workspace)
    assert upload.files() == under(f"train/{top}", PETS) | under(f"test/{top}", OTHERS)


def test_archives_that_come_together_never_overwrite_each_other(client, workspace):
    upload = Upload(client)
    upload.put("a.zip", packed("zip", PETS))
    upload.put("b.zip", packed("zip", OTHERS))
    upload.scan(workspace)
    assert upload.files() == PETS | under("b/", OTHERS)


def test_an_archive_is_unpacked_whole_after_a_scan_died_among_its_files(
    client, workspace, monkeypatch
):
    upload, replace = Upload(client), Path.replace
    upload.put("pets.zip", packed("zip", PETS))

    def dying(source, target):
        if source.name == "c.jpg":
            raise OSError
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        assert upload.scan(workspace)["status"] == "failed"
    upload.scan(workspace)
    assert upload.files() == PETS


def test_an_archive_inside_one_of_the_same_name_stays(client, workspace):
    upload, files = Upload(client), PETS | {"pets.zip": packed("zip", PETS)}
    upload.put("pets.zip", packed("zip", files))
    upload.scan(workspace)
    assert upload.files() == files


def test_only_an_uploaded_dataset_s_own_files_can_be_removed(client, scanned):
    upload = Upload(client)
    for url, path, status in (
        (upload.url, "../../pixsift.db", 422),
        (scanned.url, "good/00.jpg", 409),
    ):
        assert client.post(f"{url}/file-removals", json={"paths": [path]}).status_code == status
    assert client.post(f"{scanned.url}/nesting").status_code == 409


def test_a_zip_s_last_bytes_show_what_it_would_change(client, workspace):
    upload = Upload(client, "pets")
    for name, data in PETS.items():
        upload.put(name, data)
    now = {"cat/a.jpg": jpeg(0), "dog/b.jpg": jpeg(1), "dog/d.jpg": jpeg(3), "notes.txt": b"NEW"}
    data = packed("zip", under("pets/", now) | {"__MACOSX/pets/._a.jpg": b""})

    def changes(tail):
        query = {"name": "pets.zip", "size": len(data)}
        return client.post(
            f"{upload.url}/archive-changes", params=query, content=data[-tail:]
        ).json()

    assert (changes(100), upload.files()) == (None, PETS)
    assert changes(1000) == {
        "prefix": "",
        "nests": False,
        "held": 4,
        "unchanged": 1,
        "added": ["dog/d.jpg"],
        "replaced": ["notes.txt"],
        "moved": [{"source": "cat/b.jpg", "target": "dog/b.jpg"}],
        "removed": ["dog/c.jpg"],
    }
