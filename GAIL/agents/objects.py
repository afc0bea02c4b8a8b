"""Finds columns of a flat observation that may list objects of one kind."""

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array

VALUES = range(2, 9)
"""An object has so many."""
FEWEST = 3


def find_objects(numbers: Array) -> tuple[int, ...]:
    """Return the first column, the count and the width of the longest run of like blocks, if any.

    Blocks are alike where each column is distributed as its place in the next block is. Whether
    their order matters is for validation to find out.
    """
    numbers = numbers[:: len(numbers) // 4096 + 1].astype(np.float64)
    quantiles = np.quantile(numbers, np.linspace(0.05, 0.95, 19), axis=0)
    std = quantiles.std(axis=0)
    found: tuple[int, ...] = ()
    for width in VALUES:
        gaps = np.abs(quantiles[:, width:] - quantiles[:, :-width]).mean(axis=0)
        alike = gaps <= recipe.OBJECT_GAP * (std[width:] + std[:-width]) / 2
        edges = np.flatnonzero(np.diff(alike, prepend=False, append=False))
        for first, stop in edges.reshape(-1, 2).tolist():
            count = (stop - first) // width + 1
            # A place needs two values that are more than flags.
            varied = sum(len(np.unique(x)) > 2 for x in quantiles.T[first : first + width])
            if (
                count >= FEWEST
                and varied > 1
                and (not found or count * width > found[1] * found[2])
            ):
                found = (first, count, width)
    return found
