"""Soft actor-critic with twin Q networks, for continuous, discrete and hybrid actions."""

import math
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.learning import actor, returns
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, gather, repeat, tf, to_numpy
from GAIL.learning.distributions import ActionDistribution, action_features
from GAIL.learning.encoder import Encoder
from GAIL.learning.networks import initial_layers, mlp
from GAIL.learning.optimizer import Adam, step_together
from GAIL.runs.policy_file import PolicyData, Scaling
from GAIL.spaces import ActionSpec

TWINS = ("a/", "b/")
TARGET_RATE = 0.01
"""How far the target networks move towards the critics in each update."""
TARGET_LOG_STD, TARGET_ENTROPY_SHARE = -2.0, 0.2
"""The temperatures steer towards this spread, and this share of each branch's greatest entropy."""
INITIAL_TEMPERATURE, TEMPERATURE_RATE = 0.1, 3e-3
METRICS = ("policy_loss", "value_loss", "bc_loss", "entropy")
ENCODER_SHARE = 0.1
"""How much of the critics' gradient reaches the encoder, where it would drown out cloning's."""
ACTOR_RATE = 0.3
"""As a share of the critics' learning rate. A faster actor runs after their errors."""


class Batch(NamedTuple):
    """The agent's rows for many updates."""

    rows: Tensors
    following: Tensors
    """The observation after each row's n steps."""
    outcomes: Tensors
    """The rewards of those steps and how they ended, importance weights, and noise."""


class SAC:
    """The critics take continuous values as input, and give a term of Q for each discrete choice.

    So the expectation over discrete actions is exact, and only continuous ones are sampled.
    """

    def __init__(self, start: PolicyData, encoder: Encoder, config: Config) -> None:
        self._spaces, self._encoder, self._config = start.spaces, encoder, config
        spec = start.spaces.action
        sizes = [encoder.size + spec.continuous, *config.hidden, spec.choices or 1]
        rng, critics = np.random.default_rng([config.seed, 3]), Columns()
        for twin in TWINS:
            critics |= with_prefix(twin, initial_layers(sizes, 0.1, rng))
        self._actor, self._critics = Adam(start.weights, actor.MAX_GRADIENT_NORM), Adam(critics)
        self.state: Columns = {
            **with_prefix("actor/", self._actor.initial),
            **with_prefix("critics/", self._critics.initial),
            "targets": self._critics.initial["weights"],
            "log_temperatures": np.full(2, math.log(INITIAL_TEMPERATURE), np.float32),
        }
        self._update = compiled(self._update_graph, encoder.xla)
        self._errors = compiled(self._errors_graph, encoder.xla)

    def weights(self) -> Columns:
        return self._actor.weights(self.state["actor/weights"])

    def update(
        self, scaling: Scaling, agent: Batch, expert: Columns | None, scalars: Columns
    ) -> dict[str, float]:
        """Take `scalars["count"]` steps, each on the next minibatch of `agent` and of `expert`."""
        self.state, metrics = to_numpy(self._update(self.state, scaling, agent, expert, scalars))
        return {name: float(value) for name, value in metrics.items()}

    def errors(self, scaling: Scaling, agent: Batch, scalars: Columns) -> Array:
        """Return each row's absolute TD error."""
        return np.asarray(self._errors(self.state, scaling, agent, scalars))

    def _update_graph(
        self,
        state: Tensors,
        scaling: Scaling,
        agent: Batch,
        expert: Tensors | None,
        scalars: Tensors,
    ) -> tuple[Tensors, Metrics]:
        spec, encoder, size = self._spaces.action, self._encoder, self._config.batch_size
        parts, bounds = self._prepared(scaling, agent), self._bounds(scaling)
        experts = actor.prepared(encoder, scaling, expert) if expert else None

        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            batch = Batch(*(gather(part, i * size + tf.range(size)) for part in parts))
            targets = self._targets(state, scaling, batch, scalars)

            def loss(weights: Tensors, critics: Tensors) -> tuple[Tensor, Metrics]:
                x = encoder.features(weights, scaling, batch.rows)
                fixed_x = tf.stop_gradient(x)
                taken = self._taken(critics, fixed_x + ENCODER_SHARE * (x - fixed_x), batch.rows)
                error = tf.reduce_mean(batch.outcomes["weights"] * tf.square(taken - targets))

                policy = ActionDistribution(spec, weights, fixed_x, batch.rows["action_masks"])
                fixed_critics = tf.stop_gradient(state["critics/weights"])
                q = self._expected(fixed_critics, policy, fixed_x, batch.outcomes["noise"], bounds)
                entropies = tf.stack(
                    [tf.reduce_mean(policy.discrete_entropy()), tf.reduce_sum(policy.log_std)]
                )
                gain = tf.reduce_mean(q) + tf.reduce_sum(
                    tf.exp(state["log_temperatures"]) * entropies
                )
                # Past a bound, Q has no slope to bring the mean back.
                beyond = tf.square(policy.mean - tf.clip_by_value(policy.mean, *bounds))
                cloning = actor.cloning_loss(encoder, weights, scaling, experts, i)
                total = error - gain + tf.reduce_sum(beyond) / size + scalars["bc_weight"] * cloning
                values = (-gain, error, cloning, policy.entropy())
                return total, dict(zip(METRICS, values, strict=True)) | {"entropies": entropies}

            networks = [under_prefix("actor/", state), under_prefix("critics/", state)]
            (new_actor, critics), metrics = step_together(
                [self._actor, self._critics],
                networks,
                loss,
                [ACTOR_RATE * scalars["rate"], scalars["rate"]],
            )
            discrete = tf.reduce_mean(target_entropy(spec, batch.rows["action_masks"]))
            wanted = tf.stack([discrete, TARGET_LOG_STD * spec.continuous])
            shortfall = tf.clip_by_value(wanted - metrics["entropies"], -1, 1)
            return {
                **with_prefix("actor/", new_actor),
                **with_prefix("critics/", critics),
                "targets": state["targets"] + TARGET_RATE * (critics["weights"] - state["targets"]),
                "log_temperatures": tf.clip_by_value(
                    state["log_temperatures"] + TEMPERATURE_RATE * shortfall, -9, 2
                ),
            }, metrics

        return repeat(step, state, scalars["count"], METRICS)

    def _errors_graph(
        self, state: Tensors, scaling: Scaling, agent: Batch, scalars: Tensors
    ) -> Tensor:
        batch = self._prepared(scaling, agent)
        x = self._encoder.features(self._actor.weights(state["actor/weights"]), scaling, batch.rows)
        taken = self._taken(self._critics.weights(state["critics/weights"]), x, batch.rows)
        return tf.reduce_mean(tf.abs(taken - self._targets(state, scaling, batch, scalars)), 0)

    def _prepared(self, scaling: Scaling, agent: Batch) -> Batch:
        following = self._encoder.prepare(scaling, agent.following)
        following["action_masks"] = agent.following["action_masks"]
        return Batch(actor.prepared(self._encoder, scaling, agent.rows), following, agent.outcomes)

    def _bounds(self, scaling: Scaling) -> list[Tensor]:
        spec = self._spaces.action
        return [
            (bound - scaling.action_centre) / scaling.action_scale
            for bound in (spec.low, spec.high)
        ]

    def _targets(self, state: Tensors, scaling: Scaling, batch: Batch, scalars: Tensors) -> Tensor:
        """Return the n-step return, which the target networks complete with a soft value."""
        gamma, (_, following, outcomes) = self._config.gamma, batch
        weights = self._actor.weights(state["actor/weights"])
        x, bounds = self._encoder.features(weights, scaling, following), self._bounds(scaling)
        policy = ActionDistribution(self._spaces.action, weights, x, following["action_masks"])
        values = self._expected(state["targets"], policy, x, outcomes["next_noise"], bounds)
        # Entropy counts from its target, or it would pay for merely staying alive. That leaves out
        # the continuous part, which is the same in every state.
        values += tf.exp(state["log_temperatures"][0]) * (
            policy.discrete_entropy()
            - target_entropy(self._spaces.action, following["action_masks"])
        )
        values = tf.where(
            outcomes["terminated"],
            returns.absorbing_value(scalars["absorbing_reward"], gamma),
            values,
        )
        return returns.n_step_return(outcomes["rewards"], outcomes["real"], values, gamma)

    def _q(self, weights: Tensors, x: Tensor, continuous: Tensor, choices: Tensor) -> Tensor:
        """Return [2, N], given each discrete choice's weight: one-hot, or its probability."""
        inputs = tf.concat([x, continuous], axis=1)
        terms = tf.stack(
            [mlp(under_prefix(twin, weights), inputs, _normalised_relu) for twin in TWINS]
        )
        return tf.reduce_sum(terms * choices if self._spaces.action.branches else terms, axis=2)

    def _taken(self, weights: Tensors, x: Tensor, batch: Tensors) -> Tensor:
        spec = self._spaces.action
        actions = action_features(spec, batch["samples"])
        return self._q(weights, x, actions[:, spec.choices :], actions[:, : spec.choices])

    def _expected(
        self,
        flat: Tensor,
        policy: ActionDistribution,
        x: Tensor,
        noise: Tensor,
        bounds: list[Tensor],
    ) -> Tensor:
        """Return the lower twin's Q under the policy."""
        continuous = tf.clip_by_value(policy.mean + tf.exp(policy.log_std) * noise, *bounds)
        chances = tf.exp(tf.concat(policy.branch_log_probs, 1)) if policy.branch_log_probs else None
        return tf.minimum(*tf.unstack(self._q(self._critics.weights(flat), x, continuous, chances)))


def target_entropy(spec: ActionSpec, masks: Tensor) -> Tensor:
    """Return [N]: a share of the greatest entropy that each row's allowed choices can have."""
    counts = (tf.reduce_sum(masks[:, at], axis=1) for at in spec.branch_columns())
    return TARGET_ENTROPY_SHARE * sum((tf.math.log(tf.maximum(n, 1)) for n in counts), tf.zeros(()))


def _normalised_relu(x: Tensor) -> Tensor:
    """Keeps Q bounded for actions that were never tried."""
    return tf.nn.relu(x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), 1, keepdims=True) + 1e-5))
