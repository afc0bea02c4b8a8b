"""Records a person's play."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.config.adapters import Names
from GAIL.data.memory import GAILMem
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike, find_env
from GAIL.files import PathLike, unused_name, writing
from GAIL.formatting import as_return
from GAIL.playing.recording import OnEpisode, fresh_seeds, launch_seed, play, tell_notices
from GAIL.rollouts.collector import check_episodes
from GAIL.spaces.agents import Decisions
from GAIL.window.controls import Controls
from GAIL.window.default_controls import find_controls
from GAIL.window.screen import Section, Window, check_display
from GAIL.window.teleoperation import (
    PACE_KEYS,
    Command,
    Pace,
    Teleoperation,
    check_speed,
    picture_of,
)

_KEYS = [("discard and redo", "R"), ("discard last saved", "Backspace"), ("finish", "Esc")]


@dataclass
class Tally:
    """What the window says about the recording."""

    wanted: int
    folder: str
    returns: list[float] = field(default_factory=list)
    """Those of the episodes saved so far."""
    note: str = ""


class HumanActor:
    """Shows each observation, waits for its turn of the clock, and reads the controls."""

    def __init__(
        self,
        window: Window,
        picture: Callable[[Decisions], Array],
        controls: Controls,
        pace: Pace,
        tally: Tally,
    ) -> None:
        self._teleop = Teleoperation(window, controls, pace, self)
        self._picture = picture
        self._tally = tally
        self.reset([])

    def reset(self, agents: list[int]) -> None:
        self._steps = 0
        self._return = 0.0

    def decide(self, decisions: Decisions) -> Columns:
        self._return += decisions.rewards[0] if self._steps else 0
        self._teleop.window.show(self._picture(decisions))
        if not self._steps:
            self._teleop.count_down(self._tally.note or "Get ready")
        self._teleop.wait_for_turn()
        actions = self._teleop.action(decisions)
        self._steps += 1
        return {"actions": actions, "actorProbs": np.ones_like(actions)}

    def on_key(self, key: str) -> None:
        if command := {"r": "redo", "backspace": "undo"}.get(key):
            self._teleop.paused = False
            raise Command(command)

    def sections(self) -> list[Section]:
        tally = self._tally
        playing = [
            ("episode", f"{len(tally.returns) + 1} of {tally.wanted}"),
            ("step", f"{self._steps:,}"),
            ("return", f"{as_return(self._return)}"),
            ("speed", str(self._teleop.pace)),
        ]
        mean = f", mean return {as_return(np.mean(tally.returns))}" if tally.returns else ""
        saved = [("episodes", f"{len(tally.returns)}{mean}"), ("in", tally.folder)]
        keys = "Recorder", PACE_KEYS + _KEYS
        return [("Recording", playing), ("Saved", saved), self._teleop.legend(), keys]


def record_by_hand(
    env: EnvLike,
    *,
    out: PathLike,
    episodes: int = 10,
    seed: int = 0,
    env_kwargs: dict[str, Any] | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    controls: PathLike | None = None,
    speed: float = 1.0,
    step_on_input: bool = False,
    countdown: float = 3.0,
    on_episode: OnEpisode | None = None,
    **adapters: Names,
) -> GAILMem:
    """Open a window, and save each episode that is played in it. Return those that were kept."""
    check_episodes(episodes, seed, max_steps)
    check_speed(speed)
    check_display(
        "Record on a desktop and copy the folder here, forward one with `ssh -X`, or use "
        "--expert scripted, random, a run folder or file.py:function."
    )
    source = find_env(env, env_kwargs, adapters)
    with ExitStack() as stack:
        game = source.open(
            seed=launch_seed(out, seed), max_steps=max_steps, repeatable=True, watched=True
        )
        stack.callback(game.close)
        tell_notices(source, game)
        about = source.record(game.spaces, "human")
        seed = stack.enter_context(fresh_seeds(out, about, seed, episodes))
        mapping = find_controls(source, game, controls, Path(out))
        picture = partial(picture_of, game, source)
        pace = Pace(game.fps, speed, step_on_input, countdown)
        tally = Tally(episodes, str(out))
        kept = list[tuple[GAILMem, Path]]()
        with Window(f"GAIL: recording {source}") as window:
            person = HumanActor(window, picture, mapping, pace, tally)
            while len(kept) < episodes:
                try:
                    rows, episode = next(play(game, person, about, seed + len(kept), 1, max_steps))
                except Command as command:
                    if str(command) == "finish":
                        break
                    tally.note = "Discarded. Once more"
                    if str(command) == "undo" and kept:
                        _set_aside(kept.pop()[1])
                        tally.note = (
                            f"Discarded the episode with return {as_return(tally.returns.pop())}"
                        )
                    continue
                kept.append((rows, rows.saveMemtoFile(out)))
                tally.returns.append(episode.total_reward)
                tally.note = f"Saved, with return {as_return(episode.total_reward)}"
                if on_episode:
                    on_episode(episode, kept[-1][1])
    return GAILMem.join([rows for rows, _ in kept])


def _set_aside(path: Path) -> None:
    """Move a pack to where training does not look, so that a slip of the finger loses nothing."""
    aside = path.parent / "discarded"
    with writing(aside):
        aside.mkdir(exist_ok=True)
        path.rename(unused_name(aside / path.name))
