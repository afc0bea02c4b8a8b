"""Behavioural cloning: the actor learns the expert's actions, and no env is stepped."""

import dataclasses
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.data.memory import GAILMem
from GAIL.data.transitions import Transitions
from GAIL.learning.backend import (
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
from GAIL.learning.learners.minibatches import minibatch_order
from GAIL.learning.lessons import Lesson
from GAIL.learning.networks.optimizer import Adam
from GAIL.learning.setup import Setup, calibrated
from GAIL.learning.streams import Stream
from GAIL.policy.file import PolicyData, Scaling

_NOISE_ROWS = 4099
"""Minibatches take turns at a table of noise, which is far faster than drawing it in XLA."""


class Cloning:
    """A round draws as many expert rows as PPO would collect, and passes over them as often.

    With `fits_spread` off, the policy goes on exploring as much as it did.
    """

    def __init__(self, setup: Setup, fits_spread: bool = True) -> None:
        assert setup.experts
        self._config, self._start, self._actor, _, parts, self._schedule, self._compiler = setup
        self._experts = setup.experts
        self._fits_spread = fits_spread
        self._scaling = parts.keep("scaling", setup.start.scaling._asdict())
        self._state = parts.keep("actor", setup.actor.adam.initial)
        self._update = setup.compiler(self._update_graph)

    def start_again(self, rows: Array) -> None:
        """Forget everything, and learn from only these rows."""
        self._experts = self._experts.only(rows)
        self._state |= self._actor.adam.initial

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        config = self._config
        self._compiler.expect(self._schedule.length(steps.start))
        policy = self.policy()
        rng = Stream.ROUND.of(config.seed, steps.start)
        progress = self._schedule.progress(steps.start)
        self._experts.follow(Lesson(policy, steps, rng, rng, progress))
        count = len(steps)
        ahead = policy.head.steps_ahead
        if ahead and not self._actor.encoder.images:  # Rows are cheap, so each pass gets its own.
            count *= config.epochs
            config = config.replace(round_steps=config.round_steps * config.epochs, epochs=1)
        rows = padded(self._experts.sample(count, rng, True, ahead), config.round_steps)
        order = minibatch_order(config, count, rng)
        rate = policy.head.cloning_rate * config.learning_rate * (1 - progress)
        noise = rng.standard_normal(
            (_NOISE_ROWS, ahead * self._actor.spec.continuous + 1), np.float32
        )
        state, metrics = self._update(self._state, policy.scaling, rows, order, single(rate), noise)
        self._state |= to_numpy(state)
        if steps.stop == self._schedule.end and self._actor.encoder.learns:
            policy = calibrated(self.policy(), self._experts, self._actor.encoder, first=False)
            self._state["weights"] = Adam(policy.weights).initial["weights"]
        return as_floats(metrics)

    def policy(self) -> PolicyData:
        weights = self._actor.weights(self._state["weights"])
        return dataclasses.replace(self._start, scaling=Scaling(**self._scaling), weights=weights)

    result = policy

    def summary(self) -> dict[str, Any]:
        return {}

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
                weights = weights if self._fits_spread else actor.head.unfitted(weights)
                x = actor.features(weights, scaling, batch.seen)
                return actor.head.cloning_loss(tf, actor.spec, weights, x, batch, drawn)

            return actor.adam.step(state, loss, rate)

        return repeat(step, state, count)
