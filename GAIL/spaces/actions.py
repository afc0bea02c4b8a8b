"""Actions as rows: the discrete branches first, and then the continuous values."""

from typing import Any

import numpy as np
from gymnasium import spaces

from GAIL.arrays import Array
from GAIL.errors import InputError, describe
from GAIL.spaces.tree import Space, assemble, assemble_each, leaves, summary


class ActionSpec:
    """Converts between an env's actions and rows. A row holds what the env receives."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.leaves = sorted(leaves(space), key=lambda leaf: isinstance(leaf.space, spaces.Box))
        choices = [choice for leaf in self.leaves for choice in leaf.choices()]
        self.starts = np.array([start for start, _ in choices], np.int64)
        """Each branch's first value."""
        self.branches = [count for _, count in choices]
        """Each branch's number of values."""
        boxes = [leaf.space for leaf in self.leaves if isinstance(leaf.space, spaces.Box)]
        self.low = np.array([v for box in boxes for v in box.low.ravel()], np.float32)
        self.high = np.array([v for box in boxes for v in box.high.ravel()], np.float32)
        whole = [np.dtype(box.dtype).kind != "f" for box in boxes for _ in range(box.low.size)]
        self.whole = np.array(whole, bool)
        """True for the values of an integer Box, which are rounded."""
        self.bounded = (np.abs(self.low) < 1e30) & (np.abs(self.high) < 1e30)
        """Some envs write the largest float for infinity."""
        self.continuous = len(self.low)
        self.size = len(self.branches) + self.continuous
        self.choices = sum(self.branches)
        """The width of an action mask."""
        if not self.size:
            raise InputError(f"The action space {self} is empty. Give the agent something to do.")
        ends = np.cumsum([leaf.size for leaf in self.leaves]).tolist()
        self._columns = [slice(e - leaf.size, e) for leaf, e in zip(self.leaves, ends, strict=True)]

    @property
    def layout(self) -> tuple[Any, ...]:
        return self.starts.tolist(), self.branches, self.continuous

    def branch_columns(self) -> list[slice]:
        """Return each branch's columns in a mask, or among a policy's logits."""
        ends = np.cumsum(self.branches).tolist()
        return [slice(end - n, end) for n, end in zip(self.branches, ends, strict=True)]

    def encode(self, action: Any) -> Array:
        """Return an action as a row, with its continuous values clipped to their bounds."""
        try:
            parts = [
                np.asarray(leaf.pick(action), np.float32).reshape(leaf.size) for leaf in self.leaves
            ]
            row = np.concatenate(parts)
            if not np.isfinite(row).all() or self.invalid_choices(row[None]).any():
                raise ValueError("it has a value that the space does not")
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(
                f"The action {action!r} does not fit the space {self} ({describe(error)}). "
                "Return one action, as the env's step() takes it."
            ) from error
        return np.asarray(self.clip(row[None])[0])

    def decode(self, rows: Array) -> list[Any]:
        """Return rows as the env takes them."""
        if isinstance(self.space, spaces.Discrete):
            return list(rows[:, 0].astype(np.int64).tolist())
        if isinstance(self.space, spaces.Box) and np.dtype(self.space.dtype).kind == "f":
            values = rows.astype(self.space.dtype).reshape(len(rows), *self.space.shape)
            # A float64 bound may round outwards in the row's float32.
            return list(values.clip(self.space.low, self.space.high))
        places = zip(self.leaves, self._columns, strict=True)
        return assemble_each(self.space, {x.path: x.values(rows[:, at]) for x, at in places})

    def from_tree(self, tree: Any) -> Array:
        """Return a batch that is nested like the space, with an array at each leaf, as rows."""
        parts = [np.reshape(leaf.pick(tree), (-1, leaf.size)) for leaf in self.leaves]
        return np.concatenate(parts, axis=1).astype(np.float32)

    def to_tree(self, rows: Array) -> Any:
        """The reverse of `from_tree`."""
        places = zip(self.leaves, self._columns, strict=True)
        return assemble(self.space, {leaf.path: leaf.batch(rows[:, at]) for leaf, at in places})

    def clip(self, rows: Array) -> Array:
        """Return float32 rows whose continuous values are those that the env would get."""
        rows = rows.astype(np.float32)
        first = len(self.branches)
        values = rows[:, first:].clip(self.low, self.high)
        rows[:, first:] = np.where(self.whole, np.floor(values + 0.5), values)
        return rows

    def idle(self, count: int, masks: Array | None) -> Array:
        """Return rows of the first allowed choices, and values as near to 0 as they may be."""
        rows = np.zeros((count, self.size), np.float32)
        for i, at in enumerate(self.branch_columns()):
            rows[:, i] = self.starts[i] + (0 if masks is None else masks[:, at].argmax(axis=1))
        return self.clip(rows)

    def resting(self) -> Array:
        """Return the action of one who touches nothing: the value 0, or else the first choice."""
        row = self.idle(1, None)[0]
        row[: len(self.branches)][(self.starts < 0) & (self.starts + self.branches > 0)] = 0
        return np.asarray(row)

    def indices(self, rows: Array) -> Array:
        """Return each branch's choice, counted from 0."""
        return np.asarray(rows[:, : len(self.branches)] - self.starts)

    def invalid_choices(self, rows: Array) -> Array:
        """Mark the rows with a discrete value that the space does not have."""
        index = self.indices(rows)
        wrong = (index < 0) | (index >= self.branches) | (index != np.rint(index))
        return np.asarray(wrong.any(axis=1))

    def encode_mask(self, mask: Any) -> Array:
        """Return a mask, flat or one array a branch, as a row where True means allowed."""
        if isinstance(mask, dict):
            mask = [leaf.pick(mask) for leaf in self.leaves if leaf.choices()]
        row = np.array(_flatten(mask), bool)
        if len(row) != self.choices:
            raise InputError(
                f"The action mask has {len(row)} values, but {self} has {self.choices} discrete "
                "choices. Give one value for each choice of each branch, true where it is allowed."
            )
        for columns in self.branch_columns():
            if not row[columns].any():  # Something must be chosen.
                row[columns] = True
        return row

    def __str__(self) -> str:
        return summary(self.space)


def _flatten(mask: Any) -> list[Any]:
    if isinstance(mask, tuple | list):
        return [value for part in mask if part is not None for value in _flatten(part)]
    return list(np.ravel(mask).tolist())
