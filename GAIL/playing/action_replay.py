"""Plays stored actions again in their env, and finds where that differs from the recording."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, take, under_prefix
from GAIL.data.episodes import Episodes, corrected_rows, taken_actions
from GAIL.data.record import NO_SEED, End
from GAIL.envs.gym.group import GymEnv, failures_reported, render_frame
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError

_TOLERANCE = 1e-5


class Difference(NamedTuple):
    """The first place where a re-run leaves the recording."""

    episode: int
    row: int
    """Counted over the whole dataset."""
    step: int
    what: str

    def __str__(self) -> str:
        return f"row {self.row} (episode {self.episode}, step {self.step}): {self.what}"


class ActionReplay:
    """Re-runs episodes from their seeds, each in a new env."""

    def __init__(self, memory: Episodes, source: EnvSource, label: str) -> None:
        with closing(source.open()) as env:
            self._spaces = env.spaces
            self.fps = env.fps
            self._memory = source.fitted(memory, env, label)
        self._source = source
        self._label = label
        self._slices = memory.episode_slices()

    def first_difference(self, episode: int) -> Difference | None:
        rows = self._slices[episode]
        memory = self._memory
        ending = take(memory.endings(), slice(episode, episode + 1))
        stored = take(memory.observations(), rows)
        steps = rows.stop - rows.start
        with closing(self._source.make()) as env:
            for t, (observation, reward, terminated, truncated) in enumerate(
                self._play(env, episode)
            ):
                seen = self._spaces.observation.encode(observation)
                at = min(t, steps - 1)
                what = None
                if t and memory.record.rewards_known:
                    what = _compare("reward", memory.rewards[rows.start + t - 1], np.array(reward))
                if t and not what:
                    what = _compare_end(t == steps, End(ending["ends"][0]), terminated, truncated)
                if what:
                    at = t - 1
                elif t < steps:
                    what = _compare_observations(take(stored, slice(t, t + 1)), seen)
                elif ending["final_known"][0]:
                    what = _compare_observations(under_prefix("final_", ending), seen, "last ")
                if what:
                    return Difference(episode, rows.start + at, at, what)
        return None

    def frames(self, episode: int) -> Iterator[Array]:
        """Yield the picture before each step, and one after the last. Check the episode first."""
        with closing(self._source.make("rgb_array")) as env:
            for _ in self._play(env, episode):
                if (frame := render_frame(env)) is None:
                    raise InputError(f"{self._source} does not draw itself as an rgb_array.")
                yield frame

    def _play(self, env: GymEnv, episode: int) -> Iterator[tuple[Any, float, bool, bool]]:
        seed = self._memory.endings()["seeds"][episode]
        actions = taken_actions(self._memory)
        if seed == NO_SEED and corrected_rows(self._memory)[self._slices[episode].start]:
            raise InputError(
                f"Episode {episode} of {self._label} is a correction that began in the middle of "
                "a policy's episode, so it cannot be run again. Leave out --verify to see it."
            )
        if seed == NO_SEED or not actions.size:
            raise InputError(
                f"Episode {episode} of {self._label} has no "
                f"{'seed' if actions.size else 'actions'}, "
                "so it cannot be run again. `gail record` stores what that needs."
            )
        with failures_reported():
            yield env.reset(seed=int(seed))[0], 0.0, False, False
            for action in self._spaces.action.decode(actions[self._slices[episode]]):
                observation, reward, terminated, truncated, _ = env.step(action)
                yield observation, np.asarray(reward).item(), terminated, truncated


def _compare_observations(stored: Columns, seen: Columns, which: str = "") -> str | None:
    found = (_compare(f"{which}{name}", stored[name][0], seen[name][0]) for name in seen)
    return next(filter(None, found), None)


def _compare(name: str, stored: Array, seen: Array) -> str | None:
    wrong = ~np.isclose(stored, seen, _TOLERANCE, _TOLERANCE)
    if not wrong.any():
        return None
    at = np.unravel_index(np.argmax(wrong), wrong.shape)
    place = f"{name}{list(map(int, at))}" if at else name
    return f"{place} is {stored[at]:.7g} in the recording, and {seen[at]:.7g} in the re-run"


def _compare_end(last: bool, end: End, terminated: bool, truncated: bool) -> str | None:
    if not last and (terminated or truncated):
        return "the re-run ends here, but the recording goes on"
    if last and end != End.CUT and (end == End.TERMINATED) != bool(terminated):
        return f"only the {'re-run' if terminated else 'recording'} terminates here"
    return None
