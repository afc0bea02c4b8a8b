"""Scripted experts for the classic tasks, and the lookup of what `--expert` names."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.envs import aim_game
from GAIL.envs.interface import Env, env_access_of
from GAIL.envs.players import PlayerLike, find_player
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.policy.actors import Actor, Script, ScriptActor
from GAIL.spaces import Spaces


def cart_pole(state: Array) -> int:
    """Push towards where the pole is falling, leaning a little towards the centre."""
    return int(state @ [0.1, 0.4, 3.0, 1.0] > 0)


def mountain_car(state: Array) -> int:
    """Push the way that the car moves. From rest, go left unless it is already far left."""
    position, velocity = state
    if abs(velocity) < 0.001 and -0.7 < position < -0.3:
        return 2 if position < -0.49 else 0
    return 2 if velocity > 0 else 0


def acrobot(state: Array) -> int:
    """Pump energy in, by torquing against the upper link's swing and with the lower one's."""
    return 2 if state[5] - 2 * state[4] > 0 else 0


def pendulum(state: Array) -> Array:
    """Swing up to the energy of standing upright, and then balance."""
    cosine, sine, speed = state
    if cosine > 0.85:
        return np.array([-10 * math.atan2(sine, cosine) - 2 * speed])
    missing_energy = 15 * (1 - cosine) - speed**2 / 2
    return np.array([math.copysign(1, speed) * missing_energy])


def _lander_demands(state: Array) -> tuple[float, float]:
    """Return how much lift and how much turn to the left the lander wants."""
    x, y, vx, vy, angle, spin, left_leg, right_leg = state
    if left_leg or right_leg:
        return -3 * vy - 0.3, 0.0
    sink = -0.12 - 0.6 * max(y - 0.8 * abs(x), -0.2)
    lean = min(max(0.6 * x + 1.0 * vx, -0.35), 0.35)
    return 8 * (sink - vy), 6 * (lean - angle) - 4 * spin


def lunar_lander(state: Array) -> int:
    """Lean towards the pad, and sink more slowly as the ground nears."""
    lift, turn = _lander_demands(state)
    if lift > max(abs(turn), 0.1):
        return 2
    return 0 if abs(turn) < 0.3 else 1 if turn > 0 else 3


def lunar_lander_continuous(state: Array) -> Array:
    lift, turn = _lander_demands(state)
    return np.array([2 * lift - 0.4, -2 * turn])


SCRIPTS: dict[str, Callable[[Any], Any]] = {
    "CartPole": cart_pole,
    "MountainCar": mountain_car,
    "Acrobot": acrobot,
    "Pendulum": pendulum,
    "LunarLander": lunar_lander,
    "LunarLanderContinuous": lunar_lander_continuous,
    "GAIL/Aim": aim_game.expert,
    "GAIL/AimPixels": aim_game.expert,
}


def find_expert(expert: PlayerLike, source: EnvSource, env: Env, seed: int) -> tuple[Actor, str]:
    """Return the actor, and the kind of expert to note in its packs."""
    if isinstance(expert, str) and expert == "scripted":
        return ScriptActor(_script_for(source.name, env.spaces), env.spaces), expert
    if (
        isinstance(expert, str)
        and re.fullmatch(r"\w+", expert)
        and expert != "random"
        and not Path(expert).exists()
    ):
        raise InputError(
            f"Unknown expert {expert!r}. Give human, scripted, random, a run folder, an .onnx "
            "file, module:function or file.py:function."
        )
    return find_player(expert, env.spaces, source.name, env_access_of(env), seed)


def _script_for(env: str | None, spaces: Spaces) -> Script:
    task = (env or "").partition("-v")[0]
    if task == "LunarLander" and spaces.action.continuous:
        task += "Continuous"
    if task not in SCRIPTS:
        raise InputError(
            f"There is no scripted expert for {env or 'this env'}, only for {', '.join(SCRIPTS)}. "
            "Use --expert human, a run folder, or a function of your own as file.py:function."
        )
    return SCRIPTS[task]
