"""A head for play that does one thing in several ways: it draws a plan for the next few steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array, Columns, Tensor, Tensors, under_prefix, with_prefix
from GAIL.config.groups import MAX_CHUNK
from GAIL.data.transitions import Seen, Transitions
from GAIL.policy import version_2
from GAIL.policy.heads.distribution import Distribution
from GAIL.policy.heads.gaussian import Action, ExpertFeatures, GaussianHead, GraphContext, Plan
from GAIL.policy.layers import depth
from GAIL.policy.onnx_builder import Graph, Node
from GAIL.policy.ops import Ops
from GAIL.policy.samplers import fraction
from GAIL.spaces import ActionSpec

EULER_STEPS = 10
SMALL_CHUNK = 64
"""For up to this many values the planner predicts the velocity, and for more the chunk itself.
The flow is the same, but the noise of more values would crowd its layers."""
AVERAGE_RATE = 1 / 16
"""Of the moving average of the features."""
_MOST_LINEAR = 1024


@dataclass(frozen=True)
class FlowHead(GaussianHead):
    """Flow matching (Lipman et al., 2023) turns noise into the next `chunk` continuous actions.

    The weights under `plan/` do that, for what a linear regression leaves over. The plain head
    then sees the features and the plan for this step. It makes the discrete choices, and adds a
    correction, which stays 0 until rewards teach it.
    """

    name: ClassVar[str] = "flow"
    has_density: ClassVar[bool] = False
    chunk: int = recipe.LONGEST_CHUNK
    planner: tuple[int, ...] = recipe.PLANNER
    """Its layer sizes."""
    noise: float = 1.0
    greedy_noise: float = recipe.GREEDY_PLAN_NOISE
    """The share of `noise` that greedy play keeps."""

    def __post_init__(self) -> None:
        if not (1 <= self.chunk <= MAX_CHUNK and 0 <= self.noise <= 2):
            raise ValueError("the chunk's length or its noise is out of range")

    @property
    def cloned_steps(self) -> int:
        return self.chunk

    def cloning_updates(self, rows: int) -> float:
        return float(np.clip(1.5 * rows, *recipe.PLANNER_UPDATES))

    def settings(self) -> dict[str, Any]:
        return {"head": self.name, "chunk": self.chunk, "plan_noise": self.noise}

    def noise_inputs(self, greedy: bool) -> dict[str, float]:
        return {"plan_noise": self.greedy_noise if greedy else 1.0}

    def carried_size(self, spec: ActionSpec, weights: Columns) -> int:
        """A clock, the last features and their average, and the rest of the plan with its flags."""
        rest = (self.chunk - 1) * (spec.continuous + 1)
        return rest and 1 + rest + 2 * len(weights["plan/jump"])

    def initial(self, spec: ActionSpec, sizes: list[int], rng: np.random.Generator) -> Columns:
        weights = super().initial(spec, [sizes[0] + spec.continuous, *sizes[1:]], rng)
        weights[f"w{len(sizes) - 1}"][:, spec.choices :] = 0
        weights["log_std"][:] = recipe.LOG_STD[1]  # The plan is random already.
        size = self.chunk * spec.continuous
        plan: Columns = {"linear": np.zeros((sizes[0], size)), "jump": np.zeros((sizes[0], 1))}
        plan |= {"crawl": np.zeros(1), "nearby": np.zeros(sizes[0])}
        plan |= {"centre": np.zeros(size), "unit": np.ones(size)}
        inputs = [sizes[0] + size + 1, *self.planner]
        for i, shape in enumerate(zip(inputs, [*self.planner, size], strict=True)):
            gain = 0.1 if i == len(self.planner) else 1
            plan[f"w{i}"] = rng.normal(0, gain / shape[0] ** 0.5, shape)
            plan[f"b{i}"] = np.zeros(shape[1])
        return weights | with_prefix("plan/", {k: x.astype(np.float32) for k, x in plan.items()})

    def calibrated(
        self, weights: Columns, examples: Callable[[int], ExpertFeatures], first: bool
    ) -> Columns:
        x, follows, plain, chunks, rows = examples(self.chunk)
        weights = {name: weight.copy() for name, weight in weights.items()}
        _measure_pace(under_prefix("plan/", weights), x, follows)
        if first:
            x = x[:, : min(plain, _MOST_LINEAR)].astype(np.float64)
            y = chunks.reshape(len(x), -1)
            centred = x - x.mean(axis=0)
            # Many features and few rows would let it extrapolate wildly.
            ridge = np.clip(x.shape[1] ** 2 / rows / 2, 1e-4, 1) * len(x) * np.eye(x.shape[1])
            linear = np.linalg.solve(centred.T @ centred + ridge, centred.T @ y)
            weights["plan/linear"][: len(linear)] = linear
            weights["plan/centre"][:] = (y - x @ linear).mean(axis=0)
            weights["plan/unit"][:] = np.maximum((y - x @ linear).std(axis=0), 1e-4)
        return weights

    def tuned(self, weights: Columns) -> Columns:
        """The plans depend on the encoder, so it stays as cloned too."""
        return {name: weight for name, weight in weights.items() if "/" not in name}

    def cloning_loss(
        self, ops: Any, spec: ActionSpec, weights: Tensors, x: Tensor, rows: Transitions, noise: Any
    ) -> tuple[Tensor, Tensors]:
        chunks = ops.reshape(rows.chunks, self.chunk * spec.continuous)
        loss = flow_matching_loss(ops, under_prefix("plan/", weights), x, chunks, noise)
        if spec.branches:
            policy = self.distribution(ops, spec, weights, x, rows.seen)
            loss -= ops.tf.reduce_mean(policy.discrete_log_prob(rows.samples))
        return loss, {"bc_loss": loss}

    def distribution(
        self, ops: Any, spec: ActionSpec, weights: Tensors, x: Tensor, seen: Seen
    ) -> Distribution:
        output = self.network(ops, weights, ops.join([x, seen.plans]))
        unit = weights["plan/unit"][: spec.continuous]
        mean = seen.plans + unit * output[:, spec.choices :]
        return Distribution(ops.tf, spec, output, seen.masks, mean, weights["log_std"], unit)

    def graph(self, at: GraphContext, weights: Columns, x: Node) -> Action:
        g, spec, _, draw, carried, _ = at
        plan = under_prefix("plan/", weights)
        features, size = plan["linear"].shape
        scale = self.noise * (self.greedy_noise if draw.greedy else 1)
        followed = None
        if self.chunk == 1:
            noise = draw.normal(x, features, size)
            step = _drawn(g, plan, x, noise * scale)
        else:
            clock = carried.take(1)
            carried.put(fraction(clock + 0.618034))
            noise = draw.normal(g.join([x, clock]), features + 1, size + features)
            start = g.columns(noise, slice(0, size)) * scale
            state = _unstuck(at, plan, x, g.columns(noise, slice(size, size + features)))
            fresh = _drawn(g, plan, state, start) if draw.plans else start
            step, followed = self._followed(at, plan, x, fresh)
        unit = plan["unit"][: spec.continuous]
        if draw.temperature:
            step = version_2.pushed(g, step, noise, unit, draw.temperature)
        indices, output = self._choices_and_mean(at, weights, g.join([x, step]))
        assert output
        values = draw.around(step + output * unit, weights["log_std"] + np.log(unit))
        return Action(indices, values, Plan(step, followed))

    def _followed(self, at: GraphContext, plan: Columns, x: Node, fresh: Node) -> tuple[Node, Node]:
        """Return this step of the carried plan, or of the fresh one if that is spent or outdated.

        A jump in what it sees outdates it, as does an episode's start that it was not told of.
        """
        g, spec, _, draw, carried, _ = at
        left = self.chunk - 1
        moved = x - carried.take(len(plan["jump"]))
        carried.put(x)
        jump = (moved * moved) @ plan["jump"] + (draw.temperature or 0)
        rest = carried.take(left * spec.continuous)
        flags = carried.take(left)
        keep = g.columns(flags, slice(0, 1)) * (1 - g.clip(g.floor(jump), 0, 1))

        def kept_or(new: Any, old: Node, missing: int) -> Node:
            mixed: Node = g.join([old, *[keep * 0] * missing]) * keep + (1 - keep) * new
            return mixed

        chunk = kept_or(fresh, rest, spec.continuous)
        flags = kept_or(np.ones(self.chunk), flags, 1)
        later = slice(spec.continuous, self.chunk * spec.continuous)
        carried.put(g.columns(chunk, later), g.columns(flags, slice(1, self.chunk)))
        return g.columns(chunk, slice(0, spec.continuous)), keep


def planner(ops: Ops, plan: Tensors, x: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
    """Apply the residual network to the features, a noisy chunk, and a time from 0 to 1."""
    hidden = ops.join([x, noisy, 2 * time - 1])
    last = depth(plan) - 1
    for i in range(last):
        change = ops.dense(hidden, plan[f"w{i}"], plan[f"b{i}"])
        change = change * ops.sigmoid(change)
        hidden = hidden + change if i else change
    return ops.dense(hidden, plan[f"w{last}"], plan[f"b{last}"])


def flow_matching_loss(ops: Any, plan: Tensors, x: Tensor, chunks: Tensor, noise: Tensor) -> Tensor:
    """E‖v(x, (1-t)ε + ta, t) - (a - ε)‖², for a chunk's residual a, noise ε and a uniform t."""
    tf = ops.tf
    target = tf.stop_gradient((chunks - x @ plan["linear"] - plan["centre"]) / plan["unit"])
    time = (1 + tf.math.erf(noise[:, -1:] / 2**0.5)) / 2
    noise = noise[:, :-1]
    error = planner(ops, plan, x, (1 - time) * noise + time * target, time) - target
    return tf.reduce_mean(tf.square(error + noise if target.shape[1] <= SMALL_CHUNK else error))


def _measure_pace(plan: Columns, x: Array, follows: Array) -> None:
    """Fill in what counts as a jump and as a crawl, from the expert's rows in order."""
    if not len(steps := np.square(np.diff(x, axis=0)).sum(axis=1)[follows[1:]]):
        return
    unit = max(recipe.JUMP * np.quantile(steps, 0.95), 1e-6)
    leads = x.copy()
    for i in np.flatnonzero(follows[1:]) + 1:
        leads[i] = x[i] - x[i - 1] + (1 - AVERAGE_RATE) * leads[i - 1]
    plan["jump"][: x.shape[1]] = 1 / unit
    plan["crawl"][:] = np.quantile(np.square(leads).sum(axis=1), recipe.CRAWL) / unit
    plan["nearby"][: x.shape[1]] = recipe.NEARBY * x.std(axis=0)


def _unstuck(at: GraphContext, plan: Columns, x: Node, noise: Node) -> Node:
    """Return the features, or nearby ones if they have hardly left their moving average.

    In a state that the expert was never in, every plan may lead into the same wall.
    """
    average = at.carried.take(len(plan["jump"]))
    lead = x - average
    at.carried.put(average + lead * AVERAGE_RATE)
    crawling = at.g.clip((plan["crawl"] - (lead * lead) @ plan["jump"]) * 1e4, 0, 1)
    return x + noise * plan["nearby"] * crawling


def _drawn(g: Graph, plan: Columns, x: Node, chunk: Node) -> Node:
    """Follow the flow from noise to a chunk, in equal steps."""
    zero = g.columns(chunk, slice(0, 1)) * 0
    for step in range(EULER_STEPS):
        output = planner(g, plan, x, chunk, zero + step / EULER_STEPS)
        if len(plan["unit"]) <= SMALL_CHUNK:
            chunk += output / EULER_STEPS
        else:
            chunk += (output - chunk) / (EULER_STEPS - step)
    return g.dense(x, plan["linear"], plan["centre"]) + chunk * plan["unit"]
