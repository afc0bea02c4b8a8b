"""Turns stored rows into the fixed set of arrays that compiled updates take."""

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.config import Config
from GAIL.spaces import Spaces


def network_inputs(spaces: Spaces, rows: Columns) -> Columns:
    """Return the observations, `actions` and `action_masks`, the last as floats."""
    inputs = {name: rows[name] for name in (*spaces.observation.shapes, "actions")}
    everything = np.ones((len(rows["actions"]), spaces.action.choices), np.float32)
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
    order = np.concatenate([rng.permutation(rows) for _ in range(config.epochs)])
    return np.resize(order, (most, size)).astype(np.int32), np.array(count, np.int32)
