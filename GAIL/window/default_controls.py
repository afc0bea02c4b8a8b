"""Decides which controls a person gets: their own, built-in ones, or a guess."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from GAIL.envs.gym.group import GymGroup
from GAIL.envs.interface import Env
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.files import PathLike, create_file
from GAIL.spaces import ActionSpec
from GAIL.terminal import logger
from GAIL.window.controls import Control, Controls, read_controls, starter_text
from GAIL.window.described_controls import described

_DIRECTIONS = {
    "left": ("left", "a", "hat_left", "axis_0-"),
    "right": ("right", "d", "hat_right", "axis_0+"),
    "up": ("up", "w", "hat_up", "button_0"),
    "down": ("down", "s", "hat_down", "button_1"),
}
_MOUSE_PIXELS = 60
"""Mouse motion in one step that gives an action's full range."""
log = logger(__name__)

FILE = "controls.toml"


def _keys(**values: float) -> dict[str, float]:
    return {name: value for way, value in values.items() for name in _DIRECTIONS[way]}


def _steer(name: str, right: float) -> Control:
    return Control(name, {"left": -right, "a": -right, "right": right, "d": right, "axis_0": right})


_PUSH = ("push left", "coast", "push right")
_LANDER = [Control("main engine", _keys(up=2), -1), _steer("turn", 1)]
_AIM = [
    Control("move", _keys(left=1, right=2), 0, ("stay", "move left", "move right")),
    Control("fire", {"mouse_left": 1, "space": 1, "button_0": 1}, 0, ("wait", "fire")),
    Control("aim across", {"mouse_x": 1 / _MOUSE_PIXELS, "axis_3": 0.6}),
    Control("aim up and down", {"mouse_y": 1 / _MOUSE_PIXELS, "axis_4": 0.6}),
]
# Keyed by the task, and whether its actions are continuous.
_BUILT_IN: dict[tuple[str, bool], list[Control]] = {
    ("CartPole", False): [Control("push", _keys(left=0, right=1), None, _PUSH[::2])],
    ("MountainCar", False): [Control("push", _keys(left=0, right=2), 1, _PUSH)],
    ("MountainCarContinuous", True): [_steer("push", 1)],
    ("Acrobot", False): [Control("torque", _keys(left=0, right=2), 1, _PUSH)],
    ("Pendulum", True): [_steer("torque", -2)],
    ("LunarLander", False): [
        Control(
            "engine",
            _keys(left=1, up=2, right=3),
            0,
            ("coast", "tilt left", "main engine", "tilt right"),
        )
    ],
    ("LunarLander", True): _LANDER,
    ("LunarLanderContinuous", True): _LANDER,
    ("CarRacing", True): [
        _steer("steer", 1),
        Control("gas", _keys(up=1)),
        Control("brake", _keys(down=0.8)),
    ],
    ("CarRacing", False): [
        Control(
            "drive",
            _keys(right=1, left=2, up=3, down=4),
            0,
            ("coast", "right", "left", "gas", "brake"),
        )
    ],
    ("GAIL/Aim", True): _AIM,
    ("GAIL/AimPixels", True): _AIM,
}
_BUILT_IN["BipedalWalker", True] = _BUILT_IN["BipedalWalkerHardcore", True] = [
    Control(joint, {less: -1, more: 1, f"axis_{axis}": 1})
    for joint, (less, more), axis in zip(
        ("hip 1", "knee 1", "hip 2", "knee 2"),
        map(tuple, ("ad", "sw", "jl", "ki")),
        (0, 1, 3, 4),
        strict=True,
    )
]


def built_in(env: str | None, spec: ActionSpec) -> list[Control] | None:
    controls = _BUILT_IN.get(((env or "").partition("-v")[0], bool(spec.continuous)), [])
    return controls if len(controls) == spec.size else None


def guessed(spec: ActionSpec) -> list[Control] | None:
    """Arrows for directions, buttons for switches, and the mouse for aiming in a hybrid space."""
    pairs = iter(
        [
            ("left", "right"),
            ("down", "up"),
            "ad",
            "sw",
            "jl",
            "ki",
            "qe",
            "uo",
            "zx",
            "cv",
            "fg",
            "nm",
        ]
    )
    switches = iter(("space", "mouse_left", "mouse_right", "left shift", "b", "h", "t", "y"))
    digits = iter("1234567890")
    buttons = itertools.count()
    controls = []
    try:
        for i, (start, count) in enumerate(zip(spec.starts.tolist(), spec.branches, strict=True)):
            if count == 2 and spec.size > 1:
                keys = [next(switches)]
            else:
                keys = [key for _ in range(min(count // 2, 2)) for key in next(pairs)]
                keys += [next(digits) for _ in range(count - 1 - len(keys))]
            # With only two values, neither is likely to mean "do nothing".
            first = start if len(keys) == count == 2 else start + 1
            values = range(first, start + count)
            inputs: dict[str, float] = dict(zip(keys, values, strict=False))
            inputs |= {f"button_{next(buttons)}": value for value in values}
            controls.append(Control(f"action {i}", inputs, None if first == start else start))
        for i, (low, high) in enumerate(zip(spec.low.tolist(), spec.high.tolist(), strict=True)):
            idle, reach = ((low + high) / 2, (high - low) / 2) if high - low < 1e30 else (0.0, 1.0)
            less, more = next(pairs)
            inputs = {less: -reach, more: reach, f"axis_{i}": reach}
            if spec.branches and i < 2:
                inputs[("mouse_x", "mouse_y")[i]] = reach / _MOUSE_PIXELS
            controls.append(Control(f"action {len(controls)}", inputs, idle))
    except StopIteration:
        return None
    return controls


def find_controls(
    source: EnvSource,
    game: Env,
    given: PathLike | None,
    out: Path | None,
    near: Sequence[Path] = (),
) -> Controls:
    """Take the file that is `given`, or one in `out` or `near`, or what is known of the env.

    Otherwise guess, and write the guess into `out` for the person to edit.
    """
    spec = game.spaces.action
    if given:
        return read_controls(Path(given), spec)
    for folder in filter(None, [out, *near]):
        if (folder / FILE).is_file():
            log.warning("Using the controls in %s.", folder / FILE)
            return read_controls(folder / FILE, spec)
    env = game.envs[0] if isinstance(game, GymGroup) else None
    if known := built_in(source.name, spec) or described(env, spec):
        return Controls(known, spec)
    guess = guessed(spec)
    idle = spec.idle(1, None)[0].tolist()
    controls = guess or [Control(f"action {i}", {}, value) for i, value in enumerate(idle)]
    if out:
        path = create_file(out / FILE, starter_text(controls, spec))
        if not guess:
            raise InputError(
                f"{spec} has too many actions to guess keys for. Fill in the inputs in {path}, and "
                "run this again. docs/recording.md has an example."
            )
        log.warning("The env names no keys, so these are a guess. To change them, edit %s.", path)
    return Controls(controls, spec)
