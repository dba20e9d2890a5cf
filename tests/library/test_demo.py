import errno
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from pixsift.analysis.checks import CHECKS
from pixsift.analysis.measure import measure, score
from pixsift.analysis.thresholds import cut
from pixsift.decoding.images import read_picture
from pixsift.errors import UnavailableError, UnreadableImageError
from pixsift.library.demo import DEFECTS, EMPTY, SIDE, SOURCES, TRUNCATED, write_demo


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(folder)
    return contents(folder)


def test_the_demo_is_the_same_every_time(demo, tmp_path):
    write_demo(tmp_path / "new" / "demo")
    assert contents(tmp_path / "new" / "demo") == demo
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["demo"]
    assert 150 <= len(demo) <= 250


def test_no_two_crops_overlap():
    pairs = [pair for source in SOURCES for pair in combinations(source.corners, 2)]
    assert min(np.abs(np.subtract(*pair)).max() for pair in pairs) >= SIDE


def test_only_the_numbered_copies_are_identical_files(demo):
    distinct = {name: data for name, data in demo.items() if " (" not in name}
    assert len(set(distinct.values())) == len(distinct) < len(demo)
    assert set(demo.values()) == set(distinct.values())


@pytest.mark.parametrize("name", [TRUNCATED, EMPTY])
def test_the_broken_files_cannot_be_read(demo, name):
    with pytest.raises(UnreadableImageError):
        read_picture(demo[name])


def test_every_planted_defect_is_flagged_and_no_healthy_image_is(demo):
    readable = [name for name in demo if name not in (TRUNCATED, EMPTY)]
    pictures = [read_picture(demo[name]) for name in readable]
    width, height = np.transpose([(picture.width, picture.height) for picture in pictures])
    scores = score(measure(pictures) | {"width": width, "height": height})
    names = np.array([Path(name).stem for name in readable])
    damaged = {name for _, planted in DEFECTS.values() for name in planted}
    for check, (_, planted) in DEFECTS.items():
        flagged = set(names[scores[check] < cut(CHECKS[check], scores[check]).value])
        assert set(planted) <= flagged <= damaged, check


def test_a_folder_that_holds_anything_is_left_as_it_is(tmp_path):
    (tmp_path / "mine.txt").write_bytes(b"mine")
    write_demo(tmp_path)
    assert contents(tmp_path) == {"mine.txt": b"mine"}


def test_an_interrupted_demo_leaves_nothing_and_the_next_one_is_whole(demo, tmp_path, monkeypatch):
    write = Path.write_bytes

    def fill_the_disk(path, data):
        if "tissue" in path.name:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_the_disk)
        with pytest.raises(UnavailableError, match="No space left"):
            write_demo(tmp_path / "demo")
    assert list(tmp_path.iterdir()) == []
    write_demo(tmp_path / "demo")
    assert contents(tmp_path / "demo") == demo


def test_a_file_in_the_folders_place_is_reported_and_kept(tmp_path):
    (tmp_path / "demo").write_bytes(b"mine")
    with pytest.raises(UnavailableError, match="demo"):
        write_demo(tmp_path / "demo")
    assert contents(tmp_path) == {"demo": b"mine"}
