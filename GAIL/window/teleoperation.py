"""What a person sits at: the window, their devices, and the clock that paces the game."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from GAIL.arrays import Array
from GAIL.envs.interface import Env
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.reports.film import observed_picture
from GAIL.spaces.agents import Decisions
from GAIL.window.controls import Controls
from GAIL.window.devices import Devices
from GAIL.window.screen import Section, Window, pygame

_REPEAT_SECONDS = 0.3
"""In step mode, how long a key is held before it repeats."""
_NO_RENDER = "Let it take render_mode='rgb_array', and return a picture from render()."
_NO_CAMERA = (
    "Without a camera sensor, play in the engine's own window and record there. "
    "docs/unity.md and docs/godot.md have the steps."
)
PACE_KEYS = [("pause", "P"), ("slower, faster", "-  +"), ("step only on input", "Tab")]


class Command(Exception):
    """The person asked for something that ends the episode in progress, or the whole recording."""


@dataclass
class Pace:
    """How the game's time passes."""

    fps: float
    speed: float = 1.0
    step_on_input: bool = False
    countdown: float = 3.0

    def __str__(self) -> str:
        return "steps on input" if self.step_on_input else f"{self.speed:.2g}x"


class Activity(Protocol):
    def sections(self) -> list[Section]:
        """Return what the window says beside the picture."""

    def on_key(self, key: str) -> None: ...


def check_speed(speed: float) -> None:
    if not speed > 0:
        raise InputError(f"The speed is {speed}. Give one above 0.")


def picture_of(game: Env, source: EnvSource, decisions: Decisions) -> Array:
    frame = game.render()
    if frame is None and (frame := observed_picture(decisions.observations, 0)) is None:
        fix = _NO_CAMERA if game.spaces.sensors is not None else _NO_RENDER
        raise InputError(f"{source} has nothing to show. {fix}")
    return frame


class Teleoperation:
    def __init__(self, window: Window, controls: Controls, pace: Pace, activity: Activity) -> None:
        self.window = window
        self.controls = controls
        self.pace = pace
        self.devices = Devices()
        self.paused = False
        self.pause_hint = "Press P to go on"
        self._activity = activity
        self._grabbed = False
        self._last_step = self._last_press = 0.0

    def action(self, decisions: Decisions) -> Array:
        """Return what the controls say, as a batch of one row."""
        mask = None if decisions.masks is None else decisions.masks[0]
        actions = self.controls.action(self.devices.levels(), mask)[None]
        self.devices.forget()
        return actions

    def legend(self) -> Section:
        rows = self.controls.legend(bool(self.devices.gamepads))
        if self.pace.step_on_input:
            rows.append(("step with no input", "full stop (.)"))
        return "Controls", rows

    def count_down(self, hint: str) -> None:
        left = self.pace.countdown
        while left > 0:
            started = time.monotonic()
            self._refresh(False, str(math.ceil(left)), hint)
            self.devices.forget()
            time.sleep(0.02)
            left -= 0 if self.paused else time.monotonic() - started

    def wait_for_turn(self, playing: Callable[[], bool] = lambda: True) -> None:
        """Return when the next step is due. Only a person who is `playing` is waited for."""
        self._refresh(playing())
        while True:
            now = time.monotonic()
            period = 1 / (self.pace.fps * self.pace.speed)
            due = self._last_step + period
            waits = self.pace.step_on_input and playing()
            if self.paused:
                self.devices.forget()
            elif now >= due and (not waits or self._asked_to_step(now)):
                self._last_step = due if now - due < period else now
                return
            waiting = self.paused or now >= due
            time.sleep(0.015 if waiting else min(due - now, 0.015))
            self._refresh(playing(), redraw=waiting)

    def _asked_to_step(self, now: float) -> bool:
        def counts(name: str) -> bool:
            return name == "." or self.controls.uses(name)

        if any(map(counts, self.devices.fresh())):
            self._last_press = now
            return True
        return now - self._last_press > _REPEAT_SECONDS and any(map(counts, self.devices.levels()))

    def _refresh(
        self, playing: bool, banner: str = "", hint: str = "", redraw: bool = True
    ) -> None:
        while event := pygame.event.poll():  # One at a time, so that a Command loses none.
            for button in self.devices.handle(event):
                self._activity.on_key(button)
            if event.type == pygame.QUIT:
                raise Command("finish")
            if event.type == pygame.KEYDOWN:
                self._on_key(pygame.key.name(event.key))
        aims = self.controls.uses("mouse_x") or self.controls.uses("mouse_y")
        if self._grabbed != (aims and playing and not self.paused):  # It must not meet an edge.
            self._grabbed = not self._grabbed
            pygame.mouse.set_relative_mode(self._grabbed)
        if self.paused:
            banner = "Paused"
            hint = self.pause_hint
        if redraw:
            self.window.draw(self._activity.sections(), banner, hint)

    def _on_key(self, key: str) -> None:
        pace = self.pace
        if key == "escape":
            raise Command("finish")
        if key == "p":
            self.paused = not self.paused
        elif key == "tab":
            pace.step_on_input = not pace.step_on_input
        elif key in ("-", "[-]", "=", "+", "[+]"):
            pace.speed = min(max(pace.speed * 2 ** (-0.5 if "-" in key else 0.5), 1 / 32), 8)
        else:
            self._activity.on_key(key)
