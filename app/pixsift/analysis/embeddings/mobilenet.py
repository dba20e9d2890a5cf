"""MobileNetV3-Small as an ONNX graph, built from timm's weights without PyTorch.

The layers follow table 2 of Howard et al., "Searching for MobileNetV3" (2019).
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pixsift.analysis.embeddings.graph import Graph
from pixsift.arrays import Array

# PyTorch's default, which the weights were trained with.
BATCH_NORM_EPSILON = 1e-5
# The first operator set with HardSwish, which any runtime reads.
OPSET = 14
# Four pictures a run cost a third less each than one; more gain nothing.
BATCH = 4
# The last layer knows the subject but forgets the picture. These two earlier ones keep texture
# and layout, which find copies and strangers. Their gain gives all three a similar length.
TAPPED_BLOCKS, TAP_GAIN = ("blocks.2.1", "blocks.4.0"), 2.0


@dataclass(frozen=True)
class _Block:
    name: str
    stride: int
    activation: str


_BLOCKS = (
    _Block("blocks.1.0", 2, "Relu"),
    _Block("blocks.1.1", 1, "Relu"),
    _Block("blocks.2.0", 2, "HardSwish"),
    _Block("blocks.2.1", 1, "HardSwish"),
    _Block("blocks.2.2", 1, "HardSwish"),
    _Block("blocks.3.0", 1, "HardSwish"),
    _Block("blocks.3.1", 1, "HardSwish"),
    _Block("blocks.4.0", 2, "HardSwish"),
    _Block("blocks.4.1", 1, "HardSwish"),
    _Block("blocks.4.2", 1, "HardSwish"),
)


class _Graph(Graph):
    def __init__(self, weights: Mapping[str, Array], side: int) -> None:
        super().__init__()
        self.weights = weights
        self.side = side  # of the latest feature map
        self.pooled: dict[str, str] = {}

    def convolve(self, source: str, layer: str, norm: str = "", stride: int = 1) -> str:
        """A convolution, with the batch normalisation named `norm` folded into it."""
        kernel = self.weights[f"{layer}.weight"]
        if norm:
            variance = self.weights[f"{norm}.running_var"] + BATCH_NORM_EPSILON
            gain = self.weights[f"{norm}.weight"] / np.sqrt(variance)
            kernel = kernel * gain[:, None, None, None]
            bias = self.weights[f"{norm}.bias"] - self.weights[f"{norm}.running_mean"] * gain
        else:
            bias = self.weights[f"{layer}.bias"]
        outputs, inputs, side, _ = kernel.shape
        self.side = -(-self.side // stride)
        return self.add(
            "Conv",
            source,
            self.constant(kernel),
            self.constant(bias),
            strides=[stride] * 2,
            pads=[side // 2] * 4,
            group=outputs if inputs == 1 else 1,
        )

    def excite(self, source: str, block: str) -> str:
        if f"{block}.se.conv_reduce.weight" not in self.weights:
            return source
        self.pooled[block] = self.add("GlobalAveragePool", source)
        gate = self.convolve(self.pooled[block], f"{block}.se.conv_reduce")
        gate = self.convolve(self.add("Relu", gate), f"{block}.se.conv_expand")
        gate = self.add("HardSigmoid", gate, alpha=1 / 6, beta=0.5)
        return self.add("Mul", source, self.spread(gate))

    def spread(self, source: str) -> str:
        """A value a channel, repeated over the map.

        Broadcasting would do the same, but makes ONNX Runtime leave its quick memory layout.
        """
        scales = self.constant(np.array([1, 1, self.side, self.side]))
        modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.add("Resize", source, "", scales, **modes)

    def stem(self, source: str) -> str:
        maps = self.add("HardSwish", self.convolve(source, "conv_stem", "bn1", stride=2))
        maps = self.convolve(maps, "blocks.0.0.conv_dw", "blocks.0.0.bn1", stride=2)
        maps = self.excite(self.add("Relu", maps), "blocks.0.0")
        return self.convolve(maps, "blocks.0.0.conv_pw", "blocks.0.0.bn2")

    def block(self, source: str, block: _Block) -> str:
        name = block.name
        maps = self.add(block.activation, self.convolve(source, f"{name}.conv_pw", f"{name}.bn1"))
        maps = self.convolve(maps, f"{name}.conv_dw", f"{name}.bn2", block.stride)
        maps = self.excite(self.add(block.activation, maps), name)
        maps = self.convolve(maps, f"{name}.conv_pwl", f"{name}.bn3")
        width_in = self.weights[f"{name}.conv_pw.weight"].shape[1]
        width_out = self.weights[f"{name}.conv_pwl.weight"].shape[0]
        keeps_shape = block.stride == 1 and width_in == width_out
        return self.add("Add", source, maps) if keeps_shape else maps


def build_graph(weights: Mapping[str, Array], side: int) -> bytes:
    """An ONNX file's bytes: normalised images of `side` pixels in, pooled features out.

    The first 576 features are those that the ImageNet classifier reads.
    """
    graph = _Graph(weights, side)
    maps = graph.stem(graph.input("images", [BATCH, 3, side, side]))
    for block in _BLOCKS:
        maps = graph.block(maps, block)
    maps = graph.add("HardSwish", graph.convolve(maps, "blocks.5.0.conv", "blocks.5.0.bn1"))
    gain = graph.constant(np.array(TAP_GAIN))
    taps = [graph.add("Mul", graph.pooled[name], gain) for name in TAPPED_BLOCKS]
    pooled = graph.add("Concat", graph.add("GlobalAveragePool", maps), *taps, axis=1)
    return graph.serialised("mobilenetv3_small", graph.add("Flatten", pooled), BATCH, {"": OPSET})
