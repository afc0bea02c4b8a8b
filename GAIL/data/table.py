"""Typed columns that grow by doubling."""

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
