"""Proximal policy optimisation."""

from functools import partial
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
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
from GAIL.learning.learners import losses, returns
from GAIL.learning.learners.minibatches import minibatch_order
from GAIL.learning.learners.side_loss import SideLoss
from GAIL.learning.lessons import Batch, Lesson, Rewards
from GAIL.learning.networks.actor import MAX_GRADIENT_NORM
from GAIL.learning.networks.optimizer import Adam, step_together
from GAIL.learning.setup import Setup
from GAIL.learning.streams import Stream
from GAIL.policy.file import Scaling
from GAIL.policy.layers import initial_layers, mlp

CRITIC_RATE = 2.0
"""The critic's learning rate, as a multiple of the actor's."""
UNITS_RATE = 0.05
"""How far the critic's units move towards each round's returns."""
ADVANTAGE_LIMIT = 3.0
"""In standard deviations. Without it, one fall drowns out the rest of its round."""
LOG_IMPORTANCE_LIMIT = 0.7
"""No row counts more than twice."""

Networks = list[Tensors]


class _Round(NamedTuple):
    rows: Transitions
    rewards: Tensor
    ends: Tensor
    absorbing_reward: Tensor
    rates: list[Tensor]
    units_rate: Tensor


class PPO:
    """An actor and a separate critic. The critic predicts returns in units that follow them.

    A run that `settles` explores less and less.
    """

    def __init__(self, setup: Setup, side_loss: SideLoss, settles: bool) -> None:
        self._config = config = setup.config
        self._actor = actor = setup.actor
        self._side_loss = side_loss
        self._settles = settles
        sizes = [actor.encoder.size, *config.hidden, 1]
        critic = initial_layers(sizes, 0.1, Stream.CRITIC.of(config.seed))
        self._critic = Adam(critic, MAX_GRADIENT_NORM)
        units = np.array([0, 1], np.float32)
        initial = _state([actor.adam.initial, self._critic.initial], units)
        self.state = setup.parts.keep("ppo", initial, lends=("critic/", "value_units"))
        self._update = setup.compiler(self._update_graph)

    def weights(self) -> Columns:
        return self._actor.weights(self.state["actor/weights"])

    def update(self, batch: Batch, rewards: Rewards, lesson: Lesson) -> dict[str, float]:
        config = self._config
        order = minibatch_order(config, len(rewards.rows), lesson.rng)
        side = self._side_loss.draw(len(order[0]), lesson)
        absorbing = np.zeros_like(rewards.rows) + np.float32(rewards.absorbing)
        rate = config.learning_rate * (1 - lesson.progress)
        played = _Round(
            *padded(
                (batch.rows, rewards.rows, np.float32(batch.ends), absorbing), config.round_steps
            ),
            [
                single(0 if lesson.steps.start < (config.warm_up or 0) else rate),
                single(CRITIC_RATE * rate),
            ],
            single(max(UNITS_RATE, len(lesson.steps) / lesson.steps.stop)),
        )
        state, metrics = self._update(self.state, lesson.policy.scaling, played, side, order)
        self.state |= to_numpy(state)
        if self._settles:
            self._actor.head.settle(self.weights(), lesson.progress)  # Views into the state.
        return as_floats(metrics)

    def _update_graph(
        self, state: Tensors, scaling: Scaling, played: _Round, side: object, order: Tensor
    ) -> tuple[Tensors, Metrics]:
        config = self._config
        actor = self._actor
        now = actor.encoder.prepare(scaling, played.rows.seen)
        weights = actor.weights(state["actor/weights"])
        x = actor.features(weights, scaling, now)
        advantages, targets, units, explained = self._targets(state, scaling, played, x)
        # An older policy played, so clip around this one and weigh the rows (Hilton et al., 2022).
        log_probs = actor.distribution(weights, x, now).log_prob(played.rows.samples)
        importance = tf.exp(tf.minimum(log_probs - played.rows.log_probs, LOG_IMPORTANCE_LIMIT))
        columns = played.rows.samples, log_probs, importance * advantages, targets
        side_loss = self._side_loss.on(scaling, side)
        minibatches, count = order

        def step(networks: Networks, i: Tensor) -> tuple[Networks, Metrics]:
            seen = gather_seen(now, tf.gather(minibatches, i))
            samples, log_probs, advantages, targets = gather(columns, tf.gather(minibatches, i))

            def loss(weights: Tensors, critic: Tensors) -> tuple[Tensor, Metrics]:
                x = actor.features(weights, scaling, seen)
                policy = actor.distribution(weights, x, seen)
                log_ratios = policy.log_prob(samples) - log_probs
                total, metrics = losses.clipped_objective(log_ratios, advantages, config.clip)
                extra, side_metrics = side_loss(weights, i)
                entropy = policy.entropy()
                total += extra - config.entropy_weight * entropy
                error = tf.reduce_mean(tf.square(mlp(critic, x, tf.tanh)[:, 0] - targets))
                metrics |= side_metrics | {"entropy": entropy, "value_loss": error}
                return total + error, metrics

            return step_together([actor.adam, self._critic], networks, loss, played.rates)

        networks = [under_prefix("actor/", state), under_prefix("critic/", state)]
        networks, metrics = repeat(step, networks, count)
        return _state(networks, units), metrics | {"explained_variance": explained}

    def _targets(
        self, state: Tensors, scaling: Scaling, played: _Round, x: Tensor
    ) -> tuple[Tensor, ...]:
        """Return the advantages, the critic's targets, its new units, and its R²."""
        config = self._config
        encoder = self._actor.encoder
        outcomes = played.rows.outcomes
        assert outcomes
        weights = self._actor.weights(state["actor/weights"])
        following = encoder.prepare(scaling, outcomes.following)
        x = tf.concat([x, self._actor.features(weights, scaling, following)], axis=0)
        predicted = mlp(self._critic.weights(state["critic/weights"]), x, tf.tanh)
        units = state["value_units"]
        values, next_values = tf.split(units[0] + units[1] * predicted[:, 0], 2)
        absorbed = returns.absorbing_value(played.absorbing_reward, config.gamma)
        next_values = tf.where(outcomes.discounts > 0, next_values, absorbed)
        estimate = partial(
            returns.advantages, played.rewards, values, next_values, played.ends, config.gamma
        )
        advantages = estimate(config.gae_lambda)
        errors = advantages if config.critic_lambda is None else estimate(config.critic_lambda)
        targets = errors + values
        mean, spread = _moments(advantages, outcomes.valid[:, 0])
        moments = _moments(targets, outcomes.valid[:, 0])
        units = _blend(units, moments, played.units_rate)
        standard = (advantages - mean) / (spread + 1e-8)
        clipped = tf.clip_by_value(standard, -ADVANTAGE_LIMIT, ADVANTAGE_LIMIT)
        explained = 1 - _moments(errors, outcomes.valid[:, 0])[1] ** 2 / (moments[1] ** 2 + 1e-8)
        return clipped, (targets - units[0]) / units[1], units, explained


def _state(networks: Networks, units: Tensor) -> Tensors:
    actor, critic = networks
    return with_prefix("actor/", actor) | with_prefix("critic/", critic) | {"value_units": units}


def _moments(x: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and standard deviation, leaving padding out."""
    weights = real / tf.reduce_sum(real)
    mean = tf.reduce_sum(weights * x)
    return mean, tf.sqrt(tf.reduce_sum(weights * tf.square(x - mean)))


def _blend(old: Tensor, new: Tensor, share: Tensor) -> Tensor:
    """Return the mean and standard deviation of a mixture of two distributions."""
    gap = new[0] - old[0]
    variance = (1 - share) * (old[1] ** 2 + share * gap**2) + share * new[1] ** 2
    return tf.stack([old[0] + share * gap, tf.sqrt(variance) + 1e-6])
