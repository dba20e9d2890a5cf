"""Which model embeds a dataset: the default one, or one that a person chose."""

import hashlib
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pixsift.analysis.embeddings import hub
from pixsift.analysis.embeddings.embedder import Embedder
from pixsift.analysis.embeddings.preprocessing import Preprocessing, read_preprocessing
from pixsift.analysis.second_opinion import opinion
from pixsift.errors import InvalidInputError, UnavailableError
from pixsift.picture import Picture

__all__ = ["Embedder", "ModelFile", "embedder_for", "load_model", "locate_model"]

WEIGHTS = hub.Pinned(
    "timm/mobilenetv3_small_100.lamb_in1k",
    "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
    "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
    megabytes=10,
)
# Raise this when the graph, the resizing or the projection changes the vectors.
VECTORS_VERSION = 2
# Finds copies about as often as 96 px does, in little over half the time.
DEFAULT_SIDE = 64
DEFAULT_VERSION = f"mobilenetv3-{WEIGHTS.sha256[:12]}-{DEFAULT_SIDE}px-{VECTORS_VERSION}"
# Of a folder's several ONNX files, these hold the image model at full precision, best first.
_USUAL_NAMES = ("vision_model.onnx", "model.onnx")
_WHAT_TO_PASS = (
    "Pass --model an ONNX file that turns an image into a vector, a folder with one, "
    f"or a copy of {WEIGHTS.repository}."
)


@dataclass(frozen=True)
class ModelFile:
    """A model on disk. Vectors may be compared only when their `version` is the same."""

    path: str
    version: str


def locate_model(choice: str | None) -> ModelFile:
    """The default model, fetched on first use, or the one in a local file or folder."""
    if choice is None:
        graph = _kept_graph_path()
        # Unlike Path.is_file, this does not raise for a folder that may not be read.
        found = os.path.isfile(graph)  # noqa: PTH113
        return ModelFile(str(graph), DEFAULT_VERSION) if found else _default(fetch_weights())
    try:
        path = _chosen_file(choice)
        if path.suffix != ".safetensors":
            return _custom(path)
        if hub.sha256_of(path) != WEIGHTS.sha256:
            raise ValueError("its weights are not the default model's, and it has no ONNX file")
    except InvalidInputError:
        raise
    # ONNX Runtime's errors share no base class.
    except Exception as error:
        cause = " ".join(str(error).split())
        raise InvalidInputError(
            f"Cannot use the model {choice}: {cause}. {_WHAT_TO_PASS}"
        ) from error
    return _default(path)


@cache
def load_model(file: ModelFile) -> Embedder:
    path = Path(file.path)
    try:
        if file.version != DEFAULT_VERSION:
            return Embedder(file.path, read_preprocessing(path))
        graph = _default_graph(path) if path.suffix == ".safetensors" else file.path
        return Embedder(graph, Preprocessing(), opinion=opinion)
    except Exception as error:
        raise UnavailableError(
            f"The embedding model {path} is missing or damaged. Restore it and scan again; "
            "if it is the default model, delete it and the next scan makes it anew."
        ) from error


@cache
def embedder_for(choice: str | None, version: str) -> Embedder:
    """Each worker finds its own copy of the scan's model."""
    try:
        model = locate_model(choice)
    except InvalidInputError as error:
        raise UnavailableError(str(error)) from error
    if model.version != version:
        raise UnavailableError(f"The model {model.path} changed during the scan. Scan again.")
    return load_model(model)


def fetch_weights() -> Path:
    advice = (
        f"`{WEIGHTS.command} --local-dir FOLDER`, copy FOLDER here and pass --model FOLDER. "
        "To do without, pass --no-embeddings."
    )
    return hub.fetch(WEIGHTS, "The embedding model", advice)


def _kept_graph_path() -> Path:
    return hub.assets_folder() / f"{DEFAULT_VERSION}.onnx"


def _default(weights: Path) -> ModelFile:
    graph = _kept_graph_path()
    try:
        if not graph.is_file():
            hub.keep(graph, _default_graph(weights))
    except OSError:
        # In a read-only cache, each worker builds the graph in memory instead.
        return ModelFile(str(weights), DEFAULT_VERSION)
    return ModelFile(str(graph), DEFAULT_VERSION)


def _default_graph(weights: Path) -> bytes:
    from safetensors.numpy import load_file

    from pixsift.analysis.embeddings.mobilenet import build_graph

    return build_graph(load_file(weights), DEFAULT_SIDE)


def _chosen_file(typed: str) -> Path:
    choice = Path(typed).expanduser().absolute()
    if choice.is_file():
        return choice
    if not (typed and choice.is_dir()):
        raise ValueError("there is no such file or folder")
    graphs = sorted([*choice.glob("*.onnx"), *choice.glob("onnx/*.onnx")])
    usual = [graph for name in _USUAL_NAMES for graph in graphs if graph.name == name]
    if usual or len(graphs) == 1:
        return (usual or graphs)[0]
    if graphs:
        raise ValueError(f"it holds several ONNX files ({', '.join(g.name for g in graphs)})")
    if not (choice / WEIGHTS.name).is_file():
        raise ValueError(f"it holds no ONNX file and no {WEIGHTS.name}")
    return choice / WEIGHTS.name


def _custom(path: Path) -> ModelFile:
    """Try the model on one picture now, so that a scan does not fail in every batch."""
    embedder = Embedder(str(path), read_preprocessing(path))
    features = embedder.features([Picture(np.full((8, 8, 3), 128, np.uint8), 8, 8)])
    if features.shape[1] < 2 or not np.isfinite(features).all():
        raise ValueError("its output is not a vector of numbers")
    contents = [hub.sha256_of(file) for file in (path, *_external_weights(path))]
    digest = hashlib.sha256(repr((contents, embedder.preprocessing)).encode()).hexdigest()
    return ModelFile(str(path), f"onnx-{digest[:16]}-{VECTORS_VERSION}")


def _external_weights(path: Path) -> list[Path]:
    import onnx

    tensors = onnx.load(path, format="protobuf", load_external_data=False).graph.initializer
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    return sorted({path.parent / entry.value for entry in entries if entry.key == "location"})
