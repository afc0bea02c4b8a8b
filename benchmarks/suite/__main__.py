"""python -m benchmarks.suite DATA

The envs are no dependency of GAIL. Install DATA/games/requirements.txt and
DATA/people/requirements.txt with --no-deps.
"""

import shlex
from dataclasses import dataclass
from pathlib import Path

import tyro

from benchmarks.common import publish
from benchmarks.suite import tables
from benchmarks.suite.runs import Results, Variant, copy_code, run_all
from benchmarks.suite.tasks import FAMILIES, QUICK, SEEDS, Task, suite_tasks


@dataclass(frozen=True)
class Flags:
    """Train and score every task with no settings. A second call goes on where the first ended."""

    data: tyro.conf.Positional[Path]
    """The folder that holds games/, people/, experts/ and hard/."""
    tasks: tuple[str, ...] = ()
    """Only these tasks, or families of them."""
    quick: bool = False
    """Only a few cheap tasks, on the first seed."""
    seeds: tuple[int, ...] = SEEDS
    code: str | None = None
    """A git revision to run, instead of the working tree."""
    flags: str = ""
    """More flags for `gail train`, as in --flags='--algo dac'."""
    against: str | None = None
    """Compare with this git revision, on the same seeds."""
    against_flags: str | None = None
    """Compare with these flags, on the same seeds."""
    jobs: int | None = None
    """Runs at a time. By default, one on each core."""
    publish: bool = False
    """Run the games on all seeds and the rest on the first, and write that into the docs."""


def main(flags: Flags) -> None:
    if flags.publish:
        write_docs(flags)
        return
    tasks = chosen(suite_tasks(flags.data), flags.tasks or (QUICK if flags.quick else FAMILIES))
    seeds = flags.seeds[:1] if flags.quick else flags.seeds
    variant = Variant(copy_code(flags.code), tuple(shlex.split(flags.flags)))
    baseline = Variant(
        copy_code(flags.against) if flags.against else variant.code,
        variant.flags if flags.against_flags is None else tuple(shlex.split(flags.against_flags)),
    )
    results = run_all(variant, tasks, seeds, flags.jobs)
    print(_described(tasks, results))
    if baseline != variant:
        print(tables.comparison(results, run_all(baseline, tasks, seeds, flags.jobs)))


def write_docs(flags: Flags) -> None:
    tasks = chosen(suite_tasks(flags.data), FAMILIES)
    games = chosen(tasks, ("games",))
    rest = {name: task for name, task in tasks.items() if name not in games}
    variant = Variant(copy_code(flags.code))
    of_games = run_all(variant, games, flags.seeds, flags.jobs)
    of_rest = run_all(variant, rest, flags.seeds[:1], flags.jobs)
    publish("games", _described(games, of_games))
    publish("suite", _described(rest, of_rest))
    parts = {"small games, from a script with a person's habits": of_games}
    parts["recordings by people, scarce data and pixels"] = of_rest
    publish("scores", tables.overview(parts), page_name="../README.md")


def _described(tasks: dict[str, Task], results: Results) -> str:
    parts = tables.headline(results), tables.scores_table(tasks, results), tables.verdicts(results)
    return "\n\n".join(filter(None, parts))


def chosen(tasks: dict[str, Task], names: tuple[str, ...]) -> dict[str, Task]:
    known = {*tasks, *(task.family for task in tasks.values())}
    if unknown := set(names) - known:
        raise SystemExit(f"No task or family {unknown.pop()!r}. Choose from {sorted(known)}.")
    return {name: task for name, task in tasks.items() if name in names or task.family in names}


if __name__ == "__main__":
    main(tyro.cli(Flags))
