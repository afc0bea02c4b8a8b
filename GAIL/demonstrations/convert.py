"""Merges and selects episodes, and writes them in another format."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

import numpy as np

from GAIL.config.adapters import Names
from GAIL.config.reading import ColumnRoles
from GAIL.data.episodes import corrected_rows
from GAIL.data.memory import GAILMem
from GAIL.data.pack import write_pack
from GAIL.data.trimming import read_trims, trimmed
from GAIL.envs.finding import EnvLike, named_env, spaces_of
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.files import PathLike, as_path, create_file
from GAIL.formats.loading import Demos, load_with_formats
from GAIL.formats.minari_dataset import write_minari
from GAIL.formats.tables.csv_writer import to_csv
from GAIL.playing.diagnostics import mended
from GAIL.playing.rerecording import rerecorded
from GAIL.terminal import logger

log = logger(__name__)

_MOST_NAMED = 100

Format = Literal["pack", "csv", "minari"]


def convert(
    paths: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    format: Format | None = None,
    episodes: str | Sequence[int] | None = None,
    min_return: float | None = None,
    max_return: float | None = None,
    min_length: int | None = None,
    max_length: int | None = None,
    trust_pickle: bool = False,
    action_offset: int | None = None,
    columns: ColumnRoles | None = None,
    mend: bool = False,
    drop: str | Sequence[int] | None = None,
    trim: str | Sequence[str] = (),
    rerecord: bool = False,
    env: EnvLike | None = None,
    env_kwargs: dict[str, Any] | None = None,
    **adapters: Names,
) -> tuple[Path, GAILMem]:
    """Write the chosen episodes, never over anything. Return where they went, and the episodes.

    The format is CSV where `out` ends in .csv, and otherwise a pack, unless `format` says.
    `mend` runs the actions in the env, to correct states that were logged after their action, and
    rows past an episode's end. `trim` names the steps to keep, as in "3:20-150". `rerecord` plays
    the stored seeds and actions in a changed `env`, and leaves out what no longer goes as it did.
    """
    target = as_path(out)
    kind = format or ("csv" if target.suffix.lower() == ".csv" else "pack")
    is_file = target.suffix.lower() == {"csv": ".csv", "pack": ".npz"}.get(kind)
    if target.is_file() or (kind == "minari" and any(target.glob("*"))):
        raise InputError(f"{target} exists, and will not be overwritten. Choose another --out.")
    memory = load_with_formats(
        paths, trust_pickle, action_offset, columns, lambda: spaces_of(env, env_kwargs, adapters)
    )[0]
    if kind != "pack" and corrected_rows(memory).any():
        log.warning("Only packs mark corrections. As %s, they will pass for whole episodes.", kind)
    if rerecord or trim or drop is not None:
        check_apart(paths, target)
    count = len(memory.episode_lengths())
    dropped = {*episode_numbers([] if drop is None else drop, count)}
    wanted = [i for i in episode_numbers(episodes, count) if i not in dropped]
    if trim:
        trims = read_trims(trim, memory.episode_lengths().tolist(), wanted)
        memory = GAILMem.of(trimmed(memory, trims))
    returns = memory.episode_returns()
    lengths = memory.episode_lengths()
    if (min_return is not None or max_return is not None) and np.isnan(returns).any():
        raise InputError("Some episodes have no rewards, so select by index or length instead.")
    chosen = [
        i
        for i in wanted
        if _within(returns[i], min_return, max_return)
        and _within(lengths[i], min_length, max_length)
    ]
    if not chosen:
        raise InputError(
            f"No episode matches. Returns run from {returns.min():g} to {returns.max():g}, and "
            f"lengths from {lengths.min()} to {lengths.max()}. Widen the selection."
        )
    if chosen != list(range(len(lengths))):
        memory = memory.select_episodes(chosen)
    if rerecord:
        memory = _rerecorded(memory, named_env(env, env_kwargs, memory.record, adapters), chosen)
    elif mend or env is not None or any(adapters.values()):
        memory = _for_env(memory, named_env(env, env_kwargs, memory.record, adapters), mend)
    if kind == "minari":
        return write_minari(memory, target), memory
    if kind == "csv":
        return create_file(target if is_file else target / "episodes.csv", to_csv(memory)), memory
    return (write_pack(target, memory) if is_file else memory.saveMemtoFile(target)), memory


def check_apart(paths: Demos, target: Path) -> None:
    """Beside their originals, edited episodes would be learned from twice."""
    given: Any = paths if isinstance(paths, list | tuple) else [paths]
    for path in (as_path(x).resolve() for x in given if not isinstance(x, GAILMem)):
        if target.resolve().is_relative_to(path) or (
            path.is_file() and target.resolve() == path.parent
        ):
            raise InputError(f"{target} would mix them with the originals. Choose another --out.")


def _rerecorded(memory: GAILMem, source: EnvSource | None, numbers: list[int]) -> GAILMem:
    if not source:
        raise InputError("--rerecord plays them in the changed game. Give that with --env.")
    kept, left_out = rerecorded(memory, source)
    lines = [f"  episode {numbers[i]}: {why}" for i, why in left_out.items()]
    reasons = "\n".join(lines[:_MOST_NAMED] + ["  and more"] * bool(lines[_MOST_NAMED:]))
    if not len(kept):
        raise InputError(
            f"No episode goes as it did in {source}, so nothing is written:\n{reasons}\n"
            "Where the rules have changed, record new episodes."
        )
    if left_out:
        log.warning("These no longer go as they did, and are left out:\n%s", reasons)
    return kept


def _for_env(memory: GAILMem, source: EnvSource | None, mend: bool) -> GAILMem:
    """Return the episodes in the env's spaces, and naming it."""
    if not source:
        raise InputError("That needs the env, and the data does not name one. Give it with --env.")
    with closing(source.open()) as opened:
        fitted = source.fitted(memory, opened, "The data")
        if mend:
            fitted, done = mended(fitted, opened.spaces, opened.step_limit, source.knowing(opened))
            log.warning("%s", "\n".join(done))
    memory = GAILMem.of(fitted)
    memory.record.env = source.name
    memory.record.env_kwargs = source.kwargs
    memory.record.adapters = source.adapters.adapters()
    return memory


def episode_numbers(selection: str | Sequence[int] | None, count: int) -> list[int]:
    """Read a selection such as "0,3,5-9". Episodes count from 0, and None means all."""
    if selection is None:
        return list(range(count))
    numbers: list[int] = []
    for part in re.split(r"[,\s]+", selection.strip()) if isinstance(selection, str) else selection:
        match = re.fullmatch(r"([0-9]{1,12})(?:-([0-9]{1,12}))?", str(part))
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (1, 0)
        if not first <= last < count:
            raise InputError(
                f"Cannot select episode {part!r}: there are {count}, numbered 0 to {count - 1}. "
                "Write a selection such as 0,3,5-9."
            )
        numbers += range(first, last + 1)
    return numbers


def _within(value: float, low: float | None, high: float | None) -> bool:
    return (low is None or value >= low) and (high is None or value <= high)
