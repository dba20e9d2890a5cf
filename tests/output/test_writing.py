import subprocess
import sys

import pytest

from pixsift.errors import InvalidInputError
from pixsift.output.folder import OutputFolder
from pixsift.output.writing import write_new_file

KILLED = """
import os, sys
from pathlib import Path
from pixsift.output.folder import OutputFolder
from pixsift.output.writing import write_new_file

def chunks():
    yield bytes(100_000)
    os.kill(os.getpid(), 9)

if sys.argv[2] == "file":
    write_new_file(Path(sys.argv[1], "cleaned.zip"), chunks())
with OutputFolder(Path(sys.argv[1])) as output:
    output.write("dataset/a.jpg", chunks())
"""


def names(folder):
    return {path.name for path in folder.iterdir()} - {".pixsift-output"}


def kill_an_export(folder, kind):
    subprocess.run([sys.executable, "-c", KILLED, folder, kind], check=False)
    assert any(name.startswith(".pixsift-unfinished") for name in names(folder))


@pytest.mark.parametrize("killed", ["file", "folder"])
@pytest.mark.parametrize("following", ["file", "folder"])
def test_the_next_run_clears_up_after_a_killed_one(tmp_path, killed, following):
    (tmp_path / "mine.txt").touch()
    kill_an_export(tmp_path, killed)
    if following == "file":
        write_new_file(tmp_path / "a.csv", [b"a"])
    else:
        with OutputFolder(tmp_path) as output:
            output.write("a.csv", [b"a"])
    assert names(tmp_path) == {"a.csv", "mine.txt"}


def test_a_run_that_is_refused_clears_up_too(tmp_path):
    (tmp_path / "a.csv").touch()
    kill_an_export(tmp_path, "file")
    with pytest.raises(InvalidInputError, match="exists already"):
        write_new_file(tmp_path / "a.csv", [b"a"])
    assert names(tmp_path) == {"a.csv"}


def test_runs_that_are_under_way_are_left_alone(tmp_path):
    def chunks():
        yield b"first"
        write_new_file(tmp_path / "b.csv", [b"b"])
        yield b" last"

    with OutputFolder(tmp_path) as output:
        output.write("c.csv", [b"c"])
        write_new_file(tmp_path / "a.csv", chunks())
    assert [path.read_bytes() for path in sorted(tmp_path.glob("*.csv"))] == [
        b"first last",
        b"b",
        b"c",
    ]
