"""Running the real command, and holding a scan still at a known moment."""

import csv
import hashlib
import io
import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psutil
import pytest

from pixsift.settings import Settings
from sample_sets import photos, save, write_sample
from servers import PIXSIFT, environment
from stores import wait_for

FAULTS = Path(__file__).parent / "faults"
SECONDS = 180
# What `Scan.progress` gives. A command logs it once a scan has taken ten seconds.
PROGRESS = re.compile(
    r"[A-Z][a-z ]+(, step \d+ of \d+)?"
    r"(: (\d+%|[\d,]+ of [\d,]+ \w+)(, \d+ (s|min) left in this step)?|: waiting\. .+)?"
)


def environment_of(settings, faults=None, **more):
    """`faults` are those of faults/sitecustomize.py, such as {"GATE": path}."""
    chosen = {"database_url": settings.database_url, "broker_url": settings.broker_url} | more
    injected = {f"FAULT_{name}": str(value) for name, value in (faults or {}).items()}
    search = os.pathsep.join(filter(None, [str(FAULTS), os.environ.get("PYTHONPATH")]))
    return environment(settings.home, **chosen) | injected | {"PYTHONPATH": search}


def pixsift(env, *arguments, **options):
    command = [*PIXSIFT, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(command, env=env, text=True, timeout=SECONDS, check=False, **options)


@contextmanager
def started(env, *arguments, program=PIXSIFT, **options):
    """The command, running. `process.output()` is what it has printed so far."""
    with tempfile.NamedTemporaryFile("a") as log:
        options = {"stdout": log, "stderr": log} | options
        process = subprocess.Popen([*program, *map(str, arguments)], env=env, **options)
        process.output = Path(log.name).read_text
        try:
            yield process
        finally:
            kill_with_children(process)
            print(process.output())


def kill_with_children(process):
    children = children_of(process)
    process.kill()
    process.wait()
    for child in children:
        with suppress(psutil.Error):
            child.kill()


def children_of(process):
    with suppress(psutil.Error):
        if process.poll() is None:
            return psutil.Process(process.pid).children(recursive=True)
    return []


def have_ended(processes):
    def is_alive(process):
        with suppress(psutil.Error):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


class Gate:
    """While it is shut, a process that opens gate.jpg waits there."""

    def __init__(self, folder):
        self.path = folder / "gate" / "shut"
        self.path.parent.mkdir()
        self.path.touch()
        self.fault = {"GATE": self.path}

    def held(self, count=1):
        """Wait until that many processes have come to it, and return their ids."""

        def arrived():
            found = [int(path.name[5:]) for path in self.path.parent.glob("held-*")]
            return found if len(found) >= count else None

        return wait_for(arrived)

    def open(self):
        self.path.unlink()


def write_gated_sample(folder):
    """30 files in two batches. The second begins at good/12gate.jpg."""
    save(photos()[26], write_sample(folder) / "good" / "12gate.jpg")
    return folder


@pytest.fixture
def folder(tmp_path):
    return write_gated_sample(tmp_path / "set")


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path)


@pytest.fixture
def embedded(tmp_path):
    """Settings for SQLite and local workers."""
    return Settings(tmp_path / "home")


@cache
def undisturbed():
    """The issues_summary.csv of the gated sample, from a scan that nothing hindered."""
    with tempfile.TemporaryDirectory() as name:
        return fresh_summary(write_gated_sample(Path(name) / "set"))


def fresh_summary(folder):
    place = Path(tempfile.mkdtemp())
    env = environment(place / "home")
    done = pixsift(env, "scan", folder, "--output-dir", place / "out", "--workers", 1)
    assert done.returncode == 0, done.stderr
    summary = (place / "out" / "issues_summary.csv").read_bytes()
    shutil.rmtree(place)
    return summary


def rows(table):
    """A CSV file's rows by path."""
    data = table if isinstance(table, bytes) else table.read_bytes()
    return {row["path"]: row for row in csv.DictReader(io.StringIO(os.fsdecode(data)))}


def checksums(folder):
    """Every entry's time of change, and every file's content."""
    return {
        path: (path.lstat().st_ctime_ns, path.is_file() and hashlib.md5(path.read_bytes()).digest())
        for path in (folder, *folder.rglob("*"))
    }


def complaints(done):
    """Its standard error, without the progress that it reports on a slow machine."""
    return [line for line in done.stderr.splitlines() if not PROGRESS.fullmatch(line)]


def one_line(done):
    """The command's complaint, which must be all that it printed."""
    assert done.returncode in (1, 2), done.stderr
    assert not done.stdout
    (line,) = complaints(done)
    assert line.startswith("pixsift: ")
    return line
