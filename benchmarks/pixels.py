"""The aiming game from pixels, with cloning alone beside it: python -m benchmarks.pixels."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from benchmarks.common import WORK, publish, remembered, table
from benchmarks.scores import scripted_task, train_and_score

ENV = "GAIL/AimPixels-v0"
EPISODES = 10
RUNS = {"ppo": (80_000, 3), "bc": (80_000, 1), "dac": (5_000, 1)}
"""Steps and seeds."""


@dataclass(frozen=True)
class Flags:
    """Train and score each algorithm. A second call goes on."""

    jobs: int = 2
    """Runs at a time."""
    work: Path = WORK / "pixels"
    """Where results are kept. Delete it to measure anew."""


def main(flags: Flags) -> None:
    tasks = {
        a: scripted_task(ENV, EPISODES, 1, steps, flags.work) for a, (steps, _) in RUNS.items()
    }
    runs = [(algo, seed) for algo, (_, seeds) in RUNS.items() for seed in range(seeds)]

    def measure(run: tuple[str, int]) -> Any:
        algo, seed = run
        folder = flags.work / f"{algo}-{seed}"
        extra = ["--algo", algo, "--seed", str(seed)]
        return remembered(
            folder / "result.json", lambda: train_and_score(tasks[algo], folder, extra)
        )

    with ThreadPoolExecutor(flags.jobs) as pool:
        results = dict(zip(runs, pool.map(measure, runs), strict=True))
    rows = []
    for algo, (steps, seeds) in RUNS.items():
        scores = [results[algo, seed]["score"] for seed in range(seeds)]
        slowest = max(results[algo, seed]["seconds"] for seed in range(seeds))
        each = ", ".join(f"{score:.2f}" for score in scores)
        rows.append(
            [f"`{algo}`", f"{steps:,}", f"**{np.mean(scores):.2f}**", each, f"{slowest / 60:.1f}"]
        )
    publish("pixels", table(["algorithm", "steps", "score", "each seed", "minutes"], rows))


if __name__ == "__main__":
    main(tyro.cli(Flags))
