"""What the suite prints."""

import numpy as np

from benchmarks.common import table
from benchmarks.suite.figures import difference, figure
from benchmarks.suite.runs import Result, Results
from benchmarks.suite.tasks import Task
from GAIL.arrays import Array

WEAK = 0.85
POOR = 0.7
"""A run that scores less must get the verdict `below`."""


def scores_table(tasks: dict[str, Task], results: Results) -> str:
    rows = []
    for name, by_seed in results.items():
        done = _finished({name: by_seed})
        rows.append(
            [
                tasks[name].family,
                name,
                f"**{np.mean([run['score'] for run in by_seed.values()]):.2f}**",
                ", ".join(map(_score, by_seed.values())),
                ", ".join(run["summary"].get("verdict") or "none" for run in done),
                f"{round(np.mean([run['summary']['steps'] for run in done] or 0), -3):,.0f}",
                f"{np.mean([run['cpu_seconds'] for run in done] or 0):.0f}",
            ]
        )
    header = ["family", "task", "score", "each seed", "verdicts", "steps", "CPU seconds"]
    return table(header, rows)


def headline(results: Results) -> str:
    scores = _scores(results)
    means = dict(zip(results, scores.mean(axis=1), strict=True))
    worst = min(means, key=means.__getitem__)
    seconds = _seconds_by_task(results)
    seeds = [str(seed) for seed in next(iter(results.values()))]
    return (
        f"The score is **{figure(scores):.3f}**, over {len(results)} tasks and "
        f"{'seed' if len(seeds) == 1 else 'seeds'} {', '.join(seeds)}. "
        f"The worst task is {worst}, at {means[worst]:.2f}.\n"
        f"Running every task once takes {sum(seconds) / 60:.0f} CPU minutes, "
        f"and the median task {np.median(seconds):.0f} seconds."
    )


def overview(parts: dict[str, Results]) -> str:
    rows = []
    for title, results in parts.items():
        scores = _scores(results)
        means = dict(zip(results, scores.mean(axis=1), strict=True))
        weak = [f"{name} {x:.2f}" for name, x in means.items() if x < WEAK]
        seconds = np.median(_seconds_by_task(results))
        figures = f"**{figure(scores).mean:.2f}**", f"{seconds:.0f} s", ", ".join(weak) or "none"
        rows.append([f"{len(results)} tasks: {title}", *figures])
    return table(["", "score", "median time on one core", f"under {WEAK}"], rows)


def verdicts(results: Results) -> str:
    """Check each run's own verdict against the suite's episodes."""
    runs = _finished(results)
    if not (judged := [run for run in runs if run["summary"].get("score_interval")]):
        return ""
    poor = [run["summary"]["verdict"] for run in runs if run["score"] < POOR]
    told = f"Of {len(poor)} runs that score under {POOR}, {poor.count('below')} say `below`. "
    return (
        f"{told * bool(poor)}In {sum(_agrees(run) for run in judged)} of {len(judged)} runs, "
        "this score and the run's own agree within sampling error (95%)."
    )


def comparison(results: Results, baseline: Results) -> str:
    ours = _scores(results)
    theirs = _scores(baseline)
    rows = [
        [name, f"{a:.2f}", f"{b:.2f}", f"{a - b:+.2f}"]
        for name, a, b in zip(results, ours.mean(axis=1), theirs.mean(axis=1), strict=True)
    ]
    gain = difference(ours, theirs)
    chance = "more than chance" if gain.beyond_chance else "within chance"
    ours_cpu, theirs_cpu = (
        sum(r["cpu_seconds"] for r in _finished(x)) for x in (results, baseline)
    )
    return (
        f"{table(['task', 'score', 'baseline', 'gain'], rows)}\n\n"
        f"The baseline's score is {figure(theirs):.3f}. The gain is {gain:+.3f}, "
        f"which is {chance}, at {ours_cpu / max(theirs_cpu, 1):.2f} times its CPU time."
    )


def _agrees(run: Result) -> bool:
    """Both are means of a few episodes, so the suite's own error widens the interval."""
    summary = run["summary"]
    span = summary["expert_return"] - summary["random_return"]
    scores = (np.array(run["returns_to_horizon"]) - summary["random_return"]) / span
    own = 1.96 * scores.std(ddof=1) / np.sqrt(len(scores))
    gap = scores.mean() - summary["score"]
    reach = summary["score_interval"][int(gap > 0)] - summary["score"]
    return bool(abs(gap) <= np.hypot(reach, own) + 1e-9)


def _score(run: Result) -> str:
    return "failed" if run.get("failed") else f"{run['score']:.2f}"


def _seconds_by_task(results: Results) -> list[float]:
    by_task = [[run["cpu_seconds"] for run in _finished({n: r})] for n, r in results.items()]
    return [float(np.mean(values)) for values in by_task if values] or [0]


def _finished(results: Results) -> list[Result]:
    return [run for runs in results.values() for run in runs.values() if not run.get("failed")]


def _scores(results: Results) -> Array:
    return np.array([[run["score"] for run in runs.values()] for runs in results.values()])
