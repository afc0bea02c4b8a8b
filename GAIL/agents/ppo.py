"""Proximal policy optimisation."""

import math
from typing import NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.agents import losses
from GAIL.agents.backend import (
    OPS,
    Compiler,
    Metrics,
    Tensor,
    Tensors,
    as_floats,
    damped,
    gather,
    gather_seen,
    padded,
    repeat,
    single,
    tf,
    to_numpy,
)
from GAIL.agents.bc import CloningTerm, minibatch_order
from GAIL.agents.networks.actor import ActorNetwork
from GAIL.agents.networks.optimizer import Adam, step_together
from GAIL.agents.updates import Labels, RolloutBatch, Update
from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.transitions import Transitions
from GAIL.policy.file import Scaling
from GAIL.seeding import Stream
from GAIL.state import Parts, State

Networks = list[Tensors]


class _Round(NamedTuple):
    rows: Transitions
    rewards: Tensor
    endings: Tensor
    """Both are [row, stream]."""
    ends: Tensor
    streams: Tensor
    """[3, stream]: the discounts, the lambdas and the weights."""
    rates: list[Tensor]
    statistics_rate: Tensor
    exploration: Tensor


class PPO:
    """An actor and a separate critic, which predicts each reward's returns, standardised.

    Each reward has a horizon of its own, and its advantages are standardised alone.
    """

    def __init__(
        self,
        config: Config,
        actor: ActorNetwork,
        cloning: CloningTerm,
        streams: int,
        rows: int,
        compiler: Compiler,
    ) -> None:
        self._config = config
        self._actor = actor
        self._cloning = cloning
        self._rows = rows
        sizes = [actor.encoder.size, *config.hidden, streams]
        critic = actor.head.initial_network(sizes, 0.1, Stream.CRITIC.of(config.seed))
        self._critic = Adam(critic, recipe.MAX_GRADIENT_NORM)
        initial = _state(
            [actor.adam.initial, self._critic.initial],
            np.array([[0] * streams, [1] * streams], np.float32),
        )
        self.state = State(initial)
        self._trust = State(share=single(1))
        self.parts: Parts = {"ppo": self.state, "trust": self._trust}
        self._update = compiler(self._update_graph)

    def weights(self) -> Columns:
        return self._actor.weights(self.state["actor/weights"])

    def update(self, batch: RolloutBatch, labels: Labels, update: Update) -> dict[str, float]:
        config = self._config
        assert batch.rows.outcomes
        order = minibatch_order(config, len(batch.ends), self._rows, update.rng)
        share = min(1 - update.progress, labels.imitation)
        cloned = self._cloning.draw(len(order[0]), update, share)
        covered = batch.rows.outcomes.valid.sum(axis=1).astype(int)
        rewards = np.add.reduceat([x.rows for x in labels.streams], np.cumsum(covered) - covered, 1)
        endings = [np.broadcast_to(x.endings, len(covered)) for x in labels.streams]
        paid, ended, ends = (np.array(x, np.float32).T for x in (rewards, endings, [batch.ends]))
        columns = batch.rows, paid, ended, ends
        streams = np.array([[*(x.horizon or ()), x.weight] for x in labels.streams], "f4").T
        rate = config.tuned.learning_rate * (1 - update.progress)
        waits = self._cloning.warms_up(update)
        played = _Round(
            *padded(columns, self._rows),
            streams,
            [
                single(0 if waits else rate * float(self._trust["share"])),
                single(rate),
            ],
            single(max(recipe.VALUE_STATISTICS_RATE, len(update.steps) / update.steps.stop)),
            single(recipe.EXPLORATION[config.surpass] * (1 - update.progress)),
        )
        scaling = update.policy.scaling
        state, metrics = self._update(dict(self.state), scaling, played, cloned, order)
        self.state |= to_numpy(state)
        metrics = as_floats(metrics)
        if not waits:
            self._adapt_rate(metrics["kl"], update.progress)
        if self._cloning.imitates:  # The expert has no noise, so late training should have little.
            log_std = self.weights()["log_std"]  # A view into the state.
            ceiling = np.interp(update.progress, (0, 1), recipe.LOG_STD)
            np.minimum(log_std, np.float32(ceiling), out=log_std)
        return dict(metrics)

    def _adapt_rate(self, kl: float, progress: float) -> None:
        """Lower the actor's rate while its updates go too far. How far they go varies widely."""
        change = np.clip(recipe.TARGET_KL * (1 - progress) / max(kl, 1e-9), 0.25, 1.5) ** 0.5
        self._trust["share"] = single(min(self._trust["share"] * change, 1))

    def _update_graph(
        self, state: Tensors, scaling: Scaling, played: _Round, cloned: Tensor, order: Tensor
    ) -> tuple[Tensors, Metrics]:
        config = self._config
        actor = self._actor
        now = actor.encoder.prepare(scaling, played.rows.seen)
        weights = actor.weights(state["actor/weights"])
        x = actor.features(weights, scaling, now)
        advantages, targets, units, explained = self._targets(state, scaling, played, x)
        # An older policy played, so clip around this one and weigh the rows (Hilton et al., 2022).
        log_probs = actor.distribution(weights, x, now).log_prob(played.rows.samples)
        limit = math.log(recipe.IMPORTANCE_LIMIT)
        importance = tf.exp(tf.minimum(log_probs - played.rows.log_probs, limit))
        columns = played.rows.samples, log_probs, importance * advantages, targets
        cloning_loss = self._cloning.on(scaling, cloned)
        minibatches, count = order

        def step(networks: Networks, i: Tensor) -> tuple[Networks, Metrics]:
            seen = gather_seen(now, tf.gather(minibatches, i))
            samples, log_probs, advantages, targets = gather(columns, tf.gather(minibatches, i))

            def loss(weights: Tensors, critic: Tensors) -> tuple[Tensor, Metrics]:
                x = actor.features(weights, scaling, seen)
                policy = actor.distribution(weights, x, seen)
                log_ratios = policy.log_prob(samples) - log_probs
                total, metrics = losses.clipped_objective(log_ratios, advantages, config.clip)
                extra, cloning_metrics = cloning_loss(weights, i)
                entropy = policy.entropy()
                total += extra - config.entropy_weight * entropy
                # A clone of a steady player would never try anything else.
                total += played.exploration * policy.exploration_loss()
                x = damped(x, recipe.ENCODER_SHARE)
                error = tf.reduce_mean(tf.square(self._values(critic, x) - targets))
                metrics |= cloning_metrics | {"entropy": entropy, "value_loss": error}
                return total + error, metrics

            return step_together([actor.adam, self._critic], networks, loss, played.rates)

        networks = [under_prefix("actor/", state), under_prefix("critic/", state)]
        networks, metrics = repeat(step, networks, count)
        return _state(networks, units), metrics | {"explained_variance": explained}

    def _values(self, critic: Tensors, x: Tensor) -> Tensor:
        return self._actor.head.network(OPS, critic, x)

    def _targets(
        self, state: Tensors, scaling: Scaling, played: _Round, x: Tensor
    ) -> tuple[Tensor, ...]:
        """Return the advantages, the critic's targets, their new statistics, and its R²."""
        outcomes = played.rows.outcomes
        assert outcomes
        real = outcomes.valid[:, :1]
        weights = self._actor.weights(state["actor/weights"])
        following = self._actor.encoder.prepare(scaling, outcomes.following)
        x = tf.concat([x, self._actor.features(weights, scaling, following)], axis=0)
        predicted = self._values(self._critic.weights(state["critic/weights"]), x)
        units = state["value_units"]
        values, next_values = tf.split(units[0] + units[1] * predicted, 2)
        next_values = tf.where(outcomes.discounts[:, None] > 0, next_values, played.endings)
        gamma, lambda_, weight = tf.unstack(played.streams)
        advantages = losses.advantages(
            played.rewards, values, next_values, played.ends, gamma, lambda_
        )
        targets = advantages + values
        mean, std = _moments(advantages, real)
        moments = _moments(targets, real)
        units = _blend(units, moments, played.statistics_rate)
        limit = recipe.ADVANTAGE_LIMIT
        mixed = tf.reduce_sum(weight * (advantages - mean) / (std + 1e-8), axis=1, keepdims=True)
        standard = tf.clip_by_value(mixed[:, 0] / (_moments(mixed, real)[1] + 1e-8), -limit, limit)
        explained = 1 - std[0] ** 2 / (moments[1][0] ** 2 + 1e-8)
        return standard, (targets - units[0]) / units[1], units, explained


def _state(networks: Networks, units: Tensor) -> Tensors:
    actor, critic = networks
    return with_prefix("actor/", actor) | with_prefix("critic/", critic) | {"value_units": units}


def _moments(x: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean and standard deviation, leaving padding out."""
    weights = real / tf.reduce_sum(real)
    mean = tf.reduce_sum(weights * x, axis=0)
    return mean, tf.sqrt(tf.reduce_sum(weights * tf.square(x - mean), axis=0))


def _blend(old: Tensor, new: Tensor, share: Tensor) -> Tensor:
    """Return the mean and standard deviation of a mixture of two distributions."""
    gap = new[0] - old[0]
    variance = (1 - share) * (old[1] ** 2 + share * gap**2) + share * new[1] ** 2
    return tf.stack([old[0] + share * gap, tf.sqrt(variance) + 1e-6])
