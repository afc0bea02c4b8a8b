"""A person at the recording window, as an actor."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.figures import as_return
from GAIL.spaces.agents import Decisions
from GAIL.window.controls import Controls
from GAIL.window.desk import PACE_KEYS, Command, Desk, Pace
from GAIL.window.screen import Section, Window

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
        self._desk = Desk(window, controls, pace, self)
        self._picture = picture
        self._tally = tally
        self.reset([])

    def reset(self, agents: list[int]) -> None:
        self._steps = 0
        self._return = 0.0

    def decide(self, decisions: Decisions) -> Columns:
        self._return += decisions.rewards[0] if self._steps else 0
        self._desk.window.show(self._picture(decisions))
        if not self._steps:
            self._desk.count_down(self._tally.note or "Get ready")
        self._desk.wait_for_turn()
        actions = self._desk.action(decisions)
        self._steps += 1
        return {"actions": actions, "actorProbs": np.ones_like(actions)}

    def on_key(self, key: str) -> None:
        if command := {"r": "redo", "backspace": "undo"}.get(key):
            self._desk.paused = False
            raise Command(command)

    def sections(self) -> list[Section]:
        tally = self._tally
        playing = [
            ("episode", f"{len(tally.returns) + 1} of {tally.wanted}"),
            ("step", f"{self._steps:,}"),
            ("return", f"{as_return(self._return)}"),
            ("speed", str(self._desk.pace)),
        ]
        mean = f", mean return {as_return(np.mean(tally.returns))}" if tally.returns else ""
        saved = [("episodes", f"{len(tally.returns)}{mean}"), ("in", tally.folder)]
        keys = "Recorder", PACE_KEYS + _KEYS
        return [("Recording", playing), ("Saved", saved), self._desk.legend(), keys]
