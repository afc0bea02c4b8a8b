"""The plain head, which others build on: a categorical for each branch, and a Gaussian."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array, Columns, Tensor, Tensors
from GAIL.data.transitions import Seen, Transitions
from GAIL.policy.heads.distribution import MASKED_LOGIT, Distribution
from GAIL.policy.layers import initial_layers, mlp, normalised_mlp, radial_basis
from GAIL.policy.onnx_builder import Carried, Graph, Node
from GAIL.policy.ops import Ops
from GAIL.policy.samplers import Sampler
from GAIL.spaces import ActionSpec


class ExpertFeatures(NamedTuple):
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


class GraphContext(NamedTuple):
    """Where in an ONNX graph a head is added."""

    g: Graph
    spec: ActionSpec
    masks: Node | None
    draw: Sampler
    carried: Carried
    biases: Node | None = None
    """Added to the logits."""


class Plan(NamedTuple):
    """In an ONNX graph: how a head that plans came to its continuous values."""

    step: Node
    followed: Node | None
    """1 where the plan is an earlier step's."""


class Action(NamedTuple):
    """In an ONNX graph: an index for each branch, and the continuous values in network units."""

    indices: list[Node]
    values: Node | None
    plan: Plan | None = None
    decided: Node | None = None
    """0 where it only holds an earlier action."""


@dataclass(frozen=True)
class GaussianHead:
    """Its layers `w0`, `b0`, `w1`... give the logits and then the means, with `log_std` beside.

    A head's fields are stored with the policy. What trains is handed the back end, as `ops`.
    """

    name: ClassVar[str] = "gaussian"
    has_density: ClassVar[bool] = True
    """Its actions have probabilities, so rewards teach all of it."""
    activation: str = "relu"
    rbfs: int = 0
    rbf_inputs: tuple[int, ...] = ()
    """The features that are also expanded into that many radial basis functions."""
    inertia: float = 0.0
    """The share of the player's action that cloning puts down to their last one."""

    def initial_network(self, sizes: list[int], gain: float, rng: np.random.Generator) -> Columns:
        """Return weights for `network`. Those of the RBFs start at 0, so it starts out smooth."""
        weights = initial_layers(sizes, gain, rng)
        weights["w0"] = np.pad(weights["w0"], [(0, self.rbfs * len(self.rbf_inputs)), (0, 0)])
        return weights

    def network(self, ops: Ops, weights: Tensors, x: Tensor) -> Tensor:
        """Apply the network that the actor has, and each critic."""
        if self.rbf_inputs:
            values = ops.pick(x, np.array(self.rbf_inputs))
            x = ops.join([x, radial_basis(ops, values, len(self.rbf_inputs), self.rbfs)])
        if self.activation == "tanh":
            return mlp(ops, weights, x, ops.tanh)
        return normalised_mlp(ops, weights, x)

    def initial(self, spec: ActionSpec, sizes: list[int], rng: np.random.Generator) -> Columns:
        """Return weights that pick evenly among choices, and near the centre."""
        weights = self.initial_network([*sizes, spec.choices + spec.continuous], 0.01, rng)
        return weights | {"log_std": np.full(spec.continuous, recipe.LOG_STD[0], np.float32)}

    @property
    def cloned_steps(self) -> int:
        """How many of the expert's next actions its cloning loss needs, as `chunks`."""
        return 0

    def cloning_updates(self, rows: int) -> float:
        """Return the most that cloning so many rows can use."""
        return recipe.CLONING_UPDATES

    def settings(self) -> dict[str, Any]:
        """Return the run's settings that describe it."""
        return {"head": self.name, "chunk": 0}

    def noise_inputs(self, greedy: bool) -> dict[str, float]:
        """Return its graph's own inputs of normal noise, each with its scale."""
        return {}

    def carried_size(self, spec: ActionSpec, weights: Columns) -> int:
        return 0

    def calibrated(
        self, weights: Columns, examples: Callable[[int], ExpertFeatures], first: bool
    ) -> Columns:
        """Return the weights with all that is measured and not trained, before cloning or after."""
        return weights

    def tuned(self, weights: Columns) -> Columns:
        """Return the weights that the learner may change."""
        return weights

    def decay(self, weights: Columns, rows: int) -> Columns:
        """Return the weight decay for cloning so many rows, whose noise the RBFs would learn."""
        of_rbfs = np.arange(len(weights["w0"]))[::-1, None] < self.rbfs * len(self.rbf_inputs)
        return {"w0": of_rbfs * recipe.RBF_DECAY / max(rows, recipe.FEW_ROWS)}

    def cloning_loss(
        self, ops: Any, spec: ActionSpec, weights: Tensors, x: Tensor, rows: Transitions, noise: Any
    ) -> tuple[Tensor, Tensors]:
        """Return the loss of cloning alone, and its metrics.

        `noise` is standard normal, with a column for each value of a chunk, and one more.
        """
        policy = self.distribution(ops, spec, weights, x, rows.seen)
        loss = policy.cloning_loss(rows.samples, rows.previous, self.inertia)
        return loss + policy.std_loss(rows.samples), {"bc_loss": loss, "entropy": policy.entropy()}

    def distribution(
        self, ops: Any, spec: ActionSpec, weights: Tensors, x: Tensor, seen: Seen
    ) -> Distribution:
        output = self.network(ops, weights, x)
        mean = output[:, spec.choices :]
        return Distribution(ops.tf, spec, output, seen.masks, mean, weights["log_std"])

    def graph(self, at: GraphContext, weights: Columns, x: Node) -> Action:
        indices, mean = self._choices_and_mean(at, weights, x)
        return Action(indices, mean and at.draw.around(mean, weights["log_std"]))

    def _choices_and_mean(
        self, at: GraphContext, weights: Columns, x: Node
    ) -> tuple[list[Node], Node | None]:
        g, spec, masks, draw, _, biases = at
        output = logits = self.network(g, weights, x)
        if masks:
            logits = g.columns(output, slice(0, spec.choices)) + (1 - masks) * MASKED_LOGIT
        if biases:
            logits = g.columns(logits, slice(0, spec.choices)) + biases
        indices = [
            draw.choose(g.op("LogSoftmax", g.columns(logits, branch)), branch)
            for branch in spec.branch_columns()
        ]
        means = slice(spec.choices, spec.choices + spec.continuous)
        return indices, g.columns(output, means) if spec.continuous else None
