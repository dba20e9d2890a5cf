"""Only the measurements and whole-set steps that are stale run."""

from dataclasses import replace

import pytest

from pixsift.analysis import measure
from pixsift.analysis.duplicates import fingerprints
from pixsift.analysis.embeddings.embedder import Embedder
from pixsift.jobs.scans import latest_scan
from pixsift.pipeline import analysing
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import write_model, write_sample
from stores import scan, summary_csv

EVERY_STEP = [step.name for step in analysing.STEPS]


@pytest.fixture
def folder(tmp_path):
    return write_sample(tmp_path / "set")


@pytest.fixture
def model(tmp_path):
    return write_model(tmp_path / "a.onnx", 4)


def counted(monkeypatch, owner, name, pictures_at=0):
    """The pictures that the function is given from now on."""
    seen, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a: seen.extend(a[pictures_at]) or function(*a))
    return seen


def fresh(folder, **options):
    with open_workspace(Settings(folder.with_name("fresh-home"))) as workspace:
        scan(workspace, folder, **options)
        return summary_csv(workspace, 1)


def test_a_changed_check_embeds_nothing_again(workspace, folder, model, monkeypatch):
    scan(workspace, folder, model=model)
    before = summary_csv(workspace, 1)
    monkeypatch.setattr(measure, "VERSION", "next")
    embedded = counted(monkeypatch, Embedder, "embed", 1)
    measured = counted(monkeypatch, measure, "measure")
    scan(workspace, folder, model=model)
    assert (len(embedded), len(measured) > 25) == (0, True)
    # The other steps ask which pictures are gray.
    assert latest_scan(workspace, 1).facts.reused == ["neighbours", "duplicates", "ranking"]
    assert summary_csv(workspace, 1) == before


def test_another_model_measures_nothing_again(workspace, folder, model, tmp_path, monkeypatch):
    other = write_model(tmp_path / "b.onnx", 12)
    expected = fresh(folder, model=other)
    scan(workspace, folder, model=model)
    measured = counted(monkeypatch, measure, "measure")
    sketched = counted(monkeypatch, fingerprints, "fingerprint")
    scan(workspace, folder, model=other)
    assert (measured, sketched, latest_scan(workspace, 1).facts.reused) == ([], [], [])
    assert summary_csv(workspace, 1) == expected


def test_moving_files_into_classes_compares_nothing_again(workspace, folder, model):
    scan(workspace, folder, model=model)
    (folder / "more").mkdir()
    for name in ("01.jpg", "02.jpg", "03.jpg"):
        (folder / "good" / name).rename(folder / "more" / name)
    scan(workspace, folder, model=model)
    assert {"neighbours", "duplicates"} <= {*latest_scan(workspace, 1).facts.reused}
    assert summary_csv(workspace, 1) == fresh(folder, model=model)


def test_an_option_runs_only_the_step_that_reads_it(workspace, folder, model):
    scan(workspace, folder, model=model)
    scan(workspace, folder, model=model, classes=5)
    assert {*EVERY_STEP} - {*latest_scan(workspace, 1).facts.reused} == {"ranking"}
    assert summary_csv(workspace, 1) == fresh(folder, model=model, classes=5)


def test_a_step_cannot_read_what_it_does_not_declare(workspace, folder, monkeypatch):
    stages = [(replace(step, inputs=()), stage) for step, stage in analysing.STAGES]
    monkeypatch.setattr(analysing, "STAGES", stages)
    scan(workspace, folder)
    assert "among its inputs" in latest_scan(workspace, 1).error


def test_an_unchanged_folder_of_links_keeps_its_results(workspace, folder, tmp_path):
    (tmp_path / "links").mkdir()
    for path in (folder / "good").iterdir():
        (tmp_path / "links" / path.name).symlink_to(path)
    first, second = (scan(workspace, tmp_path / "links").snapshot().results for _ in range(2))
    assert first.scan_id == second.scan_id
