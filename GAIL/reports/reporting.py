"""`report`: one HTML page about a dataset or a run."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.collecting.collector import Collector
from GAIL.collecting.evaluation import DEFAULT_SEED
from GAIL.collecting.run_env import env_of_run
from GAIL.data.loading import load_demos, load_with_formats
from GAIL.data.memory import GAILMem
from GAIL.envs.finding import EnvLike
from GAIL.envs.unity.source import EDITOR
from GAIL.errors import GailError, InputError
from GAIL.files import PathLike, replace_file
from GAIL.policy.acting import load_policy
from GAIL.reports import plots as figures
from GAIL.reports.advice import advise
from GAIL.reports.film import policy_clip
from GAIL.reports.inspection import describe_demos
from GAIL.reports.page import Page, check_page_path
from GAIL.reports.video import write_video
from GAIL.runs.folder import RunFolder, describe_handover
from GAIL.runs.metrics import read_metrics
from GAIL.spaces.fitting import check_policy_fits
from GAIL.spaces.observations import is_image

_EPISODES = 5
_MAX_STEPS = 2000
_CLIP_SECONDS = 8


def report(
    path: PathLike,
    out: PathLike = "report.html",
    env: EnvLike | None = None,
    env_kwargs: dict[str, Any] | None = None,
) -> Path:
    """Write the page for a run folder or a dataset, and return its path."""
    target = Path(out)
    run = RunFolder(Path(path))
    check_page_path(target)
    make = _run_page if run.is_run() else _dataset_page
    replace_file(target, make(run.path, env, env_kwargs).html())
    return target


def _dataset_page(path: Path, env: EnvLike | None, kwargs: dict[str, Any] | None) -> Page:
    memory, formats = load_with_formats(path)
    found = describe_demos(memory, formats, env, kwargs)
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
            "env": found.env or "not named",
            "env arguments": memory.record.env_kwargs or "none",
            "expert": found.expert or "not named",
            "observations": found.observations,
            "actions": found.actions or "none",
            "episode ends": ", ".join(f"{count} {end}" for end, count in found.ends.items()),
        }
    )
    return page


def _run_page(path: Path, env: EnvLike | None, kwargs: dict[str, Any] | None) -> Page:
    run = RunFolder(path)
    page = Page(f"Run: {path.resolve().name}")
    config = run.read_config()
    summary = run.read_summary()
    rows = read_metrics(run.metrics)
    expert = load_demos(run.demos) if run.demos.is_dir() else None
    page.tiles(
        {
            "last evaluation": _number(summary.get("eval_return")),
            "expert's return": _number(summary.get("expert_return")),
            "likeness": _number(summary.get("likeness"), 2),
            "env steps": _number(summary.get("env_steps"), 0),
            "seconds": _number(summary.get("seconds"), 0),
        }
    )
    notes = list((summary.get("study") or {}).get("notes", []))
    if summary.get("likeness") is not None:
        notes.append(describe_handover(summary))
    for note in notes:
        page.paragraph(str(note))
    page.heading("Advice")
    length = float(expert.episode_lengths().mean()) if expert else None
    page.notes(advise(rows, config, summary, length), "The curves show no known failure.")
    if any("mean_return" in row or "eval_return" in row for row in rows):
        page.heading("Learning curve")
        page.image(
            figures.learning_curve(rows, summary.get("expert_return")), "Return against steps"
        )
    page.heading("The policy at play")
    sides = {"expert": expert} if expert else {}
    try:
        _add_play(page, sides, path, env, kwargs)
    except GailError as error:
        if env and "agent" not in sides:
            raise
        page.notes([f"There is no clip. {error}"], "")
    for group, picture in figures.health(rows).items():
        page.heading(group)
        page.image(picture, f"{group}: metrics against steps")
    _add_distributions(page, sides)
    page.heading("Settings, as chosen or worked out")
    changed = config.replace(out=None).chosen()
    page.table(
        {k: " ".join(map(str, v)) if isinstance(v, tuple) else v for k, v in changed.items()}
    )
    return page


def _add_play(
    page: Page,
    sides: dict[str, GAILMem],
    run: Path,
    env: EnvLike | None,
    kwargs: dict[str, Any] | None,
) -> None:
    """Add the agent's rows to `sides`, and a clip to the page."""
    policy = load_policy(run)
    source = env_of_run(run, env, kwargs)
    if source.name == EDITOR and env is None:
        raise InputError(f"To play it in the Unity Editor, add --env {EDITOR}.")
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
        names = spaces.observation.column_names() if spaces and name == "states" else []
        names = names if len(names) == width else [f"{name[:-1]}_{i}" for i in range(width)]
        page.heading(title)
        if width > figures.MAX_COLUMNS:
            page.paragraph(f"The first {figures.MAX_COLUMNS} of {width} columns.")
        page.image(figures.distributions(names, rows), f"Distribution of the {name}")


def _number(value: object, decimals: int = 1) -> str:
    return f"{value:,.{decimals}f}" if isinstance(value, int | float) else "unknown"
