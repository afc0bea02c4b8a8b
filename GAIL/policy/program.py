"""Records a user's encoder as a program, which then runs with none of the user's code."""

import json
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from GAIL.arrays import Columns, Tensor, Tensors
from GAIL.errors import GailError, InputError, describe
from GAIL.policy.layers import initial_layers
from GAIL.policy.ops import Ops

MOST_STEPS = 1000
_OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}


class Program:
    """It comes from a file, so it can name only the operations here."""

    def __init__(self, text: str) -> None:
        program = json.loads(text)
        self._steps: list[dict[str, Any]] = program["steps"]
        self._result = int(program["result"])
        self.size = int(program["size"])
        if len(self._steps) > MOST_STEPS:
            raise ValueError("the encoder has too many operations")

    def initial(self, rng: np.random.Generator) -> Columns:
        weights: Columns = {}
        for i, step in enumerate(self._steps):
            if shape := step.get("weights"):
                layer = initial_layers([math.prod(shape[:-1]), shape[-1]], 1.0, rng)
                weights |= {f"w{i}": layer["w0"].reshape(shape), f"b{i}": layer["b0"]}
        return weights

    def run(self, ops: Ops, weights: Tensors, inputs: list[Tensor]) -> Tensor:
        """`inputs` are the vector, and then each image."""
        values = list(inputs)
        for i, step in enumerate(self._steps):
            own = [weights[f"w{i}"], weights[f"b{i}"]] if "weights" in step else []
            values.append(_applied(ops, step, [*(values[at] for at in step["of"]), *own]))
        return values[self._result]


def _applied(ops: Ops, step: dict[str, Any], given: list[Tensor]) -> Tensor:
    x = given[0]
    match op := step["op"]:
        case "dense" | "relu" | "tanh" | "sigmoid" | "abs" | "softmax" | "maximum":
            return getattr(ops, op)(*given)
        case "convolve":
            return ops.convolve(x, given[1], given[2], tuple(step["size"]))
        case "as_pixels":
            return ops.as_pixels(x, step["size"])
        case "mean" | "reshape":
            return getattr(ops, op)(x, step["width"])
        case "clip":
            return ops.clip(x, step["low"], step["high"])
        case "columns":
            return ops.columns(x, slice(step["start"], step["stop"]))
        case "join":
            return ops.join(given)
        case "affine":
            return x * float(step["scale"]) + float(step["shift"])
    return _OPERATORS[op](*given)


class Shape(NamedTuple):
    sizes: tuple[int, ...]
    """The width, or an image's height, width and channels."""
    rows: int = 1
    """For each observation."""


def _arithmetic(name: str, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(value: "Value", other: Any) -> "Value":
        return value.net._combined(name, *((other, value) if reflected else (value, other)))

    return apply


def _refuse(name: str) -> NoReturn:
    offered = ", ".join(x for x in vars(Net) if not x.startswith("_"))
    raise InputError(
        f"The encoder uses {name}, which cannot be exported. Write it with +, -, *, /, x[:, a:b] "
        f"and these methods of its first argument: {offered}."
    )


class Value:
    """A tensor that the encoder works on. Its first axis is the batch."""

    def __init__(self, net: "Net", number: int, shape: Shape) -> None:
        self.net = net
        self.number = number
        self.layout = shape
        self.shape = (None, *shape.sizes)

    __add__ = __radd__ = _arithmetic("add")
    __mul__ = __rmul__ = _arithmetic("multiply")
    __sub__ = _arithmetic("subtract")
    __rsub__ = _arithmetic("subtract", reflected=True)
    __truediv__ = _arithmetic("divide")

    def __neg__(self) -> "Value":
        return self * -1

    def __getitem__(self, key: Any) -> "Value":
        width = self.net._width(self)
        if not (isinstance(key, tuple) and len(key) == 2 and key[0] == slice(None)):
            _refuse(f"the index {key}")
        if not (isinstance(key[1], slice) and (at := range(width)[key[1]]) and at.step == 1):
            _refuse(f"the index {key}")
        return self.net._add("columns", [self], (len(at),), start=at.start, stop=at.stop)

    def __array_ufunc__(self, function: Any, *_: Any, **__: Any) -> NoReturn:
        _refuse(f"numpy's {function.__name__}")

    def __array_function__(self, function: Any, *_: Any) -> NoReturn:
        _refuse(f"numpy's {function.__name__}")

    def __bool__(self) -> NoReturn:
        _refuse("a branch on a tensor's value")


class Net:
    """What an encoder is written with. `dense` and `convolve` make their own weights."""

    def __init__(self, width: int, images: Sequence[tuple[int, ...]]) -> None:
        self._steps: list[dict[str, Any]] = []
        self._count = 1 + len(images)
        self._vector = Value(self, 0, Shape((width,))) if width else None
        self.images = [Value(self, i, Shape(shape)) for i, shape in enumerate(images, 1)]

    def dense(self, x: Value, units: int) -> Value:
        return self._add("dense", [x], (units,), weights=[self._width(x), int(units)])

    def convolve(self, image: Value, channels: int) -> Value:
        """Halve an image, with a 4x4 kernel."""
        height, width, given = self._image(image)
        sizes = -(-height // 2), -(-width // 2), channels
        weights = [4, 4, given, int(channels)]
        return self._add("convolve", [image], sizes, weights=weights, size=[height, width])

    def flatten(self, image: Value) -> Value:
        height, width, channels = self._image(image)
        size = height * width * channels
        return self._add("as_pixels", [image], (size,), size=size)

    def relu(self, x: Value) -> Value:
        return self._add("relu", [x], x.layout.sizes)

    def tanh(self, x: Value) -> Value:
        return self._add("tanh", [x], x.layout.sizes)

    def sigmoid(self, x: Value) -> Value:
        return self._add("sigmoid", [x], x.layout.sizes)

    def abs(self, x: Value) -> Value:
        return self._add("abs", [x], x.layout.sizes)

    def softmax(self, x: Value) -> Value:
        return self._add("softmax", [x], (self._width(x),))

    def clip(self, x: Value, low: float, high: float) -> Value:
        return self._add("clip", [x], x.layout.sizes, low=float(low), high=float(high))

    def maximum(self, a: Value, b: Value) -> Value:
        return self._combined("maximum", a, b)

    def mean(self, x: Value) -> Value:
        """Return each row's mean, as one column."""
        return self._add("mean", [x], (1,), width=self._width(x))

    def join(self, tensors: Sequence[Value]) -> Value:
        return self._add("join", tensors, (sum(map(self._width, tensors)),))

    def reshape(self, x: Value, width: int) -> Value:
        """Cut rows into shorter ones, so that they share a layer, or put them together again."""
        rows, rest = divmod(x.layout.rows * self._width(x), width)
        if rest:
            raise ValueError(f"rows of {x.shape[1]} values cannot be made rows of {width}")
        value = self._add("reshape", [x], (width,), width=int(width))
        return Value(self, value.number, Shape((width,), rows))

    def __getattr__(self, name: str) -> NoReturn:
        _refuse(name)

    def _combined(self, name: str, a: Any, b: Any) -> Value:
        if isinstance(a, Value) and isinstance(b, Value):
            wide, narrow = sorted([a.layout.sizes, b.layout.sizes], reverse=True)
            if narrow != wide and (narrow != (1,) or len(wide) > 1):
                raise ValueError(f"cannot {name} shapes {a.shape} and {b.shape}")
            return self._add(name, [a, b], wide)
        value, number = (a, b) if isinstance(a, Value) else (b, a)
        if not isinstance(number, int | float) or name == "maximum":
            _refuse(f"{name} with a {type(number).__name__}")
        scale, shift = {
            "add": (1, number),
            "subtract": (1, -number) if value is a else (-1, number),
            "multiply": (number, 0),
            "divide": (1 / number if name == "divide" else 0, 0),
        }[name]
        return self._add("affine", [value], value.layout.sizes, scale=scale, shift=shift)

    def _add(self, op: str, of: Sequence[Value], sizes: tuple[int, ...], **details: Any) -> Value:
        if len({x.layout.rows for x in of}) != 1 or min(sizes) < 1:
            raise ValueError(f"{op} got tensors with different numbers of rows, or no columns")
        if len(self._steps) == MOST_STEPS:
            raise ValueError(f"it has more than {MOST_STEPS} operations")
        self._steps.append({"op": op, "of": [x.number for x in of], **details})
        self._count += 1
        return Value(self, self._count - 1, Shape(sizes, of[0].layout.rows))

    def _width(self, x: Value) -> int:
        if len(x.layout.sizes) > 1:
            raise ValueError("an image must be flattened first, with flatten")
        return x.layout.sizes[0]

    def _image(self, x: Value) -> tuple[int, ...]:
        if len(x.layout.sizes) != 3:
            raise ValueError(f"a tensor of shape {x.shape} is no image")
        return x.layout.sizes


def traced(encoder: Callable[..., Any], width: int, images: Sequence[tuple[int, ...]]) -> str:
    """Return the program of `encoder(net, x)`, for a vector of this width and these images."""
    net = Net(width, images)
    try:
        features = encoder(net, net._vector)
        if not isinstance(features, Value) or features.layout.rows != 1:
            raise ValueError("it must return one row of features for each observation")
        size = net._width(features)
    except GailError:
        raise
    except Exception as error:
        raise InputError(
            f"The encoder failed with {describe(error)}. It is called as encoder(net, x), and may "
            "use only net's operations, as others cannot be exported."
        ) from error
    return json.dumps({"steps": net._steps, "result": features.number, "size": size})
