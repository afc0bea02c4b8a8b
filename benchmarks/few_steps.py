"""DAC beside PPO, on few env steps: python -m benchmarks.few_steps DATA."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from benchmarks.common import WORK, load_tasks, publish, remembered, table
from benchmarks.scores import HARD, train_and_score

BUDGETS = {
    "CartPole-v1": 10_000,
    "Acrobot-v1": 10_000,
    "HalfCheetah-v5": 15_000,
    "Hopper-v5": 50_000,
    "Walker2d-v5": 100_000,
    HARD: 50_000,
}


@dataclass(frozen=True)
class Flags:
    """Train and score each task with both algorithms. A second call goes on."""

    data: tyro.conf.Positional[Path]
    """The folder that holds tasks.json and the experts' packs."""
    seeds: int = 3
    jobs: int = 2
    """Runs at a time. DAC's updates use one core."""
    work: Path = WORK / "few-steps"
    """Where results are kept. Delete it to measure anew."""


def main(flags: Flags) -> None:
    tasks = load_tasks(flags.data) | {HARD: load_tasks(flags.data / "hard")[HARD.partition(",")[0]]}
    runs = [(name, "dac", seed) for name in reversed(BUDGETS) for seed in range(flags.seeds)]
    runs += [(name, "ppo", 0) for name in BUDGETS]

    def measure(run: tuple[str, str, int]) -> Any:
        name, algo, seed = run
        task = dataclasses.replace(tasks[name], steps=BUDGETS[name])
        folder = flags.work / f"{name}-{algo}-{seed}"
        extra = ["--algo", algo, "--seed", str(seed)]
        result = remembered(folder / "result.json", lambda: train_and_score(task, folder, extra))
        print(*run, f"{result['score']:.3f}", flush=True)
        return result

    with ThreadPoolExecutor(flags.jobs) as pool:
        results = dict(zip(runs, pool.map(measure, runs), strict=True))
    rows = []
    for name, steps in BUDGETS.items():
        dac = [results[name, "dac", seed] for seed in range(flags.seeds)]
        ppo = results[name, "ppo", 0]
        scores = [result["score"] for result in dac]
        each = ", ".join(f"{score:.2f}" for score in scores)
        slowest = max(r["seconds"] for r in dac)
        ours = [f"**{np.mean(scores):.2f}**", each, f"{slowest / 60:.1f}"]
        rows.append(
            [name, f"{steps:,}", *ours, f"{ppo['score']:.2f}", f"{ppo['seconds'] / 60:.1f}"]
        )
    publish(
        "few-steps", table(["task", "steps", "DAC", "each seed", "minutes", "PPO", "minutes"], rows)
    )


if __name__ == "__main__":
    main(tyro.cli(Flags))
