"""GAIL: a discriminator supplies the rewards, and an actor-critic learns from them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.learning.averaging import averaged
from GAIL.learning.discriminator import Discriminator
from GAIL.learning.ppo import PPO
from GAIL.learning.rewards import Rewards, imitation_rewards, weighted
from GAIL.learning.scaling import follow_states
from GAIL.runs.policy_file import PolicyData, Scaling


class Gail:
    """Without a discriminator, and with a weight on the env's reward, this is plain PPO."""

    def __init__(self, start: PolicyData, demos: Demonstrations | None, config: Config) -> None:
        self._config, self._spaces, self._scaling = config, start.spaces, start.scaling
        self._scaling_follows = demos is None and not config.init_from
        self._ppo, self._average = PPO(start, demos, config), start.weights
        self._discriminator = None
        if demos and config.gail_weight:
            self._discriminator = Discriminator(start.spaces, demos, config)

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        config, scaling, discriminator = self._config, self._scaling, self._discriminator
        ours, theirs = np.random.default_rng([config.seed, 4, steps.start]).spawn(2)
        imitation, metrics = Rewards(np.zeros(len(rollout)), 0.0), {}
        with ThreadPoolExecutor(1) as beside:
            if discriminator:
                logits = discriminator.judge(rollout.columns(), scaling, config.round_steps)
                imitation = imitation_rewards(
                    logits, discriminator.watch(rollout, steps), config.reward
                )
                metrics = {
                    "gail_reward": imitation.rows.mean(),
                    "absorbing_reward": imitation.absorbing,
                }
                # The rewards are fixed by now, so the two updates can have a core each.
                agent = rollout.sample(discriminator.rows_per_update, theirs)
                trained = beside.submit(discriminator.update, agent, scaling, theirs, steps)
            rewards = weighted(config, imitation, rollout.rewards)
            metrics |= self._ppo.update(rollout, rewards, scaling, ours, steps)
            metrics |= trained.result() if discriminator else {}

        self._average = averaged(self._average, self._ppo.weights(), steps, config.steps)
        if self._scaling_follows:
            self._scaling = follow_states(
                scaling, self._spaces, rollout.states, len(steps) / steps.stop
            )
        return metrics

    def policy(self) -> PolicyData:
        return PolicyData(self._spaces, self._scaling, self._ppo.weights())

    def result(self) -> PolicyData:
        return PolicyData(self._spaces, self._scaling, self._average)

    def state(self) -> Columns:
        return {
            **with_prefix("scaling/", self._scaling._asdict()),
            **with_prefix("average/", self._average),
            **with_prefix("ppo/", self._ppo.state),
            **with_prefix(
                "discriminator/", self._discriminator.state if self._discriminator else {}
            ),
        }

    def experience(self) -> Columns:
        return {}

    def restore(self, state: Columns, experience: Columns) -> None:
        self._scaling = Scaling(**under_prefix("scaling/", state))
        self._average, self._ppo.state = (
            under_prefix("average/", state),
            under_prefix("ppo/", state),
        )
        if self._discriminator:
            self._discriminator.state = under_prefix("discriminator/", state)
