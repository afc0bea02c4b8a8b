"""`report`: one HTML page about a dataset or a run."""

import itertools
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.config.adapters import Names
from GAIL.config.reading import ColumnRoles
from GAIL.data.checks import find_faults
from GAIL.data.episodes import in_style
from GAIL.data.fitting import with_names
from GAIL.data.memory import GAILMem
from GAIL.data.record import describe_reading
from GAIL.envs.builds import EDITORS
from GAIL.envs.finding import EnvLike
from GAIL.envs.source import EnvSource
from GAIL.errors import GailError, InputError
from GAIL.evaluation.feel import plays_of
from GAIL.files import PathLike, replace_file
from GAIL.formats.loading import load_demos
from GAIL.formatting import as_return
from GAIL.playing.run_env import env_of_run
from GAIL.playing.scoring import DEFAULT_SEED
from GAIL.policy.acting import load_policy
from GAIL.reports import plots as figures
from GAIL.reports.film import policy_clip
from GAIL.reports.inspection import Inspection, examined
from GAIL.reports.page import Page, check_page_path
from GAIL.reports.video import write_video
from GAIL.rollouts.collector import Collector
from GAIL.runs.advice import conclusion
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from GAIL.runs.tables import feel_table, outcome_table
from GAIL.spaces.fitting import action_names, check_policy_fits, state_names
from GAIL.spaces.observations import is_image

_EPISODES = 5
_MAX_STEPS = 2000
_CLIP_SECONDS = 8


def report(
    path: PathLike,
    out: PathLike = "report.html",
    env: EnvLike | None = None,
    env_kwargs: dict[str, Any] | None = None,
    *,
    columns: ColumnRoles | None = None,
    action_offset: int | None = None,
    **adapters: Names,
) -> Path:
    """Write the page for a run folder or a dataset, and return its path."""
    check_page_path(Path(out))
    if RunFolder(Path(path)).is_run():
        page = _run_page(Path(path), env, partial(env_of_run, path, env, env_kwargs, adapters))
    else:
        page = _dataset_page(
            Path(path), *examined(path, env, env_kwargs, action_offset, columns, adapters)
        )
    replace_file(Path(out), page.html())
    return Path(out)


def _dataset_page(path: Path, found: Inspection, memory: GAILMem) -> Page:
    page = Page(f"Dataset: {path.resolve().name}")
    page.tiles(
        {
            "episodes": f"{found.episodes:,}",
            "steps": f"{found.steps:,}",
            "mean return": _number(found.mean_return),
            "mean length": _number(found.steps / found.episodes),
        }
    )
    page.heading("Checks")
    page.notes(found.warnings, "Nothing was found that is known to hurt training.")
    _add_outcomes(page, found.outcomes)
    page.heading("Episodes")
    page.image(
        figures.episode_bars(memory.episode_returns(), memory.episode_lengths()),
        "Returns and lengths",
    )
    _add_distributions(page, {"expert": memory})
    page.heading("Details")
    page.table(
        {
            "format": found.format,
            **({"read as": "\n".join(describe_reading(found.read_as))} if found.read_as else {}),
            "env": found.env or "not named",
            "env arguments": memory.record.env_kwargs or "none",
            "expert": found.expert or "not named",
            "observations": found.observations,
            "actions": found.actions or "none",
            "episode ends": ", ".join(f"{count} {end}" for end, count in found.ends.items()),
        }
    )
    return page


def _run_page(path: Path, env: EnvLike | None, find_source: Callable[[], EnvSource]) -> Page:
    run = RunFolder(path)
    page = Page(f"Run: {path.resolve().name}")
    config = run.read_config()
    summary = run.read_summary()
    rows = read_metrics(run.metrics)
    expert = load_demos(run.demos) if run.demos.is_dir() else None
    page.tiles(
        {
            "verdict": str(summary.get("verdict") or "unknown"),
            "score": _number(summary.get("score"), 2),
            "return": _number(summary.get("eval_return")),
            "expert's return": _number(summary.get("expert_return")),
            "likeness": _number(summary.get("likeness"), 2),
            "env steps": _number(summary.get("env_steps"), 0),
            "seconds": _number(summary.get("seconds"), 0),
        }
    )
    for note in [*conclusion(summary, path), *(summary.get("study") or {}).get("notes", [])]:
        page.paragraph(str(note))
    for name, own in summary.get("styles", {"": summary}).items():
        _add_outcomes(page, own.get("outcomes"), name and f", as {name}")
    if expert:
        page.heading("The demonstrations")
        # Training has run their actions in the env. An older run did not keep what it found.
        kept = (summary.get("study") or {}).get("warnings")
        found = (
            kept if kept is not None else find_faults(expert, expert.record.spaces, None).values()
        )
        page.notes(list(map(str, found)), "Nothing was found that is known to hurt training.")
    if any("mean_return" in row or "eval_return" in row for row in rows):
        page.heading("Learning curve")
        page.image(
            figures.learning_curve(rows, summary.get("expert_return")), "Return against steps"
        )
    page.heading("The policy at play")
    sides = {"expert": expert} if expert else {}
    try:
        _add_play(page, sides, path, env, find_source)
    except GailError as error:
        if env and "agent" not in sides:
            raise
        page.notes([f"There is no clip. {error}"], "")
    if feel := summary.get("feel"):
        page.heading("Feel")
        page.grid(feel_table(feel))
    if expert and expert.actions.size and "agent" in sides:
        names = action_names(with_names(load_policy(path).spaces, expert.record))
        firsts = (plays_of(side)[0].actions for side in (in_style(expert, 0), sides["agent"]))
        page.image(figures.controls(names, *firsts), "The controls, step by step")
    for group, picture in figures.health(rows).items():
        page.heading(group)
        page.image(picture, f"{group}: metrics against steps")
    _add_distributions(page, sides)
    page.heading("Settings, as chosen or worked out")
    changed = config.replace(out=None).changed()
    page.table(
        {k: " ".join(map(str, v)) if isinstance(v, tuple) else v for k, v in changed.items()}
    )
    return page


def _add_outcomes(page: Page, outcomes: list[dict[str, Any]] | None, style: str = "") -> None:
    if outcomes:
        page.heading(f"What the player plays for{style}")
        page.grid(outcome_table(outcomes))


def _add_play(
    page: Page,
    sides: dict[str, GAILMem],
    run: Path,
    env: EnvLike | None,
    find_source: Callable[[], EnvSource],
) -> None:
    """Add the agent's rows to `sides`, and a clip to the page."""
    policy = load_policy(run)
    source = find_source()
    if source.name in EDITORS and env is None:
        raise InputError(f"To play it in the editor, add --env {source.name}.")
    game = source.open(_EPISODES, max_steps=_MAX_STEPS)
    with Collector(game, policy, seed=DEFAULT_SEED) as collector:
        check_policy_fits(policy.spaces, game.spaces, run, source)
        sides["agent"] = collector.collect(episodes=_EPISODES)
    clip = policy_clip(policy, source, range(DEFAULT_SEED, DEFAULT_SEED + 1), _MAX_STEPS)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "clip.gif")
        write_video(file, itertools.islice(clip.frames, round(_CLIP_SECONDS * clip.fps)), clip.fps)
        page.image(file.read_bytes(), "The policy, playing one episode", "gif")


def _add_distributions(page: Page, sides: dict[str, GAILMem]) -> None:
    for title, name in (("Actions", "actions"), ("States", "states")):
        columns = {side: memory.columns()[name] for side, memory in sides.items()}
        rows = {
            side: column.reshape(len(column), -1)[:: len(column) // 50_000 + 1]
            for side, column in columns.items()
            if column.size and not is_image(column.shape[1:], column.dtype)
        }
        if not rows:
            continue
        width = min(np.shape(values)[1] for values in rows.values())
        spaces = next(iter(sides.values())).record.spaces
        names = []
        if spaces:
            names = state_names(spaces) if name == "states" else action_names(spaces)
        names = names if len(names) == width else [f"{name[:-1]}_{i}" for i in range(width)]
        page.heading(title)
        if width > figures.MAX_COLUMNS:
            page.paragraph(f"The first {figures.MAX_COLUMNS} of {width} columns.")
        page.image(figures.distributions(names, rows), f"Distribution of the {name}")


def _number(value: object, decimals: int | None = None) -> str:
    if not isinstance(value, int | float):
        return "unknown"
    return as_return(value) if decimals is None else f"{value:,.{decimals}f}"
