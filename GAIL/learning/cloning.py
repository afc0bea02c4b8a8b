"""Behavioural cloning: the actor learns the expert's actions, and no env is stepped."""

import dataclasses

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.memory import GAILMem
from GAIL.learning.actor import MAX_GRADIENT_NORM, prepared
from GAIL.learning.backend import Metrics, Tensor, Tensors, compiled, gather, repeat, tf, to_numpy
from GAIL.learning.batches import minibatch_order, padded
from GAIL.learning.distributions import ActionDistribution
from GAIL.learning.encoder import Encoder
from GAIL.learning.experts import Experts
from GAIL.learning.optimizer import Adam
from GAIL.runs.policy_file import PolicyData, Scaling

RATE = 2.0
"""As a multiple of PPO's learning rate, since no data has to be collected by this policy."""


class Cloning:
    """A round draws as many expert rows as PPO would collect, and passes over them as often."""

    def __init__(
        self, start: PolicyData, encoder: Encoder, experts: Experts, config: Config
    ) -> None:
        self._start, self._encoder, self._experts, self._config = start, encoder, experts, config
        self._scaling = start.scaling
        self._adam = Adam(start.weights, MAX_GRADIENT_NORM)
        self._actor = self._adam.initial
        self._update = compiled(self._update_graph, encoder.xla)

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        config = self._config
        rng = np.random.default_rng([config.seed, 4, steps.start])
        self._experts.follow(self.policy(), rng)
        rows = self._experts.sample(len(steps), rng, in_runs=True)
        rows, order = padded(rows, config.round_steps), minibatch_order(config, len(steps), rng)
        rate = np.array(RATE * config.learning_rate * (1 - steps.start / config.steps), np.float32)
        self._actor, metrics = to_numpy(
            self._update(self._actor, self._scaling, rows, *order, rate)
        )
        return {name: float(value) for name, value in metrics.items()}

    def policy(self) -> PolicyData:
        weights = self._adam.weights(self._actor["weights"])
        return dataclasses.replace(self._start, scaling=self._scaling, weights=weights)

    result = policy

    def state(self) -> Columns:
        return with_prefix("scaling/", self._scaling._asdict()) | with_prefix("actor/", self._actor)

    def experience(self) -> Columns:
        return {}

    def restore(self, state: Columns, experience: Columns) -> None:
        self._scaling = Scaling(**under_prefix("scaling/", state))
        self._actor = under_prefix("actor/", state)

    def _update_graph(
        self,
        actor: Tensors,
        scaling: Scaling,
        rows: Tensors,
        order: Tensor,
        count: Tensor,
        rate: Tensor,
    ) -> tuple[Tensors, Metrics]:
        expert = prepared(self._encoder, scaling, rows)

        def step(actor: Tensors, i: Tensor) -> tuple[Tensors, Metrics]:
            batch = gather(expert, tf.gather(order, i))

            def loss(weights: Tensors) -> tuple[Tensor, Metrics]:
                x, spec = self._encoder.features(weights, scaling, batch), self._start.spaces.action
                policy = ActionDistribution(spec, weights, x, batch["action_masks"])
                value = -tf.reduce_mean(policy.log_prob(batch["samples"]))
                return value, {"bc_loss": value, "entropy": policy.entropy()}

            return self._adam.step(actor, loss, rate)

        return repeat(step, actor, count, ("bc_loss", "entropy"))
