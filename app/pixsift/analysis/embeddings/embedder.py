"""Running an ONNX image model: pictures in, unit vectors out."""

import hashlib
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from pixsift.analysis.embeddings.preprocessing import Preprocessing
from pixsift.arrays import Array, Columns
from pixsift.picture import Picture

_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(uint8)": np.uint8,
}
# What Transformers' exports call a whole image's vector, best first.
_VECTOR_OUTPUTS = ("image_embeds", "pooler_output")

CPU, GPU = "CPUExecutionProvider", "CUDAExecutionProvider"
# By default the GPU multiplies at 10 bits, which would move images across a cut, and picks its
# kernels by a race, which two workers can decide differently.
GPU_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}

# A million vectors take 256 MB.
DIMENSIONS = 128
# Features are rounded to whole numbers on this scale. A signed sum of up to a million of them
# is then exact in float32, so no batch size or order of addition can change a bit.
_STEPS = 2**14


class Embedder:
    """A loaded model. A picture's vector does not depend on what it is embedded with."""

    def __init__(
        self,
        graph: str | bytes,
        preprocessing: Preprocessing,
        *,
        detailed: bool = False,
        **heads: Callable[[Array], Array],
    ) -> None:
        """A `detailed` model sees all that was decoded, and another the small working copy."""
        self._detailed = detailed
        self._heads = {"embedding": project, **heads}
        self._session = open_session(graph)
        image = _image_input(self._session)
        self._input, self._type = image.name, _INPUT_TYPES[image.type]
        batch, *shape = (size if isinstance(size, int) else None for size in image.shape)
        # One at a time unless the graph says otherwise: a quantised model scales by its batch.
        self._batch = batch or 1
        self._channels_last = shape[0] not in (1, 3) and shape[2] in (1, 3)
        channels, height, width = (shape[2], *shape[:2]) if self._channels_last else shape
        self._gray = channels == 1
        self.preprocessing = replace(
            preprocessing, height=height or preprocessing.height, width=width or preprocessing.width
        )
        outputs = [output.name for output in self._session.get_outputs()]
        self._output = next((name for name in _VECTOR_OUTPUTS if name in outputs), outputs[0])

    def embed(self, pictures: Sequence[Picture]) -> Columns:
        """An `embedding` of unit vectors, and what the model's `heads` make of its features."""
        features = self.features(pictures)
        return {name: head(features) for name, head in self._heads.items()}

    def features(self, pictures: Sequence[Picture]) -> NDArray[np.float32]:
        """The model's own output, with tokens or a feature map averaged into one row."""
        starts = range(0, len(pictures), self._batch)
        runs = [self._run(pictures[start : start + self._batch]) for start in starts]
        return np.concatenate(runs)[: len(pictures)]

    def _run(self, pictures: Sequence[Picture]) -> Array:
        (output,) = self._session.run([self._output], {self._input: self._images(pictures)})
        output = np.asarray(output, np.float32)
        if output.ndim not in (2, 3, 4) or len(output) != self._batch:
            raise ValueError(f"its output of shape {output.shape} is not one vector an image")
        if output.ndim == 2:
            return output
        spatial = (1,) if output.ndim == 3 else (1, 2) if self._channels_last else (2, 3)
        return np.asarray(output.mean(axis=spatial))

    def _images(self, pictures: Sequence[Picture]) -> Array:
        """A full batch, in the layout and type that the graph takes."""
        steps = self.preprocessing
        planes = np.zeros((self._batch, 1 if self._gray else 3, steps.height, steps.width), "u1")
        for slot, picture in enumerate(pictures):
            pixels = steps.resized(picture.decoded if self._detailed else picture.working)
            if self._gray:
                planes[slot] = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
            else:
                cv2.split(pixels, list(planes[slot]))
        images: Array = planes if self._type is np.uint8 else steps.normalised(planes)
        if self._channels_last:
            images = images.transpose(0, 2, 3, 1)
        return np.ascontiguousarray(images, self._type)


def _image_input(session: Any) -> Any:
    inputs = session.get_inputs()
    if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in _INPUT_TYPES:
        found = ", ".join(f"{each.name} {each.type} {each.shape}" for each in inputs)
        raise ValueError(f"it takes {found or 'nothing'}, not one batch of images")
    return inputs[0]


def _runtime() -> Any:
    # Read when the library loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def has_gpu_build() -> bool:
    return GPU in _runtime().get_available_providers()


def open_session(graph: str | bytes) -> Any:
    """On the GPU with ONNX Runtime's GPU build, and else on one core."""
    onnxruntime = _runtime()
    options = onnxruntime.SessionOptions()
    # Workers are the parallelism.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Fatal messages only: errors arrive as exceptions.
    options.log_severity_level = 4
    if not has_gpu_build():
        return onnxruntime.InferenceSession(graph, options, providers=[CPU])
    # It prints why it falls back to the CPU, and standard output is for results.
    with redirect_stdout(sys.stderr):
        # CUDA's libraries are not on the loader's path when pip has installed them.
        onnxruntime.preload_dlls()
        return onnxruntime.InferenceSession(graph, options, providers=[(GPU, GPU_OPTIONS), CPU])


def project(features: NDArray[np.float32]) -> NDArray[np.float16]:
    """A random projection by fixed signs, which keeps angles (Achlioptas, 2003)."""
    whole = np.rint(_unit(features) * _STEPS)
    return stored(whole @ _signs(features.shape[1]))


def stored(features: NDArray[np.float32]) -> NDArray[np.float16]:
    """As vectors are kept: of length 1, at half precision."""
    return _unit(features).astype(np.float16)


def _unit(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Rows with no direction (all zero, or not finite) all get the same one."""
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    result = np.full_like(rows, rows.shape[1] ** -0.5)
    np.divide(rows, lengths, out=result, where=np.isfinite(lengths) & (lengths > 0))
    return result


@cache
def _signs(features: int) -> NDArray[np.float32]:
    # A hash gives the same bits for ever; NumPy's generators do not promise that.
    stream = hashlib.shake_128(b"pixsift").digest(features * DIMENSIONS // 8)
    bits = np.unpackbits(np.frombuffer(stream, np.uint8)).reshape(features, DIMENSIONS)
    return np.where(bits, np.float32(1), np.float32(-1))
