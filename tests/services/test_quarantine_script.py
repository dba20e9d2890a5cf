import errno
import hashlib
import os
import runpy
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pixsift.services.exports.quarantine import Removal, quarantine_script

ODD = 'a\'"""\n$(x) \\ \udcff.jpg'
FILES = {"keep.jpg": b"same", "in/copy.jpg": b"same", "in/copy.txt": b"0", ODD: b"dark"}
SAME, DARK = (hashlib.sha256(data).digest() for data in (b"same", b"dark"))
COPY = Removal("in/copy.jpg", SAME, "keep.jpg", SAME, ("in/copy.txt",))


@pytest.fixture
def root(tmp_path):
    (tmp_path / "set/in").mkdir(parents=True)
    for name, data in FILES.items():
        (tmp_path / "set" / name).write_bytes(data)
    return tmp_path / "set"


def script_for(root, *removals):
    path = root.parent / "quarantine.py"
    path.write_bytes(b"".join(quarantine_script(root, time.time_ns(), removals)))
    return path


def run(script, *arguments, answer="y"):
    command = [sys.executable, "-I", "-S", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, input=answer, check=False)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_files_move_away_with_their_companions_and_come_back(root):
    script = script_for(root, COPY, Removal(ODD, DARK))
    assert "2 would move" in run(script).stdout and contents(root) == FILES
    assert [run(script, "move").returncode for _ in range(2)] == [0, 0]
    assert contents(root) == {"keep.jpg": b"same"}
    assert contents(root.with_name("set-quarantine")) | contents(root) == FILES
    assert run(script, "restore").returncode == 0 and contents(root) == FILES


@pytest.mark.parametrize("actions", [["delete"], ["move", "delete"]])
def test_deletion_leaves_nothing_in_either_folder(root, actions):
    script = script_for(root, COPY, Removal(ODD, DARK))
    assert [run(script, action).returncode for action in actions] == [0] * len(actions)
    assert set(contents(root.parent)) == {"quarantine.py", "set/keep.jpg"}


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_deletion_names_every_file_and_waits_for_a_yes(root, answer):
    script = script_for(root, COPY)
    asked = run(script, "delete", answer=answer)
    assert (asked.returncode, contents(root)) == (1, FILES)
    assert all(part in asked.stdout for part in ("in/copy.jpg", "in/copy.txt", "these 2 files"))
    assert run(script, "delete", "--yes", answer=answer).returncode == 0
    assert set(contents(root)) == {"keep.jpg", ODD}


def test_a_file_that_changes_while_the_question_is_open_stays(root, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda _: (root / ODD).write_bytes(b"new") and "y")
    monkeypatch.setattr(sys, "argv", ["quarantine.py", "delete"])
    with pytest.raises(SystemExit, match="1"):
        runpy.run_path(str(script_for(root, Removal(ODD, DARK))), run_name="__main__")
    assert contents(root)[ODD] == b"new"


@pytest.mark.parametrize("is_named", [False, True])
def test_a_later_script_restores_what_an_earlier_one_moved_and_deletes_none_of_it(root, is_named):
    where = ["--quarantine", root.with_name("aside")] if is_named else []
    run(script_for(root, COPY, Removal(ODD, DARK)), "move", *where)
    later = script_for(root)
    refused = run(later, "delete", *where)
    assert refused.returncode == 1 and "another script moved it" in refused.stderr
    assert [run(later, "restore", *where).returncode for _ in range(2)] == [0, 0]
    assert contents(root) == FILES


def test_a_named_folder_keeps_what_no_script_moved_there(root):
    (aside := root.with_name("aside")).mkdir()
    (aside / "mine.jpg").write_bytes(b"mine")
    script, where = script_for(root, COPY), ("--quarantine", aside)
    assert "--everything" in run(script, "restore", *where).stderr
    assert [run(script, action, *where).returncode for action in ("move", "restore")] == [0, 0]
    assert contents(root) == FILES
    run(script, "restore", *where, "--everything")
    assert contents(root) == FILES | {"mine.jpg": b"mine"}


def test_restoring_from_a_folder_that_is_not_there_fails(root):
    result = run(script_for(root), "restore")
    assert result.returncode == 1 and "no such folder" in result.stderr


def relink(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


@pytest.mark.parametrize("action", ["move", "delete"])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda root: (root / "keep.jpg").unlink(), "is gone or has changed"),
        (lambda root: (root / "keep.jpg").write_bytes(b"else"), "is gone or has changed"),
        (lambda root: relink(root / "keep.jpg", "in/copy.jpg"), "only a link to it"),
        (lambda root: relink(root / "other.jpg", "in/copy.jpg"), "stays and leads to"),
        (lambda root: (root / "in/copy.jpg").write_bytes(b"edit"), "changed since the scan"),
        (lambda root: os.utime(root / "in/copy.txt", (4e9, 4e9)), "changed since the scan"),
    ],
)
def test_a_file_that_is_not_safe_to_remove_stays(root, action, change, reason):
    script = script_for(root, COPY)
    change(root)
    before = contents(root)
    result = run(script, action)
    assert (result.returncode, contents(root)) == (1, before) and reason in result.stderr


def test_a_quarantined_copy_is_not_deleted_once_its_keeper_is_gone(root):
    run(script := script_for(root, COPY), "move")
    (root / "keep.jpg").unlink()
    assert run(script, "delete").returncode == 1
    assert (root.with_name("set-quarantine") / "in/copy.jpg").read_bytes() == b"same"


def test_an_excluded_link_and_its_target_both_go_and_come_back(root):
    (root / "z.jpg").symlink_to("in/copy.jpg")
    script = script_for(root, COPY, Removal("z.jpg", SAME))
    assert run(script, "move").returncode == 0 and not os.path.lexists(root / "z.jpg")
    assert run(script, "restore").returncode == 0
    assert contents(root) == FILES | {"z.jpg": b"same"} and (root / "z.jpg").is_symlink()


@pytest.mark.parametrize("action", ["move", "delete"])
def test_a_folder_that_is_only_linked_loses_nothing_unless_that_is_asked_for(root, action):
    shared = (root / "in").rename(root.with_name("shared"))
    (root / "in").symlink_to(shared)
    script = script_for(root, COPY)
    refused = run(script, action)
    assert refused.returncode == 1 and "outside the dataset" in refused.stderr
    assert set(contents(shared)) == {"copy.jpg", "copy.txt"}
    assert run(script, action, "--linked-folders").returncode == 0 and not contents(shared)


def test_a_long_script_comes_in_a_few_large_pieces(root):
    assert len(list(quarantine_script(root, 0, [COPY] * 5000))) < 10


def test_restoring_never_overwrites(root):
    run(script := script_for(root, COPY), "move")
    (root / "in/copy.jpg").write_bytes(b"new")
    assert "is in the way" in run(script, "restore").stderr
    assert (root / "in/copy.jpg").read_bytes() == b"new"


def test_a_quarantine_folder_inside_the_dataset_is_refused(root):
    result = run(script_for(root, COPY), "move", "--quarantine", root / "in")
    assert "overlaps the dataset" in result.stderr and contents(root) == FILES


def test_an_interrupted_move_to_another_disk_is_finished_by_the_next_run(root, monkeypatch):
    script, rename = script_for(root, COPY), Path.rename

    def across_disks(source, target):
        if source.is_relative_to(root):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", across_disks)
    monkeypatch.setattr(sys, "argv", ["quarantine.py", "move"])
    with pytest.raises(KeyboardInterrupt):
        runpy.run_path(str(script), run_name="__main__")
    assert run(script, "move").returncode == 0
    assert contents(root.with_name("set-quarantine")) == {
        "in/copy.jpg": b"same",
        "in/copy.txt": b"0",
    }
    assert set(contents(root)) == {"keep.jpg", ODD}
