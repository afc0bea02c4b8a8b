"""Learning from people's play: python -m benchmarks.people DATA.

The envs are no dependency of GAIL. Install DATA/people/requirements.txt with --no-deps.
"""

import itertools
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from benchmarks.common import GAIL, WORK, publish, remembered, table
from GAIL import load_policy
from GAIL.runs.folder import RunFolder

FIRST_SEED = 1_000_000
PLAYED_WITH = {
    "PushT": "a mouse",
    "Door": "teleoperation",
    "Motion2D": "a gamepad",
    "MountainCar": "keys",
    "DoorKey": "a script, not a person",
}
FEW = {"PushT": 50, "Motion2D": 20, "Door": 3}
"""These are also learned from only so many episodes."""
FROZEN_STEPS = 50
"""An episode is frozen if it ends with this many steps in which the observation never changed."""


@dataclass(frozen=True)
class Flags:
    """Train and score each task. A second call goes on where the first stopped."""

    data: tyro.conf.Positional[Path]
    """The folder that holds people/tasks.json."""
    tasks: tuple[str, ...] = ()
    """Only these. The docs are then left alone."""
    seeds: tuple[int, ...] = (0, 1, 2)
    algos: tuple[str, ...] = ("bc", "ppo")
    few: bool = True
    """Also learn from few episodes."""
    budgets: bool = False
    """Give each task its budget as --steps. Use another --work."""
    episodes: int = 100
    jobs: int = 2
    """Runs at a time."""
    work: Path = WORK / "people"
    """Where results are kept. Delete it to measure anew."""


def main(flags: Flags) -> None:
    tasks = load_people(flags.data)
    tasks = {name: task for name, task in tasks.items() if name in (flags.tasks or tasks)}
    runs = [(name, None) for name in tasks] + [(n, k) for n, k in FEW.items() if n in tasks]
    with ProcessPoolExecutor(flags.jobs) as pool:
        pending = {}
        for (name, kept), algo, seed in itertools.product(runs, flags.algos, flags.seeds):
            task = tasks[name]
            run = flags.work / f"{name}-{kept or 'all'}-{algo}-{seed}"
            extra = ["--demos", task["pack"], "--seed", seed, "--algo", algo]
            extra += ["--demo-episodes", kept] if kept else []
            extra += ["--steps", task["steps"]] if flags.budgets and algo != "bc" else []
            measure = partial(train_and_score, task, run, extra, flags.episodes)
            if flags.few or not kept:
                pending[name, kept, algo, seed] = pool.submit(
                    remembered, run / "result.json", measure
                )

    def results(name: str, kept: int | None, algo: str) -> list[Any]:
        return [pending[name, kept, algo, seed].result() for seed in flags.seeds]

    for future in pending.values():
        future.result()
    if "bc" in flags.algos:
        rows = [_row(name, task, results(name, None, "bc")) for name, task in tasks.items()]
        header = ["task", "played with", "episodes", "head", "score", "each seed", "frozen"]
        publish("people", table([*header, "seconds", "`act`, ms"], rows), write=not flags.tasks)
        short = table(header[:5], [row[:5] for row in rows])
        publish("people", short, write=not flags.tasks, page_name="../README.md")
    if {"bc", "ppo"} <= set(flags.algos):
        rows = [
            [name, kept or tasks[name]["episodes"], _mean_steps(results(name, kept, "ppo"))]
            + [cell for algo in ("bc", "ppo") for cell in _scores(results(name, kept, algo))]
            for name, kept in runs
            if flags.few or not kept
        ]
        header = ["task", "episodes", "steps", "`bc`", "each seed", "default", "each seed"]
        publish("people-default", table(header, rows), write=not flags.tasks)


def load_people(data: Path) -> dict[str, Any]:
    """Read people/tasks.json, and let this process and its children import the envs beside it."""
    folder = (data / "people").resolve()
    sys.path.insert(0, str(folder))
    os.environ["PYTHONPATH"] = os.pathsep.join([str(folder), os.environ.get("PYTHONPATH", "")])
    tasks = json.loads((folder / "tasks.json").read_text())
    return {name: task | {"pack": folder / task["pack"]} for name, task in tasks.items()}


def score_of(task: dict[str, Any], rewards: list[Any]) -> float:
    """Score episodes, given as each one's rewards."""
    measure = max if task["measure"] == "best_reward" else sum
    mean = np.mean([measure(episode) for episode in rewards])
    return float((mean - task["random"]) / (task["expert"] - task["random"]))


def train_and_score(task: dict[str, Any], run: Path, extra: list[Any], episodes: int) -> Any:
    shutil.rmtree(run, ignore_errors=True)
    env = ["--env", task["env"], "--env-kwargs", json.dumps(task["env_kwargs"])]
    command = [*GAIL, "train", *env, *extra, "--eval-every", 0, "--out", run, "--quiet"]
    started = time.monotonic()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    seconds = time.monotonic() - started
    config = RunFolder(run).read_config()
    head = f"flow, {config.chunk} steps" if config.head == "flow" else "plain"
    result = {"seconds": seconds, "head": head, **played(task, run, episodes)}
    summary = RunFolder(run).read_summary()
    result |= {key: summary.get(key) for key in ("steps", "earlier_policy")}
    print(run.name, result, flush=True)
    return result


def played(task: dict[str, Any], run: Path, episodes: int) -> dict[str, Any]:
    """Score `load_policy(run).act`, in Gymnasium's own env."""
    policy = load_policy(run)
    env = gymnasium.make(task["env"], disable_env_checker=True, **task["env_kwargs"])
    earned, times, frozen = [], [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + episodes):
        observation, _ = env.reset(seed=seed)
        policy.reset()
        rewards, still, over = [], 0, False
        while not over:
            before = np.copy(observation)
            started = time.perf_counter()
            action = policy.act(observation)
            times.append(time.perf_counter() - started)
            observation, reward, terminated, truncated, _ = env.step(action)
            rewards.append(reward)
            still = still + 1 if np.array_equal(before, observation) else 0
            over = terminated or truncated
        earned.append(rewards)
        frozen += still >= FROZEN_STEPS
    return {"score": score_of(task, earned), "frozen": frozen, "act": 1e3 * statistics.mean(times)}


def _mean_steps(results: list[Any]) -> str:
    return f"{round(np.mean([result['steps'] for result in results]), -3):,.0f}"


def _scores(results: list[Any]) -> list[str]:
    scores = [result["score"] for result in results]
    return [f"**{np.mean(scores):.2f}**", ", ".join(f"{score:.2f}" for score in scores)]


def _row(name: str, task: dict[str, Any], results: list[Any]) -> list[object]:
    return [
        name,
        PLAYED_WITH.get(name, task["played_by"]),
        task["episodes"],
        " or ".join(sorted({result["head"] for result in results})),
        *_scores(results),
        sum(result["frozen"] for result in results),
        f"{max(result['seconds'] for result in results):.0f}",
        f"{max(result['act'] for result in results):.2f}",
    ]


if __name__ == "__main__":
    main(tyro.cli(Flags))
