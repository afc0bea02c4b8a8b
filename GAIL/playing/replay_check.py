"""Runs a home-made recording's actions in its env, to find two faults that look valid."""

import math
import warnings
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from GAIL.arrays import Array
from GAIL.data.episodes import Episodes
from GAIL.data.record import NO_SEED, End
from GAIL.envs.gym.group import GymEnv
from GAIL.envs.gym.set_state import state_setter
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.spaces import Spaces

TRIED_ROWS = 60
CLOSE = 0.2
"""A step agrees with the data if it misses by less than this share of the usual change."""
JUMP = 20.0
"""A step that misses by this many times the usual was a reset."""
CLEARLY = 0.25
USUAL_SEEDS = (0, 1, 42, 123, 1234)


@dataclass
class ReplayCheck:
    late: bool
    """Each state was logged after its action."""
    spare: Array
    """True for the rows that come after their episode has ended."""
    ends: Array
    """How the env ends an episode at each row, where it does."""
    rows: int = 0
    """How many rows were run."""

    @classmethod
    def blank(cls, late: bool, memory: Episodes) -> Self:
        return cls(late, np.zeros(len(memory), bool), np.full(len(memory), End.UNKNOWN, np.int8))

    def unmarked(self, memory: Episodes) -> Array:
        """Mark the rows at which an episode ends and the next begins, with no done between."""
        lasts = np.flatnonzero(~self.spare)
        episode = (np.cumsum(memory.dones) - memory.dones)[lasts]
        marks = np.zeros(len(memory), bool)
        marks[lasts[:-1]] = (self.ends[lasts[:-1]] != End.UNKNOWN) & (episode[1:] == episode[:-1])
        return marks


def check_by_replay(
    memory: Episodes, source: EnvSource, spaces: Spaces, step_limit: int | None, most_rows: float
) -> ReplayCheck | None:
    """Return None where the env cannot be made to repeat the recording. `memory` is fitted."""
    if not (source.in_step and memory.actions.size) or spaces.observation.images:
        return None
    try:
        env = source.make()
    except InputError:  # Not every kind of env has a Gymnasium form.
        return None
    with closing(env), warnings.catch_warnings(action="ignore"):
        with suppress(Exception):  # Anyone's env may fail when its state is set for it.
            env.reset(seed=0)
            if place := state_setter(env, spaces.observation.size):
                replayer = _Replayer(env, place, memory, spaces)
                if check := replayer.check(step_limit or math.inf, most_rows):
                    return check
        with suppress(Exception):
            return _from_seeds(env, memory, spaces, most_rows)
    return None


class _Replayer:
    def __init__(
        self, env: GymEnv, place: Callable[[Array], None], memory: Episodes, spaces: Spaces
    ) -> None:
        self._env = env
        self._place = place
        self._memory = memory
        self._spaces = spaces
        self._states = memory.states.astype(np.float64)
        self._actions = spaces.action.clip(memory.actions)
        self._inner = np.flatnonzero(~memory.dones[:-1])
        change = np.abs(self._states[self._inner + 1] - self._states[self._inner])
        self._unit = change.mean(axis=0) + 1e-9

    def check(self, step_limit: float, most_rows: float) -> ReplayCheck | None:
        # Only where the action changes do the two readings differ, and keys are held for long.
        changes = (self._actions[self._inner] != self._actions[self._inner + 1]).any(axis=1)
        telling = self._inner[changes] if changes.any() else self._inner
        tried = telling[np.unique(np.linspace(0, len(telling) - 1, TRIED_ROWS).astype(int))]
        # One run of a random env says nothing of what another should have shown.
        if any(self._step(t, t) != self._step(t, t) for t in np.resize(tried, TRIED_ROWS)):
            return None
        own, following = (np.median([self._step(t, t + i)[0] for t in tried]) for i in (0, 1))
        late = bool(following < CLEARLY * own)
        clear = late or own < CLEARLY * following or not changes.any()
        if min(own, following) > CLOSE or not clear:
            return None
        self._jump = min(max(JUMP * min(own, following), CLOSE), 10 * CLOSE)
        check = ReplayCheck.blank(late, self._memory)
        for at in self._memory.episode_slices():
            if at.start < most_rows:
                check.rows = int(min(at.stop, most_rows))
                self._follow(check, range(at.start, check.rows), step_limit)
        return check

    def _follow(self, check: ReplayCheck, rows: range, step_limit: float) -> None:
        """After an end, rows that carry on from it are spare. A jump is a new episode."""
        late = check.late
        first = rows.start
        over = False
        for t in rows[:-1]:
            miss, terminated = self._step(t, t + late)
            jumps = miss > self._jump
            if t and t == rows.start and jumps and terminated:
                check.spare[t] = True  # A vector env's step that only resets.
                first += 1
                continue
            last = t + late
            if not over and terminated and not (late and jumps):
                check.ends[last] = End.TERMINATED
                over = True
            elif not over and t + 1 - first >= step_limit:
                check.ends[last := t] = End.TIMEOUT
                over = True
            elif over:
                last = t
            if over and jumps:
                first = t + 1
                over = False
            elif over and last == t:
                check.spare[t + 1] = True

    def _step(self, row: int, action: int) -> tuple[float, bool]:
        """Return by how much the step misses the next row, and whether it terminates."""
        self._place(self._states[row].copy())
        (taken,) = self._spaces.action.decode(self._actions[action : action + 1])
        observation, _, terminated, *_ = self._env.step(taken)
        seen = self._spaces.observation.encode(observation)["states"][0]
        return float(np.mean(np.abs(seen - self._states[row + 1]) / self._unit)), bool(terminated)


def _from_seeds(
    env: GymEnv, memory: Episodes, spaces: Spaces, most_rows: float
) -> ReplayCheck | None:
    """Play whole episodes again, if their seeds are stored, or count up from a usual one."""
    slices = memory.episode_slices()
    stored = memory.endings()["seeds"]
    actions = spaces.action.clip(memory.actions)

    def shows(observation: object, row: int) -> bool:
        seen = spaces.observation.encode(observation)["states"][0]
        return bool(np.allclose(seen, memory.states[row], 1e-3, 1e-3))

    def step(row: int) -> tuple[object, bool]:
        observation, _, terminated, *_ = env.step(spaces.action.decode(actions[row : row + 1])[0])
        return observation, bool(terminated)

    for first in USUAL_SEEDS if stored[0] == NO_SEED else [int(stored[0])]:
        on_time = shows(env.reset(seed=first)[0], 0)
        if on_time or shows(step(0)[0], 0):
            break
    else:
        return None
    check = ReplayCheck.blank(not on_time, memory)
    for i, at in enumerate(slices):
        if at.start >= most_rows:
            break
        observation = env.reset(seed=first + i if stored[i] == NO_SEED else int(stored[i]))[0]
        over = False
        for t in range(at.start, at.stop):
            fitted = shows(observation, t)
            observation, terminated = step(t)
            if not (fitted if on_time else shows(observation, t)):
                # A few rows may agree by chance.
                return check if check.rows > TRIED_ROWS else None
            check.rows = t + 1
            check.spare[t] = over
            if terminated and not over:
                check.ends[t] = End.TERMINATED
                over = True
    return check
