import errno
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from commands import one_line, pixsift
from pixsift.analysis.boxes.faults import fault_names
from pixsift.analysis.checks import CHECKS
from pixsift.analysis.measure import measure, score
from pixsift.analysis.thresholds import cut
from pixsift.decoding.images import read_picture
from pixsift.errors import UnavailableError, UnreadableImageError
from pixsift.library.demo import ANNOTATIONS, DEFECTS, EMPTY, SIDE, SOURCES, TRUNCATED, write_demo
from pixsift.library.demo_labels import BOX_FAULTS
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from servers import environment
from stores import scan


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
    readable = [name for name in demo if name not in (TRUNCATED, EMPTY, ANNOTATIONS)]
    pictures = [read_picture(demo[name]) for name in readable]
    width, height = np.transpose([(picture.width, picture.height) for picture in pictures])
    scores = score(measure(pictures) | {"width": width, "height": height})
    names = np.array([Path(name).stem for name in readable])
    damaged = {name for _, planted in DEFECTS.values() for name in planted}
    for check, (_, planted) in DEFECTS.items():
        flagged = set(names[scores[check] < cut(CHECKS[check], scores[check]).value])
        assert set(planted) <= flagged <= damaged, check


def test_the_planted_box_faults_are_found_and_no_other_box_has_one(tmp_path):
    write_demo(tmp_path / "demo")
    with open_workspace(Settings(tmp_path / "home")) as workspace:
        results = scan(workspace, tmp_path / "demo", embeddings=False).snapshot().results
    found = {
        (name, Path(results.paths[row]).stem)
        for row, faults in zip(results.boxes.row, results.boxes.faults, strict=True)
        for name in fault_names(faults)
    }
    planted = {(name, crop) for name, (crop, _) in BOX_FAULTS.items()}
    assert planted <= found and {crop for _, crop in found} == {crop for _, crop in planted}


def test_saving_the_demo_refuses_a_folder_that_is_in_use(tmp_path):
    (tmp_path / "mine.txt").write_bytes(b"mine")
    done = pixsift(environment(tmp_path / "home"), "demo", "--save", tmp_path)
    assert "is not empty" in one_line(done) and contents(tmp_path) == {"mine.txt": b"mine"}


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
