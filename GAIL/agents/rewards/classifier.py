"""A small smooth network that tells the expert's features from others."""

from functools import partial

import numpy as np

from GAIL.agents import losses
from GAIL.agents.backend import (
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
from GAIL.agents.networks.optimizer import Adam
from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.policy.layers import classifier_logits, initial_layers, mlp
from GAIL.state import MisfitError, fits


class Classifier:
    """A logit above 0 means that a row looks expert."""

    def __init__(self, sizes: list[int], penalty: float, rng: np.random.Generator) -> None:
        self._adam = Adam(initial_layers([*sizes, 1], 1.0, rng))
        self._penalty = penalty
        self._train = compiled(self._train_graph)
        self._state = self._adam.initial

    @property
    def is_trained(self) -> bool:
        return bool(self._state["t"])

    def train(
        self, expert: Array, other: Array, rng: np.random.Generator, rate: float
    ) -> dict[str, float]:
        """Take a step for each minibatch of features [minibatch, row, feature]."""
        mix = rng.random((*expert.shape[:2], 1), np.float32)
        state, metrics = self._train(self._state, expert, other, mix, single(rate))
        self._state = to_numpy(state)
        return as_floats(metrics)

    def logits(self, x: Array) -> Array:
        return classifier_logits(self._adam.weights(self._state["weights"]), x)

    def save(self) -> Columns:
        """Its layers go by their names, so that they can be used with no optimiser."""
        layers = with_prefix("weights/", self._adam.weights(self._state["weights"]))
        return layers | {name: self._state[name] for name in ("m", "v", "t")}

    def restore(self, saved: Columns) -> None:
        if not fits(self.save(), saved):
            raise MisfitError
        flat = Adam(under_prefix("weights/", saved)).initial["weights"]
        self._state = {name: saved.get(name, flat) for name in self._state}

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
