"""Finding the model and turning pictures into vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.picture import Picture

SIDE = 64


@dataclass(frozen=True)
class ModelFile:
    path: str
    version: str


def locate_model(choice: str | None) -> ModelFile:
    from huggingface_hub import constants

    path = Path(constants.HF_ASSETS_CACHE, "pixsift", "first.onnx")
    if not path.exists():
        from huggingface_hub import hf_hub_download
        from safetensors.numpy import load_file

        from pixsift.analysis.embeddings.mobilenet import build_graph

        weights = hf_hub_download(
            "timm/mobilenetv3_small_100.lamb_in1k",
            "model.safetensors",
            revision="76b303ec28c466e9df37f4745dfb7aef20ab87ae",
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(build_graph(load_file(weights), SIDE))
    return ModelFile(str(path), "first")


class Embedder:
    def __init__(self, file: ModelFile) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(file.path, options)
        self._projection = np.linalg.qr(np.random.default_rng(0).normal(size=(576, 128)))[0]

    def embed(self, pictures: Sequence[Picture]) -> NDArray[np.float16]:
        vectors = np.empty((len(pictures), 128), np.float16)
        for row, picture in enumerate(pictures):
            how = cv2.INTER_AREA if min(picture.working.shape[:2]) > SIDE else cv2.INTER_LINEAR
            pixels = cv2.resize(picture.working, (SIDE, SIDE), interpolation=how)
            image = (pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
            batch = image.transpose(2, 0, 1)[None].astype(np.float32)
            vector = self._session.run(None, {"images": batch})[0][0] @ self._projection
            vectors[row] = vector / np.linalg.norm(vector)
        return vectors


@cache
def load_model(file: ModelFile) -> Embedder:
    return Embedder(file)
