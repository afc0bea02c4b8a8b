"""`compare`: several runs on the same seeds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from GAIL.collecting.evaluation import DEFAULT_SEED, Evaluation, evaluate
from GAIL.collecting.run_env import env_of_run, folder_of
from GAIL.config import Config
from GAIL.config.adapters import Names
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.figures import as_return
from GAIL.files import PathLike, replace_file, which_run
from GAIL.measures import chance
from GAIL.policy.acting import load_policy
from GAIL.policy.foreign import is_onnx
from GAIL.reports.page import Page, check_page_path
from GAIL.runs.metrics import read_metrics
from GAIL.terminal import logger

log = logger(__name__)

CAVEAT = (
    "This is about these policies. Another training seed gives another policy, so to judge a "
    "setting, train it with several."
)


@dataclass(frozen=True)
class Comparison:
    """Each run after the first is compared with the first."""

    runs: list[str]
    evaluations: list[Evaluation]
    chances: list[float]
    """How often luck alone would give such a difference, allowing for there being several."""
    settings: dict[str, list[Any]]
    """Those that differ, with each run's value."""

    @property
    def verdicts(self) -> list[str]:
        first, *others = self.evaluations
        ways = ("better" if x.mean_return > first.mean_return else "worse" for x in others)
        found = zip(ways, self.chances, strict=True)
        return [way if p < chance.LEVEL else "could be chance" for way, p in found]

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
        for run, x, verdict in zip(self.runs, self.evaluations, ["", *against], strict=True):
            interval = " to ".join(map(as_return, x.interval or ()))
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
        against = zip([None, *self.chances], [None, *self.verdicts], strict=True)
        runs = [
            {"run": run, **found.to_json(), "p": p, "verdict": verdict}
            for run, found, (p, verdict) in zip(self.runs, self.evaluations, against, strict=True)
        ]
        return {"runs": runs, "settings": self.settings}


def compare(
    *runs: PathLike | Sequence[PathLike],
    env: EnvLike | None = None,
    episodes: int = 50,
    seed: int = DEFAULT_SEED,
    out: PathLike | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    env_kwargs: dict[str, Any] | None = None,
    success_above: float | None = None,
    **adapters: Names,
) -> Comparison:
    """Play the same seeds with each run, or .onnx file. With `out`, also write an HTML page."""
    listed: Any = runs[0] if len(runs) == 1 and isinstance(runs[0], list | tuple) else runs
    names: list[str] = [os.fspath(run) for run in listed]
    if len(names) < 2:
        hint = (
            which_run(Path(*names)).replace("one of", "some of")
            if names and not folder_of(*names)
            else ""
        )
        raise InputError(f"Give two runs or more to compare. {hint}".strip())
    if out:
        check_page_path(Path(out))
    for name in names:
        if not is_onnx(name):
            load_policy(name)  # Before any time is spent.
    # An exported file names no env and no demonstrations, so it borrows those of a run.
    lender = next(filter(folder_of, names), names[0])
    sources = [env_of_run(x if folder_of(x) else lender, env, env_kwargs, adapters) for x in names]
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
    evaluations = [
        evaluate(
            name,
            source.name or env,
            episodes=episodes,
            seed=seed,
            max_steps=max_steps,
            env_kwargs=source.kwargs,
            success_above=success_above,
            **source.adapters.adapters(),  # type: ignore[arg-type]
        )
        for name, source in zip(names, sources, strict=True)
    ]
    first, *others = (x.by_game() for x in evaluations)
    differences = ([x[game] - first[game] for game in x if game in first] for x in others)
    chances = list(map(chance.by_chance, differences))
    found = Comparison(names, evaluations, chance.for_all_tries(chances), _differing(names))
    if out:
        replace_file(Path(out), _page(found).html())
    return found


def _cast(source: EnvSource) -> dict[str, list[str]]:
    return {k: x for k, x in source.adapters.adapters().items() if k in ("agents", "others")}


def _differing(runs: list[str]) -> dict[str, list[Any]]:
    folders = list(map(folder_of, runs))
    each = [_settings(folder.read_config()) if folder else {} for folder in folders]
    known = [settings for settings in each if settings]
    names = [name for name in (known or [{}])[0] if any(x[name] != known[0][name] for x in known)]
    return {name: [settings.get(name) for settings in each] for name in names}


def _settings(config: Config) -> dict[str, Any]:
    return config.settings() | {"out": None} | ({"steps": None} if config.open_ended else {})


def _shown(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(_shown, value)) or "-"
    here = os.path.join(os.getcwd(), "")
    return "-" if value is None else str(value).removeprefix(here)


def _page(found: Comparison) -> Page:
    from GAIL.reports import plots

    page = Page(f"Comparison of {len(found.runs)} runs")
    first = found.evaluations[0]
    page.grid(found.table())
    page.paragraph(f"Each played the same {len(first.returns)} episodes. {CAVEAT}")
    page.heading("Each episode's return")
    returns = {run: x.returns for run, x in zip(found.runs, found.evaluations, strict=True)}
    page.image(plots.episode_strips(returns, first.expert_return), "Returns, by run")
    metrics = {run: read_metrics(x.metrics) for run in found.runs if (x := folder_of(run))}
    if curves := plots.curves_side_by_side(metrics):
        page.heading("While training")
        page.image(curves, "Metrics against steps, by run")
    page.heading("Settings that differ")
    if found.settings:
        page.grid(found.settings_table())
    else:
        page.paragraph("None.")
    return page
