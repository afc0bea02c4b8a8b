"""GAIL: a discriminator supplies the rewards, and PPO learns from them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.learning.discriminator import Discriminator, Rewards
from GAIL.learning.ppo import PPO
from GAIL.learning.scaling import follow_states
from GAIL.runs.policy_file import PolicyData, Scaling


class Gail:
    """Without a discriminator, and with a weight on the env's reward, this is plain PPO."""

    def __init__(self, start: PolicyData, demos: Demonstrations | None, config: Config) -> None:
        self._config, self._spaces, self._scaling = config, start.spaces, start.scaling
        self._scaling_follows = demos is None and not config.init_from
        self._ppo = PPO(start, demos, config)
        self._discriminator = None
        if demos and config.gail_weight:
            self._discriminator = Discriminator(start.spaces, demos, config)

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        ours, theirs = np.random.default_rng([self._config.seed, 4, steps.start]).spawn(2)
        rewards, metrics = self._rewards(rollout)
        # The rewards are fixed by now, so the two updates can have a core each.
        with ThreadPoolExecutor(1) as beside:
            if self._discriminator:
                update = self._discriminator.update
                judged = beside.submit(
                    update, rollout, self._scaling, theirs, steps.start / self._config.steps
                )
            metrics |= self._ppo.update(rollout, rewards, self._scaling, ours, steps.start)
            if self._discriminator:
                metrics |= judged.result()
        if self._scaling_follows:
            weight = len(steps) / steps.stop
            self._scaling = follow_states(self._scaling, self._spaces, rollout.states, weight)
        return metrics

    def _rewards(self, rollout: GAILMem) -> tuple[Rewards, dict[str, float]]:
        config, rows, absorbing, metrics = self._config, np.zeros(len(rollout)), 0.0, {}
        if self._discriminator:
            judged = self._discriminator.rewards(rollout, self._scaling)
            rows, absorbing = (
                config.gail_weight * judged.rows,
                config.gail_weight * judged.absorbing,
            )
            metrics = {"gail_reward": judged.rows.mean(), "absorbing_reward": judged.absorbing}
        if config.env_weight:
            rows = rows + config.env_weight * rollout.rewards
        return Rewards(rows, absorbing), metrics

    def policy(self) -> PolicyData:
        return PolicyData(self._spaces, self._scaling, self._ppo.weights())

    def state(self) -> Columns:
        return {
            **with_prefix("scaling/", self._scaling._asdict()),
            **with_prefix("ppo/", self._ppo.state),
            **with_prefix(
                "discriminator/", self._discriminator.state if self._discriminator else {}
            ),
        }

    def restore(self, state: Columns) -> None:
        self._scaling = Scaling(**under_prefix("scaling/", state))
        self._ppo.state = under_prefix("ppo/", state)
        if self._discriminator:
            self._discriminator.state = under_prefix("discriminator/", state)
