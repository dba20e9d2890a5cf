"""An ONNX graph under construction, which is how a model is run here without PyTorch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

# The domain of ONNX Runtime's own fused operators.
FUSED = "com.microsoft"


class Graph:
    """Each method adds to the graph, and returns the name of what it added."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, shape: Sequence[int], dtype: DTypeLike = np.float32) -> str:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs.append(helper.make_tensor_value_info(name, element, shape))
        return name

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def serialised(self, name: str, output: str, batch: int, opsets: Mapping[str, int]) -> bytes:
        """An ONNX file's bytes, in the oldest format that has these operator sets."""
        vectors = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, [batch, None])
        body = helper.make_graph(self.nodes, name, self.inputs, [vectors], self.constants)
        imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
        oldest = helper.find_min_ir_version_for(imports, ignore_unknown=True)
        model = helper.make_model(body, opset_imports=imports, ir_version=oldest)
        return bytes(model.SerializeToString())
