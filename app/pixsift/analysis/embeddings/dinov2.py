"""DINOv2 (Oquab et al., 2023) as an ONNX graph, from the weights in Transformers' layout."""

from collections.abc import Mapping

from pixsift.analysis.embeddings.transformer import Block, Layer, Transformer
from pixsift.arrays import Array

HEADS, BLOCKS = 6, 12


def build_graph(
    weights: Mapping[str, Array], side: int, quantised: bool, all_tokens: bool = False
) -> bytes:
    """A normalised image in, and the class token out: Transformers' `pooler_output`.

    With `all_tokens`, each patch's token follows it.
    """
    graph = Transformer(HEADS, "Gelu", quantised=quantised)
    positions = weights["embeddings.position_embeddings"][0]
    projection = Layer.named(weights, "embeddings.patch_embeddings.projection")
    class_token = graph.constant(weights["embeddings.cls_token"] + positions[0])
    tokens = graph.add(
        "Concat", class_token, graph.patches(side, projection, positions[1:]), axis=1
    )
    blocks = [_block(weights, f"encoder.layer.{number}") for number in range(BLOCKS)]
    token = graph.encoder(tokens, blocks, only=None if all_tokens else 0)
    return graph.finished("dinov2", graph.layer_norm(token, Layer.named(weights, "layernorm")))


def _block(weights: Mapping[str, Array], name: str) -> Block:
    def layer(part: str) -> Layer:
        return Layer.named(weights, f"{name}.{part}")

    return Block(
        layer("norm1"),
        layer("attention.attention.query"),
        layer("attention.attention.key"),
        layer("attention.attention.value"),
        layer("attention.output.dense").scaled(weights[f"{name}.layer_scale1.lambda1"]),
        layer("norm2"),
        layer("mlp.fc1"),
        layer("mlp.fc2").scaled(weights[f"{name}.layer_scale2.lambda1"]),
    )
