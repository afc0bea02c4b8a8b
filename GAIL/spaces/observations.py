"""Observations as named arrays: vector parts joined in `states`, and an array for each image."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from GAIL.arrays import Array, Columns
from GAIL.errors import InputError, describe
from GAIL.spaces.tree import Leaf, Space, assemble, column_names, leaves, summary


def is_image(shape: tuple[int, ...], dtype: Any) -> bool:
    """Tell whether values of this shape and type are images."""
    return bool(np.dtype(dtype) == np.uint8) and len(shape) in (2, 3)


def channels_first(shape: Sequence[int]) -> bool:
    """Where nothing else says so, an image's channels are the shorter of its outer axes."""
    return len(shape) == 3 and shape[0] < shape[2]


class ObservationSpec:
    """Converts between an env's observations and columns.

    Values are stored raw: a Discrete is one column. An observation that is a single image is
    itself `states`. Otherwise images are `image_0`, `image_1` and so on.
    """

    def __init__(self, space: Space) -> None:
        self.space = space
        self.leaves = leaves(space)
        self._simple = not self.leaves[0].path if self.leaves else False
        self.places: list[tuple[str, slice]] = []
        """For each leaf, the array that holds it and its columns there."""
        self.images: dict[str, tuple[int, ...]] = {}
        self.size = 0
        """The number of vector columns."""
        for leaf in self.leaves:
            if isinstance(leaf.space, spaces.Box) and is_image(leaf.shape, leaf.space.dtype):
                name = "states" if self._simple else f"image_{len(self.images)}"
                self.images[name] = leaf.shape
                self.places.append((name, slice(None)))
            else:
                self.places.append(("states", slice(self.size, self.size + leaf.size)))
                self.size += leaf.size
        self.shapes: dict[str, tuple[int, ...]] = {"states": (self.size,), **self.images}
        self._flat = self._simple and not self.images

    @property
    def layout(self) -> list[tuple[Any, ...]]:
        return [(leaf.path, leaf.shape, leaf.choices()) for leaf in self.leaves]

    @property
    def vector_leaves(self) -> list[Leaf]:
        places = zip(self.leaves, self.places, strict=True)
        return [leaf for leaf, (name, _) in places if name not in self.images]

    def empty(self, rows: int) -> Columns:
        """Allocate a batch."""
        return {
            name: np.zeros((rows, *shape), np.uint8 if name in self.images else np.float32)
            for name, shape in self.shapes.items()
        }

    def write(self, batch: Columns, row: int, observation: Any) -> None:
        """Copy an observation into a batch. Envs may reuse their arrays, so this cannot wait."""
        if self._flat and getattr(observation, "shape", None) == self.shapes["states"]:
            batch["states"][row] = observation
            return
        for leaf, (name, columns) in zip(self.leaves, self.places, strict=True):
            value = np.asarray(leaf.pick(observation))
            if name in self.images or value.size != leaf.size:  # Numpy would repeat it to fit.
                _check_shape(leaf, value.shape)
            batch[name][row, columns] = _pixels(value) if name in self.images else value.ravel()

    def encode(self, observation: Any) -> Columns:
        """Return one observation as a batch of one row, after checking its shape."""
        batch = self.empty(1)
        try:
            for leaf in self.leaves:
                _check_shape(leaf, np.shape(leaf.pick(observation)))
            self.write(batch, 0, observation)
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(
                f"The observation does not fit the space {self} ({describe(error)}). "
                "Pass one observation, as the env's reset() or step() returns it."
            ) from error
        return batch

    def is_stacked(self, observations: Any) -> bool:
        leaf = self.leaves[0]
        if isinstance(observations, list) and leaf.path:
            return True
        return np.ndim(leaf.pick(observations)) > len(leaf.shape)

    def encode_stacked(self, observations: Any) -> Columns:
        """Return a vector env's observations as columns, after checking their shapes."""
        try:
            for leaf in self.leaves:
                _check_shape(leaf, np.shape(leaf.pick(observations))[1:])
            return self.from_tree(observations)
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(
                f"The observations do not fit the space {self} ({describe(error)}). Pass a list "
                "of them, or stack them along a first axis, as a vector env does."
            ) from error

    def decode(self, batch: Columns, row: int) -> Any:
        """Return a row as the env gave it."""
        values = {
            leaf.path: leaf.values(batch[name][row, columns][None])[0]
            for leaf, (name, columns) in zip(self.leaves, self.places, strict=True)
        }
        return assemble(self.space, values)

    def from_tree(self, tree: Any) -> Columns:
        """Return a batch that is nested like the space, with an array at each leaf, as columns."""
        batch = self.empty(len(self.leaves[0].pick(tree)))
        for leaf, (name, columns) in zip(self.leaves, self.places, strict=True):
            values = np.reshape(leaf.pick(tree), batch[name][:, columns].shape)
            batch[name][:, columns] = _pixels(values) if name in self.images else values
        return batch

    def to_tree(self, batch: Columns) -> Any:
        """The reverse of `from_tree`."""
        places = zip(self.leaves, self.places, strict=True)
        arrays = {leaf.path: leaf.batch(batch[name][:, at]) for leaf, (name, at) in places}
        return assemble(self.space, arrays)

    def feature_plan(self) -> tuple[Array, Array, Array]:
        """Say how `states` becomes a network's input.

        Return the columns that are numbers, and then a column and a value for each one-hot feature.
        """
        return self._feature_plan

    @cached_property
    def _feature_plan(self) -> tuple[Array, Array, Array]:
        numeric: list[int] = []
        categories: list[tuple[int, int]] = []
        for leaf, (name, columns) in zip(self.leaves, self.places, strict=True):
            if name in self.images:
                continue
            if isinstance(leaf.space, spaces.Box):
                numeric += range(columns.start, columns.stop)
            for column, (first, count) in enumerate(leaf.choices(), columns.start):
                categories += [(column, first + i) for i in range(count)]
        pairs = np.array(categories, np.int64).reshape(-1, 2)
        return np.array(numeric, np.int64), pairs[:, 0], pairs[:, 1].astype(np.float32)

    def bounds(self) -> tuple[Array, Array]:
        """Return the least and the greatest value of each vector column."""
        pairs: list[tuple[float, float]] = []
        for leaf, (name, _) in zip(self.leaves, self.places, strict=True):
            if isinstance(leaf.space, spaces.Box) and name not in self.images:
                pairs += zip(leaf.space.low.ravel(), leaf.space.high.ravel(), strict=True)
            pairs += [(first, first + count - 1) for first, count in leaf.choices()]
        low, high = np.array(pairs, np.float64).reshape(-1, 2).T
        return low, high

    def column_names(self) -> list[str]:
        """Name each vector column, after its key where it has one."""
        return column_names(self.vector_leaves, "state")

    def __str__(self) -> str:
        return summary(self.space)


def _pixels(values: Array) -> Array:
    """Refuse what would not survive being stored as uint8."""
    if values.dtype == np.uint8 or not values.size:
        return values
    low = values.min()
    high = values.max()
    if not 0 <= low <= high < 256 or (high <= 1 and (values % 1).any()):
        raise InputError(
            f"An image has values from {low:.3g} to {high:.3g}, where its space says uint8. Return "
            "whole numbers from 0 to 255, or declare a float Box."
        )
    return values


def _check_shape(leaf: Leaf, shape: tuple[int, ...]) -> None:
    if shape not in (leaf.shape, (1, *leaf.shape)) and not (shape == () and leaf.size == 1):
        raise ValueError(f"shape {shape} where {leaf.shape} belongs")
