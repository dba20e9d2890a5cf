import os
import resource
import struct
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from PIL import Image

from commands import rows
from pixsift.jobs.scans import latest_scan
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import photos, save, write_sample
from stores import scan, summary_csv

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux caps memory")


def summary(workspace, folder, **options):
    dataset_id = scan(workspace, folder, **options).dataset_id
    assert latest_scan(workspace, dataset_id).error is None
    return rows(summary_csv(workspace, dataset_id))


def test_a_bad_file_becomes_a_row_with_its_cause(workspace, tmp_path):
    folder = tmp_path / "set"
    save(photos()[0], folder / "good.jpg")
    (folder / "empty.jpg").touch()
    (folder / "cut.jpg").write_bytes((folder / "good.jpg").read_bytes()[:2000])
    (folder / "text.png").write_text("Not Found")
    (folder / "link.jpg").symlink_to("nowhere")
    found = summary(workspace, folder)
    assert found.pop("good.jpg")["status"] == "ok"
    assert {row["status"] for row in found.values()} == {"unreadable"}
    causes = {"empty.jpg": "empty", "cut.jpg": "truncated", "link.jpg": "link", "text.png": "not"}
    assert all(word in found[path]["error"] for path, word in causes.items())


def test_a_folder_with_nothing_readable_still_has_results(workspace, tmp_path):
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "a.jpg").touch()
    assert summary(workspace, tmp_path / "set")["a.jpg"]["status"] == "unreadable"


def test_odd_names_and_dates_are_scanned(workspace, tmp_path):
    folder = tmp_path / os.fsdecode(b"s\xe9t")
    for number, name in enumerate([os.fsdecode(b"caf\xe9.jpg"), "two\nlines.jpg", "future.jpg"]):
        save(photos()[number], folder / name)
    os.utime(folder / "future.jpg", (10**10, 10**10))
    assert [row["status"] for row in summary(workspace, folder).values()] == ["ok"] * 3


def save_12_bit(photo, path, gain=1.0):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray((np.asarray(photo.convert("L")) * 16.0 * gain).astype(np.uint16)).save(path)


def test_a_dark_image_is_dark_on_the_range_of_its_12_bit_set(workspace, tmp_path):
    folder = tmp_path / "set"
    save_12_bit(photos()[12], folder / "dark.png", 0.06)
    assert summary(workspace, folder)["dark.png"]["is_dark_issue"] == "false"
    for number in range(12):
        save_12_bit(photos()[number], folder / f"{number}.png")
    found = summary(workspace, folder)
    assert [path for path, row in found.items() if row["is_dark_issue"] == "true"] == ["dark.png"]
    expected = np.asarray(photos()[12].convert("L")).mean() / 255 * 0.06
    assert float(found["dark.png"]["brightness"]) == pytest.approx(expected, abs=0.005)


def write_bomb(path):
    """A deep TIFF of 64 x 64 pixels whose one strip expands to 400 MB."""
    tifffile.imwrite(path, np.zeros((64, 64), np.uint16), compression="zlib")
    packer = zlib.compressobj(1)
    strip = b"".join([*(packer.compress(bytes(10**7)) for _ in range(40)), packer.flush()])
    data = bytearray(path.read_bytes())
    with tifffile.TiffFile(path) as tiff:
        tags = tiff.pages.first.tags
        for name, value in (("StripOffsets", len(data)), ("StripByteCounts", len(strip))):
            struct.pack_into("<HII", data, tags[name].offset + 2, 4, 1, value)
    path.write_bytes(data + strip)


@linux_only
def test_a_file_that_expands_without_bound_meets_the_memory_cap(tmp_path):
    folder, before = write_sample(tmp_path / "set"), resource.getrlimit(resource.RLIMIT_AS)
    write_bomb(folder / "bomb.tif")
    settings = Settings(tmp_path / "home", decode_megabytes=100)
    with open_workspace(settings) as workspace:
        found = summary(workspace, folder)
    assert found["bomb.tif"]["error"] == "decoding it takes over 100 MB"
    assert sum(row["status"] == "ok" for row in found.values()) == 28
    assert resource.getrlimit(resource.RLIMIT_AS) == before


@linux_only
def test_a_200_megapixel_photo_scans_and_a_raised_cap_reads_it_again(tmp_path):
    (tmp_path / "set").mkdir()
    huge = photos()[0].resize((16320, 12240), Image.Resampling.NEAREST)
    huge.save(tmp_path / "set" / "huge.jpg", progressive=True, quality=30)
    settings = Settings(tmp_path / "home")
    with open_workspace(replace(settings, decode_megabytes=20)) as workspace:
        assert summary(workspace, tmp_path / "set")["huge.jpg"]["unreadable"] == "not_read"
    with open_workspace(settings) as workspace:
        assert summary(workspace, tmp_path / "set")["huge.jpg"]["width"] == "16320"
