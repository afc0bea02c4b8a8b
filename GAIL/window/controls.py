"""Maps keys, the mouse and a gamepad onto action rows. docs/recording.md has the TOML format."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from GAIL.arrays import Array
from GAIL.config import read_toml
from GAIL.errors import InputError, did_you_mean
from GAIL.spaces import ActionSpec

RESERVED = ("p", "r", "escape", "backspace", "tab", "-", "=", "+", ".")
"""The recorder's own keys."""
KEYS = (
    *"abcdefghijklmnopqrstuvwxyz0123456789,/;'[]\\`",
    *("left", "right", "up", "down", "space", "return", "insert", "delete", "home", "end"),
    *("page up", "page down", *(f"f{n}" for n in range(1, 13)), *(f"[{n}]" for n in range(10))),
    *(f"{side} {key}" for side in ("left", "right") for key in ("shift", "ctrl", "alt")),
)
_OTHERS = (
    *("mouse_x", "mouse_y", "mouse_left", "mouse_middle", "mouse_right"),
    *("hat_left", "hat_right", "hat_up", "hat_down"),
)
_GAMEPAD = re.compile(r"button_\d+|axis_\d+[-+]?")


@dataclass(frozen=True)
class Control:
    """How one column of the action row is driven."""

    name: str
    inputs: dict[str, float]
    """A branch takes the value of the input that is held. A continuous value adds them up."""
    idle: float | None = 0
    """The value with no input. None keeps the previous one."""
    labels: tuple[str, ...] = ()
    """What a branch's values mean, from its first on."""


def together(chord: str) -> list[str]:
    """Split `up & right` into the inputs that must all be held."""
    return [name.strip() for name in chord.split("&")]


def _active(control: Control, levels: Mapping[str, float]) -> list[tuple[float, float]]:
    """Return each value with its level. The newest come last, and after them the largest chords."""
    order = list(levels)
    held = [chord for chord in control.inputs if all(name in levels for name in together(chord))]
    held.sort(key=lambda chord: (chord.count("&"), max(map(order.index, together(chord)))))
    return [
        (control.inputs[chord], min(map(levels.__getitem__, together(chord)))) for chord in held
    ]


class Controls:
    """One Control for each column of the action row."""

    def __init__(self, controls: list[Control], spec: ActionSpec) -> None:
        self.controls = controls
        self._spec = spec
        self._previous = np.append(spec.starts, np.zeros(spec.continuous))

    def uses(self, name: str) -> bool:
        return any(name in together(chord) for x in self.controls for chord in x.inputs)

    def action(self, levels: Mapping[str, float], mask: Array | None = None) -> Array:
        """Return the row for these input levels. Among held inputs, the last in `levels` wins."""
        spec = self._spec
        row = self._previous
        for i, control in enumerate(self.controls):
            active = _active(control, levels)
            idle = row[i] if control.idle is None else control.idle
            if i >= len(spec.branches):
                moved = sum(value * level for value, level in active)
                row[i] = (control.idle or 0) + moved if active else idle
                continue
            wanted = [value for value, level in reversed(active) if level > 0.5]
            start = spec.starts[i]
            allowed = np.arange(spec.branches[i]) + start
            if mask is not None:
                allowed = allowed[mask[spec.branch_columns()[i]]]
            row[i] = next(value for value in (*wanted, idle, *allowed) if value in allowed)
        return np.asarray(spec.clip(row[None])[0])

    def legend(self, gamepad: bool) -> list[tuple[str, str]]:
        """Return rows of (what it does, the inputs that do it)."""
        rows: dict[str, list[str]] = {}
        for i, control in enumerate(self.controls):
            for name, value in control.inputs.items():
                unplugged = not gamepad and (_GAMEPAD.fullmatch(name) or name.startswith("hat_"))
                if unplugged or ("&" in name and all(x in control.inputs for x in together(name))):
                    continue
                if control.labels:
                    does = control.labels[int(value - self._spec.starts[i])]
                elif i < len(self._spec.branches):
                    does = f"{control.name} = {value:g}"
                elif re.fullmatch(r"mouse_[xy]|axis_\d+", name):
                    does = control.name
                else:
                    does = f"{control.name} {'+' if value > 0 else '-'}"
                rows.setdefault(does, []).append(name.replace("_", " "))
        return [(does, ", ".join(names)) for does, names in rows.items()]


def read_controls(path: Path, spec: ActionSpec) -> Controls:
    """Read a file with one [[action]] table for each column of the action row."""
    content = read_toml(path)
    tables = content.pop("action", [])
    try:
        if content:
            raise ValueError(
                f"unknown key {next(iter(content))!r}; the file holds only [[action]] tables"
            )
        if not isinstance(tables, list) or len(tables) != spec.size:
            raise ValueError(
                f"{spec} needs {spec.size} [[action]] tables: {len(spec.branches)} for its "
                f"discrete branches first, and then {spec.continuous} for its continuous values"
            )
        return Controls([_control(i, table, spec) for i, table in enumerate(tables)], spec)
    except ValueError as error:
        sentence = str(error) if str(error).endswith("?") else f"{error}."
        raise InputError(f"{path}: {sentence} docs/recording.md has an example.") from None


def starter_text(controls: list[Control], spec: ActionSpec) -> str:
    """Return a file that `read_controls` reads back as these, with each action's range."""
    ranges = [f"{a} to {a + n - 1}" for a, n in zip(spec.starts, spec.branches, strict=True)]
    ranges += [f"any from {a:g} to {b:g}" for a, b in zip(spec.low, spec.high, strict=True)]
    lines = [
        "# Controls for playing by hand. Edit them, and run the same command again.",
        "# Each input is followed by its value. Write keys that go together as 'up & right'.",
        f"# These are taken: {' '.join(RESERVED)}",
    ]
    for control, values in zip(controls, ranges, strict=True):
        idle = "hold" if control.idle is None else control.idle
        table = {"name": control.name, "idle": idle, "inputs": control.inputs}
        text = tomli_w.dumps(table).replace("\n[inputs]", "[action.inputs]")
        lines += ["", f"[[action]]  # Values: {values}.", text.rstrip()]
    return "\n".join(lines) + "\n"


def _control(i: int, table: Any, spec: ActionSpec) -> Control:
    where = f"action {i + 1}"
    if not isinstance(table, dict) or not isinstance(table.get("inputs", {}), dict):
        raise ValueError(f"{where} must be a table with inputs = {{ left = 0, right = 1 }}")
    if unknown := table.keys() - {"name", "inputs", "idle"}:
        raise ValueError(
            f"{where} has the unknown key {unknown.pop()!r}; it takes name, inputs and idle"
        )
    inputs = {name.lower(): value for name, value in table.get("inputs", {}).items()}
    for name in (name for chord in inputs for name in together(chord)):
        if name in RESERVED:
            raise ValueError(f"{where} uses {name!r}, which is one of the recorder's own keys")
        if name not in KEYS + _OTHERS and not _GAMEPAD.fullmatch(name):
            hint = did_you_mean(name, KEYS + _OTHERS) or " Keys have pygame's names."
            raise ValueError(f"{where} has the unknown input {name!r}.{hint}".rstrip("."))
    discrete = i < len(spec.branches)
    idle = table.get("idle", int(spec.starts[i]) if discrete else 0)
    for value in [*inputs.values(), *([] if idle == "hold" else [idle])]:
        if not isinstance(value, int | float) or not math.isfinite(value):
            raise ValueError(f"{where} has {value!r} where a number belongs")
        if discrete and value not in (
            values := range(spec.starts[i], spec.starts[i] + spec.branches[i])
        ):
            raise ValueError(
                f"{where} has the value {value}, but takes {values[0]} to {values[-1]}"
            )
    return Control(str(table.get("name", where)), inputs, None if idle == "hold" else idle)
