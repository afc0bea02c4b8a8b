"""Names for the array types that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Columns = dict[str, Array]
"""Named arrays that share their first axis, such as a batch of observations."""
Tensor = Any
Tensors = dict[str, Tensor]


def take(columns: Columns, rows: Array | slice) -> Columns:
    """Select the same rows of every column."""
    return {name: column[rows] for name, column in columns.items()}


def concatenate(batches: list[Columns]) -> Columns:
    """Join batches that have the same columns."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def with_prefix(prefix: str, arrays: Columns) -> Columns:
    """Put a prefix on every name."""
    return {prefix + name: array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Columns) -> Columns:
    """Return the arrays whose names have the prefix, without it."""
    return {k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)}


def first_nonfinite_row(array: Array) -> int | None:
    """Return the first row that holds NaN or infinity, if there is one."""
    # The extremes show both faults, with no temporary as large as the array.
    if array.dtype.kind != "f" or not array.size or np.isfinite([array.min(), array.max()]).all():
        return None
    return int(np.argmin(np.isfinite(array).reshape(len(array), -1).all(axis=1)))
