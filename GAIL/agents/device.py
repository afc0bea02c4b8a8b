"""Chooses between the CPU and a GPU."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from GAIL.agents.backend import CPU, DEVICE, HAS_GPU, OPS, Tensor, tf
from GAIL.errors import InputError, describe

GPU = "/GPU:0"
_INSTALL = "On Linux or WSL2, install them with: pip install 'gail[cuda]'"


@contextmanager
def on_device(wanted: str, convolves: bool) -> Iterator[str]:
    """Train on the device that `--device` asks for, and yield a sentence that names it."""
    why_not = _why_not_gpu(wanted, convolves)
    if wanted == "gpu" and why_not is not None:
        raise InputError(
            f"--device gpu cannot be used: {why_not or 'there is none. Leave it out.'}"
        )
    device = GPU if why_not is None else CPU
    where = "the GPU." if why_not is None else f"the CPU{', as ' + why_not if why_not else '.'}"
    token = DEVICE.set(device)
    try:
        with tf.device(device), _repeatable() if device == GPU else nullcontext():
            yield f"It learns on {where}"
    finally:
        DEVICE.reset(token)


@contextmanager
def _repeatable() -> Iterator[None]:
    """So that a seed repeats on a GPU. The switch is the whole process's, so it is put back."""
    switches = sys.modules["tensorflow.python.framework.config"]  # The public API has only "on".
    was_on = switches.is_op_determinism_enabled()
    switches.enable_op_determinism()
    try:
        yield
    finally:
        if not was_on:
            switches.disable_op_determinism()


def _why_not_gpu(wanted: str, convolves: bool) -> str | None:
    """Return None to use it, and an empty text where there is none."""
    if not (HAS_GPU or shutil.which("nvidia-smi")):
        return ""
    if wanted == "cpu":
        return "--device says so."
    if wanted == "auto" and not convolves:
        return "a network this small gains nothing from the GPU."
    if not HAS_GPU:
        return f"TensorFlow cannot reach the GPU without CUDA's libraries. {_INSTALL}"
    try:
        with _repeatable():
            try_operations(GPU)
    except tf.errors.OpError as error:
        return (
            f"the GPU failed a test ({describe(error):.200}), perhaps for want of CUDA's "
            f"libraries. {_INSTALL}"
        )
    return None


def try_operations(device: str) -> Tensor:
    """Run those that need cuDNN, or that are compiled on first use, so that none fails later."""
    with tf.device(device), tf.GradientTape() as tape:
        kernel = tf.ones((4, 4, 1, 2))
        tape.watch(kernel)
        x = OPS.convolve(tf.ones((2, 8, 8, 1)), kernel, tf.zeros(2), (8, 8))
        x = tf.gather(OPS.softmax(OPS.as_maps(x, 16)), [0, 1, 1]) @ tf.ones((16, 2))
        functions = tf.exp, tf.math.log, tf.math.erf, tf.sqrt, tf.tanh, tf.sigmoid, tf.abs
        value = sum(function(x) for function in functions) + 0.9**x
    return tape.gradient(value, kernel).numpy()
