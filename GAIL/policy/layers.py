"""Layers, as pure functions of their weights."""

import itertools
from collections.abc import Callable

import numpy as np

from GAIL.arrays import Array, Columns, Tensor, Tensors
from GAIL.policy.ops import Ops

RBF_REACH = 2.5
"""The outermost basis functions lie this many standard deviations from the mean."""


def initial_layers(sizes: list[int], last_gain: float, rng: np.random.Generator) -> Columns:
    """Return orthogonal weights `w0`, `w1`... and zero biases `b0`, `b1`... for `mlp`."""
    weights = {}
    for i, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        basis, _ = np.linalg.qr(rng.normal(size=(max(inputs, outputs), min(inputs, outputs))))
        gain = last_gain if i == len(sizes) - 2 else 1.0
        weights[f"w{i}"] = (gain * (basis if inputs >= outputs else basis.T)).astype(np.float32)
        weights[f"b{i}"] = np.zeros(outputs, np.float32)
    return weights


def depth(weights: Tensors) -> int:
    return sum(name[0] == "w" and name[1:].isdigit() for name in weights)


def mlp(ops: Ops, weights: Tensors, x: Tensor, activation: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply the layers, with the activation between them."""
    for i in range(depth(weights)):
        x = ops.dense(activation(x) if i else x, weights[f"w{i}"], weights[f"b{i}"])
    return x


def classifier_logits(weights: Columns, x: Array) -> Array:
    """Apply a discriminator's layers, in numpy."""
    for i in range(depth(weights)):
        x = (np.tanh(x) if i else x) @ weights[f"w{i}"] + weights[f"b{i}"]
    return x[:, 0]


def normalised_mlp(ops: Ops, weights: Tensors, x: Tensor) -> Tensor:
    """Apply the layers, with layer normalisation and ReLU between them."""
    x = ops.dense(x, weights["w0"], weights["b0"])
    for i in range(1, depth(weights)):
        x = ops.relu(x / magnitude(ops, x, weights[f"w{i}"].shape[0]))
        x = ops.dense(x, weights[f"w{i}"], weights[f"b{i}"])
    return x


def magnitude(ops: Ops, x: Tensor, width: int) -> Tensor:
    """Return about each row's root mean square, from absolute values: Unity's set has no root."""
    return 1.25 * ops.mean(ops.abs(x), width) + 0.01


def radial_basis(ops: Ops, x: Tensor, width: int, count: int) -> Tensor:
    """Return `count` overlapping RBFs of each standardised value (Gorishniy et al., 2022)."""
    centres = np.linspace(-RBF_REACH, RBF_REACH, count, dtype=np.float32)
    radius = 1.5 * (centres[1] - centres[0])
    spread = np.full((1, count), 1 / radius, np.float32)
    gaps = ops.dense(ops.reshape(x, 1), spread, -centres / radius)
    heights = ops.relu(1 - gaps * gaps)
    return ops.reshape(heights * heights, width * count)


def one_hot(ops: Ops, values: Tensor, categories: Array | float) -> Tensor:
    # Opset 9 cannot compare floats for equality.
    gaps = values - categories
    return ops.relu(1 - gaps * gaps)
