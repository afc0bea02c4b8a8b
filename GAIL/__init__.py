"""Imitation learning for Gymnasium, Unity and Godot: a few episodes in, a policy out."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from GAIL.config import Config as Config
    from GAIL.data.memory import GAILMem as GAILMem
    from GAIL.data.replay_buffer import ReplayBuffer as ReplayBuffer
    from GAIL.demonstrations.convert import convert as convert
    from GAIL.demonstrations.record import record as record
    from GAIL.demonstrations.replay import replay as replay
    from GAIL.demonstrations.watch import watch as watch
    from GAIL.errors import GailError as GailError
    from GAIL.formats.loading import load_demos as load_demos
    from GAIL.playing.predicting import evaluate_offline as evaluate_offline
    from GAIL.playing.scoring import evaluate as evaluate
    from GAIL.policy.acting import Policy as Policy
    from GAIL.policy.acting import load_policy as load_policy
    from GAIL.policy.export import export as export
    from GAIL.reports.comparison import compare as compare
    from GAIL.reports.inspection import inspect as inspect
    from GAIL.reports.reporting import report as report
    from GAIL.rollouts.collector import Collector as Collector
    from GAIL.runs.results import Run as Run
    from GAIL.runs.results import Runs as Runs
    from GAIL.runs.reward import LearnedReward as LearnedReward
    from GAIL.runs.reward import load_reward as load_reward
    from GAIL.training.agent import Agent as Agent
    from GAIL.training.run import train as train

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # ONNX Runtime reads it when it loads.

# Names load on first use, so that each command pays only for the libraries that it needs.
_HOMES = {
    "Agent": "training.agent",
    "Collector": "rollouts.collector",
    "Config": "config",
    "GAILMem": "data.memory",
    "GailError": "errors",
    "LearnedReward": "runs.reward",
    "Policy": "policy.acting",
    "ReplayBuffer": "data.replay_buffer",
    "Run": "runs.results",
    "Runs": "runs.results",
    "compare": "reports.comparison",
    "convert": "demonstrations.convert",
    "evaluate": "playing.scoring",
    "evaluate_offline": "playing.predicting",
    "export": "policy.export",
    "inspect": "reports.inspection",
    "load_demos": "formats.loading",
    "load_policy": "policy.acting",
    "load_reward": "runs.reward",
    "record": "demonstrations.record",
    "replay": "demonstrations.replay",
    "report": "reports.reporting",
    "train": "training.run",
    "watch": "demonstrations.watch",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'GAIL' has no attribute {name!r}")
    return getattr(importlib.import_module(f"GAIL.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
