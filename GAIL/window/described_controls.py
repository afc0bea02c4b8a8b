"""Controls from what an env says of its own actions: their keys, their meanings, or an enum."""

import enum
import re
from contextlib import suppress
from typing import Any

from GAIL.errors import InputError
from GAIL.spaces import ActionSpec
from GAIL.window.controls import KEYS, Control
from GAIL.window.screen import pygame

_IDLE = ("noop", "none", "nothing", "donothing", "noaction", "idle", "stay", "wait", "stop", "done")
_WAYS = {
    "up": ("up", "forward", "north"),
    "down": ("down", "backward", "back", "south"),
    "left": ("left", "west"),
    "right": ("right", "east"),
    "space": ("fire", "shoot", "attack", "jump", "toggle", "use"),
}
_KEY_OF = {word: key for key, words in _WAYS.items() for word in words}
_ARROWS = {"w": "up", "s": "down", "a": "left", "d": "right"}


def described(env: Any, spec: ActionSpec) -> list[Control] | None:
    """Return None where the env says nothing, or nothing that fits its space."""
    meanings = _meanings(env, spec)
    keys = _asked(env, "get_keys_to_action")
    if isinstance(keys, dict) and (controls := _from_keys(keys, meanings, spec)):
        return controls
    return _from_meanings(meanings, spec) if meanings else None


def _asked(env: Any, name: str) -> Any:
    with suppress(AttributeError, NotImplementedError):  # Atari refuses so for continuous actions.
        found = env.get_wrapper_attr(name)
        return found() if name.startswith("get_") else found
    return None


def _meanings(env: Any, spec: ActionSpec) -> tuple[str, ...]:
    if spec.size != 1 or not spec.branches:
        return ()
    values = list(range(spec.starts[0], spec.starts[0] + spec.branches[0]))
    words = _asked(env, "get_action_meanings")
    for name in ("actions", "Actions", "Action"):
        if words is None and isinstance(kind := _asked(env, name), enum.EnumMeta):
            names = {member.value: key for key, member in kind.__members__.items()}  # type: ignore[var-annotated]
            words = [names[value] for value in values if value in names]
    if words is None or len(words) != len(values):
        return ()
    return tuple(str(word).lower().replace("_", " ") for word in words)


def _from_keys(
    keys: dict[Any, Any], meanings: tuple[str, ...], spec: ActionSpec
) -> list[Control] | None:
    """Keys are given as Gymnasium's `play` takes them: codes or characters, alone or together."""
    rows = {}
    for held, action in keys.items():
        names = [_key_name(key) for key in (held if isinstance(held, tuple | str) else [held])]
        try:
            rows[" & ".join(names)] = spec.encode(action).tolist()
        except InputError:  # A wrapper has changed the actions.
            return None
        if not set(names) <= set(KEYS):
            return None
    idle = rows.pop("", spec.idle(1, None)[0].tolist())
    if meanings and "" not in keys and () not in keys:
        idle = [_idle(meanings, spec)]
    if not any(set(chord.split(" & ")) & set(_ARROWS.values()) for chord in rows):
        arrows = (" & ".join(_ARROWS.get(x, x) for x in chord.split(" & ")) for chord in rows)
        rows |= dict(zip(list(arrows), list(rows.values()), strict=True))
    controls = []
    for i in range(spec.size):
        inputs = {chord: row[i] for chord, row in rows.items() if row[i] != idle[i]}
        if i >= len(spec.branches):  # Values add up, so keys that go together need no entry.
            inputs = {chord: value - idle[i] for chord, value in inputs.items() if "&" not in chord}
        controls.append(Control(f"action {i}", inputs, idle[i], meanings))
    return controls if rows else None


def _key_name(key: int | str) -> str:
    if isinstance(key, str) and len(key) > 1:
        return key
    return str(pygame.key.name(ord(key.lower()) if isinstance(key, str) else key))


def _from_meanings(meanings: tuple[str, ...], spec: ActionSpec) -> list[Control] | None:
    idle = _idle(meanings, spec)
    spare = iter(
        [
            *"1234567890",
            *(key for key in KEYS if len(key) == 1 and key.isalpha() and key not in "pr"),
        ]
    )
    inputs: dict[str, float] = {}
    for value, meaning in enumerate(meanings, spec.starts[0]):
        if value == idle and meaning.replace(" ", "") in _IDLE:
            continue
        words = re.sub(r"^(move|turn|go|walk)|\W", "", meaning)
        parts = re.findall("|".join(_KEY_OF), words)
        chord = " & ".join(_KEY_OF[part] for part in parts) if "".join(parts) == words else ""
        if not (key := chord if chord and chord not in inputs else next(spare, None)):
            return None
        inputs[key] = value
    return [Control("action", inputs, idle, meanings)]


def _idle(meanings: tuple[str, ...], spec: ActionSpec) -> int:
    found = (i for i, meaning in enumerate(meanings) if meaning.replace(" ", "") in _IDLE)
    return int(spec.starts[0]) + next(found, 0)
