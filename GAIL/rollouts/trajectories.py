"""Keeps each agent's steps in order until the Collector hands them out."""

import bisect
from dataclasses import dataclass, field

import numpy as np

from GAIL.arrays import Array, Columns, concatenate, take, with_prefix
from GAIL.data.episodes import Episodes
from GAIL.data.record import End, Record


@dataclass(slots=True)
class Trajectory:
    """One episode of one agent. The lists cover the steps that are not yet handed out."""

    agent: int
    number: int
    """Episodes are numbered in the order in which they start."""
    seed: int
    seen: list[int] = field(default_factory=list)
    chosen: list[int] = field(default_factory=list)
    rewards: list[float] = field(default_factory=list)
    """A step is complete once it has its reward, and with it the observation that followed."""
    end: End | None = None
    success: bool | None = None
    final_known: bool = True
    earlier_steps: int = 0
    earlier_return: float = 0.0


class RowLog:
    """Batches of rows that are numbered as they come, and joined only when they are read."""

    def __init__(self) -> None:
        self._batches: list[Columns] = []
        self._rows = 0

    def add(self, batch: Columns, rows: int) -> int:
        """Return the number of the batch's first row."""
        self._batches.append(batch)
        self._rows += rows
        return self._rows - rows

    def read(self, numbers: list[int]) -> Columns:
        if len(self._batches) > 1:
            self._batches = [concatenate(self._batches)]
        return take(self._batches[0], np.array(numbers, np.int64))

    def keep(self, lists: list[list[int]]) -> None:
        """Drop all rows but those in the lists, which are renumbered in place."""
        kept = [number for numbers in lists for number in numbers]
        self._batches = [self.read(kept)] if kept else []
        self._rows = 0
        for numbers in lists:
            numbers[:] = range(self._rows, self._rows + len(numbers))
            self._rows += len(numbers)


class TrajectoryBuffer:
    """The steps of every episode that has not been handed out whole."""

    def __init__(self) -> None:
        self.open: list[Trajectory] = []
        self.observations = RowLog()
        self.choices = RowLog()
        self.complete_steps = 0

    def oldest(self, steps: int) -> list[tuple[Trajectory, int]]:
        """Return how many of the `steps` oldest complete steps each trajectory has, by agent."""
        complete = [trajectory.chosen[: len(trajectory.rewards)] for trajectory in self.open]
        last = sorted(number for numbers in complete for number in numbers)[steps - 1]
        counts = [bisect.bisect_right(numbers, last) for numbers in complete]
        parts = [(trajectory, n) for trajectory, n in zip(self.open, counts, strict=True) if n]
        return sorted(parts, key=lambda part: (part[0].agent, part[0].number))

    def hand_out(self, parts: list[tuple[Trajectory, int]], record: Record) -> Episodes:
        """Remove and return the first steps of some trajectories. An unfinished one is cut."""
        lengths = [n for _, n in parts]
        dones: Array = np.zeros(sum(lengths), bool)
        dones[np.cumsum(lengths) - 1] = True
        rows = {
            **self.observations.read([i for trajectory, n in parts for i in trajectory.seen[:n]]),
            **self.choices.read([i for trajectory, n in parts for i in trajectory.chosen[:n]]),
            "rewards": np.array([r for trajectory, n in parts for r in trajectory.rewards[:n]]),
            "dones": dones,
            "agents": np.repeat([trajectory.agent for trajectory, _ in parts], lengths),
        }
        if "action_masks" in rows and rows["action_masks"].all():
            del rows["action_masks"]
        ends = [t.end if t.end and n == len(t.rewards) else End.CUT for t, n in parts]
        endings: Columns = {
            "ends": np.array(ends, np.int8),
            "seeds": np.array([-1 if t.earlier_steps else t.seed for t, _ in parts], np.int64),
            "returns": np.full(len(parts), np.nan),
            "final_known": np.array([t.final_known or n < len(t.rewards) for t, n in parts], bool),
            **with_prefix("final_", self.observations.read([t.seen[n] for t, n in parts])),
        }
        for trajectory, n in parts:
            self.drop(trajectory, n)
        self.open = [
            trajectory for trajectory in self.open if trajectory.rewards or trajectory.end is None
        ]
        self.observations.keep([trajectory.seen for trajectory in self.open])
        self.choices.keep([trajectory.chosen for trajectory in self.open])
        return Episodes(rows, endings, record)

    def drop(self, trajectory: Trajectory, steps: int) -> None:
        """Forget a trajectory's first steps."""
        trajectory.earlier_steps += steps
        trajectory.earlier_return += sum(trajectory.rewards[:steps])
        self.complete_steps -= steps
        del trajectory.seen[:steps], trajectory.chosen[:steps], trajectory.rewards[:steps]
