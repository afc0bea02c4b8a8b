"""Speed against the envs' own limit, and memory: python -m benchmarks.speed DATA."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import tyro

from benchmarks.common import GAIL, publish, table
from benchmarks.suite.runs import LAST_RELEASE, copy_code
from benchmarks.suite.tasks import Task, load_tasks
from GAIL.envs.finding import find_env
from GAIL.processes import usable_cores
from GAIL.runs.metrics import read_metrics

STEPS = {"Hopper-v5": 300_000}
MEMORY_TASK = "Hopper-v5"


@dataclass(frozen=True)
class Flags:
    """Time training and the bare envs, one after the other. Keep the machine idle."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""
    repeats: int = 3
    memory_steps: tuple[int, ...] = (200_000, 1_000_000)


def main(flags: Flags) -> None:
    tasks = load_tasks(flags.data)
    rows = []
    for name, steps in STEPS.items():
        task = tasks[name]
        sys.path.append(str(task.imports))
        pairs = [(rate(task, steps), limit(task.env)) for _ in range(flags.repeats)]
        ours, most = np.median(pairs, axis=0)
        share = np.median([a / b for a, b in pairs])
        rows.append([name, f"{ours:,.0f}", f"{most:,.0f}", f"**{share:.0%}**"])
    publish("speed", table(["task", "steps a second", "the limit", "share"], rows))
    publish("start", first_run(flags.repeats))
    peaks = [(steps, peak_memory(tasks[MEMORY_TASK], steps)) for steps in flags.memory_steps]
    rows = [[f"{steps:,}", f"{peak / 2**20:,.0f} MB"] for steps, peak in peaks]
    publish("memory", table(["steps", "peak memory"], rows))


def first_run(repeats: int) -> str:
    """Time `gail train` with no flags, in turn with the release before."""

    def seconds(code: Path) -> float:
        environment = os.environ | {"PYTHONPATH": str(code), "PYTHONDONTWRITEBYTECODE": ""}
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            subprocess.run(
                [*GAIL, "train"], cwd=folder, env=environment, capture_output=True, check=True
            )
            return time.perf_counter() - started

    codes = copy_code(), copy_code(LAST_RELEASE)
    times = [[seconds(code) for code in codes] for _ in range(repeats + 1)]
    ours, theirs = np.median(times[1:], axis=0)  # The first compiles the modules.
    row = [f"{ours:.1f} s", f"{theirs:.1f} s", f"**{ours / theirs:.2f}**"]
    return table(["`gail train`, with no flags", "0.3's", "ratio"], [row])


@contextmanager
def training(task: Task, *flags: str) -> Iterator[tuple[psutil.Popen, Path]]:
    """Start a run, and yield its process and its file of metrics."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*GAIL, "train", *task.flags(), *flags, "--out", folder, "--quiet"]
        environment = os.environ | {"PYTHONPATH": str(task.imports)}
        with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
            yield process, Path(folder, "metrics.csv")


def rate(task: Task, steps: int) -> float:
    """Return the steps a second from a run's first round to its end, evaluations included."""
    with training(task, "--steps", str(steps)) as (process, metrics):
        if process.wait():
            raise SystemExit(f"The run on {task.env} failed.")
        rows = read_metrics(metrics)
    first, *_, last = rows
    return (last["steps"] - first["steps"]) / (last["seconds"] - first["seconds"])


def peak_memory(task: Task, steps: int) -> int:
    """Return the most resident bytes of all of a run's processes together."""
    peak = 0
    with training(task, "--steps", str(steps)) as (process, _):
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.5)
    if process.returncode:
        raise SystemExit(f"The run on {task.env} failed.")
    return peak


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
