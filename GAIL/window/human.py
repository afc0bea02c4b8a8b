"""A person at the recording window, as an actor."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.figures import as_return
from GAIL.spaces.agents import Decisions
from GAIL.window.controls import Controls
from GAIL.window.devices import Devices
from GAIL.window.screen import Section, Window, pygame

_REPEAT_SECONDS = 0.3
"""In step mode, how long a key is held before it repeats."""
_RECORDER_KEYS = [
    ("pause", "P"),
    ("discard and redo", "R"),
    ("discard last saved", "Backspace"),
    ("slower, faster", "-  +"),
    ("step only on input", "Tab"),
    ("finish", "Esc"),
]


class Command(Exception):
    """The person asked for `redo`, `undo` or `finish`, which ends the episode in progress."""


@dataclass
class Pace:
    """How the game's time passes."""

    fps: float
    speed: float = 1.0
    step_on_input: bool = False
    countdown: float = 3.0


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
        self._window = window
        self._picture = picture
        self._controls = controls
        self._pace = pace
        self._tally = tally
        self._devices = Devices()
        self._steps = 0
        self._return = 0.0
        self._paused = self._grabbed = False
        self._last_step = self._last_press = 0.0

    def reset(self, agents: list[int]) -> None:
        self._steps = 0
        self._return = 0.0

    def decide(self, decisions: Decisions) -> Columns:
        self._return += decisions.rewards[0] if self._steps else 0
        self._window.show(self._picture(decisions))
        if not self._steps:
            self._count_down()
        self._wait_for_turn()
        mask = None if decisions.masks is None else decisions.masks[0]
        actions = self._controls.action(self._devices.levels(), mask)[None]
        self._devices.forget()
        self._steps += 1
        return {"actions": actions, "actorProbs": np.ones_like(actions)}

    def _count_down(self) -> None:
        left = self._pace.countdown
        while left > 0:
            started = time.monotonic()
            self._refresh(str(math.ceil(left)), self._tally.note or "Get ready")
            self._devices.forget()
            time.sleep(0.02)
            left -= 0 if self._paused else time.monotonic() - started

    def _wait_for_turn(self) -> None:
        self._refresh()
        while True:
            now = time.monotonic()
            period = 1 / (self._pace.fps * self._pace.speed)
            due = self._last_step + period
            if self._paused:
                self._devices.forget()
            elif now >= due and (not self._pace.step_on_input or self._asked_to_step(now)):
                self._last_step = due if now - due < period else now
                return
            waiting = self._paused or now >= due
            time.sleep(0.015 if waiting else min(due - now, 0.015))
            self._refresh(redraw=waiting)

    def _asked_to_step(self, now: float) -> bool:
        def counts(name: str) -> bool:
            return name == "." or self._controls.uses(name)

        if any(map(counts, self._devices.fresh())):
            self._last_press = now
            return True
        return now - self._last_press > _REPEAT_SECONDS and any(map(counts, self._devices.levels()))

    def _refresh(self, banner: str = "", hint: str = "", redraw: bool = True) -> None:
        for event in pygame.event.get():
            self._devices.handle(event)
            if event.type == pygame.QUIT:
                raise Command("finish")
            if event.type == pygame.KEYDOWN:
                self._on_key(pygame.key.name(event.key))
        aims = self._controls.uses("mouse_x") or self._controls.uses("mouse_y")
        if self._grabbed != (aims and not self._paused):  # The pointer must not meet an edge.
            self._grabbed = not self._grabbed
            pygame.mouse.set_relative_mode(self._grabbed)
        if self._paused:
            banner = "Paused"
            hint = "Press P to go on"
        if redraw:
            self._window.draw(self._sections(), banner, hint)

    def _on_key(self, key: str) -> None:
        pace = self._pace
        if command := {"r": "redo", "backspace": "undo", "escape": "finish"}.get(key):
            self._paused = False
            raise Command(command)
        if key == "p":
            self._paused = not self._paused
        elif key == "tab":
            pace.step_on_input = not pace.step_on_input
        elif key in ("-", "[-]", "=", "+", "[+]"):
            pace.speed = min(max(pace.speed * 2 ** (-0.5 if "-" in key else 0.5), 1 / 32), 8)

    def _sections(self) -> list[Section]:
        tally = self._tally
        pace = self._pace
        playing = [
            ("episode", f"{len(tally.returns) + 1} of {tally.wanted}"),
            ("step", f"{self._steps:,}"),
            ("return", f"{as_return(self._return)}"),
            ("speed", "steps on input" if pace.step_on_input else f"{pace.speed:.2g}x"),
        ]
        mean = f", mean return {as_return(np.mean(tally.returns))}" if tally.returns else ""
        saved = [("episodes", f"{len(tally.returns)}{mean}"), ("in", tally.folder)]
        legend = self._controls.legend(bool(self._devices.gamepads))
        if pace.step_on_input:
            legend.append(("step with no input", "full stop (.)"))
        return [
            ("Recording", playing),
            ("Saved", saved),
            ("Controls", legend),
            ("Recorder", _RECORDER_KEYS),
        ]
