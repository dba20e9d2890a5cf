"""Against Transformers 5.27: the first of its features, in thousandths of their length."""

import numpy as np
from safetensors.numpy import load_file
from skimage import data

from pixsift.analysis.embeddings import hub
from pixsift.analysis.embeddings.embedder import Embedder, stored
from pixsift.analysis.embeddings.phrases import text_features
from pixsift.analysis.embeddings.pretrained import MODELS
from pixsift.picture import Picture

IMAGE = "9 -5 8 2 -17 4 9 1 16 5 -15 0 0 -14 11 -15 8 -17 -7 -9 -19 -34 -16 34"
PHRASE = "20 -27 -3 -8 6 -17 22 -8 12 -26 -21 -5 7 2 -13 34 11 -11 27 -22 6 19 22 3"


def agreement(vector, theirs):
    expected = np.array(theirs.split(), float)
    return np.corrcoef(vector[: len(expected)], expected)[0, 1]


def test_an_image_gets_the_publishers_vector_and_nearly_that_in_eight_bits():
    model = MODELS["phrase"]
    graph = model.build(load_file(hub.fetch(model.weights, model.title)), False)
    exact = Embedder(graph, model.preprocessing, detailed=True, embedding=stored)
    y, x = np.mgrid[:224, :224]
    pattern = np.stack([x, y, (x // 28 + y // 28) % 2 * 255], axis=2).astype(np.uint8)
    pictures = [Picture(pattern, 224, 224), Picture(data.astronaut(), 512, 512)]
    ours, quantised = (each.embed(pictures)["embedding"] for each in (exact, model.embedder()))
    assert agreement(ours[0], IMAGE) > 0.999
    assert ours[1] @ quantised[1] > 0.98


def test_a_phrase_gets_the_publishers_vector():
    assert agreement(text_features("French fries!"), PHRASE) > 0.97
