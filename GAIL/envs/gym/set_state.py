"""Puts an env into the state that an observation shows, where its make is known to allow that."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from GAIL.arrays import Array


def state_setter(env: Any, width: int) -> Callable[[Array], None] | None:
    """Take an env that has been reset. Callers must check that its steps then match the data."""
    inner = env.unwrapped
    if hasattr(inner, "set_state") and hasattr(inner, "init_qpos"):
        skipped = getattr(inner, "observation_structure", {}).get("skipped_qpos", 0)
        fits = len(inner.init_qpos) - skipped + len(inner.init_qvel) <= width
        return partial(_place_body, inner, skipped) if fits else None
    if isinstance(getattr(inner, "s", None), int | np.integer) and width == 1:
        return lambda seen: setattr(inner, "s", int(seen[0]))
    state = getattr(inner, "state", None)
    if isinstance(state, np.ndarray | tuple | list) and len(state) <= width <= 2 * len(state):
        return partial(_place_state, inner, width - len(state))
    return None


def _place_body(inner: Any, skipped: int, seen: Array) -> None:
    positions = len(inner.init_qpos) - skipped
    speeds = seen[positions : positions + len(inner.init_qvel)]
    inner.set_state(np.append(np.zeros(skipped), seen[:positions]), speeds)


def _place_state(inner: Any, angles: int, seen: Array) -> None:
    """Classic control shows each angle first, as its cosine and its sine."""
    cosines, sines = seen[: 2 * angles].reshape(-1, 2).T
    inner.state = np.append(np.arctan2(sines, cosines), seen[2 * angles :])
