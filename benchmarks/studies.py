"""The suite's tasks under other settings: python -m benchmarks.studies DATA STUDY."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import tyro

from benchmarks.common import publish, table
from benchmarks.suite import tables
from benchmarks.suite.__main__ import chosen
from benchmarks.suite.runs import LAST_RELEASE, Results, Variant, copy_code, run_all
from benchmarks.suite.tasks import SEEDS, WORKING, Task, suite_tasks

DAC_STEPS = {
    "CartPole-v1": 10_000,
    "Acrobot-v1": 10_000,
    "HalfCheetah-v5": 15_000,
    "Hopper-v5": 50_000,
    "LunarLanderContinuous-v3": 50_000,
    "Walker2d-v5": 100_000,
}
ABLATIONS = {
    "nothing": ("", ()),
    "learning from play (`--algo bc`)": ("", ("--algo", "bc")),
    "all cloning (`--bc-weight 0`)": ("", ("--bc-weight", "0")),
    "events": ("MOST_EVENTS = 0", ()),
    "the reward for endings": ("ENDING_WEIGHT = 0", ()),
    "the discriminator": ("DISCRIMINATOR_WEIGHT = 0", ()),
    "the period (`--period 1`)": ("", ("--period", "1")),
    "inertia, and with it the period": ("MOST_INERTIA = 1e-9; LONGEST_PERIOD = 1", ()),
}
"""For each part that is left out: a line to add to the recipe, and flags."""
ABLATED = ("platformer", "dodger", "heist-thief", "perch", "HalfCheetah-v5")
SURPASSED = ("platformer", "dodger", "perch", "HalfCheetah-fast")


@dataclass(frozen=True)
class Flags:
    """Run a study, and write any table that the docs have of it. A second call goes on."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""
    study: tyro.conf.Positional[Literal["ablations", "dac", "surpass", "others", "cost"]]
    tasks: tuple[str, ...] = ()
    """Only these tasks, or families of them."""
    seeds: tuple[int, ...] = SEEDS[:1]
    code: str | None = None
    """A git revision to run, instead of the working tree."""

    def run(
        self, usual: tuple[str, ...], *flags: str, recipe: str = "", steps: dict | None = None
    ) -> Results:
        variant = Variant(copy_code(self.code, recipe), flags, steps or {})
        return _whole(run_all(variant, self.chosen(usual), self.seeds))

    def chosen(self, usual: tuple[str, ...]) -> dict[str, Task]:
        return chosen(suite_tasks(self.data), self.tasks or usual)


def ablations(flags: Flags) -> None:
    rows = []
    for part, (recipe, own) in ABLATIONS.items():
        results = flags.run(ABLATED, *own, recipe=recipe)
        scores = np.array([_each(runs) for runs in results.values()]).clip(0, 1).mean(axis=1)
        row = [part, f"**{scores.mean():.2f}**", *(f"{x:.2f}" for x in scores)]
        rows.append([*row, f"{_seconds(results):.0f}"])
    header = ["left out", "mean", *flags.chosen(ABLATED), "CPU seconds"]
    print(table(header, rows))


def dac(flags: Flags) -> None:
    steps = {(name, seed): count for name, count in DAC_STEPS.items() for seed in flags.seeds}
    results = flags.run((*DAC_STEPS,), "--algo", "dac", steps=steps)
    publish("dac", tables.scores_table(flags.chosen((*DAC_STEPS,)), results))


def surpass(flags: Flags) -> None:
    imitated = flags.run(SURPASSED)
    rows = []
    for name, runs in flags.run(SURPASSED, "--surpass").items():
        steps = np.mean([run["summary"]["steps"] for run in runs.values()])
        scores = f"{np.mean(_each(imitated[name])):.2f}", f"**{np.mean(_each(runs)):.2f}**"
        rows.append([name, *scores, f"{round(steps, -3):,.0f}"])
    publish("surpass", table(["task", "imitation", "`--surpass`", "its steps"], rows))


def cost(flags: Flags) -> None:
    """Compare the working set's scores and CPU time with those of the release before."""
    ours, theirs = flags.run(WORKING), replace(flags, code=LAST_RELEASE).run(WORKING)
    rows = [
        [
            name,
            *(f"{np.mean(_each(x[name])):.2f}" for x in (ours, theirs)),
            *(f"{_seconds({name: x[name]}):.0f}" for x in (ours, theirs)),
        ]
        for name in ours
    ]
    means = (np.mean([np.clip(_each(runs), 0, 1) for runs in x.values()]) for x in (ours, theirs))
    totals = (f"**{_seconds(x):.0f}**" for x in (ours, theirs))
    rows.append(["all, with scores clipped", *(f"**{x:.2f}**" for x in means), *totals])
    publish("cost", table(["task", "score", "0.3's", "CPU seconds", "0.3's"], rows))


def others(flags: Flags) -> None:
    """Run the tasks that are no part of the suite's figure."""
    results = flags.run(("units",))
    publish("others", tables.scores_table(flags.chosen(("units",)), results))


def _seconds(results: Results) -> float:
    """Add up each task's median."""
    return sum(np.median([run["cpu_seconds"] for run in x.values()]) for x in results.values())


def _whole(results: Results) -> Results:
    if any(run.get("failed") for runs in results.values() for run in runs.values()):
        raise SystemExit("Some runs failed. Call this again to retry those, and keep the others.")
    return results


def _each(runs: dict) -> list[float]:
    return [run["score"] for run in runs.values()]


if __name__ == "__main__":
    given = tyro.cli(Flags)
    studies = {x.__name__: x for x in (ablations, dac, surpass, others, cost)}
    studies[given.study](given)
