"""Speed against the envs' own limit, and memory: python -m benchmarks.speed DATA."""

import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import tyro

from benchmarks.common import GAIL, publish, table
from benchmarks.suite.tasks import Task, load_tasks
from GAIL.envs.finding import find_env
from GAIL.runs.metrics import read_metrics
from GAIL.training.seeds import usable_cores

STEPS = {"Hopper-v5": 100_000, "Breakout": 30_000}
MEMORY_TASK = "HalfCheetah-v5"


@dataclass(frozen=True)
class Flags:
    """Time training and the bare envs, one after the other. Keep the machine idle."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""
    repeats: int = 3
    memory_steps: tuple[int, ...] = (100_000, 1_000_000)


def main(flags: Flags) -> None:
    tasks = load_tasks(flags.data)
    rows = []
    for name, steps in STEPS.items():
        task = tasks[name]
        sys.path.append(str(task.imports))
        pairs = [(trained(task, steps)[0], limit(task.env)) for _ in range(flags.repeats)]
        ours, most = np.median(pairs, axis=0)
        share = np.median([a / b for a, b in pairs])
        rows.append([name, f"{ours:,.0f}", f"{most:,.0f}", f"**{share:.0%}**"])
    publish("speed", table(["task", "steps a second", "the limit", "share"], rows))
    peaks = [(steps, trained(tasks[MEMORY_TASK], steps)[1]) for steps in flags.memory_steps]
    rows = [[f"{steps:,}", f"{peak / 2**20:,.0f} MB"] for steps, peak in peaks]
    publish("memory", table(["steps", "peak memory"], rows))


def trained(task: Task, steps: int) -> tuple[float, int]:
    """Return the steps a second once it has started, and the peak memory of all its processes."""
    peak = 0
    with tempfile.TemporaryDirectory() as folder:
        command = [*GAIL, "train", *task.flags(), "--steps", str(steps), "--out", folder, "--quiet"]
        environment = os.environ | {"PYTHONPATH": str(task.imports)}
        process = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.5)
        first, *_, last, _ = read_metrics(
            Path(folder, "metrics.csv")
        )  # None plays beside the last.
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"]), peak


def limit(env: str) -> float:
    cores = len(usable_cores())
    with ProcessPoolExecutor(cores) as pool:
        return sum(pool.map(_bare_rate, [env] * cores, [max(32 // cores, 1)] * cores))


def _bare_rate(env: str, count: int, seconds: float = 3.0) -> float:
    """Step the envs with ready-made random actions, and keep nothing."""
    envs = [find_env(env).make() for _ in range(count)]
    actions = [envs[0].action_space.sample() for _ in range(1009)]
    for i, one in enumerate(envs):
        one.reset(seed=i)
    steps = 0
    started = time.perf_counter()
    while time.perf_counter() - started < seconds:
        for one in envs:
            if any(one.step(actions[steps % len(actions)])[2:4]):
                one.reset()
            steps += 1
    return steps / (time.perf_counter() - started)


if __name__ == "__main__":
    main(tyro.cli(Flags))
