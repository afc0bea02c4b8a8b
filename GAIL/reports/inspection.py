"""Summarises a dataset, and warns of what will hurt training."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from GAIL.data.demonstrations import fit, guess_spaces
from GAIL.data.faults import find_faults
from GAIL.data.loading import load_with_formats
from GAIL.data.memory import GAILMem
from GAIL.data.record import End
from GAIL.envs.finding import EnvLike, named_env
from GAIL.errors import InputError
from GAIL.files import PathLike
from GAIL.spaces import Spaces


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


def inspect(
    data: GAILMem | PathLike | Sequence[PathLike],
    env: EnvLike | None = None,
    env_kwargs: dict[str, Any] | None = None,
    action_offset: int | None = None,
) -> Inspection:
    """Describe demonstrations. With `env`, also check them against it."""
    if isinstance(data, GAILMem):
        return describe_demos(data, ["GAILMem"], env, env_kwargs)
    memory, formats = load_with_formats(data, action_offset=action_offset)
    return describe_demos(memory, formats, env, env_kwargs)


def describe_demos(
    memory: GAILMem, formats: list[str], env: EnvLike | None, env_kwargs: dict[str, Any] | None
) -> Inspection:
    if not memory.memNum:
        raise InputError("The store is empty, so there is nothing to inspect.")
    spaces, limit, warnings = _against_env(memory, env, env_kwargs or {})
    if spaces and memory.record.state_names:
        memory = fit(memory, spaces, limit, "This data", "its env")  # For the columns' order.
    if not memory.actions.size:
        warnings.append("There are no actions, so training would match the states alone.")
    warnings += find_faults(memory, spaces, limit).values()
    shown = spaces or guess_spaces(memory)
    guessed = "" if spaces else " (guessed from the data)"
    returns = memory.episode_returns()
    lengths = memory.episode_lengths()
    codes = memory.endings()["ends"].tolist() + [End.CUT] * (not memory.dones[-1])
    has_actions = bool(memory.actions.size)
    return Inspection(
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
    )


def _against_env(
    memory: GAILMem, env: EnvLike | None, kwargs: dict[str, Any]
) -> tuple[Spaces | None, int | None, list[str]]:
    """Return the spaces and the step limit that hold, and any sign of a wrong env."""
    record = memory.record
    if env is None:
        spec = gymnasium.registry.get(record.env or "")
        limit = record.env_kwargs.get("max_episode_steps", spec and spec.max_episode_steps)
        return record.spaces, limit, []
    source = named_env(env, kwargs, record)
    assert source
    with closing(source.open()) as opened:
        try:
            fit(memory, opened.spaces, opened.step_limit, "This data", str(source))
        except InputError as error:
            return record.spaces, None, [f"Wrong env, or wrong columns. {error}"]
        warnings = []
        if record.env and source.name and record.env != source.name:
            warnings.append(
                f"Wrong env? These were recorded in {record.env}, not {source}. The shapes fit, "
                "but what worked there may not work here."
            )
        return opened.spaces, opened.step_limit, warnings


def _action_use(memory: GAILMem, spaces: Spaces) -> list[dict[str, Any]]:
    spec = spaces.action
    use = []
    for i, column in enumerate(memory.actions.reshape(len(memory), -1).T):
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
