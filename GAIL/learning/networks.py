"""Networks as pure functions of their weights."""

import itertools

import numpy as np

from GAIL.arrays import Columns
from GAIL.learning.backend import Tensor, Tensors, tf


def initial_layers(sizes: list[int], last_gain: float, rng: np.random.Generator) -> Columns:
    """Return orthogonal weights `w0`, `w1`... and zero biases `b0`, `b1`... for `mlp`."""
    weights = {}
    for i, (inputs, outputs) in enumerate(itertools.pairwise(sizes)):
        basis, _ = np.linalg.qr(rng.normal(size=(max(inputs, outputs), min(inputs, outputs))))
        gain = last_gain if i == len(sizes) - 2 else 1.0
        weights[f"w{i}"] = (gain * (basis if inputs >= outputs else basis.T)).astype(np.float32)
        weights[f"b{i}"] = np.zeros(outputs, np.float32)
    return weights


def mlp(weights: Tensors, x: Tensor, activation: Tensor = tf.tanh) -> Tensor:
    """Apply the layers, with the activation between them."""
    for i in range(sum(name.startswith("w") for name in weights)):
        x = tf.matmul(activation(x) if i else x, weights[f"w{i}"]) + weights[f"b{i}"]
    return x
