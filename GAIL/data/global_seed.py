"""Lets an unseeded store follow `random.seed` or `numpy.random.seed`, whichever a program calls."""

import random
from typing import Any

import numpy as np

_UNUSED = 624
_PYTHON_SEEDED = 2**31
"""Seeding leaves a Mersenne Twister at this position, and Python's with this first word."""


class GlobalSeed:
    def __init__(self) -> None:
        self._python_at_import = random.getstate()
        self._numpy_left: tuple[int, int] | None = None
        self._follows_numpy = False

    def draw(self) -> int:
        """Draw from both generators, and return the number from the one seeded last."""
        state = random.getstate()
        python_seeded = state[1][-1] == _UNUSED and state[1][0] == _PYTHON_SEEDED
        python_seeded = python_seeded and state != self._python_at_import
        # Only a generator that nobody has seeded keeps the entropy that it started from.
        numpy_chosen = _numpy_generator().seed_seq is None
        place = _numpy_place()
        if (
            numpy_chosen
            and place != self._numpy_left
            and (place[1] == _UNUSED or not python_seeded)
        ):
            self._follows_numpy = True
        elif python_seeded:
            self._follows_numpy = False
        from_python = random.getrandbits(31)
        from_numpy = int(np.random.randint(2**31 - 1))  # noqa: NPY002
        self._numpy_left = _numpy_place()
        return from_numpy if self._follows_numpy else from_python


def _numpy_generator() -> Any:
    return np.random.get_bit_generator()  # type: ignore[attr-defined]


def _numpy_place() -> tuple[int, int]:
    state = _numpy_generator().state["state"]
    return (int(state["key"][1]), state["pos"]) if "pos" in state else (0, 0)


global_seed = GlobalSeed()
