"""Keeps each agent's steps in order until the Collector hands them out."""

import bisect
from dataclasses import dataclass, field

import numpy as np

from GAIL.arrays import Array, Columns, concatenate, take, with_prefix
from GAIL.data.pack import Pack
from GAIL.data.record import End, Record


@dataclass(slots=True)
class Trail:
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
    earlier_steps: int = 0
    earlier_return: float = 0.0


class Log:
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


class Trails:
    """The steps of every episode that has not been handed out whole."""

    def __init__(self) -> None:
        self.open: list[Trail] = []
        self.observations = Log()
        self.choices = Log()
        self.complete_steps = 0

    def oldest(self, steps: int) -> list[tuple[Trail, int]]:
        """Choose the `steps` oldest complete steps. Return how many each trail gives, by agent."""
        complete = [trail.chosen[: len(trail.rewards)] for trail in self.open]
        last = sorted(number for numbers in complete for number in numbers)[steps - 1]
        counts = [bisect.bisect_right(numbers, last) for numbers in complete]
        parts = [(trail, n) for trail, n in zip(self.open, counts, strict=True) if n]
        return sorted(parts, key=lambda part: (part[0].agent, part[0].number))

    def hand_out(self, parts: list[tuple[Trail, int]], record: Record) -> Pack:
        """Remove the first steps of some trails, and return them. An unfinished one is cut."""
        lengths = [n for _, n in parts]
        dones: Array = np.zeros(sum(lengths), bool)
        dones[np.cumsum(lengths) - 1] = True
        rows = {
            **self.observations.read([i for trail, n in parts for i in trail.seen[:n]]),
            **self.choices.read([i for trail, n in parts for i in trail.chosen[:n]]),
            "rewards": np.array([r for trail, n in parts for r in trail.rewards[:n]]),
            "dones": dones,
            "agents": np.repeat([trail.agent for trail, _ in parts], lengths),
        }
        ends = [t.end if t.end and n == len(t.rewards) else End.CUT for t, n in parts]
        endings: Columns = {
            "ends": np.array(ends, np.int8),
            "seeds": np.array([-1 if t.earlier_steps else t.seed for t, _ in parts], np.int64),
            "returns": np.full(len(parts), np.nan),
            "final_known": np.ones(len(parts), bool),
            **with_prefix("final_", self.observations.read([t.seen[n] for t, n in parts])),
        }
        for trail, n in parts:
            self.drop(trail, n)
        self.open = [trail for trail in self.open if trail.rewards or trail.end is None]
        self.observations.keep([trail.seen for trail in self.open])
        self.choices.keep([trail.chosen for trail in self.open])
        return Pack(rows, endings, record)

    def drop(self, trail: Trail, steps: int) -> None:
        """Forget a trail's first steps."""
        trail.earlier_steps += steps
        trail.earlier_return += sum(trail.rewards[:steps])
        self.complete_steps -= steps
        del trail.seen[:steps], trail.chosen[:steps], trail.rewards[:steps]
