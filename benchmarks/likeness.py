"""Likeness against the true measure, from bad policies to good: python -m benchmarks.likeness DATA.

It needs the envs of benchmarks.people.
"""

import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from scipy import stats

from benchmarks.common import WORK, publish, remembered, table
from benchmarks.people import load_people, score_of
from GAIL import evaluate, train
from GAIL.policy.acting import Policy

ROUND = 128
STAGES = [ROUND * 2**i for i in range(10)]
"""A policy is kept after each of these numbers of steps."""
EPISODES = 30


@dataclass(frozen=True)
class Flags:
    """Score the stages of one clone of each task. A second call goes on."""

    data: tyro.conf.Positional[Path]
    """The folder that holds people/tasks.json."""
    work: Path = WORK / "likeness"
    """Where results are kept. Delete it to measure anew."""


def main(flags: Flags) -> None:
    rows = []
    for name, task in load_people(flags.data).items():
        figures = remembered(flags.work / f"{name}.json", partial(stages, task))
        scores, likenesses = np.transpose(figures)
        spans = [f"{values.min():.2f} to {values.max():.2f}" for values in (scores, likenesses)]
        rows.append([name, *spans, f"**{stats.spearmanr(scores, likenesses).statistic:.2f}**"])
    publish("likeness", table(["task", "scores", "likeness", "rank correlation"], rows))


def stages(task: dict[str, Any]) -> list[tuple[float, float | None]]:
    policies = []

    def keep(row: dict[str, float], policy: Any) -> None:
        if row["steps"] in STAGES:
            policies.append(Policy(policy))

    env = {"env": task["env"], "env_kwargs": task["env_kwargs"], "demos": task["pack"]}
    pace = {"steps": STAGES[-1], "round_steps": ROUND, "batch_size": ROUND}
    with tempfile.TemporaryDirectory() as folder:
        train(algo="bc", out=folder, on_round=keep, eval_every=0, quiet=True, **env, **pace)

    def judged(policy: Policy) -> tuple[float, float | None]:
        played = []
        likeness = evaluate(policy, episodes=EPISODES, on_play=played.append, **env).likeness
        rewards = [rows.rewards[at].ravel() for rows in played for at in rows.episode_slices()]
        return score_of(task, rewards), likeness

    return [judged(policy) for policy in policies]


if __name__ == "__main__":
    main(tyro.cli(Flags))
