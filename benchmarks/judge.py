"""Likeness against the true score, on the working set: python -m benchmarks.judge DATA."""

import dataclasses
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from benchmarks.common import WORK, remembered, table
from benchmarks.suite.__main__ import chosen
from benchmarks.suite.runs import copy_code
from benchmarks.suite.tasks import FIRST_SEED, SEEDS, WORKING, Task, suite_tasks
from GAIL import GAILMem, Policy, evaluate, train
from GAIL.policy.file import PolicyData


@dataclass(frozen=True)
class Flags:
    """Train with no settings, and score the policy of every evaluation, greedy and sampled."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""
    seed: int = SEEDS[0]


def main(flags: Flags) -> None:
    folder = WORK / "judge" / copy_code().name
    rows, figures = [], []
    for name, task in chosen(suite_tasks(flags.data), WORKING).items():
        sys.path.append(str(task.imports))
        found = remembered(folder / f"{name}-{flags.seed}.json", partial(measure, task, flags.seed))
        likeness, as_judged, other_way = np.clip(found["evaluations"], 0, 1).T
        behind = max(*as_judged, *other_way) - np.clip(found["handed"], 0, 1)
        figures.append([np.abs(likeness - as_judged).mean(), max(behind, 0)])
        rows.append([name, len(likeness), *(f"{x:.2f}" for x in figures[-1])])
    rows.append(["mean", "", *(f"**{x:.2f}**" for x in np.mean(figures, axis=0))])
    print(table(["task", "evaluations", "likeness's error", "behind the best"], rows))


def measure(task: Task, seed: int) -> dict[str, Any]:
    evaluations = []

    def note(metrics: dict[str, float], policy: PolicyData) -> None:
        if "likeness" in metrics:
            other = dataclasses.replace(policy, sampled=not policy.sampled)
            evaluations.append([metrics["likeness"], score(policy, task), score(other, task)])

    names = "env", "env_kwargs", "demo_episodes", "subsample"
    settings = {name: getattr(task, name) for name in names} | {"seed": seed, "quiet": True}
    with tempfile.TemporaryDirectory() as out:
        run = train(demos=task.pack, out=out, on_round=note, **settings)
        return {"evaluations": evaluations, "handed": score(run.policy.data, task)}


def score(policy: PolicyData, task: Task) -> float:
    played: list[GAILMem] = []
    options = {"episodes": task.episodes, "seed": FIRST_SEED, "env_kwargs": task.env_kwargs}
    evaluate(Policy(policy), task.env, on_play=played.append, **options)
    rows = GAILMem.join(played)
    reduce = np.max if task.measure == "best_reward" else np.sum
    return float(task.score(np.mean([reduce(rows.rewards[at]) for at in rows.episode_slices()])))


if __name__ == "__main__":
    main(tyro.cli(Flags))
