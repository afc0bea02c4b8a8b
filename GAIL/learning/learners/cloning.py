"""Behavioural cloning: alone, where no env is stepped, or as a part of each minibatch."""

import dataclasses

from GAIL.arrays import Array
from GAIL.data.memory import GAILMem
from GAIL.data.transitions import Transitions
from GAIL.learning.backend import (
    Metrics,
    Tensor,
    Tensors,
    as_floats,
    compiled,
    padded,
    repeat,
    single,
    tf,
    to_numpy,
)
from GAIL.learning.learners.minibatches import minibatch_order
from GAIL.learning.learners.side_loss import Loss
from GAIL.learning.lessons import Lesson
from GAIL.learning.setup import Setup
from GAIL.learning.streams import Stream
from GAIL.policy.file import PolicyData, Scaling

RATE = 2.0
"""As a multiple of PPO's learning rate, since no data has to be collected by this policy."""
EXPERT_ROWS = 64
"""Expert rows in each of a learner's minibatches."""
CLONING_FLOOR = 0.03
"""The share of its weight that the cloning loss keeps for good."""
DISCRETE_FLOOR = 0.5
TRUSTED_ROWS = 300
"""A cloned choice stops pulling once it is right. So with only choices, and this many rows to
clone, more of the loss stays to hold off a late drift. Fewer rows earn their part of that."""


class CloningTerm:
    """The expert's part of a mixed minibatch."""

    def __init__(self, setup: Setup) -> None:
        self._config, _, self._actor, self._experts, _ = setup

    def draw(self, batches: int, lesson: Lesson) -> tuple[Transitions, Array] | None:
        config = self._config
        if not (self._experts and self._experts.demos.has_actions and config.bc_weight):
            return None
        floor = CLONING_FLOOR
        if not self._actor.spec.continuous:
            floor = max(
                floor, DISCRETE_FLOOR * min(len(self._experts.demos.kept) / TRUSTED_ROWS, 1)
            )
        weight = config.bc_weight * max(0.5 ** (lesson.steps.start / config.bc_half_life), floor)
        return self._experts.sample(batches * EXPERT_ROWS, lesson.rng, in_runs=True), single(weight)

    def on(self, scaling: Scaling, drawn: tuple[Transitions, Tensor] | None) -> Loss:
        if drawn is None:
            return lambda weights, i: (0.0, {"bc_loss": 0.0})
        actor = self._actor
        rows = actor.prepare(scaling, drawn[0])

        def loss(weights: Tensors, i: Tensor) -> tuple[Tensor, Metrics]:
            at = i * EXPERT_ROWS + tf.range(EXPERT_ROWS)
            value, _ = actor.cloning_loss(actor.head.unfitted(weights), scaling, rows, at)
            return drawn[1] * value, {"bc_loss": value}

        return loss


class Cloning:
    """A round draws as many expert rows as PPO would collect, and passes over them as often."""

    def __init__(self, setup: Setup) -> None:
        self._config, self._start, self._actor, self._experts, parts = setup
        self._scaling = parts.keep("scaling", setup.start.scaling._asdict())
        self._state = parts.keep("actor", setup.actor.adam.initial)
        self._update = compiled(self._update_graph, setup.actor.encoder.xla)

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        assert self._experts
        config = self._config
        policy = self.policy()
        rng = Stream.ROUND.of(config.seed, steps.start)
        self._experts.follow(Lesson(policy, steps, rng, rng))
        rows = padded(self._experts.sample(len(steps), rng, in_runs=True), config.round_steps)
        order = minibatch_order(config, len(steps), rng)
        rate = single(RATE * config.learning_rate * (1 - steps.start / config.steps))
        state, metrics = to_numpy(self._update(self._state, policy.scaling, rows, order, rate))
        self._state |= state
        return as_floats(metrics)

    def policy(self) -> PolicyData:
        weights = self._actor.adam.weights(self._state["weights"])
        return dataclasses.replace(self._start, scaling=Scaling(**self._scaling), weights=weights)

    result = policy

    def _update_graph(
        self, state: Tensors, scaling: Scaling, rows: Transitions, order: Tensor, rate: Tensor
    ) -> tuple[Tensors, Metrics]:
        rows = self._actor.prepare(scaling, rows)
        minibatches, count = order

        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                at = tf.gather(minibatches, i)
                value, policy = self._actor.cloning_loss(weights, scaling, rows, at)
                return value, {"bc_loss": value, "entropy": policy.entropy()}

            return self._actor.adam.step(state, loss, rate)

        return repeat(step, state, count)
