"""Imports TensorFlow quietly, and drives repeated updates."""

import gc
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar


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
            gc.enable()


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or it takes all of a GPU's memory.
with _quiet_import(), _no_garbage_collection():
    import tensorflow as tf

    tf.config.list_logical_devices()
logging.getLogger("tensorflow").setLevel(logging.ERROR)

__all__ = ["Metrics", "Tensor", "Tensors", "compiled", "gather", "repeat", "tf", "to_numpy"]

Tensor = Any
Tensors = dict[str, Tensor]
Metrics = dict[str, Tensor]
State = TypeVar("State")


def compiled(function: Callable[..., Any], xla: bool = True) -> Any:
    """Compile a pure function of tensors. On a CPU, convolutions are far faster without XLA."""
    return tf.function(function, jit_compile=xla, autograph=False)


def repeat(
    step: Callable[[State, Tensor], tuple[State, Metrics]],
    state: State,
    count: Tensor,
    metrics: tuple[str, ...],
) -> tuple[State, Metrics]:
    """Apply `step(state, i)` `count` times in one loop. Return the state and the mean metrics."""

    def body(i: Tensor, state: State, totals: Tensor) -> tuple[Tensor, State, Tensor]:
        state, values = step(state, i)
        return i + 1, state, totals + tf.stack([values[name] for name in metrics])

    start = (tf.constant(0), state, tf.zeros(len(metrics)))
    _, state, totals = tf.while_loop(lambda i, *_: i < count, body, start, parallel_iterations=1)
    return state, dict(zip(metrics, tf.unstack(totals / tf.cast(count, tf.float32)), strict=True))


def gather(columns: Tensors, rows: Tensor) -> Tensors:
    """Select the same rows of every column. A row `follows` only if the one before came along."""
    batch = {name: tf.gather(column, rows) for name, column in columns.items()}
    if "follows" in batch:
        batch["follows"] &= tf.concat([[False], rows[1:] == rows[:-1] + 1], axis=0)
    return batch


def to_numpy(tensors: Any) -> Any:
    return tf.nest.map_structure(lambda tensor: tensor.numpy(), tensors)
