import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def checkout(tmp_path):
    """Its .venv only says how it was called."""
    root = tmp_path / "a checkout"
    shutil.copytree(ROOT / "scripts", root / "scripts")
    shutil.copy(ROOT / "pyproject.toml", root)
    (root / ".venv" / "bin").mkdir(parents=True)
    for name in ("python", "pixsift"):
        (root / ".venv" / "bin" / name).write_text(f'#!/bin/sh\necho {name} "$@"\n')
        (root / ".venv" / "bin" / name).chmod(0o755)
    return root


def start(root, *arguments):
    return subprocess.check_output([root / "scripts" / "start", *arguments], text=True).splitlines()


def test_start_installs_once_and_opens_the_folder_or_the_demo(checkout):
    install = f"python -m pip install --quiet --editable {checkout}"
    assert start(checkout) == [install, "pixsift demo"]
    assert start(checkout, "--no-browser") == ["pixsift demo --no-browser"]
    assert start(checkout, "my photos") == ["pixsift serve my photos"]


def test_a_moved_or_changed_checkout_is_installed_again(checkout):
    start(checkout)
    moved = checkout.rename(checkout.with_name("moved"))
    assert "pip install" in start(moved)[0]
    (moved / "pyproject.toml").write_text("changed")
    assert "pip install" in start(moved)[0]


def test_without_python_it_says_which_to_install(checkout, tmp_path):
    shutil.rmtree(checkout / ".venv")
    for name in ("dirname", "cat"):
        (tmp_path / name).symlink_to(shutil.which(name))
    env = os.environ | {"PATH": str(tmp_path), "PYTHON": ""}
    done = subprocess.run([checkout / "scripts" / "start"], env=env, capture_output=True, text=True)
    assert (done.returncode, "Python 3.11 or later" in done.stderr) == (1, True)
