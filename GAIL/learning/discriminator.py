"""The discriminator, whose opinion of a row is the agent's reward."""

import math

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations, termination_rate
from GAIL.data.memory import GAILMem
from GAIL.learning import losses
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, repeat, tf, to_numpy
from GAIL.learning.batches import network_inputs, padded
from GAIL.learning.distributions import action_features, as_samples
from GAIL.learning.networks import feature_size, features, initial_layers, mlp
from GAIL.learning.optimizer import Adam
from GAIL.runs.policy_file import Scaling
from GAIL.spaces import Spaces

METRICS = ("disc_loss", "expert_accuracy", "agent_accuracy", "gradient_penalty")
FINAL_RATE = 0.3
"""The share of its learning rate that is left at the end of a run."""

RARE_TERMINATION = 0.001
"""Termination rates well below this count as alike."""
ABSORBING_GAIN, ABSORBING_LIMIT = 15.0, 1.0
RATE_MEMORY = 10_000
"""The steps over which the agent's termination rate is averaged."""


def absorbing_margin(expert_rate: float, agent_rate: float) -> float:
    """Say by how much the absorbing state's logit exceeds that of the agent's average row.

    The absorbing state is a single point, so its best logit needs no network: it is the log of how
    much more often the expert terminates. The gain lets a gap of a few percent tell.
    """
    ratio = (expert_rate + RARE_TERMINATION) / (agent_rate + RARE_TERMINATION)
    return min(max(ABSORBING_GAIN * math.log(ratio), -ABSORBING_LIMIT), ABSORBING_LIMIT)


class Discriminator:
    """Tells expert rows from agent rows. A logit above 0 means that a row looks expert."""

    def __init__(self, spaces: Spaces, demos: Demonstrations, config: Config) -> None:
        self._spaces, self._demos, self._config = spaces, demos, config
        self._sees_actions = demos.has_actions and not config.states_only
        size = feature_size(spaces.observation)
        size += spaces.action.choices + spaces.action.continuous if self._sees_actions else 0
        rng = np.random.default_rng([config.seed, 1])
        self._adam = Adam(initial_layers([size, *config.disc_hidden, 1], 1.0, rng))
        self.state: Columns = with_prefix("network/", self._adam.initial)
        self.state["termination_rate"] = np.zeros(())
        self._train, self._logits = compiled(self._train_graph), compiled(self.logits)

    @property
    def rows_per_update(self) -> int:
        return self._config.disc_steps * self._config.batch_size

    def watch(self, rollout: GAILMem, steps: range) -> float:
        """Note how often the agent terminates, and return the absorbing state's margin."""
        old, weight = (
            self.state["termination_rate"],
            min(len(steps) / min(steps.stop, RATE_MEMORY), 1),
        )
        rate = float(old + weight * (termination_rate(rollout) - old))
        self.state = self.state | {"termination_rate": np.array(rate)}
        return absorbing_margin(self._demos.termination_rate, rate)

    def update(
        self, agent: Columns, scaling: Scaling, rng: np.random.Generator, steps: range
    ) -> dict[str, float]:
        """Train on `rows_per_update` agent rows, and as many of the expert's."""
        expert = self._demos.rows.sample(self.rows_per_update, rng)
        sides = (network_inputs(self._spaces, rows) for rows in (expert, agent))
        mix = rng.random((self._config.disc_steps, self._config.batch_size, 1), np.float32)
        fall = (1 - FINAL_RATE) * steps.start / self._config.steps
        rate = np.array(self._config.disc_learning_rate * (1 - fall), np.float32)
        network = under_prefix("network/", self.state)
        network, metrics = to_numpy(self._train(network, scaling, *sides, mix, rate))
        self.state = self.state | with_prefix("network/", network)
        return {name: float(value) for name, value in metrics.items()}

    def judge(self, rows: Columns, scaling: Scaling, size: int) -> Array:
        """Return each row's logit. `size` is the most rows that will ever be given."""
        inputs = padded(network_inputs(self._spaces, rows), size)
        logits = self._logits(self.state["network/weights"], scaling, inputs).numpy()
        return np.asarray(logits[: len(rows["actions"])])

    def logits(self, weights: Tensor, scaling: Scaling, rows: Tensors) -> Tensor:
        return mlp(self._adam.weights(weights), self._inputs(scaling, rows))[:, 0]

    def _inputs(self, scaling: Scaling, rows: Tensors) -> Tensor:
        spec, parts = self._spaces.action, [features(self._spaces.observation, scaling, rows)]
        if self._sees_actions:
            parts.append(action_features(spec, as_samples(spec, scaling, rows["actions"])))
        return tf.concat(parts, axis=1)

    def _train_graph(
        self,
        network: Tensors,
        scaling: Scaling,
        expert: Tensors,
        agent: Tensors,
        mix: Tensor,
        rate: Tensor,
    ) -> tuple[Tensors, Metrics]:
        config = self._config
        experts, agents = (
            tf.reshape(self._inputs(scaling, rows), [*mix.shape[:2], -1])
            for rows in (expert, agent)
        )
        both, between = tf.concat([experts, agents], axis=1), agents + mix * (experts - agents)

        def step(network: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                logits = mlp(weights, tf.gather(both, i))
                value, metrics = losses.classification_loss(*tf.split(logits, 2))
                penalty = losses.gradient_penalty(lambda x: mlp(weights, x), tf.gather(between, i))
                return value + config.gradient_penalty * penalty, metrics | {
                    "gradient_penalty": penalty
                }

            return self._adam.step(network, loss, rate)

        return repeat(step, network, config.disc_steps, METRICS)
