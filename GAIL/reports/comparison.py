"""`compare`: several runs on the same seeds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from GAIL.config import Config
from GAIL.config.adapters import Names
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike
from GAIL.envs.players import PlayerLike
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.evaluation import significance
from GAIL.files import PathLike, replace_file, which_run
from GAIL.formats.loading import Demos
from GAIL.formatting import as_html, as_return
from GAIL.playing.run_env import env_of_run, folder_of
from GAIL.playing.scoring import DEFAULT_SEED, Evaluation, evaluate, player_of
from GAIL.reports.page import Page, check_page_path
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from GAIL.runs.results import check_alike, seed_folders
from GAIL.terminal import logger

log = logger(__name__)


@dataclass(frozen=True)
class Comparison:
    """Each run after the first is compared with the first."""

    runs: list[str]
    by_seed: list[list[Evaluation]]
    """One for each run, or for a folder of several seeds, one for each of those."""
    chances: list[float]
    """How often luck alone would give such a difference, allowing for there being several."""
    settings: dict[str, list[Any]]
    """Those that differ, with each run's value."""

    @property
    def evaluations(self) -> list[Evaluation]:
        return list(map(Evaluation.pooled, self.by_seed))

    @property
    def scope(self) -> str:
        """What the test is about."""
        played = f"Each played the same {len(self.by_seed[0][0].returns)} episodes."
        if any(x[1:] for x in self.by_seed):
            return (
                f"{played} For a folder of seeds, the interval and the test are across its seeds, "
                "and so about its settings."
            )
        return (
            f"{played} This is about these policies. To judge a setting, train it with "
            "--seeds 0 1 2, and compare those folders."
        )

    @property
    def verdicts(self) -> list[str]:
        first, *others = self.evaluations
        ways = ("better" if x.mean_return > first.mean_return else "worse" for x in others)
        found = zip(ways, self.chances, strict=True)
        return [way if p < significance.LEVEL else "could be chance" for way, p in found]

    def table(self) -> list[list[str]]:
        """Return the results as text, under a header."""
        rows = [["run", "mean return", "95% interval", "success", "likeness", "against the first"]]
        first = self.evaluations[0].mean_return
        found = zip(self.evaluations[1:], self.verdicts, self.chances, strict=True)
        against = [
            f"{'+' * (x.mean_return >= first)}{as_return(x.mean_return - first)}: {verdict} "
            + ("(p < 0.001)" if p < 0.001 else f"(p = {p:.2g})")
            for x, verdict, p in found
        ]
        columns = self.runs, self.evaluations, self._intervals(), ["", *against]
        for run, x, ends, verdict in zip(*columns, strict=True):
            interval = " to ".join(map(as_return, ends or ()))
            success = "" if x.success_rate is None else f"{x.success_rate:.0%}"
            likeness = "" if x.likeness is None else f"{x.likeness:.2f}"
            rows.append([run, as_return(x.mean_return), interval, success, likeness, verdict])
        filled = [i for i in range(len(rows[0])) if any(row[i] for row in rows[1:])]
        return [[row[i] for i in filled] for row in rows]

    def settings_table(self) -> list[list[str]]:
        rows = [
            [name.replace("_", "-"), *map(_shown, values)] for name, values in self.settings.items()
        ]
        return [["setting", *self.runs], *rows]

    def to_json(self) -> dict[str, Any]:
        tests = [None, *self.chances], [None, *self.verdicts]
        columns = self.runs, self.evaluations, self._intervals(), *tests
        runs = [
            {"run": run, **found.to_json(), "interval": interval, "p": p, "verdict": verdict}
            for run, found, interval, p, verdict in zip(*columns, strict=True)
        ]
        return {"runs": runs, "settings": self.settings}

    def _intervals(self) -> list[tuple[float, float] | None]:
        return [significance.interval(_samples(x)) for x in self.by_seed]

    def _repr_html_(self) -> str:
        return as_html(self.table())


def compare(
    *runs: PlayerLike | Sequence[PlayerLike],
    env: EnvLike | None = None,
    episodes: int = 50,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    deterministic: bool | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    env_kwargs: dict[str, Any] | None = None,
    success_above: float | None = None,
    demos: Demos | None = None,
    **adapters: Names,
) -> Comparison:
    """Play the same seeds with each of what `evaluate` takes, or with folders of seeds.

    With `out`, also write an HTML page.
    """
    given: Any = runs[0] if len(runs) == 1 and isinstance(runs[0], list | tuple) else runs
    names = [_name_of(run, place) for place, run in enumerate(given, 1)]
    if len(names) < 2:
        hint = (
            which_run(Path(*names)).replace("one of", "some of")
            if names and not folder_of(*names)
            else ""
        )
        raise InputError(f"Give two runs or more to compare. {hint}".strip())
    if out:
        check_page_path(Path(out))
    groups: list[list[Any]] = [seed_folders(run) or [run] for run in given]
    for group in (group for group in groups if group[1:]):
        check_alike(group)
    players = [player for group in groups for player in group]
    for player in players:
        player_of(player, deterministic, seed)  # Before any time is spent.
    # A script or an exported file names no env, so it borrows that of a run.
    lender = next(filter(folder_of, players), players[0])
    firsts = [group[0] if folder_of(group[0]) else lender for group in groups]
    sources = [env_of_run(run, env, env_kwargs, adapters) for run in firsts]
    games = {f"{x} with {x.kwargs | _cast(x)}" for x in sources}
    if len(games) > 1:
        raise InputError(
            f"These runs were trained in different games: {' and '.join(sorted(games))}. To play "
            "them all in one, name it with --env and --env-kwargs, or --agents and --others."
        )
    if len({source.adapters.wrapper for source in sources}) > 1:
        log.warning(
            "Each run plays with its own wrappers. If those change the rewards or the "
            "rules, give one --wrapper for all."
        )
    options: dict[str, Any] = {"episodes": episodes, "seed": seed, "max_steps": max_steps}
    options["wrapper"] = "none"  # A source that has no wrappers must not get the run's back.
    options |= {"deterministic": deterministic, "success_above": success_above, "demos": demos}
    by_seed = [
        [
            evaluate(
                x,
                source.name or env,
                env_kwargs=source.kwargs,
                **(options | dict[str, Any](source.adapters.adapters())),
            )
            for x in group
        ]
        for group, source in zip(groups, sources, strict=True)
    ]
    p_values = significance.holm_correction([_p_value(by_seed[0], x) for x in by_seed[1:]])
    found = Comparison(names, by_seed, p_values, _differing(groups))
    if out:
        replace_file(Path(out), _page(found, players).html())
    return found


def _name_of(player: object, place: int) -> str:
    if isinstance(player, str | os.PathLike):
        return str(os.fspath(player))
    return f"{getattr(player, '__name__', 'policy')} ({place})"


def _samples(seeds: list[Evaluation]) -> list[float]:
    """Return what varies by chance: the seeds' means, or a single policy's episodes."""
    return [x.mean_return for x in seeds] if seeds[1:] else list(seeds[0].by_game().values())


def _p_value(first: list[Evaluation], other: list[Evaluation]) -> float:
    if first[1:] or other[1:]:
        return significance.welch_test(
            *(significance.Estimate.of(_samples(x)) for x in (first, other))
        )
    ours, theirs = first[0].by_game(), other[0].by_game()
    return significance.permutation_test(
        [theirs[game] - ours[game] for game in theirs if game in ours]
    )


def _cast(source: EnvSource) -> dict[str, list[str]]:
    return {k: x for k, x in source.adapters.adapters().items() if k in ("agents", "others")}


def _differing(groups: list[list[Any]]) -> dict[str, list[Any]]:
    folders = [folder_of(group[0]) for group in groups]
    each = [_settings(folder.read_config()) if folder else {} for folder in folders]
    for settings, group in zip(each, groups, strict=True):
        if group[1:]:
            settings["seed"] = tuple(RunFolder(x).read_config().seed for x in group)
    known = [settings for settings in each if settings]
    names = [name for name in (known or [{}])[0] if any(x[name] != known[0][name] for x in known)]
    return {name: [settings.get(name) for settings in each] for name in names}


def _settings(config: Config) -> dict[str, Any]:
    return config.settings() | {"out": None}


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_shown, value)) or "-"
    here = os.path.join(os.getcwd(), "")
    return "-" if value is None else str(value).removeprefix(here)


def _page(found: Comparison, players: list[Any]) -> Page:
    from GAIL.reports import plots

    page = Page(f"Comparison of {len(found.runs)} runs")
    first = found.evaluations[0]
    page.grid(found.table())
    page.paragraph(found.scope)
    page.heading("Each episode's return")
    returns = {run: x.returns for run, x in zip(found.runs, found.evaluations, strict=True)}
    page.image(plots.episode_strips(returns, first.expert_return), "Returns, by run")
    metrics = {str(run): read_metrics(x.metrics) for run in players if (x := folder_of(run))}
    if curves := plots.curves_side_by_side(metrics):
        page.heading("While training")
        page.image(curves, "Metrics against steps, by run")
    page.heading("Settings that differ")
    if found.settings:
        page.grid(found.settings_table())
    else:
        page.paragraph("None.")
    return page
