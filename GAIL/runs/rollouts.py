"""Saves the agent's own play as packs of whole episodes."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from GAIL.arrays import take
from GAIL.data.episodes import Episodes
from GAIL.data.memory import GAILMem
from GAIL.data.record import End

_PACK_BYTES = 32 * 2**20


class RolloutSaver:
    """Rounds cut episodes into pieces. This puts each agent's pieces together again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pieces: dict[int, list[Episodes]] = defaultdict(list)
        self._whole: list[Episodes] = []
        self._bytes = 0

    def add(self, rollout: Episodes) -> None:
        rows, endings, record = rollout.parts()
        for i, at in enumerate(rollout.episode_slices()):
            agent = int(rows["agents"][at.start])
            piece = Episodes(take(rows, at), take(endings, slice(i, i + 1)), record)
            if not self._continues(agent, piece):
                self._finish(agent)
            self._pieces[agent].append(piece)
            if endings["ends"][i] != End.CUT:
                self._finish(agent)
        if self._bytes > _PACK_BYTES:
            self.flush()

    def flush(self) -> None:
        """Write the finished episodes."""
        if self._whole:
            GAILMem.join(self._whole).saveMemtoFile(self._folder)
        self._whole = []
        self._bytes = 0

    def close(self) -> None:
        """Write the unfinished ones too."""
        for agent in list(self._pieces):
            self._finish(agent)
        self.flush()

    def _continues(self, agent: int, piece: Episodes) -> bool:
        """It does not where a worker was replaced, or where stale rows were dropped."""
        if piece.endings()["seeds"][0] >= 0 or agent not in self._pieces:
            return False
        last = self._pieces[agent][-1]
        names = last.observations()
        return all(
            np.array_equal(last.endings()[f"final_{k}"][0], piece.columns()[k][0]) for k in names
        )

    def _finish(self, agent: int) -> None:
        if not (pieces := self._pieces.pop(agent, None)):
            return
        rows = GAILMem.join(pieces).columns()
        rows["dones"] = rows["dones"].copy()
        rows["dones"][:-1] = False
        endings = pieces[-1].endings() | {"seeds": pieces[0].endings()["seeds"]}
        self._whole.append(Episodes(rows, endings, pieces[0].record))
        self._bytes += sum(column.nbytes for column in rows.values())
