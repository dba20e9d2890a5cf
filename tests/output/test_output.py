import errno
import json
import os
import subprocess
import sys

import pytest

from pixsift.errors import ConflictError, InvalidInputError, UnavailableError
from pixsift.output.folder import OutputFolder, check_output
from pixsift.sources.folders import list_folder
from pixsift.sources.marker import MARKER
from pixsift.sources.source import FolderSource

ODD = os.fsdecode(b"cats/caf\xe9\n.jpg")
NAMES = ["manifest.csv", "to_review"]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "set/cats").mkdir(parents=True)
    (tmp_path / "set/a.jpg").write_bytes(b"first")
    (tmp_path / "set" / ODD).write_bytes(b"second")
    return tmp_path / "set"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "new" / "out"


def export(out, source, check="dark", copy=False):
    with OutputFolder(out) as folder:
        folder.write("manifest.csv", [b"path\n", check.encode()])
        folder.mirror(f"to_review/{check}", FolderSource(source), ["a.jpg", ODD], copy)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != MARKER)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def exported(check):
    return {
        "manifest.csv": b"path\n" + check.encode(),
        f"to_review/{check}/a.jpg": b"first",
        f"to_review/{check}/{ODD}": b"second",
    }


@pytest.mark.parametrize("copy", [False, True])
def test_a_mirror_keeps_the_structure_also_from_a_relative_source(out, source, copy, monkeypatch):
    monkeypatch.chdir(source.parent)
    export(out, source.relative_to(source.parent), copy=copy)
    assert contents(out) == exported("dark")
    assert (out / "to_review/dark/a.jpg").is_symlink() != copy
    assert sorted(path.name for path in out.iterdir()) == [MARKER, *NAMES]


@pytest.mark.parametrize("copy", [False, True])
def test_a_second_run_leaves_nothing_stale_and_the_originals_whole(out, source, copy):
    originals = contents(source)
    with OutputFolder(out) as folder:
        folder.mirror("auto_cleaned", FolderSource(source), ["a.jpg"], copy)
        folder.mirror("to_review/dark", FolderSource(source), ["a.jpg"], copy)
    (out / "notes.txt").write_bytes(b"mine")
    export(out, source, "blurry", not copy)
    assert contents(out) == exported("blurry") | {"notes.txt": b"mine"}
    assert not (out / "auto_cleaned").exists()
    assert not (out / "to_review/dark").exists()
    assert contents(source) == originals


def test_links_that_are_still_right_are_left_alone_and_stay_on_record(out, source, tmp_path):
    export(out, source)
    os.link(out / "to_review/dark/a.jpg", tmp_path / "witness", follow_symlinks=False)
    export(out, source)
    assert (out / "to_review/dark/a.jpg").lstat().st_nlink == 2
    assert contents(out) == exported("dark")
    export(out, source, "blurry")
    assert contents(out) == exported("blurry")


def test_editing_a_label_file_among_links_leaves_the_original(out, source):
    (source / "a.txt").write_text("0")
    with OutputFolder(out) as folder:
        folder.mirror("dataset", FolderSource(source), ["a.jpg", "a.txt"], copy=False)
    (out / "dataset/a.txt").write_text("1")
    assert ((out / "dataset/a.jpg").is_symlink(), (source / "a.txt").read_text()) == (True, "0")


def test_empty_mirrors_do_not_pile_up(out, source):
    for name in ("auto_cleaned", "to_review/dark"):
        with OutputFolder(out) as folder:
            folder.mirror(name, FolderSource(source), [], False)
        assert (out / name).is_dir()
    assert not (out / "auto_cleaned").exists()


def assert_refused(out, source, message):
    before = contents(out.parents[1])
    with pytest.raises(InvalidInputError, match=message):
        check_output(out, NAMES)
    with pytest.raises(InvalidInputError, match=message):
        export(out, source, "blurry")
    assert contents(out.parents[1]) == before


def test_a_users_file_of_the_same_name_is_not_overwritten(out, source):
    out.mkdir(parents=True)
    (out / "manifest.csv").write_bytes(b"mine")
    assert_refused(out, source, "manifest.csv was not written by pixsift")
    assert [path.name for path in out.iterdir()] == ["manifest.csv"]


@pytest.mark.parametrize(
    ("name", "problem"),
    [
        ("to_review/dark/mine.jpg", "was not written"),
        ("to_review/dark/a.jpg", "has changed"),
        ("manifest.csv", "has changed"),
        (MARKER, "is damaged"),
    ],
)
def test_what_the_user_added_or_edited_is_kept(out, source, name, problem):
    export(out, source, copy=True)
    (out / name).write_bytes(b"other")
    os.utime(out / name, (1, 1))
    assert_refused(out, source, f"{name} {problem}")


def test_a_link_that_the_user_replaced_by_a_file_is_kept(out, source):
    export(out, source)
    (source / "a.jpg").replace(out / "to_review/dark/a.jpg")
    assert_refused(out, source, "a.jpg has changed")


@pytest.mark.parametrize(
    ("name", "target"),
    [("manifest.csv", "a.jpg"), ("manifest.csv", "new"), ("to_review", "cats"), (MARKER, "a.jpg")],
)
def test_nothing_is_written_through_a_link(out, source, name, target):
    out.mkdir(parents=True)
    (out / name).symlink_to(source / target)
    assert_refused(out, source, name)


def test_a_marker_cannot_claim_files_outside_its_folder(out, source):
    export(out, source)
    status = (source / "a.jpg").stat()
    marker = json.loads((out / MARKER).read_text())
    marker["files"]["../../set/a.jpg"] = f"5 bytes at {status.st_mtime_ns}"
    (out / MARKER).write_text(json.dumps(marker))
    assert_refused(out, source, "not written by pixsift")


def test_pixsifts_own_home_is_no_output_folder(out, source):
    out.mkdir(parents=True)
    (out / MARKER).touch()
    assert_refused(out, source, "keeps its data")


def test_deleted_output_and_a_file_managers_litter_do_not_block_a_run(out, source):
    export(out, source)
    (out / "to_review/dark/a.jpg").unlink()
    (out / "to_review/dark/.DS_Store").write_bytes(b"view")
    export(out, source)
    assert contents(out) == exported("dark") | {"to_review/dark/.DS_Store": b"view"}


def test_earlier_output_that_is_being_scanned_is_not_replaced(out, source):
    export(out, source, copy=True)
    with pytest.raises(InvalidInputError, match="being read"):
        check_output(out, NAMES, out / "to_review/dark")
    with pytest.raises(InvalidInputError, match="being read"):
        export(out, out / "to_review/dark")
    assert contents(out) == exported("dark")


@pytest.mark.parametrize("path", ["../a.jpg", "/a.jpg", "cats/../../a.jpg", ""])
def test_a_path_cannot_leave_the_folder(out, source, path):
    with pytest.raises(InvalidInputError, match="not a path inside"), OutputFolder(out) as folder:
        folder.mirror("to_review", FolderSource(source), [path], False)
    with pytest.raises(InvalidInputError, match="not a path inside"), OutputFolder(out) as folder:
        folder.write(path, [])


def test_checking_makes_nothing_and_refuses_a_file_as_the_folder(out, source):
    check_output(out, NAMES)
    assert not out.parent.exists()
    with pytest.raises(InvalidInputError, match=r"a\.jpg is not a folder"):
        check_output(source / "a.jpg/out", NAMES)


def test_a_full_disk_gets_a_clear_error_and_leaves_the_earlier_output(out, source, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    export(out, source)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UnavailableError, match=r"out: No space left on device\. Free some space"):
        export(out, source, "blurry")
    assert contents(out) == exported("dark")


def test_an_original_that_is_gone_is_named(out, source):
    (source / "a.jpg").unlink()
    with pytest.raises(UnavailableError, match=r"Cannot copy .*set/a\.jpg"):
        export(out, source, copy=True)
    assert list(out.iterdir()) == []


def test_a_broken_link_in_the_dataset_does_not_stop_the_copying(out, source):
    (source / "broken.jpg").symlink_to("nowhere")
    with OutputFolder(out) as folder:
        folder.mirror("to_review/unreadable", FolderSource(source), ["broken.jpg", "a.jpg"], True)
    assert (out / "to_review/unreadable/broken.jpg").is_symlink()
    assert contents(out) == {"to_review/unreadable/a.jpg": b"first"}


def test_two_runs_cannot_write_to_one_folder_at_once(out, source):
    with OutputFolder(out) as folder:
        folder.write("manifest.csv", [b"first"])
        with pytest.raises(ConflictError, match="Another run"):
            export(out, source)
    assert contents(out) == {"manifest.csv": b"first"}


KILLED_RUN = """
import os, pathlib, sys
from pixsift.sources.source import FolderSource
from pixsift.output.folder import OutputFolder
out, source, steps = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), [0] * int(sys.argv[3])
def count(event, arguments):
    if event in ("os.remove", "os.rename", "os.symlink"):
        steps.pop() if steps else os._exit(9)
sys.addaudithook(count)
with OutputFolder(out) as folder:
    folder.write("manifest.csv", [b"path\\nblurry"])
    folder.mirror("to_review/blurry", FolderSource(source), ["a.jpg", sys.argv[4]], False)
"""


@pytest.mark.parametrize("steps", range(9))
def test_a_run_killed_at_any_step_never_looks_complete_nor_blocks_the_next(out, source, steps):
    export(out, source)
    run = subprocess.run([sys.executable, "-c", KILLED_RUN, out, source, str(steps), ODD])
    assert run.returncode == 9
    visible = {path: data for path, data in contents(out).items() if not path.startswith(".")}
    assert "manifest.csv" not in visible or visible in (exported("dark"), exported("blurry"))
    assert [f for f in list_folder(out.parent).files if f.path.startswith(f"{out.name}/")] == []
    export(out, source, "light")
    assert contents(out) == exported("light")
