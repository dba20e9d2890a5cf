"""The larger models, which a pass runs after a scan: each is fetched and converted once."""

import os
import time
import timeit
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

import numpy as np

from pixsift.analysis.embeddings import hub
from pixsift.analysis.embeddings.embedder import Embedder, has_gpu_build, open_session, stored
from pixsift.analysis.embeddings.preprocessing import Preprocessing
from pixsift.arrays import Array
from pixsift.errors import UnavailableError
from pixsift.settings import usable_cores

Weights = Mapping[str, Array]
Loaded = TypeVar("Loaded")

# Runs of a small layer, from which the pace of a model is told.
PACE_RUNS = 20
# A box's crop finds wrong classes as well at this size as at 224 pixels, in half the time.
CROP_SIDE = 168


@dataclass(frozen=True)
class Pretrained:
    """Change `version` with anything that changes the vectors.

    `build` takes the weights and whether to quantise. `gigaflops` is the work for one image.
    """

    title: str
    version: str
    weights: hub.Pinned
    build: Callable[[Weights, bool], bytes]
    gigaflops: float
    preprocessing: Preprocessing
    # The model is this much slower than its linear layers alone: its attention is not quantised.
    attention_cost: float = 1.3

    @property
    def is_fetched(self) -> bool:
        # Unlike Path.is_file, this does not raise for a folder that may not be read.
        return os.path.isfile(self.kept)  # noqa: PTH113

    @property
    def seconds_an_image(self) -> float:
        """On one core of this machine, or on its GPU. The weights are not needed for it."""
        return self.gigaflops * self.attention_cost * _seconds_a_gigaflop()

    def graph(self) -> str | bytes:
        """The ONNX file, or its bytes if it has just been built."""
        if self.is_fetched:
            return str(self.kept)
        from safetensors.numpy import load_file

        graph = self.build(load_file(hub.fetch(self.weights, self.title)), not has_gpu_build())
        # In a read-only cache, each worker builds it anew.
        with suppress(OSError):
            hub.keep(self.kept, graph)
        return graph

    def opened(self, load: Callable[[str | bytes], Loaded]) -> Loaded:
        graph = self.graph()
        try:
            return load(graph)
        # ONNX Runtime's errors share no base class.
        except Exception as error:
            raise UnavailableError(
                f"{self.title} {self.kept} is damaged. Delete that file and try again."
            ) from error

    def embedder(self) -> Embedder:
        return _embedder(self)

    @property
    def kept(self) -> Path:
        return hub.assets_folder() / f"{self.version}-{'fp32' if has_gpu_build() else 'int8'}.onnx"


@cache
def _embedder(model: Pretrained) -> Embedder:
    return model.opened(
        lambda graph: Embedder(graph, model.preprocessing, detailed=True, embedding=stored)
    )


@cache
def _seconds_a_gigaflop() -> float:
    from pixsift.analysis.embeddings.transformer import Layer, Transformer

    tokens, width, hidden = 256, 384, 1536
    graph = Transformer(1, "Gelu", quantised=not has_gpu_build())
    layers = (Layer(np.ones((a, b)), np.zeros(a)) for a, b in ((hidden, width), (width, hidden)))
    output = graph.mlp(graph.input("tokens", [1, tokens, width]), *layers)
    session = open_session(graph.finished("pace", output))
    feed = {"tokens": np.ones((1, tokens, width), np.float32)}
    # On all cores at once, as two may share their arithmetic. A thread's clock ignores other work.
    threads, clock = (
        (1, time.perf_counter) if has_gpu_build() else (usable_cores(), time.thread_time)
    )

    def timed(_: int) -> list[float]:
        return timeit.repeat(lambda: session.run(None, feed), "", clock, PACE_RUNS, number=1)

    with ThreadPoolExecutor(threads) as pool:
        seconds = float(np.median(list(pool.map(timed, range(threads)))))
    return seconds / (4e-9 * tokens * width * hidden)


def _dinov2(weights: Weights, quantised: bool) -> bytes:
    from pixsift.analysis.embeddings.dinov2 import build_graph

    return build_graph(weights, Preprocessing().height, quantised)


def _dinov2_patches(weights: Weights, quantised: bool) -> bytes:
    from pixsift.analysis.embeddings.dinov2 import build_graph

    return build_graph(weights, CROP_SIDE, quantised, all_tokens=True)


def _siglip(weights: Weights, quantised: bool) -> bytes:
    from pixsift.analysis.embeddings.siglip import image_graph

    return image_graph(weights, quantised)


MODELS = {
    "deep": Pretrained(
        "The deep model",
        "dinov2-small-224px-1",
        hub.Pinned(
            "facebook/dinov2-small",
            "ed25f3a31f01632728cabb09d1542f84ab7b0056",
            "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
            megabytes=88,
        ),
        _dinov2,
        gigaflops=11.4,
        preprocessing=Preprocessing(),
    ),
    "phrase": Pretrained(
        "The phrase model",
        "siglip-base-224px-1",
        hub.Pinned(
            "google/siglip-base-patch16-224",
            "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
            "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
            megabytes=813,
        ),
        _siglip,
        gigaflops=35.4,
        preprocessing=Preprocessing(mean=(0.5, 0.5, 0.5), std=(0.5, 0.5, 0.5)),
        attention_cost=1.05,
    ),
}
MODELS["boxes"] = replace(
    MODELS["deep"],
    version="dinov2-small-patches-168px-1",
    build=_dinov2_patches,
    gigaflops=6.7,
    preprocessing=Preprocessing(CROP_SIDE, CROP_SIDE),
)
