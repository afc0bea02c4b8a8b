"""`replay`: watch a dataset, film it, or verify it."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from GAIL.config.adapters import Names
from GAIL.config.reading import ColumnRoles
from GAIL.data.memory import GAILMem
from GAIL.data.trimming import trimmed
from GAIL.demonstrations.convert import check_apart, episode_numbers
from GAIL.envs.finding import EnvLike, named_env, spaces_of
from GAIL.errors import InputError
from GAIL.files import PathLike, check_writable
from GAIL.formats.loading import Demos, load_with_formats
from GAIL.formatting import counted
from GAIL.playing.action_replay import ActionReplay
from GAIL.reports.film import Film
from GAIL.reports.video import check_video_path, write_video
from GAIL.terminal import logger

log = logger(__name__)


def replay(
    data: Demos,
    env: EnvLike | None = None,
    *,
    episodes: str | Sequence[int] | None = None,
    video: PathLike | None = None,
    verify: bool = False,
    speed: float = 1.0,
    out: PathLike | None = None,
    env_kwargs: dict[str, Any] | None = None,
    columns: ColumnRoles | None = None,
    action_offset: int | None = None,
    **adapters: Names,
) -> list[int]:
    """Show episodes in a window, or with `video` or `verify` do that instead. Return their numbers.

    `verify` runs the actions again from the stored seeds, and raises at the first row that differs.
    With `out`, the window can trim and drop episodes, and saves the rest there when it closes.
    """
    if not speed > 0:
        raise InputError(f"The speed is {speed}. Give one above 0.")
    if video:
        check_video_path(Path(video))
    if out is not None:
        if video or verify:
            raise InputError("--out saves what is edited in the window. Give it alone.")
        check_apart(data, Path(out))
        check_writable(Path(out))
    memory = load_with_formats(
        data, False, action_offset, columns, lambda: spaces_of(env, env_kwargs, adapters)
    )[0]
    label = ", ".join(map(str, data)) if isinstance(data, list | tuple) else str(data)
    chosen = episode_numbers(episodes, len(memory.episode_slices()))
    rerun = _rerun(memory, label, env, env_kwargs or {}, adapters, needed=verify)
    for episode in chosen if rerun and verify else []:
        if rerun and (difference := rerun.first_difference(episode)):
            versions = ", ".join(f"{k} {v}" for k, v in memory.record.versions.items())
            raise InputError(
                f"{label} differs from its re-run at {difference}.\nUse the same env, arguments "
                f"and versions as the recording{f' ({versions})' if versions else ''}."
            )
    film = Film(memory, rerun)
    if video:
        first = film.clip(chosen[0])
        rest = (film.clip(episode).frames for episode in chosen[1:])
        frames = itertools.chain(first.frames, itertools.chain.from_iterable(rest))
        write_video(Path(video), frames, first.fps * speed)
    elif not verify:
        from GAIL.window.screen import Window, check_display
        from GAIL.window.viewer import Viewer

        check_display(
            "Write a film instead with --video FILE.mp4, or check the data with --verify."
        )
        with Window(f"GAIL: replaying {label}") as window:
            viewer = Viewer(window, film, chosen, speed, out is not None)
            try:
                viewer.run()
            finally:  # Ctrl-C loses no edit.
                if out is not None:
                    _save(memory, chosen, viewer.kept, Path(out))
    return chosen


def _save(memory: GAILMem, chosen: list[int], kept: dict[int, range], out: Path) -> None:
    if not (kept and (left := [episode for episode in chosen if kept.get(episode, True)])):
        log.warning("Nothing is written, as %s.", "all were dropped" if kept else "none was edited")
        return
    edited = trimmed(memory, {episode: steps for episode, steps in kept.items() if steps})
    path = GAILMem.of(edited).select_episodes(left).saveMemtoFile(out)
    log.warning("Wrote %s to %s", counted(len(left), "episode"), path)


def _rerun(
    memory: GAILMem,
    label: str,
    env: EnvLike | None,
    kwargs: dict[str, Any],
    adapters: dict[str, Names],
    needed: bool,
) -> ActionReplay | None:
    """Return what can run the episodes again. An env that was not asked for may be missing."""
    if not (needed or env or (memory.endings()["seeds"] >= 0).any()):
        return None
    try:
        if source := named_env(env, kwargs, memory.record, adapters):
            return ActionReplay(memory, source, label)
        raise InputError(f"{label} does not name its env. Give it with --env.")
    except InputError as error:
        if needed or env:
            raise
        log.warning("%s\nShowing the stored data instead.", error)
        return None
