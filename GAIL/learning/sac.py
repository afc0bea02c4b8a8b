"""Soft actor-critic with twin Q networks, for continuous, discrete and hybrid actions."""

import math

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.learning import actor, returns
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, gather, repeat, tf, to_numpy
from GAIL.learning.distributions import ActionDistribution, action_features
from GAIL.learning.networks import feature_size, features, initial_layers, mlp
from GAIL.learning.optimizer import Adam
from GAIL.runs.policy_file import PolicyData, Scaling

TWINS = ("a/", "b/")
TARGET_RATE = 0.01
"""How far the target networks move towards the critics in each update."""
TARGET_LOG_STD, TARGET_ENTROPY_SHARE = -2.0, 0.2
"""The temperatures steer towards this spread, and this share of each branch's greatest entropy."""
INITIAL_TEMPERATURE, TEMPERATURE_RATE = 0.1, 3e-3
METRICS = ("policy_loss", "value_loss", "bc_loss", "entropy")


class SAC:
    """The critics take continuous values as input, and give a term of Q for each discrete choice.

    So the expectation over discrete actions is exact, and only continuous ones are sampled.
    """

    def __init__(self, start: PolicyData, config: Config) -> None:
        self._spaces, self._config, spec = start.spaces, config, start.spaces.action
        sizes = [
            feature_size(start.spaces.observation) + spec.continuous,
            *config.hidden,
            spec.choices or 1,
        ]
        rng, critics = np.random.default_rng([config.seed, 3]), {}
        for twin in TWINS:
            critics |= with_prefix(twin, initial_layers(sizes, 0.1, rng))
        self._actor, self._critics = Adam(start.weights, actor.MAX_GRADIENT_NORM), Adam(critics)
        discrete = TARGET_ENTROPY_SHARE * sum(map(math.log, spec.branches))
        self._target_entropy = np.array([discrete, TARGET_LOG_STD * spec.continuous], np.float32)
        self.state: Columns = {
            **with_prefix("actor/", self._actor.initial),
            **with_prefix("critics/", self._critics.initial),
            "targets": self._critics.initial["weights"],
            "log_temperatures": np.full(2, math.log(INITIAL_TEMPERATURE), np.float32),
        }
        self._update, self._errors = compiled(self._update_graph), compiled(self._errors_graph)

    def weights(self) -> Columns:
        return self._actor.weights(self.state["actor/weights"])

    def update(
        self, scaling: Scaling, agent: dict[str, Columns], expert: Columns | None, scalars: Columns
    ) -> dict[str, float]:
        """Take `scalars["count"]` steps, each on the next minibatch of `agent` and of `expert`."""
        self.state, metrics = to_numpy(self._update(self.state, scaling, agent, expert, scalars))
        return {name: float(value) for name, value in metrics.items()}

    def errors(self, scaling: Scaling, agent: dict[str, Columns], scalars: Columns) -> Array:
        """Return each row's absolute TD error."""
        return np.asarray(self._errors(self.state, scaling, agent, scalars))

    def _update_graph(
        self,
        state: Tensors,
        scaling: Scaling,
        agent: dict[str, Tensors],
        expert: Tensors | None,
        scalars: Tensors,
    ) -> tuple[Tensors, Metrics]:
        spec, size = self._spaces.action, self._config.batch_size
        rows, bounds = self._prepared(scaling, agent), self._bounds(scaling)
        experts = actor.expert_batch(self._spaces, scaling, expert) if expert else None

        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            batch = gather(rows, i * size + tf.range(size))
            targets = self._targets(state, batch, bounds, scalars)

            def critic_loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                loss = tf.reduce_mean(
                    batch["weights"] * tf.square(self._taken(weights, batch) - targets)
                )
                return loss, {"value_loss": loss}

            critics, metrics = self._critics.step(
                under_prefix("critics/", state), critic_loss, scalars["rate"]
            )

            def actor_loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                policy = actor.policy_for(spec, weights, batch)
                q = self._expected(
                    critics["weights"], policy, batch["features"], batch["noise"], bounds
                )
                entropies = tf.stack(
                    [tf.reduce_mean(policy.discrete_entropy()), tf.reduce_sum(policy.log_std)]
                )
                loss = -tf.reduce_mean(q) - tf.reduce_sum(
                    tf.exp(state["log_temperatures"]) * entropies
                )
                cloning = actor.cloning_loss(spec, weights, experts, i)
                # Past a bound, Q has no slope to bring the mean back.
                beyond = (
                    tf.reduce_sum(tf.square(policy.mean - tf.clip_by_value(policy.mean, *bounds)))
                    / size
                )
                values = {
                    "policy_loss": loss,
                    "bc_loss": cloning,
                    "entropy": policy.entropy(),
                    "parts": entropies,
                }
                return loss + beyond + scalars["bc_weight"] * cloning, values

            new_actor, more = self._actor.step(
                under_prefix("actor/", state), actor_loss, scalars["rate"]
            )
            shortfall = tf.clip_by_value(self._target_entropy - more["parts"], -1, 1)
            return {
                **with_prefix("actor/", new_actor),
                **with_prefix("critics/", critics),
                "targets": state["targets"] + TARGET_RATE * (critics["weights"] - state["targets"]),
                "log_temperatures": tf.clip_by_value(
                    state["log_temperatures"] + TEMPERATURE_RATE * shortfall, -9, 2
                ),
            }, metrics | more

        return repeat(step, state, scalars["count"], METRICS)

    def _errors_graph(
        self, state: Tensors, scaling: Scaling, agent: dict[str, Tensors], scalars: Tensors
    ) -> Tensor:
        rows = self._prepared(scaling, agent)
        taken = self._taken(self._critics.weights(state["critics/weights"]), rows)
        return tf.reduce_mean(
            tf.abs(taken - self._targets(state, rows, self._bounds(scaling), scalars)), 0
        )

    def _prepared(self, scaling: Scaling, agent: dict[str, Tensors]) -> Tensors:
        rows, following = agent["rows"], agent["following"]
        return {
            **agent["outcomes"],
            **actor.expert_batch(self._spaces, scaling, rows),
            "next_features": features(self._spaces.observation, scaling, following),
            "next_masks": following["action_masks"],
        }

    def _bounds(self, scaling: Scaling) -> list[Tensor]:
        spec = self._spaces.action
        return [
            (bound - scaling.action_centre) / scaling.action_scale
            for bound in (spec.low, spec.high)
        ]

    def _targets(
        self, state: Tensors, batch: Tensors, bounds: list[Tensor], scalars: Tensors
    ) -> Tensor:
        """Return the n-step return, which the target networks complete with a soft value."""
        gamma, x = self._config.gamma, batch["next_features"]
        weights = self._actor.weights(state["actor/weights"])
        policy = ActionDistribution(self._spaces.action, weights, x, batch["next_masks"])
        values = self._expected(state["targets"], policy, x, batch["next_noise"], bounds)
        # Entropy counts from its target, or it would pay for merely staying alive. That leaves out
        # the continuous part, which is the same in every state.
        values += tf.exp(state["log_temperatures"][0]) * (
            policy.discrete_entropy() - self._target_entropy[0]
        )
        values = tf.where(
            batch["terminated"], returns.absorbing_value(scalars["absorbing_reward"], gamma), values
        )
        return returns.n_step_return(batch["rewards"], batch["real"], values, gamma)

    def _q(self, weights: Tensors, x: Tensor, continuous: Tensor, choices: Tensor) -> Tensor:
        """Return [2, N], given each discrete choice's weight: one-hot, or its probability."""
        inputs = tf.concat([x, continuous], axis=1)
        terms = tf.stack([mlp(under_prefix(twin, weights), inputs, tf.nn.relu) for twin in TWINS])
        return tf.reduce_sum(terms * choices if self._spaces.action.branches else terms, axis=2)

    def _taken(self, weights: Tensors, batch: Tensors) -> Tensor:
        spec = self._spaces.action
        actions = action_features(spec, batch["samples"])
        return self._q(
            weights, batch["features"], actions[:, spec.choices :], actions[:, : spec.choices]
        )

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
