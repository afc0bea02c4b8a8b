"""Checks columns that come from outside, and keeps them in a table that grows."""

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
        if (row := _first_bad_row(name, column)) is not None:
            raise InputError(
                f"{source}: {name!r} has NaN or infinity in row {row}. "
                "Remove that episode, or fix what recorded it."
            )
    standard = {name: _standard_axes(column) for name, column in columns.items()}
    for name in ("rewards", "dones"):
        if standard[name].size != len(standard[name]):
            raise InputError(
                f"{source}: {name!r} has shape {columns[name].shape}. Save one value a step."
            )
        standard[name] = standard[name].reshape(-1)
    for name, kind in (("states", np.float32), ("actions", np.int64)):
        if standard[name].dtype == bool:
            standard[name] = standard[name].astype(kind)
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
    """Return one step as standard columns of one row. All but the state may be None."""
    values = {"states": state, "actions": action, "rewards": reward, "dones": done}
    row = {name: as_column(name, [value], "saveMems") for name, value in values.items()}
    if prob is None:
        return row | {"actorProbs": np.ones((1, row["actions"].size), np.float32)}
    return row | {"actorProbs": as_column("actorProbs", [prob], "saveMems")}


def as_column(name: str, rows: Any, source: str) -> Array:
    """Return a copy of a list of rows, in the standard shape of the named column."""
    try:
        if not isinstance(rows, np.ndarray) or rows.dtype.hasobject:
            rows = [_regular(name, row) for row in rows]
        column = np.array(rows)
        if column.dtype.kind not in "biuf" or not column.ndim:
            raise ValueError
    except (ValueError, TypeError):
        raise InputError(
            f"{source}: {name!r} cannot hold {rows!r:.80}. Give numbers, in one shape for all rows."
        ) from None
    if _first_bad_row(name, column) is not None:
        raise InputError(f"{source}: {name!r} has NaN or infinity. Fix what produced it.")
    if name not in ("rewards", "dones"):
        return _standard_axes(column)
    if column.size != len(column):
        raise InputError(f"{source}: {name!r} has several values in a row. Give one.")
    return column.reshape(-1).astype(bool if name == "dones" else np.float64)


def _regular(name: str, row: Any) -> Any:
    if row is None:
        return {"rewards": 0.0, "dones": False, "actions": np.zeros(0, np.float32)}.get(name)
    by_branch = name == "actorProbs" and isinstance(row, list | tuple)
    if by_branch and len({np.shape(branch) for branch in row}) > 1:
        return np.concatenate([np.ravel(branch) for branch in row])
    return row


def _standard_axes(column: Array) -> Array:
    """As `stand_dims`, and an image that came as a batch of one loses that axis."""
    return column[:, 0] if column.ndim == 5 and column.shape[1] == 1 else stand_dims(column)


def _first_bad_row(name: str, column: Array) -> int | None:
    row = first_nonfinite_row(column)
    if row is not None and name == "actorProbs":  # The log-probability of a forbidden choice.
        return first_nonfinite_row(np.where(column == -np.inf, 0, column))
    return row


class Table:
    """Named arrays with the same number of rows, and room to append more."""

    def __init__(self, columns: Columns | None = None) -> None:
        """Adopt the arrays without copying them."""
        self._arrays = dict(columns or {})
        self._rows = len(next(iter(self._arrays.values()), ()))

    def __len__(self) -> int:
        return self._rows

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name][: self._rows]

    def __setitem__(self, name: str, column: Array) -> None:
        self._arrays[name] = column

    def editable(self, name: str) -> Array:
        """Return a view of a column, through which no value is cut to fit its type."""
        if self._arrays[name].dtype.kind == "f" or name == "dones":
            return self[name]
        self._arrays[name] = np.ascontiguousarray(self._arrays[name])
        view = self[name].view(WideningView)
        view.origin = self, name, self._arrays[name]
        return view

    def columns(self) -> Columns:
        """Return a view of each column."""
        return {name: self[name] for name in self._arrays}

    def append(self, batch: Columns) -> None:
        """Copy rows to the end. A column's type widens where it could not hold them."""
        end = self._rows + len(next(iter(batch.values())))
        for name, values in batch.items():
            array = self._arrays.get(name, values[:0])
            dtype = np.promote_types(array.dtype, values.dtype)
            if end > len(array) or dtype != array.dtype:
                grown = np.empty((max(end, 2 * self._rows), *values.shape[1:]), dtype)
                grown[: self._rows] = array[: self._rows]
                array = grown
            array[self._rows : end] = values
            self._arrays[name] = array
        self._rows = end


class WideningView(np.ndarray[Any, Any]):
    """Whole numbers in a table. Assigning a fraction widens the table's column, as a list would."""

    origin: tuple[Table, str, Array] | None = None

    def __array_finalize__(self, parent: Any) -> None:
        origin = getattr(parent, "origin", None)
        same = origin and self.dtype == origin[2].dtype and np.may_share_memory(self, origin[2])
        self.origin = origin if same else None

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False) -> Any:
        return array[()] if scalar else array

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __setitem__(self, index: Any, value: Any) -> None:
        values = np.asarray(value)
        with np.errstate(invalid="ignore"):
            cut = values.astype(self.dtype)
        super().__setitem__(index, cut)
        if self.origin is None:
            return
        table, name, first = self.origin
        if not np.array_equal(cut, values):
            table[name] = table[name].astype(np.result_type(table[name], values), "C", copy=False)
        column = table[name]
        if column.dtype != first.dtype and column.shape[1:] == first.shape[1:]:
            # This view's place in the old array is its place in the wider one.
            offset = (self.ctypes.data - first.ctypes.data) // first.itemsize * column.itemsize
            strides = [stride // first.itemsize * column.itemsize for stride in self.strides]
            np.ndarray(self.shape, column.dtype, column, offset, strides)[index] = values
