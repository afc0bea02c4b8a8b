"""Soft actor-critic with twin Q networks, for continuous, discrete and hybrid actions."""

import math
from typing import NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.agents import losses
from GAIL.agents.augmentation import shifted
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
    repeat,
    single,
    tf,
    to_numpy,
)
from GAIL.agents.bc import CloningTerm
from GAIL.agents.networks.actor import ActorNetwork
from GAIL.agents.networks.optimizer import Adam, step_together
from GAIL.agents.updates import Labels, ReplayBatch, Update
from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.transitions import Seen, Transitions
from GAIL.policy.file import Scaling
from GAIL.policy.heads.distribution import Distribution
from GAIL.policy.heads.gaussian import GaussianHead
from GAIL.seeding import Stream
from GAIL.spaces import ActionSpec
from GAIL.state import Parts, State

TWINS = ("a/", "b/")


class _Rows(NamedTuple):
    seen: Seen
    following: Seen
    samples: Tensor
    rewards: Tensor
    valid: Tensor
    discounts: Tensor
    endings: Tensor
    weights: Tensor
    noise: Tensor
    next_noise: Tensor


class SAC:
    """The critics take continuous values as input, and give a term of Q for each discrete choice.

    So the expectation over discrete actions is exact, and only continuous ones are sampled.
    """

    def __init__(
        self, config: Config, actor: ActorNetwork, cloning: CloningTerm, compiler: Compiler
    ) -> None:
        self._config = config
        self._actor = actor
        self._cloning = cloning
        # Normalised layers keep Q bounded for actions that were never tried. With so few steps,
        # RBFs would only slow it down.
        self._critic = GaussianHead()
        sizes = [
            actor.encoder.size + actor.spec.continuous,
            *config.hidden,
            actor.spec.choices or 1,
        ]
        rng = Stream.CRITIC.of(config.seed)
        first, second = (
            with_prefix(twin, self._critic.initial_network(sizes, 0.1, rng)) for twin in TWINS
        )
        self._critics = Adam(first | second)
        initial = {
            **with_prefix("actor/", actor.adam.initial),
            **with_prefix("critics/", self._critics.initial),
            "targets": self._critics.initial["weights"],
            "log_temperatures": np.full(2, math.log(recipe.INITIAL_TEMPERATURE), np.float32),
        }
        self.state = State(initial)
        self.parts: Parts = {"sac": self.state}
        self._update = compiler(self._update_graph)
        self._errors = compiler(self._errors_graph)

    def weights(self) -> Columns:
        return self._actor.weights(self.state["actor/weights"])

    def update(self, batch: ReplayBatch, labels: Labels, update: Update) -> dict[str, float]:
        config = self._config
        rows = self._rows(batch, labels, update.rng)
        # Where the rewards are flat, only cloning holds out against the bonus for entropy.
        cloned = self._cloning.draw(
            len(rows.valid) // config.tuned.batch_size, update, labels.imitation
        )
        rate = config.tuned.learning_rate * (1 - 0.9 * update.progress)
        rates = [
            single(0 if self._cloning.warms_up(update) else recipe.ACTOR_RATE * rate),
            single(rate),
        ]
        given = update.policy.scaling, rows
        state, metrics = self._update(
            dict(self.state), given, cloned, rates, np.array(batch.minibatches, "i4")
        )
        self.state |= to_numpy(state)
        if batch.on_errors and all(map(math.isfinite, as_floats(metrics).values())):
            batch.on_errors(self._errors(dict(self.state), *given).numpy())
        return as_floats(metrics)

    def _rows(self, batch: ReplayBatch, labels: Labels, rng: np.random.Generator) -> _Rows:
        """Its `samples` are the env's actions, until they are `_prepared`."""
        assert batch.rows.outcomes
        following, valid, discounts, _ = batch.rows.outcomes
        step_rewards = np.zeros_like(valid)
        step_rewards[valid > 0] = sum(x.weight * x.rows for x in labels.streams)
        noise = rng.standard_normal((2, len(valid), self._actor.spec.continuous), np.float32)
        seen, following = (
            shifted(self._actor.encoder.images, seen, self._config.image_shift, rng)
            for seen in (batch.rows.seen, following)
        )
        endings = np.zeros_like(discounts) + np.float32(
            sum(x.weight * x.endings for x in labels.streams)
        )
        outcomes = step_rewards, valid, discounts, endings
        return _Rows(seen, following, batch.rows.actions, *outcomes, batch.weights, *noise)

    def _update_graph(
        self, state: Tensors, given: Tensor, cloned: Tensor, rates: list[Tensor], count: Tensor
    ) -> tuple[Tensors, Metrics]:
        scaling, drawn = given
        actor = self._actor
        size = self._config.tuned.batch_size
        drawn = self._prepared(scaling, drawn)
        bounds = self._bounds(scaling)
        cloning_loss = self._cloning.on(scaling, cloned)

        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            at = i * size + tf.range(size)
            rows = gather(drawn, at)._replace(seen=gather_seen(drawn.seen, at))
            targets = self._targets(state, scaling, rows)

            def loss(weights: Tensors, critics: Tensors) -> tuple[Tensor, Metrics]:
                x = actor.features(weights, scaling, rows.seen)
                fixed_x = tf.stop_gradient(x)
                taken = self._taken(critics, damped(x, recipe.ENCODER_SHARE), rows.samples)
                error = tf.reduce_mean(rows.weights * tf.square(taken - targets))

                policy = actor.distribution(weights, fixed_x, rows.seen)
                fixed_critics = tf.stop_gradient(state["critics/weights"])
                q = self._expected(fixed_critics, policy, fixed_x, rows.noise, bounds)
                entropy = tf.stack(
                    [tf.reduce_mean(policy.discrete_entropy()), policy.total_log_std()]
                )
                bonus = tf.reduce_sum(tf.exp(state["log_temperatures"]) * entropy)
                gain = tf.reduce_mean(q) + bonus
                # Past a bound, Q has no slope to bring the mean back.
                beyond = tf.square(policy.mean - tf.clip_by_value(policy.mean, *bounds))
                extra, metrics = cloning_loss(weights, i)
                metrics |= {"policy_loss": -gain, "value_loss": error, "entropy": policy.entropy()}
                total = error - gain + tf.reduce_sum(beyond) / size + extra
                return total, metrics | {"entropies": entropy}

            networks = [under_prefix("actor/", state), under_prefix("critics/", state)]
            (new_actor, critics), metrics = step_together(
                [actor.adam, self._critics], networks, loss, rates
            )
            discrete = tf.reduce_mean(target_entropy(actor.spec, rows.seen.masks))
            wanted = tf.stack([discrete, recipe.TARGET_LOG_STD * actor.spec.continuous])
            change = recipe.TEMPERATURE_RATE * tf.clip_by_value(
                wanted - metrics.pop("entropies"), -1, 1
            )
            return {
                **with_prefix("actor/", new_actor),
                **with_prefix("critics/", critics),
                "targets": state["targets"]
                + recipe.TARGET_RATE * (critics["weights"] - state["targets"]),
                "log_temperatures": tf.clip_by_value(state["log_temperatures"] + change, -9, 2),
            }, metrics

        return repeat(step, state, count)

    def _errors_graph(self, state: Tensors, scaling: Scaling, rows: _Rows) -> Tensor:
        """Return each row's absolute TD error."""
        rows = self._prepared(scaling, rows)
        weights = self._actor.weights(state["actor/weights"])
        x = self._actor.features(weights, scaling, rows.seen)
        taken = self._taken(self._critics.weights(state["critics/weights"]), x, rows.samples)
        return tf.reduce_mean(tf.abs(taken - self._targets(state, scaling, rows)), 0)

    def _prepared(self, scaling: Scaling, rows: _Rows) -> _Rows:
        now = self._actor.prepare(scaling, Transitions(rows.seen, rows.samples))
        following = self._actor.encoder.prepare(scaling, rows.following)
        return rows._replace(seen=now.seen, following=following, samples=now.samples)

    def _bounds(self, scaling: Scaling) -> list[Tensor]:
        spec = self._actor.spec
        return [(x - scaling.action_centre) / scaling.action_scale for x in (spec.low, spec.high)]

    def _targets(self, state: Tensors, scaling: Scaling, rows: _Rows) -> Tensor:
        """Return the n-step return, which the target networks complete with a soft value."""
        actor = self._actor
        gamma = self._config.tuned.gamma
        weights = actor.weights(state["actor/weights"])
        x = actor.features(weights, scaling, rows.following)
        policy = actor.distribution(weights, x, rows.following)
        values = self._expected(state["targets"], policy, x, rows.next_noise, self._bounds(scaling))
        # Entropy counts from its target, or it would reward merely staying alive. That leaves out
        # the continuous part, which is the same in every state.
        surplus = policy.discrete_entropy() - target_entropy(actor.spec, rows.following.masks)
        values += tf.exp(state["log_temperatures"][0]) * surplus
        values = tf.where(rows.discounts > 0, values, rows.endings)
        return losses.n_step_return(rows.rewards, rows.valid, values, gamma)

    def _q(self, weights: Tensors, x: Tensor, continuous: Tensor, choices: Tensor) -> Tensor:
        """Return [2, N], given each discrete choice's weight: one-hot, or its probability."""
        x = tf.concat([x, continuous], axis=1)
        terms = tf.stack(
            [self._critic.network(OPS, under_prefix(twin, weights), x) for twin in TWINS]
        )
        return tf.reduce_sum(terms * choices if self._actor.spec.branches else terms, axis=2)

    def _taken(self, weights: Tensors, x: Tensor, samples: Tensor) -> Tensor:
        actions = self._actor.action_features(samples)
        choices = self._actor.spec.choices
        return self._q(weights, x, actions[:, choices:], actions[:, :choices])

    def _expected(
        self, flat: Tensor, policy: Distribution, x: Tensor, noise: Tensor, bounds: list[Tensor]
    ) -> Tensor:
        """Return the lower twin's Q under the policy."""
        continuous = tf.clip_by_value(policy.values(noise), *bounds)
        twins = self._q(self._critics.weights(flat), x, continuous, policy.probabilities())
        return tf.minimum(*tf.unstack(twins))


def target_entropy(spec: ActionSpec, masks: Tensor) -> Tensor:
    """Return [N]: a share of the greatest entropy that each row's allowed choices can have."""
    counts = (tf.reduce_sum(masks[:, at], axis=1) for at in spec.branch_columns())
    return recipe.TARGET_ENTROPY_SHARE * sum(
        (tf.math.log(tf.maximum(n, 1)) for n in counts), tf.zeros(())
    )
