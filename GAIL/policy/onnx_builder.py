"""Puts an ONNX graph together, in the opset that Unity runs."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

OPSET = 9
IR_VERSION = 4
FLOAT = TensorProto.FLOAT
INT64 = TensorProto.INT64
UINT8 = TensorProto.UINT8
UNITY_OPERATORS = {
    *("Add", "ArgMax", "AveragePool", "Clip", "Concat", "Conv", "Div", "Floor", "Gemm", "Identity"),
    *("LogSoftmax", "MatMul", "Max", "Min", "Mul", "Multinomial", "RandomNormalLike", "Relu"),
    *("Reshape", "Sigmoid", "Slice", "Softmax", "Sub", "Tanh", "Transpose"),
}
"""Barracuda, Sentis and Inference Engine all get these right. Barracuda gets Flatten wrong."""


class Graph:
    """Collects nodes. A tensor is its name, and any other operand becomes a constant."""

    def __init__(self, for_unity: bool = False) -> None:
        self._for_unity = for_unity
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: dict[str, Any] = {}
        self._outputs: list[Any] = []
        self._known: dict[object, str] = {}
        """What is asked for twice is added once."""

    def input(self, name: str, shape: tuple[int, ...], kind: int = FLOAT) -> str:
        self._inputs[name] = helper.make_tensor_value_info(name, kind, ["batch", *shape])
        return name

    def output(self, name: str, value: Any, shape: list[int | str], kind: int = FLOAT) -> None:
        self._nodes.append(helper.make_node("Identity", [self._tensor(value)], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        assert kind in UNITY_OPERATORS or not self._for_unity, kind
        inputs = [self._tensor(x) for x in operands]
        fresh = f"{kind}_{len(self._nodes)}"
        name = self._known.setdefault(repr((kind, inputs, attributes)), fresh)
        if name == fresh:
            self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def columns(self, tensor: str, at: slice, width: int | None = None) -> str:
        """Say the tensor's `width` to save a node where all its columns are wanted."""
        if at == slice(0, width):
            return tensor
        return self.op("Slice", tensor, axes=[1], starts=[at.start], ends=[at.stop])

    def join(self, tensors: list[str]) -> str:
        return tensors[0] if len(tensors) == 1 else self.op("Concat", *tensors, axis=1)

    def reshape(self, tensor: str, *shape: int) -> str:
        """Give each row of the batch another shape."""
        return self.op("Reshape", tensor, [-1, *shape])

    def one_hot(self, values: str, categories: Any) -> str:
        # Opset 9 cannot compare floats for equality.
        gap = self.op("Sub", values, categories)
        return self.op("Relu", self.op("Sub", 1.0, self.op("Mul", gap, gap)))

    def fraction(self, x: str) -> str:
        return self.op("Sub", x, self.op("Floor", x))

    def pick(self, tensor: str, width: int, columns: Any) -> str:
        """Select columns, of a tensor that has `width`."""
        if self._for_unity:
            return self.op("MatMul", tensor, np.arange(width)[:, None] == columns)
        return self.op("Gather", tensor, columns, axis=1)

    def serialize(self) -> bytes:
        graph = helper.make_graph(
            self._nodes, "policy", [*self._inputs.values()], self._outputs, self._constants
        )
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="GAIL"
        )
        return bytes(model.SerializeToString())

    def _tensor(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        array = np.asarray(operand)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        fresh = f"constant_{len(self._constants)}"
        name = self._known.setdefault((array.dtype, array.shape, array.tobytes()), fresh)
        if name == fresh:
            self._constants.append(numpy_helper.from_array(array, name))
        return name
