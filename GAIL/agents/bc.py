"""Behavioural cloning: alone, and as the expert's part of a learner's minibatch."""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np

from GAIL import recipe
from GAIL.agents.backend import (
    OPS,
    Compiler,
    Metrics,
    Tensor,
    Tensors,
    as_floats,
    gather,
    gather_seen,
    padded,
    repeat,
    single,
    tf,
    to_numpy,
)
from GAIL.agents.expert_rows import ExpertRows
from GAIL.agents.networks.actor import ActorNetwork
from GAIL.agents.schedule import Schedule
from GAIL.agents.setup import calibrated
from GAIL.agents.updates import Update
from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.data.transitions import Transitions
from GAIL.policy.file import PolicyData, Scaling
from GAIL.seeding import Stream
from GAIL.state import Parts, State, check_finite

_NOISE_ROWS = 4099
"""Minibatches take turns at a table of noise, which is far faster than drawing it in XLA."""

Loss = Callable[[Tensors, Tensor], tuple[Tensor, Metrics]]
"""Takes the actor's weights, and the minibatch's number."""


class Cloning:
    """A round draws as many expert rows as PPO collects, and passes over them `epochs` times."""

    def __init__(
        self,
        config: Config,
        start: PolicyData,
        actor: ActorNetwork,
        experts: ExpertRows,
        compiler: Compiler,
    ) -> None:
        self._config = config
        self._start = start
        self._actor = actor
        self._experts = experts
        self._scaling = State(start.scaling._asdict())
        self._state = State(actor.adam.initial)
        self.parts: Parts = {"scaling": self._scaling, "actor": self._state}
        self._update = compiler(self._update_graph)

    def rounds(
        self, schedule: Schedule, first: int = 0
    ) -> Iterator[tuple[range, dict[str, float]]]:
        """Clone from this step until the schedule ends. Yield each round's steps and metrics."""
        steps = range(first)
        while steps := schedule.round_at(steps.stop):
            schedule.keep_time(steps)
            yield steps, self.update(steps, schedule.progress(steps.start))

    def update(self, steps: range, progress: float) -> dict[str, float]:
        config = self._config
        policy = self.policy()
        rng = Stream.ROUND.of(config.seed, steps.start)
        self._experts.follow(Update(policy, steps, rng, rng, progress))
        count = len(steps)
        ahead = policy.head.cloned_steps
        if not self._actor.encoder.images:  # Rows are cheap, so each pass gets its own.
            count *= config.epochs
            config = config.replace(round_steps=config.round_steps * config.epochs, epochs=1)
        rows = padded(self._experts.sample(count, rng, True, ahead), config.round_steps)
        order = minibatch_order(config, count, config.round_steps, rng)
        rate = single(config.tuned.learning_rate * (1 - progress))
        noise = rng.standard_normal((_NOISE_ROWS, ahead * self._actor.spec.continuous + 1), "f4")
        state, metrics = self._update(dict(self._state), policy.scaling, rows, order, rate, noise)
        self._state |= to_numpy(state)
        check_finite(as_floats(metrics), self.parts, steps.start)
        return as_floats(metrics)

    def policy(self) -> PolicyData:
        weights = self._actor.weights(self._state["weights"])
        return dataclasses.replace(self._start, scaling=Scaling(**self._scaling), weights=weights)

    def average(self) -> PolicyData:
        """The rate falls to 0, so there is nothing to average."""
        policy = self.policy()
        return calibrated(policy, self._experts, first=False) if policy.encoder.learns else policy

    def _update_graph(
        self,
        state: Tensors,
        scaling: Scaling,
        rows: Transitions,
        order: Tensor,
        rate: Tensor,
        noise: Tensor,
    ) -> tuple[Tensors, Metrics]:
        actor = self._actor
        rows = actor.prepare(scaling, rows)
        minibatches, count = order

        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            at = tf.gather(minibatches, i)
            batch = gather(rows, at)._replace(seen=gather_seen(rows.seen, at))
            drawn = tf.gather(noise, (i * at.shape[0] + tf.range(at.shape[0])) % _NOISE_ROWS)

            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                x = actor.features(weights, scaling, batch.seen)
                return actor.head.cloning_loss(OPS, actor.spec, weights, x, batch, drawn)

            return actor.adam.step(state, loss, rate)

        return repeat(step, state, count)


class CloningTerm:
    def __init__(self, config: Config, actor: ActorNetwork, experts: ExpertRows | None) -> None:
        self._config = config
        self._actor = actor
        self.imitates = experts is not None
        clones = experts and experts.demos.has_actions and config.tuned.bc_weight
        self._experts = experts if clones else None

    def warms_up(self, update: Update) -> bool:
        """Tell whether a cloned actor still waits for the critic and the discriminator."""
        config = self._config
        waiting = min(recipe.WARM_UP_ROUNDS * config.round_steps, config.tuned.steps // 10)
        return bool(self._experts) and update.steps.stop <= waiting

    def draw(self, batches: int, update: Update, share: float) -> tuple[Transitions, Array] | None:
        """Return the expert's rows for this many minibatches, and that share of their weight."""
        if not self._experts:
            return None
        rows = self._experts.sample(batches * recipe.EXPERT_ROWS, update.rng, for_cloning=True)
        return rows, single(self._config.tuned.bc_weight * share)

    def on(self, scaling: Scaling, drawn: tuple[Transitions, Tensor] | None) -> Loss:
        if drawn is None:
            return lambda weights, i: (0.0, {"bc_loss": 0.0})
        actor = self._actor
        rows = actor.prepare(scaling, drawn[0])

        def loss(weights: Tensors, i: Tensor) -> tuple[Tensor, Metrics]:
            at = i * recipe.EXPERT_ROWS + tf.range(recipe.EXPERT_ROWS)
            seen = gather_seen(rows.seen, at)
            policy = actor.distribution(weights, actor.features(weights, scaling, seen), seen)
            samples, previous = gather((rows.samples, rows.previous), at)
            value = policy.cloning_loss(samples, previous, actor.head.inertia)
            return drawn[1] * value, {"bc_loss": value}

        return loss


def minibatch_order(
    config: Config, rows: int, most_rows: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return row numbers [minibatch, row] in one fixed shape, and how many minibatches to use."""
    size = min(config.tuned.batch_size, most_rows)
    most, count = (config.epochs * -(-n // size) for n in (most_rows, rows))
    order = np.concatenate([_shuffled(config, rows, rng) for _ in range(config.epochs)])
    return np.resize(order, (most, size)).astype(np.int32), np.array(count, np.int32)


def _shuffled(config: Config, rows: int, rng: np.random.Generator) -> Array:
    if not config.memory:
        return rng.permutation(rows)
    window = config.memory_window
    runs = np.split(np.arange(rows), np.arange(rng.integers(window), rows, window))
    return np.concatenate([runs[i] for i in rng.permutation(len(runs))])
