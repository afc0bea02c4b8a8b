"""Keeps MuJoCo quiet, and lets it draw without a display."""

import ctypes.util
import os
import sys
import warnings
from contextlib import suppress


def quieten() -> None:
    """MuJoCo repeats a deprecation notice for each copy of Gymnasium's own models."""
    with suppress(ImportError):
        import mujoco

        def report(message: str) -> None:
            if "deprecated" not in message:
                warnings.warn(f"MuJoCo: {message}", stacklevel=1)

        if mujoco.get_mju_user_warning() is None:
            mujoco.set_mju_user_warning(report)


def choose_renderer() -> None:
    """Without a display, MuJoCo's default way to draw ends the process."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL"} & set(
        os.environ
    ):
        os.environ["MUJOCO_GL"] = "osmesa" if ctypes.util.find_library("OSMesa") else "egl"
