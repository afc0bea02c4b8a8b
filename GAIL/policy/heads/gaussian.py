"""The plain head, which others build on: a categorical for each branch, and a Gaussian."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from GAIL.arrays import Array, Columns, Tensor, Tensors
from GAIL.config import Config
from GAIL.data.transitions import Seen, Transitions
from GAIL.policy.carried import Carried
from GAIL.policy.heads.distribution import MASKED_LOGIT, Distribution
from GAIL.policy.layers import initial_layers, mlp, mlp_graph
from GAIL.policy.onnx_builder import Graph
from GAIL.policy.samplers import Sampler
from GAIL.spaces import ActionSpec

INITIAL_LOG_STD = -1.0
LOG_STD_CEILING = (-0.8, -2.5)
"""At the start and the end of a run that settles."""


class Examples(NamedTuple):
    """Some of the expert's rows, as the encoder now sees them."""

    x: Array
    """In order, and without the memory."""
    follows: Array
    plain: int
    """How many of the first features no training changes."""
    chunks: Array
    """[row, step, continuous value], in the network's units."""
    rows: int
    """How many the demonstrations have in all."""


class Site(NamedTuple):
    """Where in an ONNX graph a head is added."""

    g: Graph
    spec: ActionSpec
    masks: str | None
    draw: Sampler
    carried: Carried


class Plan(NamedTuple):
    """In an ONNX graph: how a head that plans came to its continuous values."""

    features: str
    step: str
    correction: str
    followed: str | None
    """1 where the plan is an earlier step's."""


class Action(NamedTuple):
    """In an ONNX graph: an index for each branch, and the continuous values in network units."""

    indices: list[str]
    values: str | None
    plan: Plan | None = None


@dataclass(frozen=True)
class GaussianHead:
    """Its layers `w0`, `b0`, `w1`... give the logits and then the means, spread by `log_std`.

    A head's fields are stored with the policy. What trains is handed TensorFlow, as `tf`.
    """

    name: ClassVar[str] = "gaussian"
    cloning_rate: ClassVar[float] = 2.0
    """As a multiple of PPO's learning rate, since no data has to be collected by this policy."""

    def initial(self, spec: ActionSpec, sizes: list[int], rng: np.random.Generator) -> Columns:
        """Return weights that pick evenly among choices, and near the centre."""
        weights = initial_layers([*sizes, spec.choices + spec.continuous], 0.01, rng)
        return weights | {"log_std": np.full(spec.continuous, INITIAL_LOG_STD, np.float32)}

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls()

    @property
    def steps_ahead(self) -> int:
        """How many of the expert's next actions its cloning loss needs, as `chunks`."""
        return 0

    def features(self, weights: Columns) -> int:
        return len(weights["w0"])

    def carried_size(self, spec: ActionSpec, weights: Columns) -> int:
        return 0

    def calibrated(
        self, weights: Columns, examples: Callable[[], Examples], first: bool
    ) -> Columns:
        """Return the weights with all that is measured and not trained, before cloning or after."""
        return weights

    def may_stick(self, spec: ActionSpec, player_pauses: bool) -> bool:
        """Tell whether to count repeats, which gives even a plain policy a memory to carry."""
        return player_pauses and bool(spec.branches)

    def exploring(self, weights: Columns) -> Columns:
        """Return a clone's weights as they are when rewards take over."""
        return weights

    def tuned(self, weights: Columns) -> Columns:
        """Return the weights that rewards may change."""
        return weights

    def cloning_loss(
        self,
        tf: Any,
        spec: ActionSpec,
        weights: Tensors,
        x: Tensor,
        rows: Transitions,
        noise: Tensor,
    ) -> tuple[Tensor, Tensors]:
        """Return the loss of cloning alone, and its metrics.

        `noise` is standard normal, with a column for each value of a chunk, and one more.
        """
        policy = self.distribution(tf, spec, weights, x, rows.seen)
        loss = -tf.reduce_mean(policy.log_prob(rows.samples))
        return loss, {"bc_loss": loss, "entropy": policy.entropy()}

    def distribution(
        self, tf: Any, spec: ActionSpec, weights: Tensors, x: Tensor, seen: Seen
    ) -> Distribution:
        output = mlp(weights, x, tf.tanh)
        mean = output[:, spec.choices :]
        return Distribution(tf, spec, output, seen.masks, mean, weights["log_std"])

    def unfitted(self, weights: Tensors) -> Tensors:
        """Return the weights at the initial spread. Cloning few rows would shrink a learned one."""
        return weights | {"log_std": np.float32(INITIAL_LOG_STD)}

    def settle(self, weights: Columns, progress: float) -> None:
        """Cap the exploration, in place: the policy that is handed over has none."""
        ceiling = np.float32(np.interp(progress, (0, 1), LOG_STD_CEILING))
        np.minimum(weights["log_std"], ceiling, out=weights["log_std"])

    def graph(self, at: Site, weights: Columns, x: str) -> Action:
        indices, mean = self._layers(at, weights, x)
        return Action(indices, mean and at.draw.around(mean, weights["log_std"]))

    def _layers(self, at: Site, weights: Columns, x: str) -> tuple[list[str], str | None]:
        g, spec, masks, draw, _ = at
        x = mlp_graph(g, weights, x, partial(g.op, "Tanh"))
        width = spec.choices + spec.continuous
        logits = g.columns(x, slice(0, spec.choices), width) if spec.branches else x
        if masks:
            logits = g.op("Add", logits, g.op("Mul", g.op("Sub", 1.0, masks), MASKED_LOGIT))
        indices = [
            draw.choose(g.op("LogSoftmax", g.columns(logits, branch, spec.choices)), branch)
            for branch in spec.branch_columns()
        ]
        means = slice(spec.choices, width)
        return indices, g.columns(x, means, width) if spec.continuous else None
