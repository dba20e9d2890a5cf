"""A rescan compares only what is new, and gives the results of a fresh scan."""

import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import func, select

from pixsift.analysis.duplicates import hash_index, sketch_fits, verification
from pixsift.analysis.embeddings import neighbours
from pixsift.db.tables import blocks
from pixsift.pipeline import steps
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import write_model
from stores import scan, summary_csv


@pytest.fixture
def model(tmp_path, monkeypatch):
    """With the indexes of a large set."""
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    monkeypatch.setattr(hash_index, "EXACT_UP_TO", 100)
    return write_model(tmp_path / "a.onnx", 4)


@pytest.fixture
def work(monkeypatch):
    """The fits and comparisons from now on."""
    done = []
    for owner, name in ((sketch_fits, "fit_sketches"), (verification, "compare")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, f=real, **k: done.append(f) or f(*a, **k))
    return done


def write(folder, numbers):
    """Every fifth has a copy."""
    folder.mkdir(exist_ok=True)
    for number in numbers:
        coarse = np.random.default_rng(number).integers(256, size=(8, 8, 3), dtype=np.uint8)
        image = Image.fromarray(coarse).resize((48, 48))
        image.save(folder / f"{number}.png")
        if number % 5 == 0:
            image.save(folder / f"{number}-copy.jpg", quality=80)
    return folder


def assert_as_fresh(workspace, folder, home, **options):
    found = scan(workspace, folder, **options).snapshot().results.arrays
    with open_workspace(Settings(home)) as other:
        expected = scan(other, folder, **options).snapshot().results.arrays
        assert summary_csv(workspace, 1) == summary_csv(other, 1)
    assert len(expected["pair_first"]) > 20
    for name in (name for step in steps.STEPS for name in step.outputs if name in expected):
        np.testing.assert_array_equal(found[name], expected[name], name)


def kept_bytes(workspace):
    with workspace.database.read() as connection:
        return connection.scalar(
            select(func.sum(func.length(blocks.c.data))).filter_by(scope="kept")
        )


def test_additions_removals_and_edits_give_the_results_of_a_fresh_scan(workspace, tmp_path, model):
    folder = write(tmp_path / "set", range(200))
    scan(workspace, folder, model=model)
    write(folder, range(200, 206))
    Image.open(folder / "1.png").save(folder / "1-copy.jpg", quality=70)
    assert_as_fresh(workspace, folder, tmp_path / "added", model=model)
    for name in ("0.png", "5-copy.jpg", "7.png"):
        (folder / name).unlink()
    Image.open(folder / "11.png").save(folder / "10-copy.jpg")
    assert_as_fresh(workspace, folder, tmp_path / "removed", model=model)


def test_copies_that_come_and_go(workspace, tmp_path, model, image_set):
    source, folder = image_set("labelled/cifair"), tmp_path / "set"
    with (source / "truth.csv").open() as file:
        names = [row["path"] for row in csv.DictReader(file) if row["group"]]
    folder.mkdir()
    for name in set(names) - set(names[::20]):
        shutil.copy(source / "images" / name, folder)
    scan(workspace, folder)
    for name in names[::20]:
        shutil.copy(source / "images" / name, folder)
    for name in names[7::20]:
        (folder / name).unlink()
    assert_as_fresh(workspace, folder, tmp_path / "fresh")


def test_only_what_is_new_is_compared_until_the_rules_change(
    workspace, tmp_path, work, monkeypatch
):
    folder = write(tmp_path / "set", range(120))
    scan(workspace, folder, embeddings=False)
    first = len(work)
    # In between, a scan that reuses the whole step must keep what that had kept.
    (folder / "1.png").rename(folder / "one.png")
    scan(workspace, folder, embeddings=False)
    scan(workspace, write(folder, [150]), embeddings=False)
    assert 0 < len(work) - first < first / 5
    work.clear()
    monkeypatch.setattr(steps, "STEPS", [replace(step, version="next") for step in steps.STEPS])
    scan(workspace, write(folder, [151]), embeddings=False)
    assert len(work) >= first


def test_what_is_kept_shrinks_with_the_dataset(workspace, tmp_path):
    scan(workspace, write(tmp_path / "set", range(100)), embeddings=False)
    large = kept_bytes(workspace)
    shutil.rmtree(tmp_path / "set")
    scan(workspace, write(tmp_path / "set", range(100, 120)), embeddings=False)
    assert kept_bytes(workspace) < large / 3
