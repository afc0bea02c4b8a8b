"""Off-policy GAIL: each step is kept, and learned from many times."""

import dataclasses
import math

import numpy as np

from GAIL.arrays import Array, Columns, take, under_prefix, with_prefix
from GAIL.config import Config
from GAIL.data.memory import GAILMem
from GAIL.data.replay import Draw, ReplayBuffer, Windows
from GAIL.learning import actor
from GAIL.learning.averaging import averaged, restored, state_of
from GAIL.learning.batches import network_inputs
from GAIL.learning.discriminator import Discriminator
from GAIL.learning.encoder import Encoder
from GAIL.learning.experts import POOL_ROWS, Experts
from GAIL.learning.pictures import shifted, shrunk_rollout
from GAIL.learning.rewards import Rewards, imitation_rewards, weighted
from GAIL.learning.sac import SAC, Batch
from GAIL.runs.policy_file import PolicyData

ROWS_PER_CALL, VALUES_PER_CALL = 2**15, 2**26
"""These bound the memory of one compiled call. A round with more updates makes several."""
PRIORITY_EXPONENT, IMPORTANCE_EXPONENT = 0.6, 0.4
_JUDGED_AT_ONCE = 2048


class Dac:
    """The buffer holds no imitation rewards: the current discriminator labels each draw."""

    def __init__(
        self, start: PolicyData, encoder: Encoder, experts: Experts, config: Config
    ) -> None:
        self._average, self._encoder, self._experts, self._config = start, encoder, experts, config
        self._sac = SAC(start, encoder, config)
        self._discriminator = Discriminator(encoder, experts, config)
        self.buffer = ReplayBuffer(config.buffer_slots)
        width = config.frames * sum(start.encoding.frame_sizes(start.spaces))
        most = min(ROWS_PER_CALL, VALUES_PER_CALL // width) // config.batch_size
        per_round = math.ceil(config.updates_per_step * config.round_steps)
        self._per_call = math.ceil(per_round / math.ceil(per_round / max(most, 1)))

    def update(self, rollout: GAILMem, steps: range) -> dict[str, float]:
        config, discriminator, buffer = self._config, self._discriminator, self.buffer
        rng, metrics = np.random.default_rng([config.seed, 4, steps.start]), {}
        buffer.add(shrunk_rollout(self._encoder.pictures, rollout))
        margin = discriminator.watch(rollout, steps)
        for left in range(math.ceil(config.updates_per_step * len(steps)), 0, -self._per_call):
            self._experts.follow(self.policy(), rng)
            drawn = self._draw(rng)
            agent = self._agent_rows(discriminator.rows_per_update, rng)
            metrics = discriminator.update(agent, self.policy(), rng, steps)
            metrics |= self._learn(drawn, min(left, self._per_call), margin, steps, rng)
        self._average = averaged(self._average, self._sac.weights(), steps, config.steps)
        return metrics

    def _agent_rows(self, count: int, rng: np.random.Generator) -> Columns:
        """Draw rows for the discriminator. Stale memory would tell them from the expert's."""
        if not self._config.memory:
            return self.buffer.rows(self.buffer.draw(count, rng).slots, self._config.frames)
        slots, _, follows = self.buffer.draw_episodes(POOL_ROWS, rng)
        assert follows is not None
        rows = self._inputs(slots, follows)
        before = np.roll(self._encoder.remember(self.policy(), rows), 1, axis=0)
        rows["memory"] = np.where(rows.pop("follows")[:, None], before, rows["memory"])
        return take(rows, rng.integers(len(slots), size=count))

    def _draw(self, rng: np.random.Generator) -> Draw:
        """Draw the rows of one call. With memory they come in runs, some with it recomputed."""
        config, rows = self._config, self._per_call * self._config.batch_size
        if config.prioritised:
            drawn = self.buffer.draw_by_priority(rows, rng, IMPORTANCE_EXPONENT)
        else:
            drawn = self.buffer.draw(rows, rng, config.ending_share)
        if not config.memory:
            return drawn
        drawn = self.buffer.in_runs(drawn, config.memory_window, rng)
        assert drawn.follows is not None
        chosen = (rng.random(rows) < config.recompute_share)[np.cumsum(~drawn.follows) - 1]
        if chosen.any():
            stale = self._inputs(drawn.slots[chosen], drawn.follows[chosen])
            memory = self._encoder.remember(self.policy(), stale)
            self.buffer.set_next_memory(drawn.slots[chosen], memory)
        return drawn

    def _learn(
        self, drawn: Draw, count: int, margin: float, steps: range, rng: np.random.Generator
    ) -> dict[str, float]:
        config, spaces = self._config, self._encoder.spaces
        windows = self.buffer.windows(drawn.slots, config.n_step, config.frames, ["rewards"])
        imitation = self._relabel(windows, margin)
        rewards = weighted(config, imitation, windows.rows["rewards"])
        noise = rng.standard_normal((2, len(drawn.slots), spaces.action.continuous), np.float32)
        rows, following = (
            shifted(self._encoder.pictures, inputs, config.image_shift, rng)
            for inputs in (
                self._inputs(drawn.slots, drawn.follows),
                network_inputs(spaces, windows.following),
            )
        )
        outcomes = {
            "rewards": rewards.rows,
            "real": windows.mask.astype(np.float32),
            "terminated": windows.terminated,
            "weights": drawn.weights,
            "noise": noise[0],
            "next_noise": noise[1],
        }
        numbers = {
            "rate": config.learning_rate * (1 - 0.9 * steps.start / config.steps),
            "bc_weight": actor.cloning_weight(self._experts, config, steps.start),
            "absorbing_reward": rewards.absorbing,
        }
        scalars: Columns = {name: np.array(value, np.float32) for name, value in numbers.items()}
        scalars["count"] = np.array(count, np.int32)
        agent = Batch(rows, following, outcomes)
        expert = actor.expert_rows(self._experts, config, self._per_call, rng)
        metrics = self._sac.update(self._average.scaling, agent, expert, scalars)
        if config.prioritised and all(map(math.isfinite, metrics.values())):
            errors = self._sac.errors(self._average.scaling, agent, scalars)
            self.buffer.set_priorities(drawn.slots, (errors + 1e-3) ** PRIORITY_EXPONENT)
        return metrics | {"absorbing_reward": imitation.absorbing}

    def _inputs(self, slots: Array, follows: Array | None) -> Columns:
        rows = network_inputs(self._encoder.spaces, self.buffer.rows(slots, self._config.frames))
        return rows if follows is None else rows | {"follows": follows}

    def _relabel(self, windows: Windows, margin: float) -> Rewards:
        slots, places = np.unique(windows.slots[windows.mask], return_inverse=True)
        real = self.buffer.rows(slots, self._config.frames)
        logits = self._discriminator.judge(real, self.policy(), _JUDGED_AT_ONCE)[places]
        judged = imitation_rewards(logits, margin, self._config.reward)
        rows: Array = np.zeros(windows.mask.shape, np.float32)
        # As the discriminator learns, all rewards drift together, and Q would spend itself on that.
        mean = judged.rows.mean()
        rows[windows.mask] = judged.rows - mean
        return Rewards(rows, judged.absorbing - mean)

    def policy(self) -> PolicyData:
        return dataclasses.replace(self._average, weights=self._sac.weights())

    def result(self) -> PolicyData:
        return self._average

    def state(self) -> Columns:
        return {
            **state_of(self._average),
            **with_prefix("sac/", self._sac.state),
            **with_prefix("discriminator/", self._discriminator.state),
        }

    def experience(self) -> Columns:
        return self.buffer.state()

    def restore(self, state: Columns, experience: Columns) -> None:
        self._average, self._sac.state = restored(self._average, state), under_prefix("sac/", state)
        self._discriminator.state = under_prefix("discriminator/", state)
        self.buffer.restore(experience)
