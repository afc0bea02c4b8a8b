"""Turns pygame's events into a level for each named input."""

from typing import Any

from GAIL.window.screen import pygame

_MOUSE_BUTTONS = {1: "mouse_left", 2: "mouse_middle", 3: "mouse_right"}
_DEAD_ZONE = 0.15


class Devices:
    """The keyboard, the mouse and any gamepads. A tap between two steps still counts for one."""

    def __init__(self) -> None:
        pygame.joystick.init()
        self.gamepads: dict[int, Any] = {}
        self._held: dict[str, float] = {}
        self._since_last: dict[str, float] = {}

    def handle(self, event: Any) -> list[str]:
        """Follow an event. Return the buttons that it pressed, on the mouse or a gamepad."""
        kind = event.type
        before = set(self._held)
        if kind in (pygame.KEYDOWN, pygame.KEYUP):
            self._set(pygame.key.name(event.key), kind == pygame.KEYDOWN)
        elif kind in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP):
            self._set(_MOUSE_BUTTONS.get(event.button, "mouse"), kind == pygame.MOUSEBUTTONDOWN)
        elif kind == pygame.MOUSEMOTION:
            for name, moved in zip(("mouse_x", "mouse_y"), event.rel, strict=True):
                self._since_last[name] = self._since_last.get(name, 0) + moved
        elif kind in (pygame.JOYBUTTONDOWN, pygame.JOYBUTTONUP):
            self._set(f"button_{event.button}", kind == pygame.JOYBUTTONDOWN)
        elif kind == pygame.JOYHATMOTION:
            x, y = event.value
            for way, held in (("left", x < 0), ("right", x > 0), ("up", y > 0), ("down", y < 0)):
                self._set(f"hat_{way}", held)
        elif kind == pygame.JOYAXISMOTION:
            tilt = event.value if abs(event.value) > _DEAD_ZONE else 0
            for suffix, level in (("", tilt), ("+", max(tilt, 0)), ("-", max(-tilt, 0))):
                self._set(f"axis_{event.axis}{suffix}", level, tap=False)
        elif kind == pygame.JOYDEVICEADDED:
            gamepad = pygame.joystick.Joystick(event.device_index)  # It reports only while held.
            self.gamepads[gamepad.get_instance_id()] = gamepad
        elif kind == pygame.JOYDEVICEREMOVED:
            self.gamepads.pop(event.instance_id, None)
            self._held.clear()
        buttons = (pygame.MOUSEBUTTONDOWN, pygame.JOYBUTTONDOWN, pygame.JOYHATMOTION)
        return [name for name in self._held if name not in before and kind in buttons]

    def levels(self) -> dict[str, float]:
        """Return the inputs that are active, oldest first. Mouse motion is in pixels."""
        return self._held | {name: level for name, level in self._since_last.items() if level}

    def fresh(self) -> list[str]:
        """Return the inputs that were pressed or moved since `forget`."""
        return [name for name, level in self._since_last.items() if level]

    def forget(self) -> None:
        """Drop the taps and the motion so far."""
        self._since_last.clear()

    def _set(self, name: str, level: float, tap: bool = True) -> None:
        self._held.pop(name, None)
        if level:
            self._held[name] = float(level)
            if tap:
                self._since_last[name] = float(level)
