"""Reads a rollout as rows for the networks, and the observation that followed each."""

import numpy as np

from GAIL.arrays import Columns
from GAIL.config import Config
from GAIL.data.memory import GAILMem
from GAIL.data.replay import ReplayBuffer
from GAIL.learning.encoder import Encoder
from GAIL.learning.pictures import shrunk_rollout


class Transitions:
    def __init__(self, encoder: Encoder, config: Config) -> None:
        self._pictures, self._frames = encoder.pictures, config.frames
        self.history = ReplayBuffer(4 * config.round_steps)
        """With stacked frames, the latest rounds: a round's first rows look back into them."""

    def read(self, rollout: GAILMem) -> tuple[Columns, Columns]:
        rollout = shrunk_rollout(self._pictures, rollout)
        rows, endings, following = rollout.columns(), rollout.endings(), {}
        if self._frames > 1:
            slots = self.history.add(rollout)
            rows |= self.history.rows(slots, self._frames, list(rollout.observations()))
            following = self.history.windows(slots, 1, self._frames, ["dones"]).following
            return rows, {k: v for k, v in following.items() if k != "action_masks"}
        for name, column in rollout.observations().items():
            following[name] = np.roll(column, -1, axis=0)
            following[name][rollout.dones] = endings[f"final_{name}"]
        if "memory" in rows:
            following["memory"] = rows["next_memory"]
        return rows, following
