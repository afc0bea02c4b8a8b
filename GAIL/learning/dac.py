"""Off-policy GAIL: each step is kept, and learned from many times."""

import math

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.memory import GAILMem
from GAIL.data.replay import Draw, ReplayBuffer, Windows
from GAIL.learning import actor
from GAIL.learning.averaging import averaged
from GAIL.learning.batches import network_inputs
from GAIL.learning.discriminator import Discriminator
from GAIL.learning.rewards import Rewards, imitation_rewards, weighted
from GAIL.learning.sac import SAC
from GAIL.runs.policy_file import PolicyData, Scaling

ROWS_PER_CALL = 2**15
"""Bounds the memory of one compiled call. A round with more updates makes several."""
PRIORITY_EXPONENT, IMPORTANCE_EXPONENT = 0.6, 0.4


class Dac:
    """The buffer holds no imitation rewards: the current discriminator labels each draw."""

    def __init__(self, start: PolicyData, demos: Demonstrations, config: Config) -> None:
        self._config, self._spaces, self._scaling = config, start.spaces, start.scaling
        self._demos, self._average = demos, start.weights
        self._sac, self._discriminator = (
            SAC(start, config),
            Discriminator(start.spaces, demos, config),
        )
        self.buffer = ReplayBuffer(config.buffer_slots)
        per_round = math.ceil(config.updates_per_step * config.round_steps)
        self._per_call = max(min(per_round, ROWS_PER_CALL // config.batch_size), 1)

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        config, discriminator = self._config, self._discriminator
        rng = np.random.default_rng([config.seed, 4, steps.start])
        self.buffer.add(rollout)
        margin = discriminator.watch(rollout, steps)
        agent = self.buffer.rows(self.buffer.draw(discriminator.rows_per_update, rng).slots)
        metrics = discriminator.update(agent, self._scaling, rng, steps)
        for left in range(math.ceil(config.updates_per_step * len(steps)), 0, -self._per_call):
            metrics |= self._learn(min(left, self._per_call), margin, steps, rng)
        self._average = averaged(self._average, self._sac.weights(), steps, config.steps)
        return metrics

    def _learn(
        self, count: int, margin: float, steps: range, rng: np.random.Generator
    ) -> dict[str, float]:
        config, drawn = self._config, self._draw(rng)
        windows = self.buffer.windows(drawn.slots, config.n_step)
        imitation = self._relabel(windows, margin)
        rewards = weighted(config, imitation, windows.rows["rewards"])
        noise = rng.standard_normal(
            (2, len(drawn.slots), self._spaces.action.continuous), np.float32
        )
        first = {name: column[:, 0] for name, column in windows.rows.items()}
        agent = {
            "rows": network_inputs(self._spaces, first),
            "following": network_inputs(
                self._spaces, windows.following | {"actions": first["actions"]}
            ),
            "outcomes": {
                "rewards": rewards.rows,
                "real": windows.mask.astype(np.float32),
                "terminated": windows.terminated,
                "weights": drawn.weights,
                "noise": noise[0],
                "next_noise": noise[1],
            },
        }
        scalars: Columns = {
            "count": np.array(count, np.int32),
            "rate": np.array(
                config.learning_rate * (1 - 0.9 * steps.start / config.steps), np.float32
            ),
            "bc_weight": np.array(actor.cloning_weight(config, steps.start), np.float32),
            "absorbing_reward": np.array(rewards.absorbing, np.float32),
        }
        expert = actor.expert_rows(self._spaces, self._demos, config, self._per_call, rng)
        metrics = self._sac.update(self._scaling, agent, expert, scalars)
        if config.prioritised and all(map(math.isfinite, metrics.values())):
            errors = self._sac.errors(self._scaling, agent, scalars)
            self.buffer.set_priorities(drawn.slots, (errors + 1e-3) ** PRIORITY_EXPONENT)
        return metrics | {
            "gail_reward": imitation.rows[:, 0].mean(),
            "absorbing_reward": imitation.absorbing,
        }

    def _draw(self, rng: np.random.Generator) -> Draw:
        rows = self._per_call * self._config.batch_size
        if self._config.prioritised:
            return self.buffer.draw_by_priority(rows, rng, IMPORTANCE_EXPONENT)
        return self.buffer.draw(rows, rng, self._config.ending_share)

    def _relabel(self, windows: Windows, margin: float) -> Rewards:
        real = {name: column[windows.mask] for name, column in windows.rows.items()}
        logits = self._discriminator.judge(real, self._scaling, windows.mask.size)
        judged = imitation_rewards(logits, margin, self._config.reward)
        rows: Array = np.zeros(windows.mask.shape, np.float32)
        rows[windows.mask] = judged.rows
        return Rewards(rows, judged.absorbing)

    def policy(self) -> PolicyData:
        return PolicyData(self._spaces, self._scaling, self._sac.weights())

    def result(self) -> PolicyData:
        return PolicyData(self._spaces, self._scaling, self._average)

    def state(self) -> Columns:
        return {
            **with_prefix("scaling/", self._scaling._asdict()),
            **with_prefix("average/", self._average),
            **with_prefix("sac/", self._sac.state),
            **with_prefix("discriminator/", self._discriminator.state),
        }

    def experience(self) -> Columns:
        return self.buffer.state()

    def restore(self, state: Columns, experience: Columns) -> None:
        self._scaling = Scaling(**under_prefix("scaling/", state))
        self._average, self._sac.state = (
            under_prefix("average/", state),
            under_prefix("sac/", state),
        )
        self._discriminator.state = under_prefix("discriminator/", state)
        self.buffer.restore(experience)
