"""Runs the program of a user's encoder, which `tracing` recorded, on either back end."""

import json
import math
import operator
from typing import Any

import numpy as np

from GAIL.arrays import Columns, Tensor, Tensors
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
