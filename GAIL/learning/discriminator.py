"""The discriminator, whose opinion of a row is the agent's reward."""

import math

import numpy as np

from GAIL.arrays import Array, Columns, take, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.demonstrations import termination_rate
from GAIL.data.memory import GAILMem
from GAIL.learning import losses
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, repeat, tf, to_numpy
from GAIL.learning.batches import network_inputs, padded
from GAIL.learning.distributions import action_features, as_samples
from GAIL.learning.encoder import Encoder
from GAIL.learning.experts import Experts
from GAIL.learning.networks import initial_layers, mlp
from GAIL.learning.optimizer import Adam
from GAIL.learning.pictures import shifted
from GAIL.runs.policy_file import PolicyData, Scaling

METRICS = ("disc_loss", "expert_accuracy", "agent_accuracy", "gradient_penalty")
FINAL_RATE = 0.3
"""The share of its learning rate that is left at the end of a run."""

RARE_TERMINATION = 0.001
"""Termination rates well below this count as alike."""
ABSORBING_GAIN, ABSORBING_LIMIT = 15.0, 1.0
RATE_MEMORY = 10_000
"""The steps over which the agent's termination rate is averaged."""

View = tuple[Scaling, Tensors]


def absorbing_margin(expert_rate: float, agent_rate: float) -> float:
    """Say by how much the absorbing state's logit exceeds that of the agent's average row.

    The absorbing state is a single point, so its best logit needs no network: it is the log of how
    much more often the expert terminates. The gain lets a gap of a few percent tell.
    """
    ratio = (expert_rate + RARE_TERMINATION) / (agent_rate + RARE_TERMINATION)
    return min(max(ABSORBING_GAIN * math.log(ratio), -ABSORBING_LIMIT), ABSORBING_LIMIT)


class Discriminator:
    """Tells expert rows from agent rows. A logit above 0 means that a row looks expert.

    It sees them through the policy's encoder, which it does not train: free to, it would learn
    the few expert frames by heart.
    """

    def __init__(self, encoder: Encoder, experts: Experts, config: Config) -> None:
        self._encoder, self._experts, self._config = encoder, experts, config
        self._spaces, self._sees_actions = (
            encoder.spaces,
            experts.has_actions and not config.states_only,
        )
        action = self._spaces.action
        size = encoder.size + (action.choices + action.continuous if self._sees_actions else 0)
        rng = np.random.default_rng([config.seed, 1])
        self._adam = Adam(initial_layers([size, *config.disc_hidden, 1], 1.0, rng))
        self.state: Columns = with_prefix("network/", self._adam.initial)
        self.state["termination_rate"] = np.zeros(())
        self._train = compiled(self._train_graph, encoder.xla)
        self._logits = compiled(self._logits_graph, encoder.xla)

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
        return absorbing_margin(self._experts.termination_rate, rate)

    def update(
        self, agent: Columns, policy: PolicyData, rng: np.random.Generator, steps: range
    ) -> dict[str, float]:
        """Train on `rows_per_update` agent rows, and as many of the expert's."""
        expert = self._experts.sample(self.rows_per_update, rng)
        agent = network_inputs(self._spaces, agent)
        agent = shifted(self._encoder.pictures, agent, self._config.image_shift, rng)
        mix = rng.random((self._config.disc_steps, self._config.batch_size, 1), np.float32)
        fall = (1 - FINAL_RATE) * steps.start / self._config.steps
        rate = np.array(self._config.disc_learning_rate * (1 - fall), np.float32)
        network = under_prefix("network/", self.state)
        network, metrics = to_numpy(self._train(network, _view(policy), expert, agent, mix, rate))
        self.state = self.state | with_prefix("network/", network)
        return {name: float(value) for name, value in metrics.items()}

    def judge(self, rows: Columns, policy: PolicyData, size: int) -> Array:
        """Return each row's logit, working on `size` rows at a time."""
        inputs, weights = network_inputs(self._spaces, rows), self.state["network/weights"]
        count = len(inputs["actions"])
        chunks = (padded(take(inputs, slice(i, i + size)), size) for i in range(0, count, size))
        return np.concatenate([self._logits(weights, _view(policy), c) for c in chunks])[:count]

    def _logits_graph(self, weights: Tensor, view: View, rows: Tensors) -> Tensor:
        return mlp(self._adam.weights(weights), self._inputs(view, rows))[:, 0]

    def _inputs(self, view: View, rows: Tensors) -> Tensor:
        (scaling, weights), spec = view, self._spaces.action
        parts = [self._encoder.features(weights, scaling, self._encoder.prepare(scaling, rows))]
        if self._sees_actions:
            parts.append(action_features(spec, as_samples(spec, scaling, rows["actions"])))
        return tf.concat(parts, axis=1)

    def _train_graph(
        self,
        network: Tensors,
        view: View,
        expert: Tensors,
        agent: Tensors,
        mix: Tensor,
        rate: Tensor,
    ) -> tuple[Tensors, Metrics]:
        config = self._config
        experts, agents = (
            tf.reshape(self._inputs(view, rows), [*mix.shape[:2], -1]) for rows in (expert, agent)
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


def _view(policy: PolicyData) -> View:
    return policy.scaling, {k: w for k, w in policy.weights.items() if k.startswith("encoder/")}
