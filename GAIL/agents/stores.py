"""Where the agent's rows wait to be learned from: the latest round, or a replay buffer."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from GAIL.agents.augmentation import shrunk
from GAIL.agents.backend import each
from GAIL.agents.expert_rows import POOL_ROWS
from GAIL.agents.networks.features import Features
from GAIL.agents.updates import ReplayBatch, RolloutBatch, Update
from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.data.episodes import Episodes
from GAIL.data.replay_buffer import Draw, ReplayBuffer
from GAIL.data.transitions import LinkedRows, Transitions
from GAIL.policy.file import PolicyData
from GAIL.seeding import Stream
from GAIL.state import Parts

ROWS_PER_UPDATE = 2**15
VALUES_PER_UPDATE = 2**26
"""These bound the memory of one compiled call. A longer round has several updates."""
PRIORITY_EXPONENT = 0.6
IMPORTANCE_EXPONENT = 0.4


class LatestRound:
    """It has a row for each decision, whose outcomes cover the steps until the next."""

    def __init__(self, config: Config, encoder: Features, period: int = 1) -> None:
        self._period = period
        # Each episode begins with a decision, which makes for a few more.
        self.capacity = min(config.round_steps, math.ceil(1.125 * config.round_steps / period))
        self._config = config
        self._encoder = encoder
        # With stacked frames, a round's first rows look back into those before.
        self._history = ReplayBuffer(4 * config.round_steps)
        self.parts: Parts = {"buffer": self._history}

    def add(self, rollout: Episodes) -> None:
        rollout = shrunk(self._encoder.images, rollout)
        slots = np.arange(len(rollout))
        linked: LinkedRows = self._history
        if self._config.frames > 1:
            slots = self._history.add(rollout)
        else:
            linked = LinkedRows.of(rollout)
        follows = ~np.roll(rollout.dones, 1) if self._config.memory else None
        decided = rollout.columns().get("decided", np.ones((len(slots), 1)))
        at = np.flatnonzero(decided[:, 0])[: self.capacity]
        rows = self._encoder.reader.read(linked, slots[at], follows, steps=self._period)
        assert rows.outcomes
        every = self._encoder.reader.read(linked, slots) if self._period > 1 else rows
        steps = Transitions(every.seen._replace(follows=None), every.actions)
        covered = rows.outcomes.valid > 0
        picks = (at[:, None] + np.arange(self._period))[covered]
        ends = rollout.dones[at + covered.sum(axis=1) - 1] | (at == at[-1])
        labels = {name: x for name, x in rollout.columns().items() if _is_label(name)}
        self._batch = RolloutBatch(rows, steps, labels, picks, ends)

    def updates(
        self, steps: range, progress: float, policy: Callable[[], PolicyData]
    ) -> Iterator[Update]:
        rng, reward_rng = Stream.ROUND.of(self._config.seed, steps.start).spawn(2)
        yield Update(policy(), steps, rng, reward_rng, progress)

    def draw(self, update: Update) -> RolloutBatch:
        return self._batch

    def sample(self, count: int, update: Update) -> Transitions:
        at = update.reward_rng.integers(len(self._batch.picks), size=count)
        return each(lambda column: column[at], self._batch.steps)


class Replay:
    """It holds no imitation rewards: the current reward labels each draw."""

    def __init__(self, config: Config, encoder: Features) -> None:
        self._config = config
        self._encoder = encoder
        self.buffer = ReplayBuffer(config.buffer_slots)
        self.parts: Parts = {"buffer": self.buffer}
        self._read = partial(self._encoder.reader.read, self.buffer)
        width = config.frames * sum(encoder.encoding.frame_sizes(encoder.spaces))
        most = min(ROWS_PER_UPDATE, VALUES_PER_UPDATE // width) // config.tuned.batch_size
        per_round = math.ceil(config.updates_per_step * config.round_steps)
        self._per_update = math.ceil(per_round / math.ceil(per_round / max(most, 1)))
        self._minibatches = self._per_update
        self._reward_names = ["rewards"]

    def add(self, rollout: Episodes) -> None:
        self._reward_names = list(filter(_is_label, rollout.columns()))
        self.buffer.add(shrunk(self._encoder.images, rollout))

    def updates(
        self, steps: range, progress: float, policy: Callable[[], PolicyData]
    ) -> Iterator[Update]:
        rng = Stream.ROUND.of(self._config.seed, steps.start)
        wanted = math.ceil(self._config.updates_per_step * len(steps))
        for left in range(wanted, 0, -self._per_update):
            self._minibatches = min(left, self._per_update)
            yield Update(policy(), steps, rng, rng, progress)

    def draw(self, update: Update) -> ReplayBatch:
        drawn = self._draw_slots(update)
        rows = self._read(drawn.slots, drawn.follows, self._config.n_step)
        assert rows.outcomes
        slots, picks = np.unique(rows.outcomes.slots[rows.outcomes.valid > 0], return_inverse=True)
        rewards = self.buffer.rows(slots, names=self._reward_names)
        report = partial(self._prioritise, drawn.slots) if self._config.prioritised else None
        steps = self._read(slots)
        return ReplayBatch(rows, steps, rewards, picks, drawn.weights, self._minibatches, report)

    def sample(self, count: int, update: Update) -> Transitions:
        """Memory is computed anew, or its staleness would tell these rows from the expert's."""
        rng = update.reward_rng
        if not self._config.memory:
            return self._read(self.buffer.draw(count, rng).slots)
        slots, _, follows = self.buffer.draw_episodes(POOL_ROWS, rng)
        rows = self._read(slots, follows)
        memory = self._encoder.memory_before(update.policy, rows.seen)
        rows = rows._replace(seen=rows.seen._replace(memory=memory, follows=None))
        at = rng.integers(len(slots), size=count)
        return each(lambda column: column[at], rows)

    def _draw_slots(self, update: Update) -> Draw:
        """With memory, rows come in runs, some with it recomputed."""
        config = self._config
        rows = self._per_update * config.tuned.batch_size
        if config.prioritised:
            drawn = self.buffer.draw_by_priority(rows, update.rng, IMPORTANCE_EXPONENT)
        else:
            drawn = self.buffer.draw(rows, update.rng, config.ending_share)
        if not config.memory:
            return drawn
        drawn = self.buffer.in_runs(drawn, config.memory_window, update.rng)
        assert drawn.follows is not None
        chosen = (update.rng.random(rows) < config.recompute_share)[np.cumsum(~drawn.follows) - 1]
        if chosen.any():
            stale = self._read(drawn.slots[chosen], drawn.follows[chosen])
            memory = self._encoder.remember(update.policy, stale.seen)
            self.buffer.set_next_memory(drawn.slots[chosen], memory)
        return drawn

    def _prioritise(self, slots: Array, errors: Array) -> None:
        self.buffer.set_priorities(slots, (errors + 1e-3) ** PRIORITY_EXPONENT)


def _is_label(name: str) -> bool:
    return name == "rewards" or name.endswith("labels")


Store = LatestRound | Replay
