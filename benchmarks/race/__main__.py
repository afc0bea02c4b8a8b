"""python -m benchmarks.race DATA --mlagents PYTHON --imitation PYTHON

Each peer needs an environment of its own. The scripts in DATA/../peers say how to install them.
The one for ML-Agents also needs pygame, and what DATA/games/requirements.txt lists.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tyro

from benchmarks.common import WORK, publish, remembered, table
from benchmarks.suite.runs import copy_code
from benchmarks.suite.tasks import FIRST_SEED, Task, load_tasks
from GAIL import load_demos
from GAIL.data.demonstrations import Demonstrations
from GAIL.processes import usable_cores

GOAL = 0.9
PEERS = {
    "racer": "ML-Agents",
    "flappy": "ML-Agents",
    "CartPole": "ML-Agents",
    "HalfCheetah-v5": "imitation",
    "Hopper-v5": "imitation",
}


@dataclass(frozen=True)
class Flags:
    """Race GAIL against its peers, one after another. Keep the machine idle."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""
    mlagents: Path
    """A Python that has ML-Agents."""
    imitation: Path
    """A Python that has imitation."""
    seeds: tuple[int, ...] = (0, 1, 2)


def main(flags: Flags) -> None:
    tasks = load_tasks(flags.data)
    code = copy_code()
    pythons = {"GAIL": sys.executable, "ML-Agents": flags.mlagents, "imitation": flags.imitation}
    paths = [code, flags.data.resolve().parent / "peers"]

    def result(who: str, name: str, seed: int) -> dict[str, Any]:
        file = WORK / "race" / (code.name if who == "GAIL" else who) / f"{name}-{seed}.json"
        return remembered(file, partial(timed, who, pythons[who], tasks[name], seed, paths))

    rows = []
    ratios = []
    for name, peer in PEERS.items():
        pairs = [[result(who, name, seed) for who in ("GAIL", peer)] for seed in flags.seeds]
        sides = list(zip(*pairs, strict=True))
        ours, theirs = (np.median([run["seconds"] for run in side]) for side in sides)
        ratios.append(ours / theirs)
        rows.append([name, peer, *map(_times, sides), f"**{ratios[-1]:.2f}**"])
    rows.append(["geometric mean", "", "", "", f"**{np.exp(np.mean(np.log(ratios))):.2f}**"])
    publish("race", table(["task", "peer", "GAIL, seconds", "the peer", "ratio"], rows))


def timed(who: str, python: Any, task: Task, seed: int, paths: list[Path]) -> dict[str, Any]:
    script = Path(__file__).with_name(f"with_{who.lower().replace('-', '')}.py")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [*paths, task.imports]))}
    with tempfile.TemporaryDirectory() as folder:
        terms = vars(task) | {"seed": seed, "first_seed": FIRST_SEED, "cores": len(usable_cores())}
        terms["goal"] = task.random + GOAL * (task.expert - task.random)
        terms["episodes"] = 5 if task.family == "scarce" else 30
        terms["pairs"] = save_pairs(task, Path(folder, "pairs.npz"))
        command = [python, script, json.dumps(terms | {"launched": time.time()}, default=str)]
        printed = subprocess.check_output(command, cwd=folder, env=environment, text=True)
    return json.loads(next(x for x in printed.splitlines() if x.startswith('{"seconds')))


def save_pairs(task: Task, path: Path) -> Path:
    """Give the peer the very rows that GAIL learns from."""
    episodes = load_demos(task.pack)
    if task.demo_episodes:
        episodes = episodes.select_episodes(range(task.demo_episodes))
    demos = Demonstrations.of(episodes, task.subsample)
    np.savez(path, states=demos.column("states"), actions=demos.column("actions"))
    return path


def _times(runs: Any) -> str:
    return ", ".join(f"{x['seconds']:.0f}{'' if x['reached'] else ' (never)'}" for x in runs)


if __name__ == "__main__":
    main(tyro.cli(Flags))
