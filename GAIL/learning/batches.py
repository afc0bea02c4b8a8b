"""Turns stored rows into the fixed set of arrays that compiled updates take."""

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.config import Config
from GAIL.spaces import Spaces


def network_inputs(spaces: Spaces, rows: Columns) -> Columns:
    """Return the observations, memory and `actions`, and `action_masks` as floats."""
    names = (*spaces.observation.shapes, "actions", "memory", "follows")
    inputs = {name: rows[name] for name in names if name in rows}
    everything = np.ones((len(rows["states"]), spaces.action.choices), np.float32)
    return inputs | {"action_masks": rows.get("action_masks", everything).astype("f4", copy=False)}


def padded(columns: Columns, rows: int) -> Columns:
    """Fill a short last round up with zeros, so that nothing is compiled twice."""
    return {
        name: column
        if len(column) == rows
        else np.concatenate(
            [column, np.zeros((rows - len(column), *column.shape[1:]), column.dtype)]
        )
        for name, column in columns.items()
    }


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
