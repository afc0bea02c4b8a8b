"""Acrobot as a vector env, in each autoreset mode: python -m benchmarks.vector DATA."""

import dataclasses
import statistics
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from benchmarks.common import WORK, load_tasks, publish, remembered, table
from benchmarks.scores import train_and_score
from GAIL import Collector, load_policy
from GAIL.policy.acting import Policy

ENV = "Acrobot-v1"
COPIES = 32
ROUND = 2048
REPEATS = 30


@dataclass(frozen=True)
class Flags:
    """Train and score in each mode, and then time collection. A second call goes on."""

    data: tyro.conf.Positional[Path]
    """The folder that holds tasks.json and the experts' packs."""
    work: Path = WORK / "vector"
    """Where results are kept. Delete it to measure anew."""


def make(mode: str) -> Any:
    return gymnasium.vector.SyncVectorEnv(
        [partial(gymnasium.make, ENV)] * COPIES, autoreset_mode=mode
    )


def rates(mode: str, run: Path) -> list[float]:
    """Alternate rounds of the bare env, with ready-made actions, and of training's collection."""
    bare, data = make(mode), load_policy(run).data
    bare.reset(seed=0)
    actions = np.random.default_rng(0).integers(3, size=(ROUND // COPIES, COPIES))
    pairs = []
    with Collector(partial(make, mode)) as collector:
        for _ in range(REPEATS):
            started = time.perf_counter()
            for action in actions:
                _, _, terminated, truncated, _ = bare.step(action)
                if mode == "Disabled" and (over := terminated | truncated).any():
                    bare.reset(options={"reset_mask": over})
            between = time.perf_counter()
            collector.actor = Policy(data, deterministic=False)
            collector.collect(steps=ROUND)
            pairs.append((ROUND / (between - started), ROUND / (time.perf_counter() - between)))
    return [statistics.median(column) for column in zip(*pairs, strict=True)]


def main(flags: Flags) -> None:
    task = dataclasses.replace(load_tasks(flags.data)[ENV], env="benchmarks.vector:make")
    rows = []
    for mode in (known.value for known in gymnasium.vector.AutoresetMode):
        run = flags.work / mode
        trained = partial(train_and_score, task, run, ["--env-kwargs", f"mode={mode}"])
        score = remembered(run / "result.json", trained)["score"]
        bare, ours = rates(mode, run)
        rows.append(
            [mode, f"{score:.2f}", f"{bare:,.0f}", f"{ours:,.0f}", f"**{ours / bare:.0%}**"]
        )
    publish("vector", table(["mode", "score", "bare steps a second", "collected", "ratio"], rows))


if __name__ == "__main__":
    main(tyro.cli(Flags))
