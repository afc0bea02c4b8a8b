"""Ray beside local workers, and the limits of both: python -m benchmarks.scaling DATA."""

import os
import pickle
import pkgutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import tyro

from benchmarks.cluster import two_nodes
from benchmarks.common import ROOT, publish, table
from benchmarks.suite.tasks import Task, load_tasks
from GAIL import Config, evaluate, record, train
from GAIL.rollouts.worker import Assignment, Worker
from GAIL.spaces.agents import Share
from GAIL.training.preparation import new_job
from GAIL.training.request import Request

GIGABIT = 125e6
show = partial(publish, page_name="scaling.md")


@dataclass(frozen=True)
class Flags:
    """Keep the machine idle."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""


def main(flags: Flags) -> None:
    cheetah = load_tasks(flags.data)["HalfCheetah-v5"]
    with two_nodes(cpus=4) as cluster:
        os.environ.update(cluster.variables)
        _slow_env(cluster.address)
        _modes(cheetah, cluster.address, partial(cluster.kill, 1))
    _limits(cheetah)


def sleepy() -> gymnasium.Env[Any, Any]:
    def slowly(action: Any) -> Any:
        time.sleep(0.01)
        return action

    return gymnasium.wrappers.TransformAction(gymnasium.make("CartPole-v1"), slowly, None)


def _run(
    task: Task | None = None, half_way: Callable[[], object] = dict, **settings: Any
) -> tuple[float, float]:
    """Return the steps a second after the second round, and the task's score."""
    rounds: list[tuple[float, float]] = []

    def note(row: dict[str, float], _: object) -> None:
        if rounds and rounds[-1][0] < settings["steps"] / 2 <= row["steps"]:
            half_way()
        rounds.append((row["steps"], row["seconds"]))

    with tempfile.TemporaryDirectory() as out:
        run = train(out=out, on_round=note, eval_every=0, quiet=True, **settings)
        score = task.score(evaluate(run).mean_return) if task else 0.0
    (first, began) = rounds[1]
    (last, ended) = rounds[-2]  # The last round has no play beside it.
    return (last - first) / (ended - began), score


def _slow_env(address: str) -> None:
    settings = {"env": sleepy, "demos": ROOT / "expert_data/CartPole-v1", "envs": 8}
    rows = []
    for name, where in (("local", None), ("Ray", address)):
        one, eight = (
            _run(workers=n, steps=steps, ray_address=where, **settings)[0]
            for n, steps in ((1, 3072), (8, 16384))
        )
        rows.append([name, f"{one:,.0f}", f"{eight:,.0f}", f"**{eight / one:.1f}x**"])
    show("slow-env", table(["steps a second", "1 worker", "8 workers", "ratio"], rows))


def _modes(task: Task, address: str, kill_a_node: Callable[[], object]) -> None:
    on_ray = {"ray_address": address}
    modes: dict[str, dict[str, Any]] = {
        "local": {},
        "Ray": on_ray,
        "local, asynchronous": {"asynchronous": True},
        "Ray, asynchronous": on_ray | {"asynchronous": True},
        "Ray, a node killed half-way": on_ray | {"half_way": kill_a_node},
    }
    results = {name: _run(task, workers=2, **_of(task), **more) for name, more in modes.items()}
    rows = [
        [name, f"{score:.2f}", f"{rate:,.0f}", f"**{rate / results['local'][0]:.0%}**"]
        for name, (rate, score) in results.items()
    ]
    show("modes", table(["workers", "score", "steps a second", "of the local rate"], rows))


def _limits(task: Task) -> None:
    with tempfile.TemporaryDirectory() as pixels:
        record("GAIL/AimPixels-v0", episodes=5, out=pixels)
        rows = [
            ["HalfCheetah, `ppo`", *step_costs(Config(**_of(task)))],
            [
                "HalfCheetah, `dac`",
                *step_costs(Config(algo="dac", updates_per_step=1, **_of(task))),
            ],
            ["48x48 pixels, `ppo`", *step_costs(Config(demos=(pixels,)))],
        ]
    costs = ["worker, µs a step", "learner, µs a step", "bytes a step", "weights, kB"]
    show("limits", table(["task", *costs, "workers to fill the learner", "to fill 1 Gbit/s"], rows))


def step_costs(config: Config) -> list[str]:
    from GAIL.agents.setup import set_up
    from GAIL.training.starting import initial_policies

    with ExitStack() as stack:
        job = new_job(Request.of(config, None, None, {}), stack)
    assert job.source
    steps = job.config.round_steps
    envs = job.config.tuned.envs
    start_from = initial_policies(job, lambda text: None)[0][0].policy
    learner = pkgutil.resolve_name(config.needs.maker)(set_up(job.config, start_from, job.demos))
    worker = Worker(Assignment(job.source, Share(0, envs, envs), (0,)))
    times = []
    for start in range(0, 6 * steps, steps):
        play = worker.collect(learner.policy(), steps, start)
        began = time.monotonic()
        learner.update(play.rows, range(start, start + steps), 0.0, 0.0)
        times.append((play.seconds / steps, (time.monotonic() - began) / steps))
    acting, learning = map(statistics.median, zip(*times[1:], strict=True))
    size = len(pickle.dumps(play)) / steps
    weights = len(pickle.dumps(learner.policy()))
    # Each worker is sent the weights once for the 64 steps of each of its envs.
    traffic = size + weights / steps
    figures = (1e6 * acting, 1e6 * learning, size, weights / 1e3)
    limits = [f"{acting / learning:.2g}", f"{GIGABIT * acting / traffic:,.0f}"]
    return [f"{figure:,.0f}" for figure in figures] + limits


def _of(task: Task) -> dict[str, Any]:
    scarce = {"demo_episodes": task.demo_episodes, "subsample": task.subsample}
    return {"env": task.env, "demos": task.pack, "steps": task.steps, **scarce}


if __name__ == "__main__":
    main(tyro.cli(Flags))
