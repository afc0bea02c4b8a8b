"""The score table and the learning curves: python -m benchmarks.scores DATA."""

import dataclasses
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tyro
from GAIL.reports.advice import series
from scipy import stats

from benchmarks.common import DOCS, GAIL, WORK, Task, load_tasks, publish, remembered, table
from GAIL import evaluate, record
from GAIL.files import replace_file
from GAIL.reports import charts
from GAIL.reports.plots import smoothed
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics

EPISODES = 50
LONGEST_BARE = 300_000
"""Tasks with more steps are not also run without cloning."""
VARIANTS = {"gail": [], "alone": [], "no-cloning": ["--bc-weight", "0"], "bc": ["--algo", "bc"]}
"""All but `alone`, which stops by itself, are given the task's budget."""
HARD = "LunarLanderContinuous-v3, hard"
HUMANOID = "Humanoid-v5, hard"
MORE_SEEDS = {"Walker2d-v5": 2, HARD: 2}
"""So many times the usual number, as they are the least steady."""
NEED_THE_DISCRIMINATOR = ("LunarLander-v3", HARD, "GAIL/Aim-v0")
"""These get every seed without cloning, too."""
# Tasks with our scripted experts: episodes, subsample and steps.
CHECKS = {
    "Pendulum-v1": (4, 5, 200_000),
    "LunarLanderContinuous-v3": (4, 5, 300_000),
    "GAIL/Aim-v0": (10, 1, 300_000),
}


@dataclass(frozen=True)
class Flags:
    """Train and score each task. A second call goes on where the first stopped."""

    data: tyro.conf.Positional[Path]
    """The folder that holds tasks.json and the experts' packs."""
    tasks: tuple[str, ...] = ()
    """Only these. The docs are then left alone."""
    seeds: int = 3
    once: tuple[str, ...] = ()
    """With their budget, these get only the first seed."""
    jobs: int = 1
    """Runs at a time. The scores do not depend on it."""
    work: Path = WORK / "scores"
    """Where results are kept. Delete it to measure anew."""


def main(flags: Flags) -> None:
    tasks = load_tasks(flags.data)
    tasks |= {f"{name}, hard": task for name, task in load_tasks(flags.data / "hard").items()}
    tasks |= {env: scripted_task(env, *budget, flags.work) for env, budget in CHECKS.items()}
    tasks = {name: task for name, task in tasks.items() if name in (flags.tasks or tasks)}
    eight = [name for name in tasks if name not in (*CHECKS, HARD, HUMANOID)]
    seeds = {n: 1 if n in flags.once else flags.seeds * MORE_SEEDS.get(n, 1) for n in tasks}
    runs = [(n, "gail", i) for n in tasks for i in range(seeds[n])]
    runs += [(n, "alone", i) for n in eight for i in range(flags.seeds)]
    runs += [(name, "bc", 0) for name in tasks]
    runs += [(name, "no-cloning", 0) for name in tasks if (tasks[name].steps or 0) <= LONGEST_BARE]
    for name in tasks.keys() & NEED_THE_DISCRIMINATOR:
        runs += [(name, "no-cloning", i) for i in range(1, flags.seeds * MORE_SEEDS.get(name, 1))]

    def measure(run: tuple[str, str, int]) -> Any:
        return measured(tasks[run[0]], run, flags.work)

    with ThreadPoolExecutor(flags.jobs) as pool:
        results = dict(zip(runs, pool.map(measure, runs), strict=True))
    header = ["task", "pairs", "steps", "GAIL", "each seed", "cloning alone", "no cloning", "ρ"]
    for block, checks in (("scores", False), ("checks", True)):
        rows = [_row(n, t, results) for n, t in tasks.items() if (n in CHECKS) == checks]
        publish(block, table(header, rows), write=not flags.tasks)
    if not flags.tasks:
        publish("stopping", _stopping(eight, results))
        _plot({name: tasks[name] for name in eight}, results)


def measured(task: Task, run: tuple[str, str, int], work: Path) -> Any:
    _, variant, seed = run
    folder = work / "-".join(map(str, run)).replace("/", "-")
    extra = [*VARIANTS[variant], "--seed", str(seed)]
    task = dataclasses.replace(task, steps=None) if variant == "alone" else task
    result = remembered(folder / "result.json", lambda: train_and_score(task, folder, extra))
    print(
        *run, "{score:.3f} after {steps:,.0f} steps, {seconds:.0f} s".format(**result), flush=True
    )
    return result


def scripted_task(env: str, episodes: int, subsample: int, steps: int, work: Path) -> Task:
    folder = work / "demos" / env.replace("/", "-")

    def measure() -> list[float]:
        shutil.rmtree(folder, ignore_errors=True)
        record(env, episodes=episodes, out=folder)
        # From the evaluation's own seeds, as some starts are much harder than others.
        played = (
            record(env, who, episodes=EPISODES, seed=1_000_000) for who in ("scripted", "random")
        )
        return [float(memory.episode_returns().mean()) for memory in played]

    return Task(
        env, folder, episodes, subsample, steps, *remembered(folder / "returns.json", measure)
    )


def train_and_score(task: Task, folder: Path, extra: list[str]) -> dict[str, Any]:
    shutil.rmtree(folder, ignore_errors=True)  # A resumed run could not be timed.
    command = [*GAIL, "train", *task.flags(), *extra, "--eval-every", "0", "--out", str(folder)]
    started = time.monotonic()
    subprocess.run([*command, "--quiet"], check=True, stdout=subprocess.DEVNULL)
    seconds = time.monotonic() - started
    mean_return = evaluate(folder, episodes=EPISODES).mean_return
    rows = read_metrics(folder / "metrics.csv")
    steps, returns = series(rows, "mean_return")
    return {
        "seconds": seconds,
        "steps": rows[-1]["steps"],
        "return": mean_return,
        "score": task.score(mean_return),
        "pairs": RunFolder(folder).read_summary()["demo_rows"],
        "rank_correlation": _rank_correlation(rows),
        "curve": [steps.tolist(), task.score(returns).tolist()],
    }


def _rank_correlation(rows: list[dict[str, float]]) -> float | None:
    """Return that of likeness and return, over the run's twentieths."""
    pairs = [
        (row["likeness"], row["mean_return"])
        for row in rows
        if {"likeness", "mean_return"} <= row.keys()
    ]
    if len(pairs) < 20:
        return None
    means = np.array([part.mean(axis=0) for part in np.array_split(pairs, 20)])
    return float(stats.spearmanr(*means.T).statistic)


def _seeds(name: str, results: dict[Any, Any], variant: str = "gail") -> list[int]:
    return sorted(run[2] for run in results if run[:2] == (name, variant))


def _row(name: str, task: Task, results: dict[Any, Any]) -> list[str]:
    scores = [results[name, "gail", seed]["score"] for seed in _seeds(name, results)]
    bare = [results[name, "no-cloning", seed] for seed in _seeds(name, results, "no-cloning")]
    each = f" ({', '.join(format(x['score'], '.2f') for x in bare)})" if bare[1:] else ""
    ranks = [x["rank_correlation"] for x in bare if x["rank_correlation"] is not None]
    return [
        name,
        f"{results[name, 'gail', 0]['pairs']:,}",
        f"{task.steps:,}",
        f"**{np.mean(scores):.3f}**",
        ", ".join(f"{score:.2f}" for score in scores),
        f"{results[name, 'bc', 0]['score']:.2f}",
        f"{np.mean([x['score'] for x in bare]):.2f}{each}" if bare else "",
        f"{np.mean(ranks):.2f}" if ranks else "",
    ]


def _stopping(names: list[str], results: dict[Any, Any]) -> str:
    def mean(name: str, variant: str, figure: str) -> float:
        seeds = _seeds(name, results, variant)
        return float(np.mean([results[name, variant, seed][figure] for seed in seeds]))

    rows = []
    for name in names:
        scores = [results[name, "alone", seed]["score"] for seed in _seeds(name, results, "alone")]
        rows.append(
            [
                name,
                f"{round(mean(name, 'alone', 'steps'), -3):,.0f}",
                f"**{np.mean(scores):.3f}**",
                ", ".join(f"{score:.2f}" for score in scores),
                f"{np.mean(scores) - mean(name, 'gail', 'score'):+.3f}",
                *(f"{mean(name, variant, 'seconds'):.0f}" for variant in ("alone", "gail")),
            ]
        )
    alone, given = (
        sum(mean(n, variant, "seconds") for n in names) for variant in ("alone", "gail")
    )
    rows.append(["all", "", "", "", "", f"{alone:.0f} (**{alone / given:.2f}**)", f"{given:.0f}"])
    header = ["task", "steps", "score", "each seed", "against the budget", "seconds"]
    return table([*header, "with the budget"], rows)


def _plot(tasks: dict[str, Task], results: dict[Any, Any]) -> None:
    with charts.grid(len(tasks), 4, (2.5, 1.9)) as (figure, axes):
        for ax, (name, task) in zip(axes, tasks.items(), strict=True):
            ax.axhline(1, color=charts.EXPERT, linestyle="--", linewidth=1, label="expert")
            for seed in _seeds(name, results):
                result = results[name, "gail", seed]
                steps, scores = np.array(result["curve"])
                line, dot = (
                    ("training episodes, with action noise", "final policy")
                    if not seed
                    else (None, None)
                )
                ax.plot(steps, smoothed(scores), color=charts.AGENT, linewidth=1, label=line)
                ax.plot(
                    task.steps, result["score"], "o", color=charts.THIRD, markersize=4, label=dot
                )
            ax.set(title=name, ylim=(-0.05, 1.15))
            charts.short_numbers(ax.xaxis)
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
        figure.supxlabel("env steps", size=9)
        figure.supylabel("score", size=9)
        replace_file(DOCS / "images" / "curves.png", lambda file: file.write(charts.png(figure)))


if __name__ == "__main__":
    main(tyro.cli(Flags))
