"""Class folders with known wrong labels, and a model that knows their classes by colour."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pixsift.analysis.embeddings import pretrained
from pixsift.analysis.embeddings.graph import Graph
from pixsift.analysis.embeddings.preprocessing import Preprocessing
from sample_sets import save

COLOURS = {"red": (200, 60, 60), "green": (60, 200, 60), "blue": (60, 60, 200)}
EACH = 14
# By path, the class that it shows.
WRONG = {"red/green1.png": "green", "red/green2.png": "green", "blue/red1.png": "red"}
IMAGES = 3 * EACH + len(WRONG)


def write_mislabelled(folder):
    rng = np.random.default_rng(0)
    shown = {f"{name}/{number:02}.png": name for name in COLOURS for number in range(EACH)}
    for path, name in (shown | WRONG).items():
        blocks = np.clip(COLOURS[name] + rng.integers(-55, 55, (12, 12, 1)), 0, 255)
        save(Image.fromarray(blocks.astype(np.uint8)).resize((48, 48), 0), folder / path)
    return folder


def add_conflict(folder):
    """green/00.png, also as green/same.png and as blue/same.png."""
    for name in ("green", "blue"):
        shutil.copyfile(folder / "green" / "00.png", folder / name / "same.png")
    return folder


def probabilities(folder):
    """A CSV file's text, from a model that is never wrong."""
    lines = [f"path,{','.join(COLOURS)}"]
    for file in sorted(folder.glob("*/*.png")):
        seen = np.asarray(Image.open(file)).mean(axis=(0, 1)).argmax()
        numbers = ",".join("0.98" if at == seen else "0.01" for at in range(3))
        lines.append(f"{file.parent.name}/{file.name},{numbers}")
    return "\n".join(lines) + "\n"


class _Colours(pretrained.Pretrained):
    def graph(self):
        graph = Graph()
        pixels = graph.add("Flatten", graph.input("images", [1, 3, 2, 2]))
        return graph.serialised("colours", pixels, 1, {"": 14})


class _PatchColours(pretrained.Pretrained):
    def graph(self):
        graph, patch = Graph(), [14, 14]
        images = graph.input("images", [1, 3, 168, 168])
        maps = graph.add("AveragePool", images, kernel_shape=patch, strides=patch)
        rows = graph.add("Reshape", maps, graph.constant([1, 3, -1], np.int64))
        rows = graph.add("Pad", rows, graph.constant([0, 0, 1, 0, 0, 0], np.int64))  # Class token.
        tokens = graph.add("Flatten", graph.add("Transpose", rows, perm=[0, 2, 1]))
        return graph.serialised("colours", tokens, 1, {"": 14})


@pytest.fixture
def embedded_crops(monkeypatch, embedded_pictures):
    """As `embedded_pictures`, for boxes."""
    return _watched(monkeypatch, "boxes", _PatchColours(**vars(pretrained.MODELS["boxes"])))


@pytest.fixture
def embedded_pictures(monkeypatch):
    """Puts a tiny model in the deep one's place, and gives a list of what that has embedded."""
    tiny = replace(_Colours(**vars(pretrained.MODELS["deep"])), preprocessing=Preprocessing(2, 2))
    return _watched(monkeypatch, "deep", tiny)


def _watched(monkeypatch, name, model):
    monkeypatch.setitem(pretrained.MODELS, name, model)
    embedder, seen = model.embedder(), []
    features = embedder.features
    monkeypatch.setattr(embedder, "features", lambda some: seen.extend(some) or features(some))
    return seen
