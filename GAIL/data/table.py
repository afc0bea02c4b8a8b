"""Typed columns that grow by doubling."""

from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns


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
