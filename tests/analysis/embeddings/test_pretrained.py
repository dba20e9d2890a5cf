"""The deep model against vectors from Transformers, which benchmarks/deep_model.py recorded."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import load_file
from skimage import data

from pixsift.analysis.embeddings import hub
from pixsift.analysis.embeddings.embedder import Embedder
from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.picture import Picture

MODEL = MODELS["deep"]
PUBLISHED = np.load(Path(__file__).with_name("dinov2_vectors.npy"))
PHOTOS = [Image.fromarray(photo()) for photo in (data.astronaut, data.chelsea, data.coffee)]


def pictures(images):
    return [Picture(np.asarray(image), *image.size) for image in images]


def test_the_graph_at_full_precision_gives_the_publishers_vectors():
    graph = MODEL.build(load_file(hub.fetch(MODEL.weights, MODEL.title)), False)
    sized = pictures(photo.resize((224, 224)) for photo in PHOTOS)
    assert Embedder(graph, MODEL.preprocessing).features(sized) == pytest.approx(
        PUBLISHED, abs=2e-3
    )


def test_quantising_and_resizing_keep_the_direction_in_any_company():
    vectors = MODEL.embedder().embed(pictures(PHOTOS))["embedding"]
    assert ((vectors * PUBLISHED).sum(axis=1) / np.linalg.norm(PUBLISHED, axis=1)).min() > 0.97
    alone = MODEL.embedder().embed(pictures(PHOTOS[1:2]))["embedding"]
    assert alone.tobytes() == vectors[1].tobytes()
