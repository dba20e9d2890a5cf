import numpy as np

from commands import rows
from pixsift.jobs.scans import latest_scan
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import photos, save, write_model, write_sample
from stores import scan, summary_csv


def test_vectors_of_different_models_never_mix(workspace, tmp_path):
    folder = write_sample(tmp_path / "set")
    first, second = write_model(tmp_path / "a.onnx", 4), write_model(tmp_path / "b.onnx", 12)
    before = scan(workspace, folder, model=first).snapshot().results.arrays["nearest_similarity"]
    save(photos()[27], folder / "new.jpg")
    after = scan(workspace, folder, model=second).snapshot().results.arrays["nearest_similarity"]
    assert latest_scan(workspace, 1).facts.read == 30
    assert not np.isclose(before.mean(), after.mean(), atol=0.01)
    with open_workspace(Settings(tmp_path / "fresh")) as fresh:
        scan(fresh, folder, model=second)
        assert summary_csv(workspace, 1) == summary_csv(fresh, 1)


def test_turning_embeddings_off_shows_nothing_of_the_earlier_ones(workspace, tmp_path):
    folder = write_sample(tmp_path / "set")
    scan(workspace, folder, model=write_model(tmp_path / "a.onnx", 4))
    assert rows(summary_csv(workspace, 1))["good/01.jpg"]["outlier_score"]
    scan(workspace, folder, embeddings=False)
    assert not rows(summary_csv(workspace, 1))["good/01.jpg"]["outlier_score"]
    assert latest_scan(workspace, 1).facts.read == 0
