"""GAIL: a discriminator supplies the rewards, and an actor-critic learns from them."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from GAIL.arrays import Columns, take, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.memory import GAILMem
from GAIL.learning.averaging import averaged, restored, state_of
from GAIL.learning.discriminator import Discriminator
from GAIL.learning.encoder import Encoder
from GAIL.learning.experts import Experts
from GAIL.learning.ppo import PPO
from GAIL.learning.rewards import Rewards, imitation_rewards, weighted
from GAIL.learning.scaling import follow_states
from GAIL.learning.transitions import Transitions
from GAIL.runs.policy_file import PolicyData


class Gail:
    """Without a discriminator, and with a weight on the env's reward, this is plain PPO."""

    def __init__(
        self, start: PolicyData, encoder: Encoder, experts: Experts | None, config: Config
    ) -> None:
        self._average, self._encoder, self._experts, self._config = start, encoder, experts, config
        self._scaling_follows = not (experts or config.init_from)
        self._ppo = PPO(start, encoder, experts, config)
        self._transitions, self._discriminator = Transitions(encoder, config), None
        if experts and config.gail_weight:
            self._discriminator = Discriminator(encoder, experts, config)

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        config, policy, discriminator = self._config, self.policy(), self._discriminator
        ours, theirs = np.random.default_rng([config.seed, 4, steps.start]).spawn(2)
        rows, following = self._transitions.read(rollout)
        if self._experts:
            self._experts.follow(policy, ours)
        imitation, metrics, trained = Rewards(np.zeros(len(rollout)), 0.0), {}, None
        with ThreadPoolExecutor(1) as beside:
            if discriminator:
                agent = take(
                    rows, theirs.integers(len(rollout), size=discriminator.rows_per_update)
                )
                train = partial(discriminator.update, agent, policy, theirs, steps)
                # It must catch up with features that have changed. Otherwise it can judge first,
                # and then the two updates have a core each.
                metrics = train() if self._encoder.learns else {}
                logits = discriminator.judge(rows, policy, config.round_steps)
                margin = discriminator.watch(rollout, steps)
                trained = None if self._encoder.learns else beside.submit(train)
                imitation = imitation_rewards(logits, margin, config.reward)
                metrics["gail_reward"] = imitation.rows.mean()
                metrics["absorbing_reward"] = imitation.absorbing
            rewards = weighted(config, imitation, rollout.rewards)
            metrics |= self._ppo.update(
                rollout, (rows, following), rewards, policy.scaling, ours, steps
            )
            metrics |= trained.result() if trained else {}

        self._average = averaged(self._average, self._ppo.weights(), steps, config.steps)
        if self._scaling_follows:
            share = len(steps) / steps.stop
            scaling = follow_states(policy, rollout.states, share)
            self._average = dataclasses.replace(self._average, scaling=scaling)
        return metrics

    def policy(self) -> PolicyData:
        return dataclasses.replace(self._average, weights=self._ppo.weights())

    def result(self) -> PolicyData:
        return self._average

    def state(self) -> Columns:
        return {
            **state_of(self._average),
            **with_prefix("ppo/", self._ppo.state),
            **with_prefix(
                "discriminator/", self._discriminator.state if self._discriminator else {}
            ),
        }

    def experience(self) -> Columns:
        return self._transitions.history.state()

    def restore(self, state: Columns, experience: Columns) -> None:
        self._average, self._ppo.state = restored(self._average, state), under_prefix("ppo/", state)
        self._transitions.history.restore(experience)
        if self._discriminator:
            self._discriminator.state = under_prefix("discriminator/", state)
