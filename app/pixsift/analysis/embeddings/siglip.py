"""SigLIP (Zhai et al., 2023) as two ONNX graphs, from the weights in Transformers' layout."""

from collections.abc import Mapping

import numpy as np

from pixsift.analysis.embeddings.transformer import Block, Layer, Transformer
from pixsift.arrays import Array

HEADS, BLOCKS, SIDE = 12, 12, 224
# Every text was padded to this length in training, and the last token stands for it.
TOKENS = 64


def image_graph(weights: Mapping[str, Array], quantised: bool) -> bytes:
    """A normalised image in, and Transformers' image features out."""

    def layer(name: str) -> Layer:
        return Layer.named(weights, f"vision_model.{name}")

    graph = Transformer(HEADS, "FastGelu", quantised=quantised)
    positions = weights["vision_model.embeddings.position_embedding.weight"]
    tokens = graph.patches(SIDE, layer("embeddings.patch_embedding"), positions)
    tokens = graph.encoder(tokens, _blocks(weights, "vision_model"))
    tokens = graph.layer_norm(tokens, layer("post_layernorm"))
    # The head pools by attention: one learnt token asks all the others.
    joined = (weights[f"vision_model.head.attention.in_proj_{part}"] for part in ("weight", "bias"))
    query, key, value = map(Layer, *(np.split(each, 3) for each in joined))
    probe = graph.constant(weights["vision_model.head.probe"])
    pooled = graph.attention(probe, tokens, query, key, value)
    pooled = graph.linear(pooled, layer("head.attention.out_proj"))
    normed = graph.layer_norm(pooled, layer("head.layernorm"))
    refined = graph.mlp(normed, layer("head.mlp.fc1"), layer("head.mlp.fc2"))
    return graph.finished("siglip_image", graph.add("Add", pooled, refined))


def text_graph(weights: Mapping[str, Array], quantised: bool) -> bytes:
    """A padded phrase's token numbers in, and Transformers' text features out."""
    graph = Transformer(HEADS, "FastGelu", quantised=quantised)
    vocabulary, positions = (
        graph.constant(weights[f"text_model.embeddings.{kind}_embedding.weight"])
        for kind in ("token", "position")
    )
    words = graph.add("Gather", vocabulary, graph.input("tokens", [1, TOKENS], np.int64))
    tokens = graph.add("Add", words, positions)
    last = graph.encoder(tokens, _blocks(weights, "text_model"), only=TOKENS - 1)
    last = graph.layer_norm(last, Layer.named(weights, "text_model.final_layer_norm"))
    features = graph.linear(last, Layer.named(weights, "text_model.head"))
    return graph.finished("siglip_text", features)


def _blocks(weights: Mapping[str, Array], tower: str) -> list[Block]:
    attention = [f"self_attn.{part}_proj" for part in ("q", "k", "v", "out")]
    parts = ["layer_norm1", *attention, "layer_norm2", "mlp.fc1", "mlp.fc2"]
    return [
        Block(*(Layer.named(weights, f"{tower}.encoder.layers.{number}.{part}") for part in parts))
        for number in range(BLOCKS)
    ]
