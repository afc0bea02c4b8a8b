"""Imitation learning for Gymnasium and Unity: a few episodes in, a policy out."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from GAIL.acting.collector import Collector
    from GAIL.acting.evaluation import evaluate
    from GAIL.acting.export import export
    from GAIL.acting.policy import load_policy
    from GAIL.config import Config
    from GAIL.data.conversion import convert
    from GAIL.data.loading import load_demos
    from GAIL.data.memory import GAILMem
    from GAIL.data.replay import ReplayBuffer
    from GAIL.errors import GailError
    from GAIL.training.run import train
    from GAIL.views.inspection import inspect
    from GAIL.views.recording import record
    from GAIL.views.replaying import replay
    from GAIL.views.reporting import report

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it when it loads.

__all__ = [
    "Collector",
    "Config",
    "GAILMem",
    "GailError",
    "ReplayBuffer",
    "convert",
    "evaluate",
    "export",
    "inspect",
    "load_demos",
    "load_policy",
    "record",
    "replay",
    "report",
    "train",
]

# Names load on first use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "Collector": "acting.collector",
    "Config": "config",
    "GAILMem": "data.memory",
    "GailError": "errors",
    "ReplayBuffer": "data.replay",
    "convert": "data.conversion",
    "evaluate": "acting.evaluation",
    "export": "acting.export",
    "inspect": "views.inspection",
    "load_demos": "data.loading",
    "load_policy": "acting.policy",
    "record": "views.recording",
    "replay": "views.replaying",
    "report": "views.reporting",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'GAIL' has no attribute {name!r}")
    return getattr(importlib.import_module(f"GAIL.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
