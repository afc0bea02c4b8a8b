"""A file's contents by name: the columns of a table, or arrays. Only those in use are read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.data.capacity import check_fits
from GAIL.errors import InputError
from GAIL.spaces.tree import MAX_DEPTH

_ONE_LAYOUT = "Give every row the same names."

Values = Array | list[Array]
"""With rows first, or one such array for each episode."""


@dataclass
class Fields:
    source: str
    shown: dict[str, str]
    """Every name, with the shape to show beside it, if any."""
    read: Callable[[dict[str, str]], Mapping[str, Values]]
    """Takes names, each with its role."""
    known: dict[str, tuple[str, str] | None] = field(default_factory=dict)
    """The roles that the format itself gives some names. None leaves one out unless it is named."""
    is_table: bool = False
    """Each row is then a step, and names that begin alike are parts of one thing."""


def of_arrays(source: object, arrays: Mapping[str, Any]) -> Fields:
    """Take arrays, or lists that become them. A single value is a note, whatever its name."""

    def read(wanted: dict[str, str]) -> dict[str, Values]:
        values = {}
        for name, role in wanted.items():
            with suppress(
                *[InputError] * (role in ("next_state", "time"))
            ):  # It can be done without.
                values[name] = as_values(source, name, arrays[name])
        return values

    shown = {name: _shape(x) for name, x in arrays.items()}
    return Fields(
        str(source), shown, read, dict.fromkeys(k for k, x in arrays.items() if not _has_rows(x))
    )


class PerEpisode(list[Any]):
    """Says that a list has one entry for each episode, even if they are of one length."""


def as_values(source: object, name: str, value: Any) -> Values:
    if isinstance(value, PerEpisode):
        return [_array(source, f"{name} of episode {i}", x) for i, x in enumerate(value)]
    listed = isinstance(value, list | tuple) or getattr(value, "dtype", None) == np.dtype(object)
    if listed and len(value) and all(map(_has_rows, value)) and len(set(map(len, value))) > 1:
        return as_values(source, name, PerEpisode(value))
    return _array(source, name, value)


def flattened(source: object, tree: Mapping[Any, Any], depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield what is in nested dicts, in their order, under names such as `obs.joints`."""
    if depth > MAX_DEPTH:
        raise InputError(f"{source} is nested over the limit of {MAX_DEPTH} levels.")
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{name}", x) for name, x in flattened(source, value, depth + 1))
        else:
            yield str(key), value


def transposed(source: object, records: Sequence[Mapping[Any, Any]]) -> dict[str, list[Any]]:
    """Turn a list of dicts into a dict of lists. What one of them lacks is None there."""
    columns: dict[str, list[Any]] = {}
    for i, record in enumerate(records):
        for name, value in flattened(source, record):
            if name not in columns:
                check_fits(f"Loading {source}", 8 * (len(columns) + 1) * len(records), _ONE_LAYOUT)
                columns[name] = [None] * len(records)
            columns[name][i] = value
    return columns


def _array(source: object, name: str, value: Any) -> Array:
    if getattr(value, "dtype", None) == np.dtype(object):
        value = np.asarray(value).tolist()
    if isinstance(value, list | tuple) and any(x is None for x in value):
        row = next(i for i, x in enumerate(value) if x is None)
        raise InputError(
            f"{source}: {name!r} is missing in row {row}. Fill it in, or drop that row."
        )
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise InputError(
            f"{source}: the rows of {name!r} differ in shape. Save as many values for each step."
        ) from error
    if array.dtype.kind == "U":  # JSON often has numbers in quotes.
        with suppress(ValueError):
            return array.astype(float)
    return array


def _has_rows(value: Any) -> bool:
    return isinstance(value, list | tuple) or bool(getattr(value, "shape", None))


def _shape(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"(a list of {len(value)})"
    return str(tuple(value.shape)) if hasattr(value, "shape") else ""
