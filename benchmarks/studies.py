"""The suite's tasks under other settings: python -m benchmarks.studies DATA STUDY."""

import itertools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import tyro

from benchmarks.common import publish, table
from benchmarks.suite import tables
from benchmarks.suite.__main__ import chosen
from benchmarks.suite.runs import Result, Results, Variant, copy_code, run_all
from benchmarks.suite.tasks import FAMILIES, QUICK, SEEDS, Task, suite_tasks
from GAIL.evaluation.significance import Estimate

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
    "inertia": ("MOST_INERTIA = 0", ()),
    "the RBFs": ("RBF_BUDGET = 0", ()),
    "the value of endings": ("MARGIN_LIMIT = 0", ()),
}
"""For each part that is left out: a line to add to the recipe, and flags."""
LEVEL = 0.95
"""The score that counts as the demonstrator's level."""
PLAIN_STEPS = 1_000_000


@dataclass(frozen=True)
class Flags:
    """Run a study, and write its table into the docs. A second call goes on."""

    data: tyro.conf.Positional[Path]
    """The folder that holds the suite's data."""
    study: tyro.conf.Positional[Literal["longer", "ablations", "dac", "surpass", "plain", "others"]]
    tasks: tuple[str, ...] = ()
    """Only these tasks, or families of them."""
    seeds: tuple[int, ...] = SEEDS
    code: str | None = None
    """A git revision to run, instead of the working tree."""

    def run(
        self, usual: tuple[str, ...], *flags: str, recipe: str = "", steps: dict | None = None
    ) -> Results:
        variant = Variant(copy_code(self.code, recipe), flags, steps or {})
        return _whole(run_all(variant, self.chosen(usual), self.seeds))

    def chosen(self, usual: tuple[str, ...]) -> dict[str, Task]:
        return chosen(suite_tasks(self.data), self.tasks or usual)


def longer(flags: Flags) -> None:
    """Resume each run, to three times the steps at which it stopped by itself."""
    stopped = flags.run(FAMILIES)
    steps = {
        (name, seed): 3 * run["summary"]["steps"]
        for name, runs in stopped.items()
        for seed, run in runs.items()
    }
    results = flags.run(FAMILIES, "--resume", steps=steps)
    publish("longer", tables.comparison(results, stopped, "3x the steps", "the default"))


def ablations(flags: Flags) -> None:
    rows = []
    for part, (recipe, own) in ABLATIONS.items():
        results = flags.run(QUICK, *own, recipe=recipe)
        scores = np.array([_each(runs) for runs in results.values()]).clip(0, 1).mean(axis=1)
        rows.append([part, f"**{scores.mean():.2f}**", *(f"{x:.2f}" for x in scores)])
    header = ["left out", "mean", *flags.chosen(QUICK)]
    publish("ablations", table(header, rows), page_name="algorithm.md")


def dac(flags: Flags) -> None:
    steps = {(name, seed): count for name, count in DAC_STEPS.items() for seed in flags.seeds}
    results = flags.run((*DAC_STEPS,), "--algo", "dac", steps=steps)
    publish("dac", tables.scores_table(flags.chosen((*DAC_STEPS,)), results))


def surpass(flags: Flags) -> None:
    imitated = flags.run(FAMILIES)
    results = flags.run(FAMILIES, "--surpass")
    rows, worse, always = [], [], []
    for name, runs in results.items():
        scores = _each(runs)
        gains = np.subtract(scores, _each(imitated[name]))
        if Estimate.of(gains).interval[1] < 0:
            worse.append(name)
        if gains.max() < 0:  # Few seeds make a wide interval, which can hide a real loss.
            always.append(name)
        row = [name, f"{np.mean(_each(imitated[name])):.2f}", f"**{np.mean(scores):.2f}**"]
        row.append(", ".join(f"{x:.2f}" for x in scores))
        row.append(f"{np.mean([run['returns'] for run in runs.values()]):,.2f}")
        steps = np.mean([run["summary"]["steps"] for run in runs.values()])
        rows.append([*row, f"{round(steps, -3):,.0f}"])
    header = ["task", "imitation", "`--surpass`", "each seed", "return", "steps"]
    tasks = flags.chosen(FAMILIES)
    games = [_each(runs) for name, runs in results.items() if tasks[name].family == "games"]
    mean = f"The `games` family averages **{np.mean(games):.2f}**. " if games else ""
    lost = f"Below imitation on every seed: {', '.join(always) or 'none'}.\n"
    lost += f"Significantly below it (paired t-test, p < 0.05): {', '.join(worse) or 'none'}."
    publish("surpass", f"{mean}{lost}\n\n{table(header, rows)}")


def plain(flags: Flags) -> None:
    """Count the steps to the demonstrator's level, with `--surpass` and with no demonstrations."""
    tasks = flags.chosen(("platformer", "Overcooked"))
    alone = {name: replace(task, pack=None) for name, task in tasks.items()}
    code, often = copy_code(flags.code), ("--eval-every", "20000", "--eval-episodes", "32")
    ppo = ("--gail-weight", "0", "--env-weight", "1", "--steps", str(PLAIN_STEPS))
    both = (
        _whole(run_all(Variant(code, (*often, "--surpass")), tasks, flags.seeds)),
        _whole(run_all(Variant(code, (*often, *ppo)), alone, flags.seeds)),
    )
    rows = [
        [name, *(", ".join(_steps_to_level(task, run) for run in x[name].values()) for x in both)]
        for name, task in tasks.items()
    ]
    publish("plain", table(["steps, for each seed", "`--surpass`", "plain PPO"], rows))


def others(flags: Flags) -> None:
    """Run the tasks that are no part of the suite's figure."""
    results = replace(flags, seeds=flags.seeds[:1]).run(("beside",)) | flags.run(("units",))
    publish("others", tables.scores_table(flags.chosen(("units", "beside")), results))


def _steps_to_level(task: Task, run: Result) -> str:
    """One evaluation may pass by luck, so the next must pass too."""
    pairs = itertools.pairwise(run["evaluations"])
    there = (steps for (steps, mean), (_, then) in pairs if task.score(min(mean, then)) >= LEVEL)
    return next((f"{steps / 1000:.0f}k" for steps in there), "never")


def _whole(results: Results) -> Results:
    if any(run.get("failed") for runs in results.values() for run in runs.values()):
        raise SystemExit("Some runs failed. Call this again to retry those, and keep the others.")
    return results


def _each(runs: dict) -> list[float]:
    return [run["score"] for run in runs.values()]


if __name__ == "__main__":
    given = tyro.cli(Flags)
    studies = {x.__name__: x for x in (longer, ablations, dac, surpass, plain, others)}
    studies[given.study](given)
