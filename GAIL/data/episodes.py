"""The one type for episodes, from the Collector or a file to the update."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import numpy as np

from GAIL.arrays import Array, Columns, concatenate, take
from GAIL.data.record import End, Record, is_observation, unknown_endings


class Episodes:
    """Rows in the order of play, with a row of `endings` for each true value of `dones`.

    It is never changed, so its arrays are shared freely. GAILMem adds the ways to edit one.
    """

    def __init__(self, rows: Columns, endings: Columns, record: Record) -> None:
        self._parts = rows, endings
        self.record = record

    @classmethod
    def of(cls, episodes: "Episodes") -> Self:
        """Return the same arrays as this class, with a record of their own."""
        made = cls.__new__(cls)
        made._adopt(episodes)
        return made

    def columns(self) -> Columns:
        """Return every column: `states`, `actions`, `rewards`, `dones` and so on."""
        return dict(self._parts[0])

    def endings(self) -> Columns:
        """Return the per-episode columns: `ends`, `seeds`, `final_states` and so on."""
        return dict(self._parts[1])

    def parts(self) -> tuple[Columns, Columns, Record]:
        return self.columns(), self.endings(), self.record

    def with_rows(self, rows: Columns) -> "Episodes":
        """Return the same episodes with these columns added, or replaced."""
        return Episodes(self.columns() | rows, self.endings(), self.record)

    @property
    def states(self) -> Array:
        return self._parts[0]["states"]

    @property
    def actions(self) -> Array:
        return self._parts[0]["actions"]

    @property
    def rewards(self) -> Array:
        return self._parts[0]["rewards"]

    @property
    def dones(self) -> Array:
        return self._parts[0]["dones"]

    def __len__(self) -> int:
        return len(self.dones)

    def observations(self) -> Columns:
        """Return `states` and the images."""
        return {name: column for name, column in self.columns().items() if is_observation(name)}

    def episode_slices(self) -> list[slice]:
        """Return each episode's rows. An unfinished last one counts."""
        bounds = np.unique([0, *(np.flatnonzero(self.dones) + 1), len(self)]).tolist()
        return list(map(slice, bounds, bounds[1:]))

    def episode_lengths(self) -> Array:
        return np.array([rows.stop - rows.start for rows in self.episode_slices()], np.int64)

    def episode_returns(self) -> Array:
        """Return each episode's return, with NaN where it is unknown."""
        starts = np.array([rows.start for rows in self.episode_slices()], np.int64)
        returns: Array = np.add.reduceat(self.rewards, starts, dtype=np.float64)
        if not self.record.rewards_known:
            returns[:] = np.nan
        stated = self.endings()["returns"]
        np.copyto(returns[: len(stated)], stated, where=~np.isnan(stated))
        return returns

    def select_episodes(self, indices: Iterable[int]) -> Self:
        """Return a copy of the given episodes, in the given order."""
        chosen = np.array(list(indices), np.int64)
        slices = self.episode_slices()
        at = [np.zeros(0, np.int64), *(np.arange(slices[i].start, slices[i].stop) for i in chosen)]
        rows, endings, record = self.closed().parts()
        return self.of(Episodes(take(rows, np.concatenate(at)), take(endings, chosen), record))

    def closed(self) -> "Episodes":
        """Mark an unfinished last episode as cut."""
        dones = self.dones
        if not len(dones) or dones[-1]:
            return self
        rows, endings, record = self.parts()
        cut = unknown_endings(rows, 1)
        cut["ends"][:] = End.CUT
        rows["dones"] = np.append(dones[:-1], True)
        record = dataclasses.replace(record, ends_marked=record.ends_marked and bool(dones.any()))
        return Episodes(rows, concatenate([endings, cut]), record)

    def _adopt(self, episodes: "Episodes") -> None:
        self._parts = episodes.columns(), episodes.endings()
        self.record = dataclasses.replace(episodes.record)


def corrected_rows(episodes: Episodes) -> Array:
    """Mark the rows in which the expert stepped in on a policy's episode."""
    marks = episodes.columns().get("corrections")
    return np.zeros(len(episodes), bool) if marks is None else marks.reshape(-1).astype(bool)


def taken_actions(episodes: Episodes) -> Array:
    """Return what the env received, which is the expert's choice unless a policy played."""
    return episodes.columns().get("taken_actions", episodes.actions)


def styles_of(episodes: Episodes) -> Array:
    """Return the number of each row's style, which is 0 where there are none."""
    return episodes.columns().get("style", np.zeros(len(episodes))).reshape(-1).astype(int)


def in_style(episodes: Episodes, style: int) -> Episodes:
    chosen = styles_of(episodes)[episodes.dones] == style
    return episodes if chosen.all() else episodes.select_episodes(np.flatnonzero(chosen))
