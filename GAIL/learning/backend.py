"""Imports TensorFlow quietly, and drives repeated updates."""

import gc
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from GAIL.arrays import Array, Tensor, Tensors
from GAIL.data.transitions import Seen


@contextmanager
def _quiet_import() -> Iterator[None]:
    # TensorFlow's C++ side logs before it reads its own log level, straight to the descriptor.
    sys.stderr.flush()
    saved = os.dup(2)
    # It also imports Keras if it can, which is a third of its import time and is not used here.
    skip_keras = "keras.src.optimizers" not in sys.modules
    if skip_keras:
        sys.modules["keras.src.optimizers"] = None  # type: ignore[assignment]
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        if skip_keras:
            del sys.modules["keras.src.optimizers"]


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    # The import makes a great many objects, all of which stay, so searching them is wasted time.
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            if not gc.get_freeze_count():  # This pair files them all as old, without a search.
                gc.freeze()
                gc.unfreeze()
            gc.enable()


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or it takes all of a GPU's memory.
with _quiet_import(), _no_garbage_collection():
    import tensorflow as tf

    _HAS_GPU = any(device.device_type != "CPU" for device in tf.config.list_logical_devices())
logging.getLogger("tensorflow").setLevel(logging.ERROR)

__all__ = ["Metrics", "Tensor", "Tensors", "tf"]

Metrics = dict[str, Tensor]
Tree = TypeVar("Tree")
"""Arrays or tensors, in any nest of dicts and tuples."""
_MOST_METRICS = 32


def compiled(function: Callable[..., Any], xla: bool = False) -> Any:
    """Make a graph of a pure function of tensors."""
    graph = tf.function(function, jit_compile=xla or None, autograph=False)
    if xla or _HAS_GPU:
        return graph

    def in_one_thread(*arguments: Any) -> Any:
        # The operations are small, so handing them between threads costs more than it gains.
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            return graph(*arguments)

    return in_one_thread


def repeat(
    step: Callable[[Tree, Tensor], tuple[Tree, Metrics]], state: Tree, count: Tensor
) -> tuple[Tree, Metrics]:
    """Apply `step(state, i)` `count` times in one loop. Return the state and the mean metrics."""
    names: list[str] = []

    def body(i: Tensor, state: Tree, totals: Tensor) -> tuple[Tensor, Tree, Tensor]:
        state, metrics = step(state, i)
        names[:] = metrics
        spare = [0.0] * (_MOST_METRICS - len(names))  # The loop's shapes are fixed beforehand.
        return i + 1, state, totals + tf.stack([*metrics.values(), *spare])

    start = (tf.constant(0), state, tf.zeros(_MOST_METRICS))
    _, state, totals = tf.while_loop(lambda i, *_: i < count, body, start, parallel_iterations=1)
    return state, dict(zip(names, tf.unstack(totals / tf.cast(count, tf.float32)), strict=False))


def each(function: Callable[[Any], Any], tree: Tree) -> Tree:
    """Apply a function to every array."""
    result: Tree = tf.nest.map_structure(lambda x: x if x is None else function(x), tree)
    return result


def gather(tree: Tree, rows: Tensor) -> Tree:
    """Select the same rows of every tensor."""
    return each(lambda column: tf.gather(column, rows), tree)


def gather_seen(seen: Seen, rows: Tensor) -> Seen:
    """A row then `follows` only if the one before it came along."""
    seen = gather(seen, rows)
    if seen.follows is None:
        return seen
    return seen._replace(follows=seen.follows & tf.concat([[False], rows[1:] == rows[:-1] + 1], 0))


def padded(tree: Tree, rows: int, first: int = 0) -> Tree:
    """Return `rows` rows from `first` on, filled up with zeros so that nothing compiles twice."""

    def filled(column: Array) -> Array:
        part = column[first : first + rows]
        missing = np.zeros((rows - len(part), *part.shape[1:]), part.dtype)
        return np.concatenate([part, missing]) if len(missing) else part

    return each(filled, tree)


def single(value: float) -> Array:
    """Pass a number as data. A Python float would be compiled in."""
    return np.array(value, np.float32)


def to_numpy(tree: Tree) -> Tree:
    return each(lambda tensor: tensor.numpy(), tree)


def as_floats(metrics: Metrics) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items()}
