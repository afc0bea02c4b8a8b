"""The discriminator, whose opinion of a row is the agent's reward."""

from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations, termination_rate
from GAIL.data.memory import GAILMem
from GAIL.knobs import X
from GAIL.learning import losses
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, repeat, tf, to_numpy
from GAIL.learning.batches import network_inputs, padded
from GAIL.learning.distributions import action_features, as_samples
from GAIL.learning.networks import feature_size, features, initial_layers, mlp
from GAIL.learning.optimizer import Adam
from GAIL.runs.policy_file import Scaling
from GAIL.spaces import Spaces

ABSORBING_ROWS = X("absrows", 10)
"""A terminated episode counts as going on for this many rows in the absorbing state."""
METRICS = ("disc_loss", "expert_accuracy", "agent_accuracy", "gradient_penalty")
ACT = {"tanh": tf.tanh, "relu": tf.nn.relu}[X("dact", "tanh")]


class Rewards(NamedTuple):
    """A reward for each row of a rollout, and for each step after a termination."""

    rows: Array
    absorbing: float


class Discriminator:
    """Tells expert rows from agent rows. Its last input marks the absorbing state."""

    def __init__(self, spaces: Spaces, demos: Demonstrations, config: Config) -> None:
        self._spaces, self._demos, self._config = spaces, demos, config
        self._sees_actions = demos.has_actions and not config.states_only
        size = feature_size(spaces.observation) + 1
        size += spaces.action.choices + spaces.action.continuous if self._sees_actions else 0
        self._absorbing = np.eye(1, size, size - 1, np.float32) * X("flag", 1)
        rng = np.random.default_rng([config.seed, 1])
        self._adam = Adam(
            initial_layers([size, *X("dhidden", config.hidden), 1], X("dgain", 1.0), rng)
        )
        self.state: Columns = self._adam.initial
        self._train, self._score = compiled(self._train_graph), compiled(self._score_graph)
        self._old = []

    def update(
        self, rollout: GAILMem, scaling: Scaling, rng: np.random.Generator, progress: float
    ) -> dict[str, float]:
        """Train on batches that are half expert rows and half the rollout's."""
        shape = (self._config.disc_steps, self._config.batch_size)
        sides = []
        self._old.append(rollout)
        self._old = self._old[-X("replay", 1) :]
        if len(self._old) > 1:
            rollout = GAILMem.join(
                [rollout]
                + [self._old[i] for i in rng.integers(len(self._old), size=X("replay_n", 3))]
            )
        for memory, rate in (
            (self._demos.rows, self._demos.termination_rate),
            (rollout, termination_rate(rollout)),
        ):
            rows = network_inputs(self._spaces, memory.sample(shape[0] * shape[1], rng))
            share = 0 if X("closed") else ABSORBING_ROWS * rate / (1 + ABSORBING_ROWS * rate)
            sides.append(rows | {"absorbed": rng.random((*shape, 1), np.float32) < share})
        mix = rng.random((*shape, 1), np.float32)
        rate = np.array(self._config.disc_learning_rate * (1 - X("danneal", 0) * progress), "f4")
        self.state, metrics = to_numpy(self._train(self.state, scaling, *sides, mix, rate))
        return {name: float(value) for name, value in metrics.items()}

    def rewards(self, rollout: GAILMem, scaling: Scaling) -> Rewards:
        rows = padded(network_inputs(self._spaces, rollout.columns()), self._config.round_steps)
        rewards = self._score(self.state["weights"], scaling, rows).numpy()
        if X("closed"):
            self._rate = getattr(
                self, "_rate", termination_rate(rollout)
            ) * 0.8 + 0.2 * termination_rate(rollout)
            e, a = (
                ABSORBING_ROWS * r / (1 + ABSORBING_ROWS * r) + X("closed")
                for r in (self._demos.termination_rate, self._rate)
            )
            rewards[-1] = np.log(e / a) + X("absmean", 0) * rewards[:-1].mean()
        return Rewards(rewards[: len(rollout)], float(rewards[-1]))

    def _inputs(self, scaling: Scaling, rows: Tensors) -> Tensor:
        spec, parts = self._spaces.action, [features(self._spaces.observation, scaling, rows)]
        if self._sees_actions:
            parts.append(
                X("ascale", 1.0) * action_features(spec, as_samples(spec, scaling, rows["actions"]))
            )
        return tf.pad(tf.concat(parts, axis=1), [[0, 0], [0, 1]])

    def _score_graph(self, weights: Tensor, scaling: Scaling, rows: Tensors) -> Tensor:
        inputs = tf.concat([self._inputs(scaling, rows), self._absorbing], axis=0)
        logits = mlp(self._adam.weights(weights), inputs, ACT)[:, 0]
        return losses.imitation_reward(logits, self._config.reward)

    def _train_graph(
        self,
        state: Tensors,
        scaling: Scaling,
        expert: Tensors,
        agent: Tensors,
        mix: Tensor,
        rate: Tensor,
    ) -> tuple[Tensors, Metrics]:
        config = self._config

        def batches(rows: Tensors) -> Tensor:
            inputs = tf.reshape(self._inputs(scaling, rows), [*mix.shape[:2], -1])
            return tf.where(rows["absorbed"], self._absorbing, inputs)

        experts, agents = batches(expert), batches(agent)
        both = tf.concat([experts, agents], axis=1)
        between = (agents + mix * (experts - agents))[:, : X("gprows", 256)]

        def step(state: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                logits = mlp(weights, tf.gather(both, i), ACT)
                value, metrics = losses.classification_loss(*tf.split(logits, 2))
                penalty = losses.gradient_penalty(
                    lambda x: mlp(weights, x, ACT), tf.gather(between, i)
                )
                metrics["gradient_penalty"] = penalty
                return value + config.gradient_penalty * penalty, metrics

            return self._adam.step(state, loss, rate, X("dwd", 0.0))

        return repeat(step, state, config.disc_steps, METRICS)
