import numpy as np
import onnx
from onnx import TensorProto, helper

from commands import rows
from pixsift.jobs.scans import latest_scan
from pixsift.settings import Settings
from pixsift.workspace import open_workspace
from sample_sets import photos, save, write_sample
from stores import scan, summary_csv


def write_model(path, side):
    """Its vector is the picture itself, at that size."""
    image = helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, side, side])
    vector = helper.make_tensor_value_info("vector", TensorProto.FLOAT, [1, 3 * side * side])
    graph = helper.make_graph(
        [helper.make_node("Flatten", ["image"], ["vector"])], "g", [image], [vector]
    )
    onnx.save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]), path
    )
    return str(path)


def test_vectors_of_different_models_never_mix(workspace, tmp_path):
    folder = write_sample(tmp_path / "set")
    first, second = write_model(tmp_path / "a.onnx", 4), write_model(tmp_path / "b.onnx", 12)
    before = scan(workspace, folder, model=first).snapshot().results.arrays["nearest_similarity"]
    save(photos()[27], folder / "new.jpg")
    after = scan(workspace, folder, model=second).snapshot().results.arrays["nearest_similarity"]
    assert latest_scan(workspace, 1).notes["read"] == 30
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
    assert latest_scan(workspace, 1).notes["read"] == 0
