"""Checks all of a run's input, before anything is written and before TensorFlow loads."""

import os
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from GAIL.acting.experts import check_policy_fits
from GAIL.acting.policy import load_policy
from GAIL.acting.recording import record
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations, fit, guess_spaces
from GAIL.data.loading import load_demos
from GAIL.data.memory import GAILMem
from GAIL.data.record import Record
from GAIL.envs.source import EnvLike, EnvSource, named_env
from GAIL.errors import InputError
from GAIL.runs.policy_file import PolicyData
from GAIL.spaces import Spaces
from GAIL.training.placement import Placement, place

STARTER_ENV = "CartPole-v1"


@dataclass(frozen=True)
class Job:
    """A run's checked input."""

    config: Config
    spaces: Spaces
    source: EnvSource | None
    placement: Placement | None
    """None where no env is stepped."""
    episodes: GAILMem | None
    """The chosen demonstrations, whole. The learner sees only `demos`."""
    demos: Demonstrations | None
    start: PolicyData | None

    @property
    def expert_return(self) -> float | None:
        returns = self.episodes.episode_returns() if self.episodes else np.zeros(0)
        return None if np.isnan(returns).all() else float(np.nanmean(returns))


def prepare(config: Config, env: EnvLike | None, memory: GAILMem | None, resuming: bool) -> Job:
    """Load and check the demonstrations, the env and the policy to start from."""
    env = env or config.env
    label = ", ".join(config.demos) or "The GAILMem"
    if memory is None and config.demos:
        memory = load_demos(config.demos)
    if memory is None and env is None and not resuming:
        memory = record(STARTER_ENV, episodes=5)
    if memory and config.demo_episodes:
        available = len(memory.episode_slices())
        if config.demo_episodes > available:
            raise InputError(
                f"--demo-episodes is {config.demo_episodes}, but {label} has only {available}. "
                "Ask for fewer, or record more."
            )
        memory = memory.select_episodes(range(config.demo_episodes))
    _check_objective(config, memory)

    source = named_env(env, config.env_kwargs, memory.record if memory else Record())
    limit = placement = None
    if source:
        with closing(source.open()) as probe:
            spaces, limit = probe.spaces, probe.step_limit
            episodes = _fitted(memory, spaces, limit, label, source)
            placement = None if config.algo == "bc" else place(config, source, probe)
        config = config.replace(env=source.name, env_kwargs=source.kwargs)
    elif config.algo == "bc" and memory:
        spaces = guess_spaces(memory)
        episodes = _fitted(memory, spaces, None, label, "the spaces")
    else:
        raise InputError(
            f"{label} does not name its env. Give it with --env (env= in Python), or use "
            "--algo bc, which needs none."
        )

    start = None
    if config.init_from and not resuming:
        start = load_policy(config.init_from).data
        check_policy_fits(start.spaces, spaces, config.init_from, source)
        config = config.replace(hidden=[len(bias) for _, bias in start.layers[:-1]])
    demos = episodes and Demonstrations.of(episodes, config.subsample)
    config = config.replace(demos=[os.fspath(Path(path).resolve()) for path in config.demos])
    return Job(config, spaces, source, placement, episodes, demos or None, start)


def _fitted(
    memory: GAILMem | None, spaces: Spaces, limit: int | None, label: str, env: object
) -> GAILMem | None:
    return None if memory is None else fit(memory, spaces, limit, label, str(env))


def _check_objective(config: Config, memory: GAILMem | None) -> None:
    if memory is None and (config.algo == "bc" or config.gail_weight):
        raise InputError(
            "There are no demonstrations. Give some with --demos (`gail record` makes them), or "
            "train on the env's own reward with --gail-weight 0 --env-weight 1."
        )
    if config.algo == "bc" and memory and not memory.actions.size:
        raise InputError("These demonstrations have no actions to clone. Use --algo ppo.")
    if config.algo != "bc" and not (config.gail_weight or config.env_weight):
        raise InputError(
            "--gail-weight and --env-weight are both 0, so there is no reward. "
            "Add --env-weight 1 for plain PPO, or use --algo bc to clone only."
        )
