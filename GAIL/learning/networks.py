"""Networks as pure functions of their weights."""

import itertools
import math

import numpy as np

from GAIL.arrays import Columns
from GAIL.learning.backend import Tensor, Tensors, tf
from GAIL.runs.policy_file import FEATURE_LIMIT, Scaling
from GAIL.spaces import ObservationSpec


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


def feature_size(spec: ObservationSpec) -> int:
    numeric, _, categories = spec.feature_plan()
    return len(numeric) + len(categories) + sum(map(math.prod, spec.images.values()))


def features(spec: ObservationSpec, scaling: Scaling, rows: Tensors) -> Tensor:
    """Return [N, feature_size]: normalised numbers, one-hot categories, then pixels in 0..1."""
    numeric, category_columns, categories = spec.feature_plan()
    parts = []
    if len(numeric):
        x = tf.gather(rows["states"], numeric, axis=1) if len(categories) else rows["states"]
        x = (x - scaling.state_mean) / scaling.state_scale
        parts.append(tf.clip_by_value(x, -FEATURE_LIMIT, FEATURE_LIMIT))
    if len(categories):
        values = tf.gather(rows["states"], category_columns, axis=1)
        parts.append(tf.cast(values == categories, tf.float32))
    for name, shape in spec.images.items():
        parts.append(tf.reshape(tf.cast(rows[name], tf.float32) / 255, [-1, math.prod(shape)]))
    return tf.concat(parts, axis=1)
