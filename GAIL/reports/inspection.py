"""Summarises a dataset, and warns of what will hurt training."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from GAIL.config.adapters import Names
from GAIL.config.reading import ColumnRoles
from GAIL.data.action_kinds import discrete_first
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import corrected_rows
from GAIL.data.fitting import guess_spaces, with_names
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike, named_env, spaces_of
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.evaluation.judge import horizon_of
from GAIL.formats.loading import Demos, load_with_formats
from GAIL.playing.diagnostics import warnings_about
from GAIL.rollouts.evaluating import judge_in
from GAIL.spaces import Spaces
from GAIL.terminal import logger, warnings_kept

log = logger(__name__)


@dataclass(frozen=True)
class Inspection:
    """What `gail inspect --json` prints. A return that is unknown is None."""

    format: str
    steps: int
    episodes: int
    mean_return: float | None
    returns: list[float | None]
    lengths: list[int]
    ends: dict[str, int]
    env: str | None
    expert: str | None
    action_offset: int | None
    observations: str
    actions: str | None
    action_use: list[dict[str, Any]]
    """For each component, the share of each value, or its range, mean and spread."""
    warnings: list[str]
    read_as: list[dict[str, list[str]]]
    """For each layout among the files, which of its names became what."""
    corrections: int
    """How many of the steps are."""
    outcomes: list[dict[str, Any]] | None
    """With an env, what sets the player apart: each `name`, with `player`'s and `random` means."""


def inspect(
    data: Demos,
    env: EnvLike | None = None,
    env_kwargs: dict[str, Any] | None = None,
    action_offset: int | None = None,
    *,
    columns: ColumnRoles | None = None,
    **adapters: Names,
) -> Inspection:
    """Describe demonstrations. With `env`, also check them against it."""
    return examined(data, env, env_kwargs, action_offset, columns, adapters)[0]


def examined(
    data: Demos,
    env: EnvLike | None,
    env_kwargs: dict[str, Any] | None,
    action_offset: int | None,
    columns: ColumnRoles | None,
    adapters: Mapping[str, Any],
) -> tuple[Inspection, GAILMem]:
    with warnings_kept() as warnings:
        stored, formats = load_with_formats(
            data, False, action_offset, columns, lambda: spaces_of(env, env_kwargs, adapters)
        )
        if not stored.memNum:
            raise InputError("The store is empty, so there is nothing to inspect.")
        if env is None and (env_kwargs or any(adapters.values())):
            raise InputError("--env-kwargs, --wrapper and the like need an env. Add --env.")
        source = None if env is None else named_env(env, env_kwargs, stored.record, adapters)
        memory, spaces, limit, source = _against_env(stored, source)
        warnings += warnings_about(memory, spaces, limit, source)
    shown = spaces or guess_spaces(memory)
    guessed = "" if spaces else " (guessed from the data)"
    returns = memory.episode_returns()
    lengths = memory.episode_lengths()
    codes = stored.endings()["ends"].tolist() + [End.CUT] * (not stored.dones[-1])
    has_actions = bool(memory.actions.size)
    found = Inspection(
        format=", ".join(formats),
        steps=len(memory),
        episodes=len(lengths),
        mean_return=None if np.isnan(returns).all() else float(np.nanmean(returns)),
        returns=[None if np.isnan(value) else value for value in returns.tolist()],
        lengths=lengths.tolist(),
        ends={end.name.lower(): codes.count(end) for end in End if end in codes},
        env=memory.record.env,
        expert=memory.record.expert,
        action_offset=memory.record.action_offset,
        observations=f"{shown.observation}{guessed}",
        actions=f"{shown.action}{guessed}" if has_actions else None,
        action_use=_action_use(memory, shown) if has_actions else [],
        warnings=warnings,
        read_as=stored.record.read_as,
        corrections=int(corrected_rows(memory).sum()),
        outcomes=_outcomes(memory, source) if source else None,
    )
    return found, memory


def _against_env(
    memory: GAILMem, source: EnvSource | None
) -> tuple[GAILMem, Spaces | None, int | None, EnvSource | None]:
    """Return the episodes, fitted if they can be, and the spaces, step limit and env that hold."""
    record = memory.record
    if source is None:
        spec = gymnasium.registry.get(record.env or "")
        limit = record.env_kwargs.get("max_episode_steps", spec and spec.max_episode_steps)
        return memory, record.spaces, limit, None
    with closing(source.open()) as opened:
        try:
            fitted = source.fitted(memory, opened, "This data")
        except InputError as error:
            log.warning("Wrong env, or wrong columns. %s", error)
            return memory, record.spaces, None, None
        return GAILMem.of(fitted), opened.spaces, opened.step_limit, source.knowing(opened)


def _outcomes(memory: GAILMem, source: EnvSource) -> list[dict[str, Any]]:
    longest = min(horizon_of(Demonstrations.of(memory)), DEFAULT_MAX_STEPS)
    with closing(source.open(max_steps=longest)) as opened:
        return judge_in(opened, memory).table(with_names(opened.spaces, memory.record))


def _action_use(memory: GAILMem, spaces: Spaces) -> list[dict[str, Any]]:
    spec = spaces.action
    use = []
    actions = discrete_first(memory, spec).actions
    for i, column in enumerate(actions.reshape(len(memory), -1).T):
        entry: dict[str, Any]
        if i < len(spec.branches):
            values = range(spec.starts[i], spec.starts[i] + spec.branches[i])
            entry = {"shares": {str(value): float(np.mean(column == value)) for value in values}}
        else:
            entry = {
                name: float(getattr(np, name)(column)) for name in ("min", "max", "mean", "std")
            }
        use.append(entry)
    return use
