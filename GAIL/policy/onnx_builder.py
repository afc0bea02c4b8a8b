"""Puts an ONNX graph together, in the opset that Unity runs."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from GAIL.arrays import Array

COLUMN_NAMES = "gail_columns"
PRODUCER = ("GAIL", "3")
OPSET = 9
IR_VERSION = 4
FLOAT = TensorProto.FLOAT
INT64 = TensorProto.INT64
UINT8 = TensorProto.UINT8
UNITY_OPERATORS = {
    *("Add", "ArgMax", "AveragePool", "Clip", "Concat", "Conv", "Div", "Floor", "Gemm", "Identity"),
    *("LogSoftmax", "MatMul", "Max", "Min", "Mul", "Multinomial", "RandomNormalLike", "Relu"),
    *("Reshape", "Sigmoid", "Slice", "Softmax", "Sub", "Tanh", "Transpose", "Cast"),
}
"""Barracuda, Sentis and Inference Engine all get these right. Barracuda gets Flatten wrong."""


def _operator(kind: str, reflected: bool = False) -> Callable[["Node", Any], "Node"]:
    def apply(node: "Node", other: Any) -> "Node":
        other = other if isinstance(other, Node) else np.asarray(other, np.float32)
        return node.graph.op(kind, *((other, node) if reflected else (node, other)))

    return apply


class Node:
    """A tensor in a graph."""

    __array_ufunc__ = None  # So that numpy leaves `array * node` to this class.

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph = graph
        self.name = name

    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__ = _operator("Sub")
    __rsub__ = _operator("Sub", reflected=True)
    __truediv__ = _operator("Div")
    __matmul__ = _operator("MatMul")


class Graph:
    """The back end of `ops.Ops` that acts. Any operand but a node becomes a constant."""

    def __init__(self, for_unity: bool = False) -> None:
        self._for_unity = for_unity
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: dict[str, Any] = {}
        self._outputs: list[Any] = []
        self._known: dict[object, str] = {}
        """What is asked for twice is added once."""

    def input(self, name: str, shape: tuple[int, ...], kind: int = FLOAT) -> Node:
        self._inputs[name] = helper.make_tensor_value_info(name, kind, ["batch", *shape])
        return Node(self, name)

    def output(self, name: str, value: Any, shape: list[int | str], kind: int = FLOAT) -> None:
        self._nodes.append(helper.make_node("Identity", [self._name(value)], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def op(self, kind: str, *operands: Any, **attributes: Any) -> Node:
        assert kind in UNITY_OPERATORS or not self._for_unity, kind
        inputs = [self._name(x) for x in operands]
        fresh = f"{kind}_{len(self._nodes)}"
        name = self._known.setdefault(repr((kind, inputs, attributes)), fresh)
        if name == fresh:
            self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return Node(self, name)

    def dense(self, x: Node, weights: Array, biases: Array) -> Node:
        return self.op("Gemm", x, weights, biases)

    def relu(self, x: Node) -> Node:
        return self.op("Relu", x)

    def tanh(self, x: Node) -> Node:
        return self.op("Tanh", x)

    def sigmoid(self, x: Node) -> Node:
        return self.op("Sigmoid", x)

    def softmax(self, x: Node) -> Node:
        return self.op("Softmax", x, axis=1)

    def abs(self, x: Node) -> Node:
        return self.maximum(x, x * -1)

    def maximum(self, a: Node, b: Any) -> Node:
        return self.op("Max", a, b)

    def clip(self, x: Node, low: float, high: float) -> Node:
        return self.op("Clip", x, min=float(low), max=float(high))

    def floor(self, x: Node) -> Node:
        return self.op("Floor", x)

    def mean(self, x: Node, width: int) -> Node:
        return x @ np.full((width, 1), 1 / width)

    def join(self, tensors: list[Node]) -> Node:
        return tensors[0] if len(tensors) == 1 else self.op("Concat", *tensors, axis=1)

    def columns(self, x: Node, at: slice) -> Node:
        return self.op("Slice", x, axes=[1], starts=[int(at.start)], ends=[int(at.stop)])

    def pick(self, x: Node, columns: Array) -> Node:
        if not self._for_unity:
            return self.op("Gather", x, columns, axis=1)
        first = columns.min()
        span = np.arange(first, columns.max() + 1)
        x = self.columns(x, slice(first, first + len(span)))
        return x if np.array_equal(span, columns) else x @ (span[:, None] == columns)

    def reshape(self, x: Node, *shape: int) -> Node:
        return self.op("Reshape", x, [-1, *shape])

    def as_image(self, x: Node, shape: tuple[int, ...]) -> Node:
        return self.op("Transpose", self.reshape(x, *shape), perm=[0, 3, 1, 2])

    def as_pixels(self, image: Node, size: int) -> Node:
        return self.reshape(self.op("Transpose", image, perm=[0, 2, 3, 1]), size)

    def as_maps(self, image: Node, places: int) -> Node:
        return self.reshape(image, places)

    def convolve(self, image: Node, kernel: Array, bias: Array, size: tuple[int, int]) -> Node:
        pads = [1, 1, 1 + size[0] % 2, 1 + size[1] % 2]
        kernel = kernel.transpose(3, 2, 0, 1)
        return self.op("Conv", image, kernel, bias, kernel_shape=[4, 4], strides=[2, 2], pads=pads)

    def in_chunks(self, function: Callable[[Node], Node], x: Node) -> Node:
        return function(x)

    def serialize(self) -> bytes:
        graph = helper.make_graph(
            self._nodes, "policy", [*self._inputs.values()], self._outputs, self._constants
        )
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        model.producer_name, model.producer_version = PRODUCER
        return bytes(model.SerializeToString())

    def _name(self, operand: Any) -> str:
        if isinstance(operand, Node):
            return operand.name
        array = np.asarray(operand)
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        fresh = f"constant_{len(self._constants)}"
        name = self._known.setdefault((array.dtype, array.shape, array.tobytes()), fresh)
        if name == fresh:
            self._constants.append(numpy_helper.from_array(array, name))
        return name


def with_column_names(serialized: bytes, names: dict[str, list[str]]) -> bytes:
    model = ModelProto.FromString(serialized)
    helper.set_model_props(model, {COLUMN_NAMES: json.dumps(names)})
    return bytes(model.SerializeToString())


class Carried:
    """Shares out the one tensor that a graph carries from step to step.

    It is zeros at an episode's start. Parts `put` their columns back in the order of `take`.
    """

    def __init__(self, tensor: Node | None) -> None:
        self._tensor = tensor
        self._taken = 0
        self.next: list[Node] = []

    def take(self, size: int) -> Node:
        assert self._tensor
        self._taken += size
        return self._tensor.graph.columns(self._tensor, slice(self._taken - size, self._taken))

    def put(self, *tensors: Node) -> None:
        self.next += tensors
