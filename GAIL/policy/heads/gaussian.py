"""The plain head, which others build on: a categorical for each branch, and a Gaussian."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from GAIL.arrays import Columns, Tensor, Tensors
from GAIL.data.transitions import Seen
from GAIL.policy.layers import initial_layers, mlp, mlp_graph
from GAIL.policy.onnx_builder import Graph
from GAIL.policy.samplers import Sampler
from GAIL.spaces import ActionSpec

MASKED_LOGIT = -1e9
INITIAL_LOG_STD = -1.0
LOG_STD_CEILING = (-0.8, -2.5)
"""At the start and the end of a run that settles."""
_HALF_LOG_TAU = 0.5 * math.log(2 * math.pi)


class Action(NamedTuple):
    """In an ONNX graph: an index for each branch, and the continuous values in network units."""

    indices: list[str]
    values: str | None


@dataclass(frozen=True)
class GaussianHead:
    """Its layers `w0`, `b0`, `w1`... give the logits and then the means, spread by `log_std`.

    A head's fields are stored with the policy. What trains is handed TensorFlow, as `tf`.
    """

    name: ClassVar[str] = "gaussian"

    def initial(self, spec: ActionSpec, sizes: list[int], rng: np.random.Generator) -> Columns:
        """Return weights that pick evenly among choices, and near the centre."""
        weights = initial_layers([*sizes, spec.choices + spec.continuous], 0.01, rng)
        return weights | {"log_std": np.full(spec.continuous, INITIAL_LOG_STD, np.float32)}

    def distribution(
        self, tf: Any, spec: ActionSpec, weights: Tensors, x: Tensor, seen: Seen
    ) -> "Distribution":
        return Distribution(tf, spec, mlp(weights, x, tf.tanh), weights["log_std"], seen.masks)

    def unfitted(self, weights: Tensors) -> Tensors:
        """Return the weights at the initial spread. Cloning few rows would shrink a learned one."""
        return weights | {"log_std": np.float32(INITIAL_LOG_STD)}

    def settle(self, weights: Columns, progress: float) -> None:
        """Cap the exploration, in place: the policy that is handed over has none."""
        ceiling = np.float32(np.interp(progress, (0, 1), LOG_STD_CEILING))
        np.minimum(weights["log_std"], ceiling, out=weights["log_std"])

    def graph(
        self, g: Graph, spec: ActionSpec, weights: Columns, x: str, masks: str | None, draw: Sampler
    ) -> Action:
        x = mlp_graph(g, weights, x, partial(g.op, "Tanh"))
        logits = g.columns(x, slice(0, spec.choices)) if spec.branches else x
        if masks:
            logits = g.op("Add", logits, g.op("Mul", g.op("Sub", 1.0, masks), MASKED_LOGIT))
        branches = spec.branch_columns()
        indices = [draw.choose(g.op("LogSoftmax", g.columns(logits, at)), at) for at in branches]
        if not spec.continuous:
            return Action(indices, None)
        mean = g.columns(x, slice(spec.choices, spec.choices + spec.continuous))
        return Action(indices, draw.around(mean, weights["log_std"]))


class Distribution:
    """A batch of distributions over samples: branch indices, then values in the network's units."""

    def __init__(
        self, tf: Any, spec: ActionSpec, output: Tensor, log_std: Tensor, masks: Tensor
    ) -> None:
        self._tf = tf
        self._spec = spec
        self._log_std = log_std
        self.mean = output[:, spec.choices :]
        self._branches = []
        if spec.branches:
            logits = output[:, : spec.choices] + (1 - masks) * MASKED_LOGIT
            self._branches = [tf.nn.log_softmax(x) for x in tf.split(logits, spec.branches, axis=1)]

    def log_prob(self, samples: Tensor) -> Tensor:
        """Return [N], for samples [N, action size]."""
        tf = self._tf
        chosen = zip(one_hots(tf, self._spec, samples), self._branches, strict=True)
        total = sum(tf.reduce_sum(one_hot * log_probs, axis=1) for one_hot, log_probs in chosen)
        if self._spec.continuous:
            z = (samples[:, len(self._spec.branches) :] - self.mean) * tf.exp(-self._log_std)
            total += tf.reduce_sum(-0.5 * tf.square(z) - self._log_std - _HALF_LOG_TAU, axis=1)
        return total

    def values(self, noise: Tensor) -> Tensor:
        """Return the continuous values that standard normal noise draws."""
        return self.mean + self._tf.exp(self._log_std) * noise

    def chances(self) -> Tensor:
        """Return each discrete choice's probability, or None where there are no branches."""
        return self._tf.exp(self._tf.concat(self._branches, 1)) if self._branches else None

    def log_spread(self) -> Tensor:
        return self._tf.reduce_sum(self._log_std)

    def entropy(self) -> Tensor:
        """Return the batch's mean entropy."""
        continuous = self._tf.reduce_sum(self._log_std + _HALF_LOG_TAU + 0.5)
        return continuous + self._tf.reduce_mean(self.discrete_entropy())

    def discrete_entropy(self) -> Tensor:
        """Return [N], or 0 where there are no branches."""
        tf = self._tf
        return -sum((tf.reduce_sum(tf.exp(x) * x, axis=1) for x in self._branches), tf.zeros(()))


def one_hots(tf: Any, spec: ActionSpec, samples: Tensor) -> list[Tensor]:
    return [tf.one_hot(tf.cast(samples[:, i], tf.int32), n) for i, n in enumerate(spec.branches)]
