"""Checks columns that come from outside, and gives them their standard shapes."""

from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns, first_nonfinite_row
from GAIL.errors import InputError


def stand_dims(data: Any) -> Array:
    """Turn (N,) into (N, 1) and (N, 1, D) into (N, D). Leave the rest unchanged."""
    array = np.asarray(data)
    if array.ndim == 1:
        return array[:, None]
    return array[:, 0] if array.ndim == 3 and array.shape[1] == 1 else array


def standard_columns(columns: Columns, source: object) -> Columns:
    """Return rows with `rewards` and `dones` as (N,), and the rest with two axes or more."""
    for name, column in columns.items():
        if column.dtype.kind not in "biuf" or column.ndim == 0:
            raise InputError(
                f"{source}: {name!r} must be an array of numbers with one row a step, but it is "
                f"{column.dtype} of shape {column.shape}. Save it as numbers."
            )
    check_lengths(columns, source)
    for name, column in columns.items():
        if (row := first_nonfinite_row(column)) is not None:
            raise InputError(
                f"{source}: {name!r} has NaN or infinity in row {row}. "
                "Remove that episode, or fix what recorded it."
            )
    standard = {name: stand_dims(column) for name, column in columns.items()}
    for name in ("rewards", "dones"):
        if standard[name].size != len(standard[name]):
            raise InputError(
                f"{source}: {name!r} has shape {columns[name].shape}. Save one value a step."
            )
        standard[name] = standard[name].reshape(-1)
    if standard["rewards"].dtype.kind != "f":
        standard["rewards"] = standard["rewards"].astype(np.float64)
    standard["dones"] = standard["dones"].astype(bool, copy=False)
    return standard


def check_lengths(columns: Columns, source: object) -> None:
    lengths = {name: len(np.atleast_1d(column)) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        found = ", ".join(f"{name} {length}" for name, length in lengths.items())
        raise InputError(
            f"{source}: the columns differ in length ({found}). Save one row of each for each step."
        )


def single_row(state: Any, prob: Any, action: Any, reward: Any, done: Any) -> Columns:
    """Return one step as standard columns of one row. `prob` and `action` may be None."""
    row = {
        "states": _numbers("state", state),
        "actions": _numbers("action", np.zeros(0, np.float32) if action is None else action),
        "rewards": _numbers("reward", reward).astype(np.float64),
        "dones": _numbers("done", done).astype(bool),
    }
    if prob is None:
        row["actorProbs"] = np.ones((1, row["actions"].size), np.float32)
    else:
        row["actorProbs"] = _numbers("actorProb", prob)
    for name in ("rewards", "dones"):
        if row[name].size != 1:
            raise InputError(f"saveMems: {name[:-1]} has {row[name].size} values. Pass one.")
        row[name] = row[name].reshape(1)
    return row


def _numbers(name: str, value: Any) -> Array:
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            raise ValueError
    except ValueError:
        raise InputError(
            f"saveMems: {name} is {value!r:.80}. Pass a number or a regular array of numbers."
        ) from None
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"saveMems: {name} has NaN or infinity. Fix what produced it.")
    return stand_dims(array[None])
