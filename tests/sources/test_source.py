"""A dataset's files are reached through its source alone."""

import io
import os
import zipfile

import av
import numpy as np
import pytest

from labelled_sets import VOC, mask
from pixsift.db.datasets import Dataset
from pixsift.errors import UnreadableImageError
from pixsift.services import exports
from pixsift.services.labels import boxes_of
from pixsift.services.pictures import Pictures
from pixsift.services.repairs import find_repairs, repairs_of
from pixsift.settings import Settings
from pixsift.sources.shards.source import ShardedSource
from pixsift.sources.source import FolderSource, Source
from sample_sets import photos, save
from stores import run_jobs, scan


@pytest.fixture
def settings(tmp_path):
    return Settings(tmp_path / "home")


class InMemory(Source):
    """A folder's files, on no disk, as a bucket's would be."""

    def __init__(self, folder):
        source = FolderSource(folder)
        self.listing = source.list()
        paths = [p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()]
        self.files = {path: (source.read(path), source.version(path)) for path in paths}

    def list(self, allowed=None, include=(), exclude=()):
        return self.listing

    def version(self, path):
        return self.files[path][1]

    def require_present(self):
        pass

    def _open(self, path):
        return io.BytesIO(self.files[path][0]), len(self.files[path][0])


def write_dataset_of_every_kind(folder):
    """Copies that differ in a sidecar, boxes, masks, a list, a dim image and a video."""
    for number in range(6):
        save(photos()[number % 5], folder / f"images/{number}.jpg")
        (folder / f"images/{number}.xml").write_text(VOC)
        (folder / f"images/{number}.txt").write_text(f"picture number {number % 5}")
        (folder / f"images/{number}_mask.png").write_bytes(mask())
    save(photos()[6].point(lambda value: value // 7), folder / "images/dim.jpg")
    (folder / "train.txt").write_text("".join(f"images/{n}.jpg\n" for n in range(6)))
    with av.open(folder / "clip.mp4", "w") as container:
        stream = container.add_stream("mpeg4", 1, width=128, height=96)
        for photo in photos()[7:9]:
            container.mux(stream.encode(av.VideoFrame.from_image(photo.resize((128, 96)))))
        container.mux(stream.encode())


def all_that_is_read(workspace, folder, out):
    dataset_id = scan(workspace, folder).dataset_id
    find_repairs(workspace, dataset_id, None)
    run_jobs(workspace)
    export = exports.export_of(workspace, dataset_id, "someone")
    pictures = Pictures(workspace, export.dataset, export.snapshot.results)
    rows = range(export.snapshot.results.size)
    archive = zipfile.ZipFile(io.BytesIO(b"".join(exports.zip_chunks(export))))
    exports.write_folder(export, out)
    written = {p.relative_to(out): p.read_bytes() for p in out.glob("dataset/**/*.*")}
    return {
        "summary": b"".join(exports.table_chunks(export, "issues_summary")),
        "pictures": [(pictures.thumbnail(row), pictures.full_size(row)) for row in rows],
        "boxes": [boxes_of(pictures, row) for row in rows],
        "repairs": np.flatnonzero(repairs_of(workspace, dataset_id, export.snapshot).codes).size,
        "zip": {name: archive.read(name) for name in archive.namelist() if name != "export.json"},
        "folder": written,
    }


def test_a_source_that_is_on_no_disk_gives_all_that_a_folder_does(workspace, tmp_path, monkeypatch):
    """The dataset's folder is empty, so whatever goes there directly finds nothing."""
    write_dataset_of_every_kind(tmp_path / "real")
    expected = all_that_is_read(workspace, tmp_path / "real", tmp_path / "first")
    monkeypatch.setattr(Dataset, "source", ShardedSource(InMemory(tmp_path / "real")))
    (tmp_path / "empty").mkdir()

    assert all_that_is_read(workspace, tmp_path / "empty", tmp_path / "second") == expected
    assert all(expected.values()) and any(expected["boxes"])
    assert any(".mp4-" in name for name in expected["zip"])


def test_a_file_is_read_whole_and_a_missing_one_raises_the_systems_error(tmp_path):
    (tmp_path / "a.png").write_bytes(data := os.urandom(100_000))
    assert FolderSource(tmp_path).read("a.png") == data
    with pytest.raises(FileNotFoundError):
        FolderSource(tmp_path).read("b.png")


def test_a_named_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with pytest.raises(OSError, match="not a regular file"):
        FolderSource(tmp_path).read("pipe.jpg")


def test_a_file_past_the_byte_limit_is_refused(tmp_path):
    with (tmp_path / "sparse.tif").open("wb") as file:
        file.truncate(2_000_000_001)
    with pytest.raises(UnreadableImageError, match="limit of 2 GB"):
        FolderSource(tmp_path).read("sparse.tif")
