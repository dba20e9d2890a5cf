"""The layers of a pre-norm transformer, for images or text, as an ONNX graph.

A graph takes one sequence at a time, of shape (1, tokens, width): quantising scales by all that
is in a batch, and a vector must not depend on what it was embedded with.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import cv2
import numpy as np

from pixsift.analysis.embeddings.graph import FUSED, Graph
from pixsift.arrays import Array

# 17 is the first operator set with LayerNormalization.
OPSETS = {"": 17, FUSED: 1}
# Weights take 7 bits: with 8, sums overflow on x86 processors that lack VNNI.
LARGEST_WEIGHT = 63
# FastGelu is the approximation by tanh.
Activation = Literal["Gelu", "FastGelu"]


@dataclass(frozen=True)
class Layer:
    """As PyTorch stores it: a linear layer's weight has a row for each output."""

    weight: Array
    bias: Array

    @classmethod
    def named(cls, weights: Mapping[str, Array], name: str) -> Self:
        return cls(weights[f"{name}.weight"], weights[f"{name}.bias"])

    def scaled(self, gain: Array) -> Self:
        return type(self)(self.weight * gain[:, None], self.bias * gain)


@dataclass(frozen=True)
class Block:
    attention_norm: Layer
    query: Layer
    key: Layer
    value: Layer
    attention_out: Layer
    mlp_norm: Layer
    mlp_in: Layer
    mlp_out: Layer


class Transformer(Graph):
    """`quantised` linear layers multiply in 8 bits, which only a CPU gains from."""

    def __init__(
        self, heads: int, activation: Activation, *, quantised: bool, epsilon: float = 1e-6
    ) -> None:
        super().__init__()
        self.heads, self.activation = heads, activation
        self.quantised, self.epsilon = quantised, epsilon

    def linear(self, tokens: str, layer: Layer, *, precise: bool = False) -> str:
        """`precise` gives each token its own scale, for inputs of which a few are huge."""
        bias = self.constant(layer.bias)
        if not self.quantised:
            return self.add("Add", self.add("MatMul", tokens, self.constant(layer.weight.T)), bias)
        steps = np.abs(layer.weight).max(axis=1) / LARGEST_WEIGHT + np.finfo(np.float32).tiny
        weight = self.constant(np.rint(layer.weight.T / steps), np.int8), self.constant(steps)
        if not precise:
            return self.add("DynamicQuantizeMatMul", tokens, *weight, "", bias, domain=FUSED)
        largest = self.add("ReduceMax", self.add("Abs", tokens), axes=[-1])
        largest = self.add("Max", largest, self.constant(self.epsilon))
        levelled = self.add("Div", tokens, largest)
        product = self.add("DynamicQuantizeMatMul", levelled, *weight, domain=FUSED)
        return self.add("Add", self.add("Mul", product, largest), bias)

    def layer_norm(self, tokens: str, layer: Layer) -> str:
        gain, bias = self.constant(layer.weight), self.constant(layer.bias)
        return self.add("LayerNormalization", tokens, gain, bias, epsilon=self.epsilon)

    def attention(self, asking: str, tokens: str, query: Layer, key: Layer, value: Layer) -> str:
        """Before its output layer."""
        parts = self.linear(asking, query), self.linear(tokens, key), self.linear(tokens, value)
        return self.add("MultiHeadAttention", *parts, num_heads=self.heads, domain=FUSED)

    def mlp(self, tokens: str, inward: Layer, outward: Layer) -> str:
        hidden = self.add(self.activation, self.linear(tokens, inward), domain=FUSED)
        return self.linear(hidden, outward, precise=True)

    def encoder(self, tokens: str, blocks: Sequence[Block], *, only: int | None = None) -> str:
        """With `only`, the last block works out no other token than the one at that place."""
        for block in blocks:
            asking = normed = self.layer_norm(tokens, block.attention_norm)
            if only is not None and block is blocks[-1]:
                place = self.constant([only], np.int64)
                asking, tokens = (self.add("Gather", x, place, axis=1) for x in (normed, tokens))
            attended = self.attention(asking, normed, block.query, block.key, block.value)
            tokens = self.add("Add", tokens, self.linear(attended, block.attention_out))
            normed = self.layer_norm(tokens, block.mlp_norm)
            tokens = self.add("Add", tokens, self.mlp(normed, block.mlp_in, block.mlp_out))
        return tokens

    def patches(self, side: int, projection: Layer, positions: Array) -> str:
        """The graph's input, a normalised image of `side` pixels, as a token for each patch."""
        width, _, patch, _ = projection.weight.shape
        kernel = self.constant(projection.weight), self.constant(projection.bias)
        images = self.input("images", [1, 3, side, side])
        maps = self.add("Conv", images, *kernel, strides=[patch, patch])
        rows = self.add("Reshape", maps, self.constant([1, width, -1], np.int64))
        tokens = self.add("Transpose", rows, perm=[0, 2, 1])
        return self.add("Add", tokens, self.constant(_regridded(positions, side // patch)))

    def finished(self, name: str, token: str) -> bytes:
        """An ONNX file's bytes, whose output is this one token."""
        return self.serialised(name, self.add("Flatten", token), 1, OPSETS)


def _regridded(positions: Array, across: int) -> Array:
    """Position embeddings for another size. OpenCV's bicubic kernel is PyTorch's."""
    trained = round(len(positions) ** 0.5)
    planes = np.ascontiguousarray(positions.T).reshape(-1, trained, trained)
    resized = [cv2.resize(each, (across, across), interpolation=cv2.INTER_CUBIC) for each in planes]
    return np.reshape(resized, (len(planes), -1)).T
