"""Acrobot as a vector env, in each autoreset mode: python -m benchmarks.vector DATA."""

import dataclasses
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import tyro

from benchmarks.common import ROOT, publish, table
from benchmarks.suite.runs import Variant, copy_code, run_all
from benchmarks.suite.tasks import load_tasks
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
    """The folder that holds the suite's data."""


def make(mode: str) -> Any:
    return gymnasium.vector.SyncVectorEnv(
        [partial(gymnasium.make, ENV)] * COPIES, autoreset_mode=mode
    )


def stepped(env: Any, actions: Any) -> Any:
    observations, _, terminated, truncated, _ = env.step(actions)
    if env.autoreset_mode.value == "Disabled" and (over := terminated | truncated).any():
        observations, _ = env.reset(options={"reset_mask": over})
    return observations


def rates(mode: str, run: Path) -> list[float]:
    """Alternate rounds of bare envs, with ready-made actions, and of training's collection.

    One bare env gets random actions. The other gets the policy's, and so resets as often.
    """
    policy = load_policy(run, deterministic=False, seed=0)
    random, replayed = make(mode), make(mode)
    observations, _ = replayed.reset(seed=0)
    played = []
    for _ in range(REPEATS * ROUND // COPIES):
        played.append(policy.act_batch(observations))
        observations = stepped(replayed, played[-1])
    drawn = np.random.default_rng(0).integers(3, size=np.shape(played))
    for env in (random, replayed):
        env.reset(seed=0)
    times = []
    with Collector(partial(make, mode)) as collector:
        for rounds in zip(
            np.split(drawn, REPEATS), np.split(np.array(played), REPEATS), strict=True
        ):
            marks = [time.perf_counter()]
            for env, steps in zip((random, replayed), rounds, strict=True):
                for actions in steps:
                    stepped(env, actions)
                marks.append(time.perf_counter())
            collector.actor = Policy(policy.data, deterministic=False)
            collector.collect(steps=ROUND)
            times.append(np.diff([*marks, time.perf_counter()]))
    return list(ROUND / np.median(times, axis=0))


def main(flags: Flags) -> None:
    task = load_tasks(flags.data)[ENV]
    rows = []
    for mode in (known.value for known in gymnasium.vector.AutoresetMode):
        # The later --env wins in training, and the suite scores the policy in the single env.
        variant = Variant(
            copy_code(), ("--env", f"{__file__}:make", "--env-kwargs", f"mode={mode}")
        )
        score = run_all(variant, {ENV: dataclasses.replace(task, imports=ROOT)}, [0])[ENV][0][
            "score"
        ]
        run = variant.folder(ENV, 0) / "run"
        *bare, ours = rates(mode, run)
        ratios = [f"**{ours / rate:.0%}** of {rate:,.0f}" for rate in bare]
        rows.append([mode, f"{score:.2f}", f"{ours:,.0f}", *ratios])
    header = ["mode", "score", "collected a second", "bare, random actions", "bare, its actions"]
    publish("vector", table(header, rows))


if __name__ == "__main__":
    main(tyro.cli(Flags))
