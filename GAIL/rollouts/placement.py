"""Decides where the envs run, and starts the workers. The choice does not change the rows."""

import statistics
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import cloudpickle

from GAIL.config import Config
from GAIL.envs.interface import Env
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError, describe
from GAIL.policy.actors import RandomActor
from GAIL.processes import usable_cores
from GAIL.rollouts import ray_cluster
from GAIL.rollouts.env_states import EnvState
from GAIL.rollouts.handles import Handle, InProcess, WorkerProcess
from GAIL.rollouts.pool import WorkerPool
from GAIL.rollouts.watchdog import Watchdog
from GAIL.rollouts.worker import Assignment
from GAIL.spaces.agents import Share

WORTH_WORKERS_SECONDS = 3.0
"""With less env work than this in the whole run, starting workers costs more than it saves."""
_PROBE_STEPS = 16
_PROBE_SECONDS = 0.05


class Placement(NamedTuple):
    workers: int
    """0 stays in the trainer's process."""
    copies: int
    native: bool = False
    opened: Env | None = None
    """The env to train in, where it is open already."""
    ray_cpus: float | None = None
    """On Ray, what each worker reserves."""


def start_workers(
    config: Config, source: EnvSource, placement: Placement, steps: int, saved: dict[int, EnvState]
) -> WorkerPool:
    """Start the workers of a run that has done `steps`."""
    workers, copies, native, opened, ray_cpus = placement
    start: Callable[[Assignment], Handle] = WorkerProcess
    if ray_cpus is not None:
        from GAIL.rollouts.ray_worker import ray_starter

        start = ray_starter(source, ray_cpus)
    elif not workers:
        start = partial(InProcess, env=opened)
    # With saved env states, the streams of seeds go on as if the run had never stopped.
    seed = (config.seed, 0 if saved else steps)
    done = -(-steps // config.round_steps)
    whole = Assignment(
        source, Share(0, copies, copies), seed, native, config.env_timeout, done, saved
    )
    patient = not workers or (ray_cpus is None and not config.asynchronous)
    return WorkerPool(whole, max(workers, 1), start, patient)


def place(config: Config, source: EnvSource, probe: Env, cleanup: ExitStack) -> Placement:
    """Follow `--workers`, or else time a few random steps. No learner sees those."""
    if config.ray_address:
        return _on_ray(config, source, cleanup)
    if config.asynchronous and config.workers is None and source.in_step:
        config = config.replace(workers=len(usable_cores()))
    if not source.in_step:
        apart = config.asynchronous and not source.why_not_in_workers()
        if (config.workers or 1) == 1 and not apart:
            return Placement(0, 1, opened=probe)  # A second start means pressing Play twice.
        _check_sendable(source)
        return Placement(config.workers or 1, config.workers or 1)
    if config.workers is None and source.has_native_vector:
        return Placement(0, config.tuned.envs, native=True)
    if config.workers == 0:
        return Placement(0, config.tuned.envs)
    try:
        _check_sendable(source)
    except InputError:
        if config.workers is None:
            return Placement(0, config.tuned.envs)
        raise
    if config.workers:
        return Placement(min(config.workers, config.tuned.envs), config.tuned.envs)
    # ONNX Runtime rounds a batch of one differently, so every worker gets two envs or more.
    workers = min(len(usable_cores()), config.tuned.envs // 2)
    with Watchdog(config.env_timeout, expendable=False).watching():
        worth_it = workers > 1 and _step_seconds(probe) * config.tuned.steps > WORTH_WORKERS_SECONDS
    return Placement(workers if worth_it else 0, config.tuned.envs)


def _on_ray(config: Config, source: EnvSource, cleanup: ExitStack) -> Placement:
    assert config.ray_address
    if config.workers == 0:
        raise InputError("--workers 0 keeps the envs in this process. Leave out --ray-address.")
    _check_sendable(source)
    cpus = cleanup.enter_context(ray_cluster.connected(config.ray_address))
    if not source.in_step:
        workers = copies = config.workers or 1
    else:
        copies = config.tuned.envs
        workers = min(config.workers or max(min(int(cpus), copies // 2), 1), copies)
    return Placement(workers, copies, ray_cpus=min(int(100 * cpus / workers) / 100, 1))


def _check_sendable(source: EnvSource) -> None:
    if reason := source.why_not_in_workers():
        raise InputError(reason)
    try:
        cloudpickle.dumps(source)
    except Exception as error:
        raise InputError(
            f"The function that makes the env cannot be sent to a worker ({describe(error)}). "
            "Let it create what it needs itself, or use workers=0."
        ) from error


def _step_seconds(env: Env) -> float:
    actor = RandomActor(env.spaces, 0)
    step = env.reset(0)
    times: list[float] = []
    while len(times) < _PROBE_STEPS and sum(times) < _PROBE_SECONDS:
        actions = actor.decide(step.decisions)["actions"]
        started = time.perf_counter()
        step = env.step(actions)
        times.append(time.perf_counter() - started)
    return statistics.median(times)
