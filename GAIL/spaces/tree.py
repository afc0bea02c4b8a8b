"""Nested spaces as a flat list of leaves, and as JSON."""

import math
from collections import OrderedDict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from GAIL.arrays import Array
from GAIL.errors import InputError

Space = spaces.Space[Any]
KeyPath = tuple[Any, ...]

MAX_VALUES = 50_000_000
MAX_CHOICES = 1_000_000
MAX_DEPTH = 32
"""For a space that is read from a file."""


@dataclass(frozen=True)
class Leaf:
    """One Box, Discrete, MultiDiscrete or MultiBinary inside a space."""

    path: KeyPath
    space: Space

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(int(n) for n in self.space.shape or ())

    @cached_property
    def size(self) -> int:
        return math.prod(self.shape)

    def choices(self) -> list[tuple[int, int]]:
        """Return (first value, count) for each of its values, or nothing for a Box."""
        if isinstance(self.space, spaces.Discrete):
            return [(int(self.space.start), int(self.space.n))]
        if isinstance(self.space, spaces.MultiDiscrete):
            starts = self.space.start.ravel()
            counts = self.space.nvec.ravel()
            return list(zip(starts.tolist(), counts.tolist(), strict=True))
        return [(0, 2)] * self.size if isinstance(self.space, spaces.MultiBinary) else []

    def pick(self, value: Any) -> Any:
        """Return this leaf's part of a value of the whole space."""
        for key in self.path:
            value = value[key]
        return value

    def values(self, rows: Array) -> list[Any]:
        """Return stored rows as members of this leaf's space."""
        batch = self.batch(rows)
        if isinstance(self.space, spaces.Discrete):
            return list(batch.tolist())
        return list(batch) if self.shape else [batch[i, ...] for i in range(len(rows))]

    def batch(self, rows: Array) -> Array:
        """Return stored rows in this leaf's shape and type."""
        dtype = np.dtype(self.space.dtype)
        if dtype.kind != "f" and rows.dtype.kind == "f":
            rows = np.rint(rows)
        return rows.astype(dtype).reshape(len(rows), *self.shape)


def leaves(space: Space, path: KeyPath = ()) -> list[Leaf]:
    """List the leaves in the space's own order."""
    if isinstance(space, spaces.Dict):
        return [leaf for key, part in space.spaces.items() for leaf in leaves(part, (*path, key))]
    if isinstance(space, spaces.Tuple):
        return [leaf for i, part in enumerate(space.spaces) for leaf in leaves(part, (*path, i))]
    if isinstance(space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return [Leaf(path, space)]
    keyed = path and all(isinstance(key, str) for key in path)
    hint = f" To leave it out of an observation: --ignore {'.'.join(path)}" if keyed else ""
    raise InputError(
        f"The space {space} is not supported. Wrap the env so that it uses Box, Discrete, "
        f"MultiDiscrete or MultiBinary, or a Dict or Tuple of those.{hint}"
    )


def column_names(parts: list[Leaf], otherwise: str) -> list[str]:
    """Name each value of the leaves, after its key where it has one."""
    stems = [".".join(map(str, leaf.path)) or otherwise for leaf in parts]
    return [
        f"{stem}_{i}" for stem, leaf in zip(stems, parts, strict=True) for i in range(leaf.size)
    ]


def assemble(space: Space, values: dict[KeyPath, Any], path: KeyPath = ()) -> Any:
    """Build a value of the whole space from its leaves' values."""
    if isinstance(space, spaces.Dict):
        return {key: assemble(part, values, (*path, key)) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(assemble(part, values, (*path, i)) for i, part in enumerate(space.spaces))
    return values[path]


def assemble_each(space: Space, values: dict[KeyPath, list[Any]], path: KeyPath = ()) -> list[Any]:
    """As `assemble`, for many values at once, which walks the space only once."""
    if isinstance(space, spaces.Dict):
        parts = [assemble_each(part, values, (*path, key)) for key, part in space.spaces.items()]
        return [dict(zip(space.spaces, own, strict=True)) for own in zip(*parts, strict=True)]
    if isinstance(space, spaces.Tuple):
        parts = [assemble_each(part, values, (*path, i)) for i, part in enumerate(space.spaces)]
        return list(zip(*parts, strict=True))
    return values[path]


def summary(space: Space) -> str:
    """Describe a space in one short line."""
    if isinstance(space, spaces.Dict):
        return f"Dict({', '.join(f'{k}: {summary(part)}' for k, part in space.spaces.items())})"
    if isinstance(space, spaces.Tuple):
        return f"Tuple({', '.join(summary(part) for part in space.spaces)})"
    return f"Box{space.shape}" if isinstance(space, spaces.Box) else " ".join(str(space).split())


def to_json(space: Space) -> dict[str, Any]:
    """Describe a space in strict JSON, with its key order."""
    if isinstance(space, spaces.Dict):
        return {"type": "Dict", "parts": [[k, to_json(part)] for k, part in space.spaces.items()]}
    if isinstance(space, spaces.Tuple):
        return {"type": "Tuple", "parts": [to_json(part) for part in space.spaces]}
    if isinstance(space, spaces.Discrete):
        return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"type": "MultiDiscrete", "nvec": space.nvec.tolist(), "start": space.start.tolist()}
    if isinstance(space, spaces.MultiBinary):
        return {"type": "MultiBinary", "shape": [int(n) for n in space.shape]}
    assert isinstance(space, spaces.Box)
    return {
        "type": "Box",
        "shape": [int(n) for n in space.shape],
        "dtype": str(space.dtype),
        "low": _bound_to_json(space.low),
        "high": _bound_to_json(space.high),
    }


def from_json(description: dict[str, Any]) -> Space:
    """Rebuild the space that `to_json` described."""
    values, choices = _extent(description, 1)
    if values > MAX_VALUES or choices > MAX_CHOICES:
        raise ValueError(
            f"a space is over the limit of {MAX_VALUES} values or {MAX_CHOICES} choices"
        )
    return _built(description)


def _extent(description: dict[str, Any], depth: int) -> tuple[int, int]:
    """Count a description's values and discrete choices, before any memory is spent on them."""
    if depth > MAX_DEPTH:
        raise ValueError(f"a space is nested over the limit of {MAX_DEPTH} levels")
    kind = description["type"]
    if kind in ("Dict", "Tuple"):
        parts = [_extent(p[1] if kind == "Dict" else p, depth + 1) for p in description["parts"]]
        return sum(values for values, _ in parts), sum(choices for _, choices in parts)
    if kind in ("Discrete", "MultiDiscrete"):
        counts = np.array(description["n" if kind == "Discrete" else "nvec"], np.float64)
        return counts.size, int(np.abs(counts).sum())
    values = math.prod(abs(int(n)) for n in description["shape"])
    return values, 2 * values if kind == "MultiBinary" else 0


def _built(description: dict[str, Any]) -> Space:
    kind = description["type"]
    if kind == "Dict":
        return spaces.Dict(OrderedDict((k, _built(part)) for k, part in description["parts"]))
    if kind == "Tuple":
        return spaces.Tuple([_built(part) for part in description["parts"]])
    if kind == "Discrete":
        return spaces.Discrete(description["n"], start=description["start"])
    if kind == "MultiDiscrete":
        return spaces.MultiDiscrete(description["nvec"], start=description["start"])
    shape = tuple(int(n) for n in description["shape"])
    if kind == "MultiBinary":
        return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
    if kind != "Box":
        raise ValueError(f"unknown kind of space {kind!r}")
    dtype = np.dtype(description["dtype"])
    low, high = (np.resize(np.array(description[bound], dtype), shape) for bound in ("low", "high"))
    return spaces.Box(low, high, shape, dtype.type)


def _bound_to_json(bound: Array) -> list[Any]:
    values = bound.ravel()
    if values.size and (values == values[0]).all():
        values = values[:1]
    return [value if math.isfinite(value) else str(value) for value in values.tolist()]
