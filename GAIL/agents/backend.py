"""Imports TensorFlow quietly, and drives repeated updates."""

import gc
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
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
    # Importing and tracing make a great many objects that stay, so searching them is wasted time.
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # Or it takes all of a GPU's memory.
# Convolutions are nearly three times as fast with oneDNN, which is off by default on older CPUs.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
with _quiet_import(), _no_garbage_collection():
    import tensorflow as tf

    HAS_GPU = bool(tf.config.list_physical_devices("GPU"))
    if not gc.get_freeze_count():  # This pair files its objects as old, without a search.
        gc.freeze()
        gc.unfreeze()
logging.getLogger("tensorflow").setLevel(logging.ERROR)

__all__ = ["OPS", "Metrics", "Tensor", "Tensors", "tf"]

Metrics = dict[str, Tensor]
Tree = TypeVar("Tree")
"""Arrays or tensors, in any nest of dicts and tuples."""
Compiler = Callable[[Callable[..., Any]], Any]
WORTH_XLA = 5000
"""In updates. XLA makes each about a third faster, but takes seconds to compile."""
CPU = "/CPU:0"
DEVICE = ContextVar("device", default=CPU)
"""Where the functions that are compiled now will run."""
_MOST_METRICS = 32
_IMAGES_AT_ONCE = 256


class TensorFlowOps:
    """The back end of `policy.ops.Ops` that trains. Images are NHWC."""

    def __init__(self) -> None:
        self.tf = tf
        self.relu = tf.nn.relu
        self.tanh = tf.tanh
        self.sigmoid = tf.sigmoid
        self.softmax = tf.nn.softmax
        self.abs = tf.abs
        self.maximum = tf.maximum
        self.clip = tf.clip_by_value

    def dense(self, x: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
        return tf.matmul(x, weights) + biases

    def mean(self, x: Tensor, width: int) -> Tensor:
        return tf.reduce_mean(x, axis=1, keepdims=True)

    def join(self, tensors: list[Tensor]) -> Tensor:
        return tf.concat(tensors, axis=-1)

    def columns(self, x: Tensor, at: slice) -> Tensor:
        return x[:, at]

    def pick(self, x: Tensor, columns: Array) -> Tensor:
        if (np.diff(columns) == 1).all():
            return x[:, columns[0] : columns[-1] + 1]
        return tf.gather(x, columns, axis=1)

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        return tf.reshape(x, [-1, *shape])

    def as_image(self, x: Tensor, shape: tuple[int, ...]) -> Tensor:
        return self.reshape(x, *shape)

    def as_pixels(self, image: Tensor, size: int) -> Tensor:
        return self.reshape(image, size)

    def as_maps(self, image: Tensor, places: int) -> Tensor:
        return self.reshape(tf.transpose(image, [0, 3, 1, 2]), places)

    def convolve(
        self, image: Tensor, kernel: Tensor, bias: Tensor, size: tuple[int, int]
    ) -> Tensor:
        return tf.nn.bias_add(tf.nn.conv2d(image, kernel, 2, "SAME"), bias)

    def in_chunks(self, function: Callable[[Tensor], Tensor], x: Tensor) -> Tensor:
        count = x.shape[0]
        if count <= 2 * _IMAGES_AT_ONCE:
            return function(x)
        chunks = np.resize(np.arange(count), (-(-count // _IMAGES_AT_ONCE), _IMAGES_AT_ONCE))
        parts = tf.map_fn(
            lambda at: function(tf.gather(x, at)),
            tf.constant(chunks),
            fn_output_signature=tf.float32,
            parallel_iterations=1,
        )
        return self.reshape(parts, parts.shape[2])[:count]


OPS: Any = TensorFlowOps()


def compiler_for(updates: float, convolves: bool) -> Compiler:
    """The choice follows from the budget and never from a clock, as the two round differently."""
    # On a CPU, convolutions are far faster without XLA. On a GPU, XLA needs CUDA's own compiler.
    xla = updates >= WORTH_XLA and not convolves and DEVICE.get() == CPU
    return partial(compiled, convolves=convolves, xla=xla)


def compiled(function: Callable[..., Any], convolves: bool = False, xla: bool = False) -> Any:
    """Make a graph of a pure function of tensors."""
    traced = _no_garbage_collection()(function)
    graph = tf.function(traced, jit_compile=xla or None, autograph=False)
    device = DEVICE.get()
    # On a CPU, handing small operations between threads costs more than it gains. But the executor
    # that spares it gets none of oneDNN's convolutions.
    executor = "SINGLE_THREADED_EXECUTOR" if device == CPU and not (xla or convolves) else None

    def run(*arguments: Any) -> Any:
        with tf.device(device), tf.experimental.function_executor_type(executor):
            return graph(*arguments)

    return run


def repeat(
    step: Callable[[Tree, Tensor], tuple[Tree, Metrics]], state: Tree, count: Tensor
) -> tuple[Tree, Metrics]:
    """Apply `step(state, i)` `count` times in one loop. Return the state and the mean metrics."""
    names: list[str] = []

    def body(i: Tensor, state: Tree, totals: Tensor) -> tuple[Tensor, Tree, Tensor]:
        state, metrics = step(state, i)
        names[:] = metrics
        spare = _MOST_METRICS - len(names)  # The loop's shapes are fixed beforehand.
        return i + 1, state, totals + tf.pad(tf.stack([*metrics.values()]), [[0, spare]])

    start = (tf.constant(0), state, tf.zeros(_MOST_METRICS))
    _, state, totals = tf.while_loop(lambda i, *_: i < count, body, start, parallel_iterations=1)
    means = totals[: len(names)] / tf.cast(count, tf.float32)
    return state, dict(zip(names, tf.unstack(means), strict=True))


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


def damped(x: Tensor, share: float) -> Tensor:
    """Return `x`, but let only this share of the gradient through."""
    return tf.stop_gradient(x) + share * (x - tf.stop_gradient(x))


def single(value: float) -> Array:
    """Pass a number as data. A Python float would be compiled in."""
    return np.array(value, np.float32)


def to_numpy(tree: Tree) -> Tree:
    return each(lambda tensor: tensor.numpy(), tree)


def as_floats(metrics: Metrics) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items()}
