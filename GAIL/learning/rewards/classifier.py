"""A small smooth network that tells the expert's features from others."""

from functools import partial

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.learning import losses
from GAIL.learning.backend import (
    OPS,
    Metrics,
    Tensor,
    Tensors,
    as_floats,
    compiled,
    repeat,
    single,
    tf,
    to_numpy,
)
from GAIL.learning.networks.optimizer import Adam
from GAIL.policy.layers import classifier_logits, initial_layers, mlp


class Classifier:
    """A logit above 0 means that a row looks expert. The caller keeps the state."""

    def __init__(self, sizes: list[int], penalty: float, rng: np.random.Generator) -> None:
        self._adam = Adam(initial_layers([*sizes, 1], 1.0, rng))
        self._penalty = penalty
        self._train = compiled(self._train_graph)
        self.initial = self._adam.initial

    def train(
        self, state: Columns, expert: Array, other: Array, rng: np.random.Generator, rate: float
    ) -> tuple[Columns, dict[str, float]]:
        """Take a step for each minibatch of features [minibatch, row, feature]."""
        mix = rng.random((*expert.shape[:2], 1), np.float32)
        state = {name: state[name] for name in self.initial}
        state, metrics = self._train(state, expert, other, mix, single(rate))
        return to_numpy(state), as_floats(metrics)

    def logits(self, state: Columns, x: Array) -> Array:
        return classifier_logits(self._adam.weights(state["weights"]), x)

    def _train_graph(
        self, state: Tensors, expert: Tensor, other: Tensor, mix: Tensor, rate: Tensor
    ) -> tuple[Tensors, Metrics]:
        both = tf.concat([expert, other], axis=1)
        between = other + mix * (expert - other)

        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                judge = partial(mlp, OPS, weights, activation=tf.tanh)
                value, metrics = losses.classification_loss(*tf.split(judge(tf.gather(both, i)), 2))
                penalty = losses.gradient_penalty(judge, tf.gather(between, i))
                return value + self._penalty * penalty, metrics | {"gradient_penalty": penalty}

            return self._adam.step(state, loss, rate)

        return repeat(step, state, expert.shape[0])
