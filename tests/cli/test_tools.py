"""A task and its corrections, by command and from Python."""

import zipfile

import pytest

import boxed_sets
import pixsift as library
from boxed_sets import THINGS
from commands import environment_of, one_line, pixsift
from labelled_sets import written
from pixsift.errors import InvalidInputError
from pixsift.services.tools.corrections import BoxChange, Drawn, ImageChange


@pytest.fixture
def folder(tmp_path):
    return written(tmp_path / "set", "", boxed_sets.yolo(THINGS))


def corrected(task):
    """The dog of a.jpg ends inside the image."""
    xml = zipfile.ZipFile(task).read("annotations.xml")
    assert xml.count(b"<image ") == 1
    (file := task.with_suffix(".xml")).write_bytes(xml.replace(b'"120.00"', b'"84.00"'))
    return file


def test_the_command_shows_corrections_and_takes_them_only_when_told(embedded, folder, tmp_path):
    env, task = environment_of(embedded), tmp_path / "task.zip"
    pixsift(env, "scan", folder, "--no-embeddings", "--workers", 1)
    pixsift(env, "task", folder, task, "--tool", "cvat", "--filter", "fault=any")
    shown = pixsift(env, "corrections", folder, file := corrected(task)).stdout
    assert "images/a.jpg: dog gets new corners\nNothing was changed." in shown
    assert "Taken as action" in pixsift(env, "corrections", folder, file, "--apply").stdout
    assert "would change nothing" in pixsift(env, "corrections", folder, file).stdout
    assert "Cannot read" in one_line(pixsift(env, "corrections", folder, tmp_path))


def test_like_changes_are_told_once_and_a_class_number_is_no_count():
    gone = BoxChange(Drawn("0", 0, 0, 9, 9), None, "class 0 removed")
    assert ImageChange(1, "a.jpg", None, None, [gone] * 3).phrases == ["class 0 removed (3 boxes)"]
    assert ImageChange(1, "a.jpg", "7", "cat", []).phrases == ["class 7 becomes cat"]


def test_python_writes_a_task_and_exports_its_corrections(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PIXSIFT_HOME", str(tmp_path / "home"))
    result, task = library.scan(folder, embeddings=False, workers=1), tmp_path / "task.zip"
    for tool, wanted in (("CVAT 1.1", {}), ("cvat", {"faults": "any"})):
        with pytest.raises(InvalidInputError, match=r"not one of: cvat|filter's faults"):
            result.write_task(task, tool, filter=wanted)
    result.write_task(task, "cvat", filter={"fault": "any"})
    preview = result.preview_corrections(file := corrected(task))
    assert [each.boxes[0].after.right for each in preview.changes] == [84]
    result.take_corrections(file, seen=preview.seen).export(tmp_path / "out")
    assert "\n1 0.75 0.5 0.25 0.5\n" in (tmp_path / "out/dataset/labels/a.txt").read_text()
    assert result.preview_corrections(file).changed == 0
