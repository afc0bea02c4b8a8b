"""Scores a policy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.collecting.collector import Collector, Episode, check_episodes
from GAIL.envs import trust
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike, absolute, find_env
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.files import PathLike
from GAIL.policy.acting import Policy, load_policy
from GAIL.runs.folder import RunFolder
from GAIL.spaces.fitting import check_policy_fits

DEFAULT_SEED = 1_000_000
"""Far from the seeds that recording and training use."""
_ENVS = 10


@dataclass(frozen=True)
class Evaluation:
    """Each episode's return and length, in the order of their seeds."""

    returns: list[float]
    lengths: list[int]
    capped: int
    """How many episodes were cut short at `max_steps`."""
    expert_return: float | None = None

    @property
    def mean_return(self) -> float:
        return float(np.mean(self.returns))

    @property
    def std_return(self) -> float:
        return float(np.std(self.returns))

    def to_json(self) -> dict[str, Any]:
        return {
            "episodes": len(self.returns),
            "mean_return": self.mean_return,
            "std_return": self.std_return,
            "mean_length": float(np.mean(self.lengths)),
            **vars(self),
        }


def evaluate(
    run: PathLike | Policy,
    env: EnvLike | None = None,
    *,
    episodes: int = 20,
    seed: int = DEFAULT_SEED,
    deterministic: bool = True,
    max_steps: int = DEFAULT_MAX_STEPS,
    env_kwargs: dict[str, Any] | None = None,
) -> Evaluation:
    """Play a run's policy from `seed`, `seed + 1` and so on, by default in its own env."""
    check_episodes(episodes, seed, max_steps)
    data = (run if isinstance(run, Policy) else load_policy(run)).data
    source = env_of_run(run, env, env_kwargs)
    opened = source.open(min(episodes, _ENVS), seed=seed, max_steps=max_steps)
    played: list[Episode] = []
    with Collector(opened, Policy(data, deterministic, seed), seed=seed) as collector:
        check_policy_fits(data.spaces, opened.spaces, run, source)
        for _ in collector.batches(episodes=episodes, size=_ENVS):
            played = collector.episodes
    folder = _folder(run)
    return Evaluation(
        [episode.total_reward for episode in played],
        [episode.length for episode in played],
        sum(episode.timed_out and episode.length == max_steps for episode in played),
        folder.read_summary().get("expert_return") if folder else None,
    )


def env_of_run(
    run: PathLike | Policy, env: EnvLike | None, kwargs: dict[str, Any] | None = None
) -> EnvSource:
    """Return the env that was given, or else the one that the run was trained in."""
    folder = _folder(run)
    config = folder.read_config() if folder else None
    if (
        config
        and config.env
        and (env is None or (isinstance(env, str) and absolute(env) == config.env))
    ):
        name = env or trust.env_named_by(run, config.env, config.env_kwargs)
        return find_env(name, config.env_kwargs | (kwargs or {}))
    if env is None:
        raise InputError(f"{run} does not name its env. Give it with --env, or env= in Python.")
    return find_env(env, kwargs)


def _folder(run: PathLike | Policy) -> RunFolder | None:
    folder = None if isinstance(run, Policy) else RunFolder(Path(run))
    return folder if folder and folder.is_run() else None
