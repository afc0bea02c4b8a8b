"""What a part of a run must not forget. Each part owns its own, and is saved under its name."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix
from GAIL.errors import DivergedError


class Part(Protocol):
    def save(self) -> Columns: ...

    def restore(self, saved: Columns) -> None: ...


Parts = Mapping[str, Part]


class MisfitError(Exception):
    """What was saved belongs to another network."""


class State(dict[str, Array]):
    """Named arrays. Those that it starts with keep their shapes, and others may come and go."""

    def save(self) -> Columns:
        return dict(self)

    def restore(self, saved: Columns) -> None:
        if not fits(self, saved):
            raise MisfitError
        self.update(saved)


def fits(ours: Columns, theirs: Columns) -> bool:
    return all(
        name in theirs and (theirs[name].shape, theirs[name].dtype) == (array.shape, array.dtype)
        for name, array in ours.items()
    )


def saved(parts: Parts) -> Columns:
    return {f"{name}/{key}": x for name, part in parts.items() for key, x in part.save().items()}


def restore(parts: Parts, state: Columns) -> None:
    """Take each part's arrays out of `state`, so that a large buffer is not held twice."""
    for name, part in parts.items():
        own = under_prefix(f"{name}/", state)
        for key in own:
            del state[f"{name}/{key}"]
        part.restore(own)


def check_finite(metrics: dict[str, float], parts: Parts, step: int) -> None:
    """A replay buffer holds only what was checked as it came, and is too large to look at."""
    arrays = saved({name: part for name, part in parts.items() if name != "buffer"}).values()
    if not all(np.isfinite(x).all() for x in (np.array([*metrics.values()]), *arrays)):
        raise DivergedError(
            f"The loss diverged after step {step:,}. Start a new run with a lower --learning-rate."
        )
