"""Speed beside imitation and the limit, and memory: python -m benchmarks.speed DATA."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import tyro

from benchmarks.common import GAIL, ROOT, WORK, publish, remembered, table
from benchmarks.suite.tasks import Task, load_tasks
from GAIL import evaluate, load_demos, load_policy
from GAIL.data.demonstrations import Demonstrations
from GAIL.envs.finding import find_env

TASKS = ("CartPole-v1", "Hopper-v5", "HalfCheetah-v5")
RACE = "HalfCheetah-v5"
GOAL = 0.9
FIRST_RELEASE = "f0667667441bdd21d0be89f11202c3e7675f712b"
MATCHED_WORK = {
    "envs": 32,
    "round_steps": 2048,
    "epochs": 5,
    "batch_size": 256,
    "hidden": (64, 64),
    "disc_hidden": (64, 64),
    "disc_steps": 16,
}
PEER_PACKAGES = [
    "torch==2.13.0",
    "imitation==1.0.1",
    "mujoco<3.2",
    "imageio",
    "numpy<2",
    "pyarrow<22",
]


@dataclass(frozen=True)
class Flags:
    """Time GAIL, imitation and the bare envs, one after another. Keep the machine idle."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""
    peer_python: Path | None = None
    """A Python that has imitation. By default, one is set up with pip."""
    work: Path = WORK / "speed"
    """Where results are kept, so that a second call goes on. Delete it to measure anew."""


def main(flags: Flags) -> None:
    tasks = load_tasks(flags.data)
    work = flags.work.resolve()
    peer = flags.peer_python or _install_peer(WORK / "peer")
    results = {
        name: remembered(work / f"{name}.json", partial(_compare, tasks[name], peer, work))
        for name in TASKS
    }
    rows = []
    for name, result in results.items():
        for label, rate in (("whole process", _overall_rate), ("once started", _steady_rate)):
            ours = rate(result["ours"])
            theirs = rate(result["peer"])
            limit = result["limit"]
            figures = [f"{value:,.0f}" for value in (ours, theirs, limit)]
            rows.append(
                [name, label, *figures, f"**{ours / theirs:.1f}x**", f"**{ours / limit:.0%}**"]
            )
    header = [
        "task",
        "steps a second",
        "GAIL",
        "imitation",
        "limit",
        "against imitation",
        "of the limit",
    ]
    publish("speed", table(header, rows))

    ours = results[RACE]["defaults"]
    theirs = results[RACE]["peer"]
    times = [f"{r['reached']:.0f} s" if r["reached"] else "not reached" for r in (ours, theirs)]
    ratio = "-"
    if ours["reached"]:
        share = ours["reached"] / (theirs["reached"] or theirs["gave_up"])
        ratio = f"**{'' if theirs['reached'] else 'under '}{share:.2f}**"
        times[1] += "" if theirs["reached"] else f" in {theirs['gave_up']:.0f} s"
    publish("race", table(["GAIL", "imitation", "ratio"], [[*times, ratio]]))

    first, now, returned = remembered(work / "no-flags.json", _no_flags)
    row = [f"{now:.1f} s", f"{first:.1f} s", f"**{now / first:.2f}**", f"{returned:.0f}"]
    publish("no-flags", table(["now", "version 0.1", "ratio", "return"], [row]))

    long = remembered(
        work / "memory.json", lambda: _ours(tasks[RACE], work, steps=10 * tasks[RACE].steps)
    )
    peaks = [
        [f"{run['rounds'][-1][0]:,.0f}", f"{run['peak'] / 2**20:,.0f} MB"] for run in (ours, long)
    ]
    publish("memory", table(["steps", "peak memory"], peaks))


def _no_flags(repeats: int = 3) -> list[float]:
    """Return the median seconds of `gail train` in the first release and now, and the return."""
    with tempfile.TemporaryDirectory() as folder:
        first = Path(folder, "first")
        archive = ["git", "archive", "--output", f"{first}.zip", FIRST_RELEASE]
        subprocess.run(archive, cwd=ROOT, check=True)
        shutil.unpack_archive(f"{first}.zip", first)
        compileall.compile_dir(first, quiet=1)

        def seconds(code: Path, out: Path) -> float:
            started = time.monotonic()
            subprocess.run(
                [*GAIL, "train", "--out", out], cwd=code, check=True, capture_output=True
            )
            return time.monotonic() - started

        outs = [Path(folder, str(i)) for i in range(repeats)]
        times = [(seconds(first, out / "first"), seconds(ROOT, out / "now")) for out in outs]
        return [*np.median(times, axis=0), evaluate(outs[0] / "now", episodes=50).mean_return]


def _compare(task: Task, peer: Path, work: Path) -> dict[str, Any]:
    """Measure one task's three figures together, so that their ratios hold."""
    limits = [_limit(task.env)]
    ours = _ours(task, work, **MATCHED_WORK)
    defaults = None
    goal = np.nan
    limits.append(_limit(task.env))
    if task.env == RACE:
        defaults = _ours(task, work)
        goal = task.random + GOAL * (task.expert - task.random)
        for file in sorted((work / "run").glob("round-*.npz")):
            if evaluate(load_policy(file), task.env, episodes=5).mean_return >= goal:
                defaults["reached"] = defaults["rounds"][int(file.stem[-4:])][1]
                break
    save_pairs(task, work / "pairs.npz")
    # imitation's Gymnasium has no -v5. The -v4 tasks have the same spaces.
    arguments = [task.env.replace("-v5", "-v4"), work / "pairs.npz", task.steps, goal]
    theirs = _timed([peer, ROOT / "benchmarks" / "peer.py", *arguments], work)
    return {"ours": ours, "defaults": defaults, "peer": theirs, "limit": np.mean(limits)}


def save_pairs(task: Task, path: Path) -> None:
    """Give the peer the very rows that GAIL learns from."""
    episodes = load_demos(task.pack).select_episodes(range(task.demo_episodes))
    demos = Demonstrations.of(episodes, task.subsample)
    np.savez(path, states=demos.column("states"), actions=demos.column("actions"))


def _ours(task: Task, work: Path, **changes: Any) -> dict[str, Any]:
    shutil.rmtree(work / "run", ignore_errors=True)
    settings = {
        "env": task.env,
        "demos": str(task.pack),
        "steps": task.steps,
        "out": str(work / "run"),
    }
    settings |= {"demo_episodes": task.demo_episodes, "subsample": task.subsample}
    return _timed(
        [sys.executable, "-m", "benchmarks.timed_run", json.dumps(settings | changes)], ROOT
    )


def _timed(command: list[Any], folder: Path) -> dict[str, Any]:
    """Run a command that prints JSON, and add the peak memory of all its processes together."""
    process = psutil.Popen(
        [*map(str, command), str(time.time())], stdout=subprocess.PIPE, cwd=folder
    )
    peak = 0
    while True:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        with suppress(subprocess.TimeoutExpired):
            output = process.communicate(timeout=1)[0]
            break
    if process.returncode:
        raise SystemExit(f"{command} failed.")
    return {"reached": None, **json.loads(output.splitlines()[-1]), "peak": peak}


def _limit(env: str) -> float:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    with ProcessPoolExecutor(cores) as pool:
        return sum(pool.map(_bare_rate, [env] * cores, [max(32 // cores, 1)] * cores))


def _bare_rate(env: str, count: int, seconds: float = 5.0) -> float:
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


def _overall_rate(run: dict[str, Any]) -> float:
    return float(run["rounds"][-1][0] / run["seconds"])


def _steady_rate(run: dict[str, Any]) -> float:
    (first, began) = run["rounds"][0]
    (last, ended) = run["rounds"][-2]  # The last round has no play beside it.
    return float((last - first) / (ended - began))


def _install_peer(folder: Path) -> Path:
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", *PEER_PACKAGES], check=True)
        (folder / "ready").touch()
    return python


if __name__ == "__main__":
    main(tyro.cli(Flags))
