import json
import shutil

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file
from skimage import data

from memory_corpus import picture_of
from pixsift.analysis.embeddings.mobilenet import build_graph
from pixsift.analysis.embeddings.model import ModelFile, fetch_weights, load_model, locate_model
from pixsift.errors import InvalidInputError, UnavailableError

ORANGE = picture_of(np.full((30, 50, 3), (255, 102, 0), np.uint8))
# Orange under ImageNet's mean and standard deviation, worked out by hand.
ORANGE_NORMALISED = (2.249, -0.250, -1.804)


@pytest.fixture(scope="module")
def embedder():
    return load_model(locate_model(None))


@pytest.fixture(scope="module")
def photographs():
    return [data.chelsea(), data.coffee(), data.astronaut(), data.rocket()]


def write_model(path, shape, nodes=None, kind=TensorProto.FLOAT, constants=(), outputs=("y",)):
    """A model that passes its input through, unless it is given nodes from x to y."""
    graph = helper.make_graph(
        nodes or [helper.make_node("Identity", ["x"], ["y"])],
        "test",
        [helper.make_tensor_value_info("x", kind, shape)],
        [helper.make_tensor_value_info(name, kind, None) for name in outputs],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants],
    )
    path.parent.mkdir(exist_ok=True)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=7), path
    )
    return path


def chosen(path):
    return load_model(locate_model(str(path)))


def test_imagenets_classifier_names_the_cat_and_the_coffee_from_the_graph(tmp_path):
    weights = load_file(fetch_weights())
    (tmp_path / "full.onnx").write_bytes(build_graph(weights, 224))
    pictures = [picture_of(data.chelsea()), picture_of(data.coffee())]
    features = chosen(tmp_path / "full.onnx").features(pictures)[:, :576]
    hidden = features @ weights["conv_head.weight"][:, :, 0, 0].T + weights["conv_head.bias"]
    hidden *= np.clip(hidden + 3, 0, 6) / 6
    cat, coffee = (hidden @ weights["classifier.weight"].T + weights["classifier.bias"]).argmax(1)
    # ImageNet's five house cats, and its espresso.
    assert 281 <= cat <= 285
    assert coffee == 967


def test_a_vector_is_the_same_to_the_bit_in_any_company(embedder):
    rng = np.random.default_rng(0)
    sizes = rng.integers(1, 90, (270, 2))
    pictures = [picture_of(rng.integers(256, size=(*size, 3), dtype=np.uint8)) for size in sizes]
    together = embedder.embed(pictures)["embedding"]
    for rows in ([7], [269, 3, 258], list(range(1, 40))):
        assert (
            embedder.embed([pictures[row] for row in rows])["embedding"].tobytes()
            == together[rows].tobytes()
        )


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2), (32, 32), (700, 900)])
def test_any_picture_gives_a_unit_vector(embedder, shape):
    vectors = embedder.embed([picture_of(np.zeros((*shape, 3), np.uint8))])["embedding"]
    assert (vectors.shape, vectors.dtype) == ((1, 128), np.float16)
    assert np.linalg.norm(vectors.astype(float)) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    "edit",
    [np.fliplr, lambda p: p[30:, 40:], lambda p: cv2.resize(p, None, fx=0.3, fy=0.3)],
    ids=["mirror", "crop", "resize"],
)
def test_a_copy_is_nearest_to_its_original(embedder, photographs, edit):
    originals = embedder.embed([picture_of(each) for each in photographs])["embedding"]
    copies = embedder.embed([picture_of(edit(each)) for each in photographs])["embedding"]
    assert (copies @ originals.T).argmax(axis=1).tolist() == [0, 1, 2, 3]


def test_a_local_copy_of_the_default_model_is_the_default_model(tmp_path):
    shutil.copy(fetch_weights(), tmp_path / "model.safetensors")
    assert locate_model(str(tmp_path)).version == locate_model(None).version


@pytest.mark.parametrize(
    ("shape", "kind", "expected"),
    [
        (["n", 3, "h", "w"], TensorProto.FLOAT, ORANGE_NORMALISED),
        ([2, 3, 8, 12], TensorProto.FLOAT, ORANGE_NORMALISED),
        ([1, 8, 12, 3], TensorProto.FLOAT16, ORANGE_NORMALISED),
        (["n", "h", "w", 3], TensorProto.UINT8, (255, 102, 0)),
    ],
)
def test_an_onnx_file_is_fed_in_its_own_layout_and_type(tmp_path, shape, kind, expected):
    model = chosen(write_model(tmp_path / "own.onnx", shape, kind=kind))
    assert model.features([ORANGE] * 3) == pytest.approx(np.array([expected] * 3), abs=0.01)


def test_a_model_of_one_channel_is_fed_gray(tmp_path):
    flatten = [helper.make_node("Flatten", ["x"], ["y"])]
    model = chosen(write_model(tmp_path / "own.onnx", [1, 1, 2, 2], flatten, TensorProto.UINT8))
    assert model.features([ORANGE]).tolist() == [[round(0.299 * 255 + 0.587 * 102)] * 4]


def test_tokens_are_averaged(tmp_path):
    nodes = [
        helper.make_node("Reshape", ["x", "shape"], ["flat"]),
        helper.make_node("Transpose", ["flat"], ["y"], perm=[0, 2, 1]),
    ]
    path = write_model(tmp_path / "m.onnx", [1, 3, 4, 4], nodes, constants=[("shape", [1, 3, 16])])
    assert chosen(path).features([ORANGE])[0] == pytest.approx(ORANGE_NORMALISED, abs=0.01)


def test_a_pooled_output_is_preferred(tmp_path):
    nodes = [
        helper.make_node("Neg", ["x"], ["y"]),
        helper.make_node("Abs", ["x"], ["pooler_output"]),
    ]
    path = write_model(tmp_path / "m.onnx", [1, 3, 4, 4], nodes, outputs=("y", "pooler_output"))
    assert chosen(path).features([ORANGE])[0] == pytest.approx(np.abs(ORANGE_NORMALISED), abs=0.01)


def test_the_projection_keeps_angles(tmp_path, photographs):
    flatten = [helper.make_node("Flatten", ["x"], ["y"])]
    model = chosen(write_model(tmp_path / "m.onnx", [1, 3, 16, 16], flatten))
    pictures = [picture_of(each) for each in photographs]
    features, vectors = model.features(pictures), model.embed(pictures)["embedding"].astype(float)
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    # Three standard deviations of a cosine in 128 random dimensions.
    assert vectors @ vectors.T == pytest.approx(features @ features.T, abs=3 / 128**0.5)


def test_a_model_that_outputs_zeros_still_gives_unit_vectors(tmp_path):
    nodes = [helper.make_node("Sub", ["x", "x"], ["y"])]
    vectors = chosen(write_model(tmp_path / "m.onnx", [1, 3, 4, 4], nodes)).embed([ORANGE])[
        "embedding"
    ]
    assert np.linalg.norm(vectors.astype(float)) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("preprocessor_config.json", {"size": 6, "image_mean": 0.5, "image_std": [0.5] * 3}),
        (
            "preprocessor_config.json",
            {
                "size": {"shortest_edge": 9},
                "crop_size": {"height": 6, "width": 6},
                "image_mean": [0.5] * 3,
                "image_std": [0.5] * 3,
            },
        ),
        (
            "config.json",
            {"pretrained_cfg": {"input_size": [3, 6, 6], "mean": [0.5] * 3, "std": [0.5] * 3}},
        ),
    ],
)
def test_a_folders_configuration_sets_size_and_normalisation(tmp_path, name, config):
    flatten = [helper.make_node("Flatten", ["x"], ["y"])]
    write_model(tmp_path / "onnx" / "model.onnx", ["n", 3, "h", "w"], flatten)
    (tmp_path / "onnx" / "model_quantized.onnx").write_text("not the one to use")
    (tmp_path / name).write_text(json.dumps(config))
    assert chosen(tmp_path).features([ORANGE])[0] == pytest.approx(
        np.repeat([1, -0.2, -1], 36), abs=1e-5
    )


def test_the_version_follows_weights_and_preprocessing_but_not_the_path(tmp_path):
    def version(folder, gain, config=None):
        nodes = [helper.make_node("Mul", ["x", "gain"], ["y"])]
        constants = [("gain", np.full((1, 3, 4, 4), gain, np.float32))]
        path = write_model(tmp_path / folder / "m.onnx", [1, 3, 4, 4], nodes, constants=constants)
        onnx.save(onnx.load(path), path, save_as_external_data=True, location="w", size_threshold=0)
        if config:
            (path.parent / "preprocessor_config.json").write_text(json.dumps(config))
        return locate_model(str(path)).version

    first = version("a", 1)
    assert version("b", 1) == first
    others = {version("c", 2), version("d", 1, {"do_normalize": False}), locate_model(None).version}
    assert len(others - {first}) == 3


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "no ONNX file"),
        ({"a.onnx": "", "b.onnx": ""}, "a.onnx, b.onnx"),
        ({"a.onnx": "plain text"}, "Cannot use the model"),
        ({"model.safetensors": "other weights"}, "not the default model's"),
        ({"a.onnx": "", "preprocessor_config.json": "{"}, "preprocessor_config.json"),
        ({"a.onnx": "", "preprocessor_config.json": "[]"}, "preprocessor_config.json"),
        ({"a.onnx": "", "preprocessor_config.json": '{"size": 99999}'}, "1 to 2048"),
        ({"a.onnx": "", "preprocessor_config.json": '{"image_std": 0}'}, "above 0"),
    ],
)
def test_a_bad_folder_is_refused_with_its_name_and_the_cause(tmp_path, files, cause):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InvalidInputError, match=cause) as refusal:
        locate_model(str(tmp_path))
    assert str(tmp_path) in str(refusal.value)


@pytest.mark.parametrize("choice", ["timm/resnet18.a1_in1k", ""])
def test_a_choice_that_is_no_path_is_refused(choice):
    with pytest.raises(InvalidInputError, match="no such file or folder"):
        locate_model(choice)


@pytest.mark.parametrize("shape", [["n", "words"], [1, 5, 8, 8], [1, 3, 9000, 9000]])
def test_a_model_that_takes_no_ordinary_image_is_refused(tmp_path, shape):
    with pytest.raises(InvalidInputError, match="Cannot use the model"):
        locate_model(str(write_model(tmp_path / "m.onnx", shape)))


def test_a_model_that_has_gone_is_reported_by_name(tmp_path):
    with pytest.raises(UnavailableError, match=r"gone\.onnx"):
        load_model(ModelFile(str(tmp_path / "gone.onnx"), "any"))


def test_a_gpu_build_with_no_gpu_gives_the_cpus_vectors_and_prints_no_result(
    embedder, photographs, monkeypatch, capsys
):
    # Not before the embedder, which turns its telemetry off.
    import onnxruntime

    asked, session = [], onnxruntime.InferenceSession

    def falling_back(graph, options, providers):
        asked.append(providers[0])
        print("Falling back to the CPU.")
        return session(graph, options, providers=providers[1:])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", falling_back)
    pictures = [picture_of(photograph) for photograph in photographs]
    vectors = load_model.__wrapped__(locate_model(None)).embed(pictures)["embedding"]
    assert np.array_equal(vectors, embedder.embed(pictures)["embedding"])
    assert [(name, options["use_tf32"]) for name, options in asked] == [
        ("CUDAExecutionProvider", "0")
    ]
    assert capsys.readouterr().out == ""
