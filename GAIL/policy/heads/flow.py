"""A head for play that does one thing in several ways: it draws a plan for the next few steps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from GAIL.arrays import Columns, Tensor, Tensors, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.config.groups import MAX_CHUNK
from GAIL.data.transitions import Seen, Transitions
from GAIL.policy.heads import pace
from GAIL.policy.heads.distribution import Distribution
from GAIL.policy.heads.gaussian import Action, Examples, GaussianHead, Plan, Site
from GAIL.policy.layers import mlp
from GAIL.policy.onnx_builder import Graph
from GAIL.spaces import ActionSpec

WIDTH = 256
DEPTH = 4
EULER_STEPS = 10
SMALL_CHUNK = WIDTH // 4
"""For up to this many values the network predicts the velocity, which keeps its plans varied where
it is unsure. The noise of more would crowd its layers, so then it predicts the chunk itself."""
LOG_STD = -3.0
EXPLORING_LOG_STD = -1.0
"""Of the correction. The plan is random already."""
PUSH = 0.25
HOTTEST_PUSH = 4.0
"""In the plan's units, for each degree of impatience, up to this many."""
_MOST_LINEAR = 1024


@dataclass(frozen=True)
class FlowHead(GaussianHead):
    """Flow matching (Lipman et al., 2023) turns noise into the next `chunk` continuous actions.

    The weights under `plan/` do that, for what a linear regression leaves over. The plain head
    then sees the features and the plan for this step. It makes the discrete choices, and adds a
    correction, which stays 0 until rewards teach it.
    """

    name: ClassVar[str] = "flow"
    cloning_rate: ClassVar[float] = 4.0
    chunk: int = 8
    noise: float = 1.0

    def __post_init__(self) -> None:
        if not (1 <= self.chunk <= MAX_CHUNK and 0 <= self.noise <= 2):
            raise ValueError("the chunk's length or its noise is out of range")

    @classmethod
    def of(cls, config: Config) -> Self:
        return cls(config.chunk, 1.0 if config.plan_noise is None else config.plan_noise)

    @property
    def steps_ahead(self) -> int:
        return self.chunk

    def features(self, weights: Columns) -> int:
        return len(weights["plan/linear"])

    def carried_size(self, spec: ActionSpec, weights: Columns) -> int:
        """A clock, two sets of features for the pace, and the rest of the plan with its flags."""
        rest = (self.chunk - 1) * (spec.continuous + 1)
        return rest and 1 + rest + 2 * self.features(weights)

    def initial(self, spec: ActionSpec, sizes: list[int], rng: np.random.Generator) -> Columns:
        weights = super().initial(spec, [sizes[0] + spec.continuous, *sizes[1:]], rng)
        weights[f"w{len(sizes) - 1}"][:, spec.choices :] = 0
        weights["log_std"][:] = LOG_STD
        size = self.chunk * spec.continuous
        inputs = [sizes[0] + size + 1, *[WIDTH] * DEPTH]
        plan = pace.initial(sizes[0]) | {"linear": np.zeros((sizes[0], size))}
        plan |= {"centre": np.zeros(size), "unit": np.ones(size), "spread": np.ones(1)}
        for i, shape in enumerate(zip(inputs, [*inputs[1:], size], strict=True)):
            plan[f"w{i}"] = rng.normal(0, (0.1 if i == DEPTH else 1) / shape[0] ** 0.5, shape)
            plan[f"b{i}"] = np.zeros(shape[1])
        return weights | with_prefix("plan/", {k: x.astype(np.float32) for k, x in plan.items()})

    def calibrated(
        self, weights: Columns, examples: Callable[[], Examples], first: bool
    ) -> Columns:
        x, follows, plain, chunks, rows = examples()
        weights = {name: weight.copy() for name, weight in weights.items()}
        pace.measure(under_prefix("plan/", weights), x, follows)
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

    def may_stick(self, spec: ActionSpec, player_pauses: bool) -> bool:
        return player_pauses or self.chunk > 1

    def exploring(self, weights: Columns) -> Columns:
        return weights | {"log_std": np.maximum(weights["log_std"], np.float32(EXPLORING_LOG_STD))}

    def tuned(self, weights: Columns) -> Columns:
        """The plans depend on the encoder, so it stays as cloned too."""
        return {name: weight for name, weight in weights.items() if "/" not in name}

    def cloning_loss(
        self,
        tf: Any,
        spec: ActionSpec,
        weights: Tensors,
        x: Tensor,
        rows: Transitions,
        noise: Tensor,
    ) -> tuple[Tensor, Tensors]:
        chunks = tf.reshape(rows.chunks, [x.shape[0], -1])
        loss = planning_loss(tf, under_prefix("plan/", weights), x, chunks, noise)
        if spec.branches:
            policy = self.distribution(tf, spec, weights, x, rows.seen)
            loss -= tf.reduce_mean(policy.discrete_log_prob(rows.samples))
        return loss, {"bc_loss": loss}

    def distribution(
        self, tf: Any, spec: ActionSpec, weights: Tensors, x: Tensor, seen: Seen
    ) -> Distribution:
        output = mlp(weights, tf.concat([x, seen.plans], axis=1), tf.tanh)
        unit = weights["plan/unit"][: spec.continuous]
        mean = seen.plans + unit * output[:, spec.choices :]
        return Distribution(tf, spec, output, seen.masks, mean, weights["log_std"], unit)

    def graph(self, at: Site, weights: Columns, x: str) -> Action:
        g = at.g
        plan = under_prefix("plan/", weights)
        size = len(plan["unit"])
        features = self.features(weights)
        spread = self.noise * plan["spread"]  # Practice narrows it.
        followed = None
        if self.chunk == 1:
            noise = at.draw.normal(x, features, size)
            now = _drawn(g, plan, x, g.op("Mul", noise, spread))
        else:
            clock = at.carried.take(1)
            at.carried.put(g.fraction(g.op("Add", clock, 0.618034)))
            noise = at.draw.normal(g.join([x, clock]), features + 1, size + features)
            aside = g.columns(noise, slice(size, size + features))
            start = g.op("Mul", g.columns(noise, slice(0, size)), spread)
            state = pace.to_plan_for(g, plan, x, aside, at.carried)
            fresh = _drawn(g, plan, state, start) if at.draw.plans else start
            now, followed = self._followed(at, plan, x, fresh)
        unit = plan["unit"][: at.spec.continuous]
        if heat := at.draw.temperature:  # It is stuck, so push it some other way.
            push = g.op("Mul", g.columns(noise, slice(0, len(unit))), PUSH * unit)
            now = g.op("Add", now, g.op("Mul", push, g.op("Clip", heat, min=0.0, max=HOTTEST_PUSH)))
        indices, correction = self._layers(at, weights, g.join([x, now]))
        correction = g.op("Mul", correction, unit)
        values = at.draw.around(g.op("Add", now, correction), weights["log_std"] + np.log(unit))
        return Action(indices, values, Plan(x, now, correction, followed))

    def _followed(self, at: Site, plan: Columns, x: str, fresh: str) -> tuple[str, str]:
        """Return this step of the carried plan, or of the fresh one if that is spent or outdated.

        A jump in what it sees outdates it, as does an episode's start that it was not told of.
        So does being stuck.
        """
        g, spec, _, _, carried = at
        left = self.chunk - 1
        jump = g.op("Add", pace.jumped(g, plan, x, carried), at.draw.temperature or 0.0)
        rest = carried.take(left * spec.continuous)
        flags = carried.take(left)
        calm = g.op("Sub", 1.0, g.op("Clip", g.op("Floor", jump), min=0.0, max=1.0))
        keep = g.op("Mul", g.columns(flags, slice(0, 1)), calm)
        zero = g.op("Mul", keep, 0.0)

        def kept_or(new: Any, old: str, missing: int) -> str:
            old = g.op("Mul", g.join([old, *[zero] * missing]), keep)
            return g.op("Add", old, g.op("Mul", g.op("Sub", 1.0, keep), new))

        chunk = kept_or(fresh, rest, spec.continuous)
        flags = kept_or(np.ones(self.chunk), flags, 1)
        later = slice(spec.continuous, self.chunk * spec.continuous)
        carried.put(g.columns(chunk, later), g.columns(flags, slice(1, self.chunk)))
        return g.columns(chunk, slice(0, spec.continuous)), keep


def planning_loss(tf: Any, plan: Tensors, x: Tensor, chunks: Tensor, noise: Tensor) -> Tensor:
    """It sees a mixture of noise and the chunk, at a random time between the two."""
    target = tf.stop_gradient((chunks - x @ plan["linear"] - plan["centre"]) / plan["unit"])
    time = (1 + tf.math.erf(noise[:, -1:] / 2**0.5)) / 2  # Uniform.
    noise = noise[:, :-1]
    hidden = tf.concat([x, (1 - time) * noise + time * target, 2 * time - 1], axis=1)
    for i in range(DEPTH):
        change = tf.nn.silu(hidden @ plan[f"w{i}"] + plan[f"b{i}"])
        hidden = hidden + change if i else change
    error = hidden @ plan[f"w{DEPTH}"] + plan[f"b{DEPTH}"] - target
    return tf.reduce_mean(tf.square(error + noise if target.shape[1] <= SMALL_CHUNK else error))


def _drawn(g: Graph, plan: Columns, x: str, chunk: str) -> str:
    """Follow the flow from noise to a chunk, in equal steps."""
    of_x, of_chunk, of_time = np.split(plan["w0"], [len(plan["linear"]), -1])
    given = g.op("Gemm", x, of_x, plan["b0"])
    for step in range(EULER_STEPS):
        time = (2 * step / EULER_STEPS - 1) * of_time[0]
        hidden = _silu(g, g.op("Add", given, g.op("Gemm", chunk, of_chunk, time)))
        for i in range(1, DEPTH):
            change = _silu(g, g.op("Gemm", hidden, plan[f"w{i}"], plan[f"b{i}"]))
            hidden = g.op("Add", hidden, change)
        output = g.op("Gemm", hidden, plan[f"w{DEPTH}"], plan[f"b{DEPTH}"])
        if len(of_chunk) <= SMALL_CHUNK:
            move = g.op("Mul", output, 1 / EULER_STEPS)
        else:
            move = g.op("Mul", g.op("Sub", output, chunk), 1 / (EULER_STEPS - step))
        chunk = g.op("Add", chunk, move)
    linear = g.op("Gemm", x, plan["linear"], plan["centre"])
    return g.op("Add", linear, g.op("Mul", chunk, plan["unit"]))


def _silu(g: Graph, x: str) -> str:
    return g.op("Mul", x, g.op("Sigmoid", x))
