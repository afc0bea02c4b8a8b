"""Decides where the envs run. The choice between processes never changes the rows."""

import os
import statistics
import time
from typing import NamedTuple

import cloudpickle

from GAIL.acting.actors import RandomActor
from GAIL.config import Config
from GAIL.envs.interface import Env
from GAIL.envs.source import EnvSource
from GAIL.envs.unity.source import UnitySource
from GAIL.errors import InputError, describe

WORTH_WORKERS_SECONDS = 3.0
"""With less env work than this in the whole run, starting workers costs more than it saves."""
_PROBE_STEPS, _PROBE_SECONDS = 16, 0.05


class Placement(NamedTuple):
    workers: int
    """0 stays in the trainer's process."""
    copies: int
    native: bool = False
    opened: Env | None = None
    """The env to train in, where it is open already."""


def place(config: Config, source: EnvSource, probe: Env) -> Placement:
    """Follow `--workers`, or else time a few random steps. No learner sees those."""
    if isinstance(source, UnitySource):
        if (config.workers or 1) == 1:  # A second start would mean pressing Play twice.
            return Placement(0, 1, opened=probe)
        if not source.build or "port" in source.kwargs:
            raise InputError("Several --workers need a Unity build, and each takes a free port.")
        return Placement(config.workers or 1, config.workers or 1)
    if config.workers is None and source.has_native_vector:
        return Placement(0, config.envs, native=True)
    if config.workers == 0:
        return Placement(0, config.envs)
    try:
        cloudpickle.dumps(source)
    except Exception as error:
        if config.workers is None:
            return Placement(0, config.envs)
        raise InputError(
            f"The function that makes the env cannot be sent to a worker ({describe(error)}). "
            "Let it create what it needs itself, or use workers=0."
        ) from error
    if config.workers:
        return Placement(min(config.workers, config.envs), config.envs)
    # ONNX Runtime rounds a batch of one differently, so every worker gets two envs or more.
    workers = min(_cores(), config.envs // 2)
    worth_it = workers > 1 and _step_seconds(probe) * config.steps > WORTH_WORKERS_SECONDS
    return Placement(workers if worth_it else 0, config.envs)


def _step_seconds(env: Env) -> float:
    actor, step = RandomActor(env.spaces, 0), env.reset(0)
    times: list[float] = []
    while len(times) < _PROBE_STEPS and sum(times) < _PROBE_SECONDS:
        actions, started = actor.decide(step.decisions)["actions"], time.perf_counter()
        step = env.step(actions)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
