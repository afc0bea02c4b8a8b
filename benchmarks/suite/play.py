"""Prints what a run's policy earns in each episode. It runs under any version of GAIL."""

import importlib
import json
import sys
from typing import Any

import gymnasium

from GAIL import load_policy


def make_env(name: str, kwargs: dict[str, Any]) -> Any:
    """Make the task's own env, so that none of GAIL's wrappers touches the score."""
    if name.endswith(":make"):
        return importlib.import_module(name.removesuffix(":make")).make(**kwargs)
    if name.startswith("toy_envs:"):
        return getattr(importlib.import_module("toy_envs"), name.partition(":")[2])(**kwargs)
    if name.startswith("GAIL/"):
        importlib.import_module("GAIL.envs.aim_game")
    return gymnasium.make(name, disable_env_checker=True, **kwargs)


def play(
    run: str, env: str, env_kwargs: dict[str, Any], seeds: list[int], horizon: int | None
) -> list[list[float]]:
    """Return each episode's return, its best reward, and its return up to the horizon."""
    policy = load_policy(run)
    game = make_env(env, env_kwargs)
    earned = []
    for seed in seeds:
        observation, _ = game.reset(seed=seed)
        policy.reset()
        rewards = []
        over = False
        while not over:
            observation, reward, terminated, truncated, _ = game.step(policy.act(observation))
            rewards.append(float(reward))
            over = terminated or truncated
        earned.append([sum(rewards), max(rewards), sum(rewards[:horizon])])
    return earned


if __name__ == "__main__":
    print(json.dumps(play(**json.loads(sys.argv[1]))))
