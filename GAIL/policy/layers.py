"""Networks as pure functions of their weights."""

import itertools
from collections.abc import Callable

import numpy as np

from GAIL.arrays import Columns, Tensor, Tensors
from GAIL.policy.onnx_builder import Graph


def initial_layers(sizes: list[int], last_gain: float, rng: np.random.Generator) -> Columns:
    """Return orthogonal weights `w0`, `w1`... and zero biases `b0`, `b1`... for `mlp`."""
    weights = {}
    for i, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        basis, _ = np.linalg.qr(rng.normal(size=(max(inputs, outputs), min(inputs, outputs))))
        gain = last_gain if i == len(sizes) - 2 else 1.0
        weights[f"w{i}"] = (gain * (basis if inputs >= outputs else basis.T)).astype(np.float32)
        weights[f"b{i}"] = np.zeros(outputs, np.float32)
    return weights


def mlp(weights: Tensors, x: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply the layers, with the activation between them."""
    for i in range(depth(weights)):
        x = (activation(x) if i else x) @ weights[f"w{i}"] + weights[f"b{i}"]
    return x


def mlp_graph(g: Graph, weights: Columns, x: str, activation: Callable[[str], str]) -> str:
    """Add the same to an ONNX graph."""
    for i in range(depth(weights)):
        x = g.op("Gemm", activation(x) if i else x, weights[f"w{i}"], weights[f"b{i}"])
    return x


def depth(weights: Tensors) -> int:
    return sum(name.startswith("w") for name in weights)
