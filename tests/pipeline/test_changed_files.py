"""Files that change while their size and modification time stay."""

import io
import os
import zipfile

import pytest
from PIL import ImageEnhance

import pixsift as library
from commands import environment_of, pixsift
from pixsift.errors import ConflictError
from pixsift.jobs.scans import latest_scan
from pixsift.services.exports import export_of, write_folder, zip_chunks
from pixsift.settings import Settings
from pixsift.sources import folders
from sample_sets import photos
from servers import Scanned
from stores import run_jobs

MOMENT = (1_700_000_000, 1_700_000_000)
BLACK = ImageEnhance.Brightness(photos()[20]).enhance(0.02)


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "home")


def put(photo, path):
    """Bitmaps of one shape have one size."""
    path.parent.mkdir(parents=True, exist_ok=True)
    photo.save(path)
    os.utime(path, MOMENT)


@pytest.fixture
def folder(tmp_path):
    for number in range(8):
        put(photos()[number], tmp_path / f"set/in/{number}.bmp")
    return tmp_path / "set"


@pytest.fixture
def dataset(client, folder):
    return Scanned(client, folder)


@pytest.fixture
def without_status_times(monkeypatch):
    """As on FAT."""
    listed = folders.ListedFile
    monkeypatch.setattr(folders, "ListedFile", lambda *fields: listed(*fields[:4]))


def test_a_replaced_file_gets_a_new_verdict_and_its_decision_another_look(dataset, folder):
    dataset.post("/taggings", tag="Keep", image_ids=dataset.ids("in/1.bmp"))
    put(BLACK, folder / "in/0.bmp")
    put(photos()[9], folder / "in/1.bmp")
    dataset.rescan()
    assert list(dataset.images(flagged="dark")) == ["in/0.bmp"]
    assert list(dataset.images(outdated=True)) == ["in/1.bmp"]


def test_a_file_with_a_new_status_alone_is_compared_once_and_not_measured(
    dataset, folder, workspace
):
    dataset.post("/taggings", tag="Keep", image_ids=dataset.ids("in/1.bmp"))
    (folder / "in/1.bmp").chmod(0o600)
    for compared in (1, 0):
        dataset.rescan()
        facts = latest_scan(workspace, 1).facts
        assert (facts.compared, facts.read) == (compared, 0)
    assert list(dataset.images(reviewed=True)) == ["in/1.bmp"]


def test_decisions_follow_two_such_files_that_swap_names(dataset, folder):
    dataset.post("/taggings", tag="Reject", image_ids=dataset.ids("in/0.bmp"))
    for old, new in (("0", "spare"), ("1", "0"), ("spare", "1")):
        (folder / f"in/{old}.bmp").rename(folder / f"in/{new}.bmp")
    dataset.rescan()
    assert (list(dataset.images(tag="Reject")), dataset.images(outdated=True)) == (["in/1.bmp"], {})


def relabel(folder, text):
    (folder / "in/0.txt").write_text(f"{text} 0.5 0.5 0.2 0.2\n")
    os.utime(folder / "in/0.txt", MOMENT)


def test_a_label_file_that_keeps_its_size_and_time_is_read_again(dataset, folder):
    for label in ("0", "1"):
        relabel(folder, label)
        dataset.rescan()
        assert dataset.images()["in/0.bmp"]["labels"] == [label]


def test_a_full_reread_finds_what_no_status_shows(without_status_times, client, folder, workspace):
    relabel(folder, "0")
    dataset = Scanned(client, folder)

    def rescanned(**choices):
        dataset.call("POST", "/scan", 202, json=choices)
        run_jobs(workspace)
        return dataset.images()["in/0.bmp"]["labels"], list(dataset.images(flagged="dark"))

    relabel(folder, "1")
    assert [rescanned(), rescanned(reread=True)] == [(["0"], []), (["1"], [])]
    put(BLACK, folder / "in/2.bmp")
    assert [rescanned(), rescanned(reread=True)] == [(["1"], []), (["1"], ["in/2.bmp"])]


def test_the_command_and_python_offer_a_full_reread(dataset, folder, workspace, monkeypatch):
    options = ("--reread", "--no-embeddings", "--workers", 1)
    assert pixsift(environment_of(workspace.settings), "scan", folder, *options).returncode == 0
    assert latest_scan(workspace, 1).facts.compared == 8
    monkeypatch.setenv("PIXSIFT_HOME", str(workspace.settings.home))
    library.scan(folder, reread=True, embeddings=False, workers=1)
    assert latest_scan(workspace, 1).facts.compared == 8


@pytest.mark.parametrize("form", ["links", "copies", "zip"])
def test_an_export_refuses_other_content_that_is_older_than_the_scan(
    form, client, folder, workspace, tmp_path
):
    for number in range(8):
        put(BLACK if number == 3 else photos()[number], tmp_path / f"other/{number}.bmp")
    Scanned(client, folder)
    (folder / "in").rename(tmp_path / "away")
    (tmp_path / "other").rename(folder / "in")
    export, arrived = export_of(workspace, 1, "ana"), []
    with pytest.raises(ConflictError, match=r"in/3\.bmp has changed"):
        if form == "zip":
            arrived.extend(zip_chunks(export))
        else:
            write_folder(export, tmp_path / "out", copy=form == "copies")
    assert not zipfile.is_zipfile(io.BytesIO(b"".join(arrived)))
    assert not list(tmp_path.glob("out/*"))
