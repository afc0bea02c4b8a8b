"""The order in which a round's rows are learned from."""

import numpy as np

from GAIL.arrays import Array
from GAIL.config import Config


def minibatch_order(config: Config, rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Return row numbers [minibatch, row] in one fixed shape, and how many minibatches to use."""
    size = min(config.batch_size, config.round_steps)
    most, count = (config.epochs * -(-n // size) for n in (config.round_steps, rows))
    order = np.concatenate([_shuffled(config, rows, rng) for _ in range(config.epochs)])
    return np.resize(order, (most, size)).astype(np.int32), np.array(count, np.int32)


def _shuffled(config: Config, rows: int, rng: np.random.Generator) -> Array:
    if not config.memory:
        return rng.permutation(rows)
    window = config.memory_window
    runs = np.split(np.arange(rows), np.arange(rng.integers(window), rows, window))
    return np.concatenate([runs[i] for i in rng.permutation(len(runs))])
