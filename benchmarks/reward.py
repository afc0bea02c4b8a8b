"""Another library's PPO, trained on a run's learned reward alone: python -m benchmarks.reward.

It needs Stable-Baselines3 beside GAIL: pip install stable-baselines3
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from benchmarks.common import publish, remembered, table
from benchmarks.suite.runs import Variant, copy_code, run_all
from benchmarks.suite.tasks import EPISODES, scripted_task
from GAIL import LearnedReward, evaluate

ENV = "Pendulum-v1"
STEPS = 100_000
THEIR_ENVS = 4
THEIR_SETTINGS: dict[str, Any] = {"n_steps": 1024, "learning_rate": 1e-3, "gamma": 0.9}
THEIR_SETTINGS |= {"use_sde": True, "sde_sample_freq": 4}
"""RL Baselines3 Zoo's, for this task."""


@dataclass(frozen=True)
class Flags:
    """Train a run, and then PPO on its reward. A second call goes on."""

    seeds: int = 3


def their_return(run: Path, seed: int) -> float:
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv

    torch.set_num_threads(1)
    envs = DummyVecEnv([lambda: LearnedReward(gymnasium.make(ENV), run)] * THEIR_ENVS)
    model = PPO("MlpPolicy", envs, seed=seed, **THEIR_SETTINGS)
    model.learn(STEPS)

    def player(observation: Any) -> Any:
        return model.predict(observation, deterministic=True)[0]

    return evaluate(player, ENV, episodes=EPISODES).mean_return


def main(flags: Flags) -> None:
    task = scripted_task(ENV, "beside", 4, subsample=5)
    variant = Variant(copy_code())
    results = run_all(variant, {ENV: task}, range(flags.seeds))[ENV]
    ours, theirs = [], []
    for seed in range(flags.seeds):
        run = variant.folder(ENV, seed) / "run"
        ours.append(results[seed]["score"])
        theirs.append(task.score(remembered(run / "theirs.json", partial(their_return, run, seed))))
        print(seed, ours[-1], theirs[-1], flush=True)
    row = [
        f"{np.mean(ours):.2f}",
        f"**{np.mean(theirs):.2f}**",
        ", ".join(f"{x:.2f}" for x in theirs),
    ]
    publish("reward", table(["the run", "their PPO on its reward", "each seed"], [row]))


if __name__ == "__main__":
    main(tyro.cli(Flags))
