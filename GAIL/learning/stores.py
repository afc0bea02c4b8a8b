"""Where the agent's rows wait to be learned from: the latest round, or a replay buffer."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from GAIL.arrays import Array
from GAIL.data.linked_rows import LinkedRows
from GAIL.data.memory import GAILMem
from GAIL.data.pack import Pack
from GAIL.data.replay_buffer import Draw, ReplayBuffer
from GAIL.data.transitions import Transitions
from GAIL.learning.backend import each
from GAIL.learning.expert_rows import POOL_ROWS
from GAIL.learning.images import shrunk
from GAIL.learning.lessons import Batch, Lesson
from GAIL.learning.setup import Setup
from GAIL.learning.streams import Stream
from GAIL.policy.file import PolicyData

ROWS_PER_LESSON = 2**15
VALUES_PER_LESSON = 2**26
"""These bound the memory of one compiled call. A round with more updates has several lessons."""
PRIORITY_EXPONENT = 0.6
IMPORTANCE_EXPONENT = 0.4


class LatestRound:
    def __init__(self, setup: Setup) -> None:
        self._config = setup.config
        self._encoder = setup.actor.encoder
        self._schedule = setup.schedule
        # With stacked frames, a round's first rows look back into those before.
        self._history = setup.parts.keep_rows(ReplayBuffer(4 * setup.config.round_steps))

    def add(self, rollout: GAILMem) -> None:
        rollout = shrunk(self._encoder.images, rollout)
        slots = np.arange(len(rollout))
        linked: LinkedRows = self._history
        if self._config.frames > 1:
            slots = self._history.add(rollout)
        else:
            linked = LinkedRows.of(rollout)
        follows = ~np.roll(rollout.dones, 1) if self._config.memory else None
        rows = self._encoder.reader.read(linked, slots, follows, steps=1)
        steps = Transitions(rows.seen._replace(follows=None), rows.actions)
        self._batch = Batch(rows, steps, rollout.rewards, np.arange(len(slots)), rollout.dones)

    def lessons(self, steps: range, policy: Callable[[], PolicyData]) -> Iterator[Lesson]:
        rng, reward_rng = Stream.ROUND.of(self._config.seed, steps.start).spawn(2)
        yield Lesson(policy(), steps, rng, reward_rng, self._schedule.progress(steps.start))

    def draw(self, lesson: Lesson) -> Batch:
        return self._batch

    def sample(self, count: int, lesson: Lesson) -> Transitions:
        at = lesson.reward_rng.integers(len(self._batch.picks), size=count)
        return each(lambda column: column[at], self._batch.steps)


class Replay:
    """It holds no imitation rewards: the current reward labels each draw."""

    def __init__(self, setup: Setup) -> None:
        self._config = config = setup.config
        self._encoder = setup.actor.encoder
        self._schedule = setup.schedule
        self.buffer = setup.parts.keep_rows(ReplayBuffer(config.buffer_slots))
        self._read = partial(self._encoder.reader.read, self.buffer)
        width = config.frames * sum(setup.start.encoding.frame_sizes(setup.start.spaces))
        most = min(ROWS_PER_LESSON, VALUES_PER_LESSON // width) // config.batch_size
        per_round = math.ceil(config.updates_per_step * config.round_steps)
        self._per_lesson = math.ceil(per_round / math.ceil(per_round / max(most, 1)))
        self._updates = self._per_lesson

    def add(self, rollout: GAILMem) -> None:
        rows, endings, record = shrunk(self._encoder.images, rollout).pack()
        rows = {name: column for name, column in rows.items() if name not in ("features", "drafts")}
        self.buffer.add(GAILMem.from_pack(Pack(rows, endings, record)))

    def lessons(self, steps: range, policy: Callable[[], PolicyData]) -> Iterator[Lesson]:
        rng = Stream.ROUND.of(self._config.seed, steps.start)
        wanted = math.ceil(self._config.updates_per_step * len(steps))
        for left in range(wanted, 0, -self._per_lesson):
            self._updates = min(left, self._per_lesson)
            yield Lesson(policy(), steps, rng, rng, self._schedule.progress(steps.start))

    def draw(self, lesson: Lesson) -> Batch:
        drawn = self._draw_slots(lesson)
        rows = self._read(drawn.slots, drawn.follows, self._config.n_step)
        assert rows.outcomes
        slots, picks = np.unique(rows.outcomes.slots[rows.outcomes.valid > 0], return_inverse=True)
        paid = self.buffer.rows(slots, names=["rewards"])["rewards"]
        report = partial(self._prioritise, drawn.slots) if self._config.prioritised else None
        steps = self._read(slots)
        return Batch(rows, steps, paid, picks, None, drawn.weights, self._updates, report)

    def sample(self, count: int, lesson: Lesson) -> Transitions:
        """Memory is computed anew, or its staleness would tell these rows from the expert's."""
        rng = lesson.reward_rng
        if not self._config.memory:
            return self._read(self.buffer.draw(count, rng).slots)
        slots, _, follows = self.buffer.draw_episodes(POOL_ROWS, rng)
        rows = self._read(slots, follows)
        memory = self._encoder.memory_before(lesson.policy, rows.seen)
        rows = rows._replace(seen=rows.seen._replace(memory=memory, follows=None))
        at = rng.integers(len(slots), size=count)
        return each(lambda column: column[at], rows)

    def _draw_slots(self, lesson: Lesson) -> Draw:
        """With memory, rows come in runs, some with it recomputed."""
        config = self._config
        rows = self._per_lesson * config.batch_size
        if config.prioritised:
            drawn = self.buffer.draw_by_priority(rows, lesson.rng, IMPORTANCE_EXPONENT)
        else:
            drawn = self.buffer.draw(rows, lesson.rng, config.ending_share)
        if not config.memory:
            return drawn
        drawn = self.buffer.in_runs(drawn, config.memory_window, lesson.rng)
        assert drawn.follows is not None
        chosen = (lesson.rng.random(rows) < config.recompute_share)[np.cumsum(~drawn.follows) - 1]
        if chosen.any():
            stale = self._read(drawn.slots[chosen], drawn.follows[chosen])
            memory = self._encoder.remember(lesson.policy, stale.seen)
            self.buffer.set_next_memory(drawn.slots[chosen], memory)
        return drawn

    def _prioritise(self, slots: Array, errors: Array) -> None:
        self.buffer.set_priorities(slots, (errors + 1e-3) ** PRIORITY_EXPONENT)


Store = LatestRound | Replay
