import os
import sys
from pathlib import Path

import numpy as np
import pytest

from GAIL import GailError
from GAIL.agents import device
from GAIL.agents.backend import CPU, DEVICE, tf


def said(wanted, convolves):
    with device.on_device(wanted, convolves) as sentence:
        assert DEVICE.get() == CPU
        return sentence


@pytest.fixture
def driver(monkeypatch):
    """What a machine with NVIDIA's driver, and without CUDA, shows."""
    Path("nvidia-smi").touch(0o755)
    monkeypatch.setenv("PATH", os.getcwd())
    monkeypatch.setattr(device, "HAS_GPU", False)


def test_with_no_gpu_the_cpu_needs_no_excuse(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(device, "HAS_GPU", False)
    assert said("auto", True) == "It learns on the CPU."
    with pytest.raises(GailError, match="there is none"):
        said("gpu", True)


def test_a_run_says_why_it_leaves_a_gpu_unused(driver):
    assert "gail[cuda]" in said("auto", True)
    assert "this small" in said("auto", False)


def test_a_gpu_that_fails_the_first_test_is_not_used(monkeypatch):
    assert np.isfinite(device.try_operations(CPU)).all()

    def failing(name):
        raise tf.errors.UnknownError(None, None, "JIT compilation failed")

    monkeypatch.setattr(device, "HAS_GPU", True)
    monkeypatch.setattr(device, "try_operations", failing)
    assert "JIT compilation failed" in said("auto", True)
    assert not sys.modules["tensorflow.python.framework.config"].is_op_determinism_enabled()
