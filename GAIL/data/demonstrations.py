"""Fits stored episodes to an env's spaces, and selects the rows to learn from."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces as gym_spaces

from GAIL.arrays import Array, Columns, take, under_prefix, with_prefix
from GAIL.data.column_order import in_order
from GAIL.data.joining import closed
from GAIL.data.memory import GAILMem
from GAIL.data.pack import Pack
from GAIL.data.record import End, unknown_endings
from GAIL.errors import InputError
from GAIL.spaces import Space, Spaces
from GAIL.spaces.observations import is_image
from GAIL.spaces.unity import side_by_side


@dataclass(frozen=True)
class Demonstrations:
    """What a learner may know of the expert. The rewards are blanked."""

    rows: GAILMem
    termination_rate: float
    """The share of the expert's steps that ended an episode for good, before subsampling."""
    observations: Columns
    """Those of every step, kept or not, which stacked frames need."""
    kept: Array
    firsts: Array
    """For each of `rows`, its place in `observations`, and that of its episode's first step."""

    @classmethod
    def of(cls, episodes: GAILMem, subsample: int = 1) -> "Demonstrations":
        """Keep every `subsample`-th row of each episode that `fit` returned."""
        parts = [np.arange(rows.start, rows.stop, subsample) for rows in episodes.episode_slices()]
        kept = np.concatenate(parts)
        rows = take(episodes.columns(), kept if subsample > 1 else slice(None))
        rows["rewards"] = np.zeros_like(rows["rewards"])
        rows["dones"] = np.zeros_like(rows["dones"])
        if episodes.record.spaces and rows["actions"].size:
            rows["actions"] = episodes.record.spaces.action.clip(rows["actions"])
        return cls(
            GAILMem.from_pack(Pack(rows, unknown_endings(rows, 0), episodes.record)),
            termination_rate(episodes),
            episodes.observations(),
            kept,
            np.repeat([part[0] for part in parts], [len(part) for part in parts]),
        )

    @property
    def has_actions(self) -> bool:
        return bool(self.rows.actions.size)


def termination_rate(memory: GAILMem) -> float:
    return float(np.sum(memory.endings()["ends"] == End.TERMINATED) / len(memory))


def fit(memory: GAILMem, spaces: Spaces, step_limit: int | None, source: str, env: str) -> GAILMem:
    """Return the episodes in the spaces' shapes and types, each with a known kind of end."""
    if not memory.memNum:
        raise InputError(f"{source} has no rows. Record some episodes with: gail record")
    _check_shapes(memory, spaces, source, env)
    rows, endings, record = in_order(closed(memory.pack()), spaces)
    rows = rows | _as_observations(rows, spaces, source)
    finals = _as_observations(under_prefix("final_", endings), spaces, source)
    rows["actions"] = rows["actions"].reshape(len(memory), -1).astype(np.float32, copy=False)
    if rows["actions"].size:
        _check_choices(rows, spaces, source)
    full_length = memory.episode_lengths() >= (step_limit or math.inf)
    guessed = np.where(full_length, End.TIMEOUT, End.TERMINATED)
    ends = np.where(endings["ends"] == End.UNKNOWN, guessed, endings["ends"]).astype(np.int8)
    endings = endings | with_prefix("final_", finals) | {"ends": ends}
    return GAILMem.from_pack(Pack(rows, endings, dataclasses.replace(record, spaces=spaces)))


def guess_spaces(memory: GAILMem) -> Spaces:
    """Return the recorded spaces, or else the simplest that hold the rows."""
    if memory.record.spaces:
        return memory.record.spaces
    parts: dict[str, Space] = {
        name: gym_spaces.Box(0, 255, column.shape[1:], np.uint8)
        if is_image(column.shape[1:], column.dtype)
        else gym_spaces.Box(-np.inf, np.inf, column.shape[1:])
        for name, column in memory.observations().items()
        if column.size
    }
    observation = gym_spaces.Dict(parts) if len(parts) != 1 else parts["states"]
    actions = memory.actions.reshape(len(memory), -1)
    if not actions.size or (actions != np.rint(actions)).any() or np.ptp(actions) > 1000:
        width = max(actions.shape[1], 1)
        return Spaces.of(observation, gym_spaces.Box(-np.inf, np.inf, (width,)))
    start = np.minimum(actions.min(axis=0), 0).astype(np.int64)
    count = np.maximum(actions.max(axis=0).astype(np.int64) - start + 1, 2)
    if len(count) == 1:
        return Spaces.of(observation, gym_spaces.Discrete(count[0], start=start[0]))
    return Spaces.of(observation, gym_spaces.MultiDiscrete(count, start=start))


def _check_shapes(memory: GAILMem, spaces: Spaces, source: str, env: str) -> None:
    have = {name: column.shape[1:] for name, column in memory.observations().items()}
    want, action = spaces.observation.shapes, memory.actions.shape[1:]
    recorded = memory.record.spaces
    fits = (
        have.keys() == want.keys()
        and all(
            have[name] == shape if len(shape) > 1 else math.prod(have[name]) == shape[0]
            for name, shape in want.items()
        )
        and math.prod(action) in (0, spaces.action.size)
    )
    if fits and not (recorded and _conflict(recorded, spaces)):
        return
    if recorded and recorded.sensors is not None and spaces.sensors is not None:
        raise InputError(
            f"{source} does not fit {env}.\n"
            f"{side_by_side(recorded, spaces, ('the demonstrations', 'the scene'))}\n"
            "Record them again in this version of the scene."
        )

    def shapes(observations: dict[str, tuple[int, ...]], actions: tuple[int, ...]) -> str:
        return ", ".join(f"{k} {v}" for k, v in (observations | {"actions": actions}).items())

    origin = f" It was recorded in {memory.record.env}." if memory.record.env else ""
    if not recorded and len(names := spaces.observation.column_names()) <= 20:
        origin = f" If it is the right one, the states need these columns: {', '.join(names)}."
    raise InputError(
        f"{source} does not fit {env}.\n"
        f"  the demonstrations: {shapes(have, action)}{f'; {recorded}' if recorded else ''}\n"
        f"  the env:            {shapes(want, (spaces.action.size,))}; {spaces}\n"
        f"Give the env that they were recorded in, with the same wrappers.{origin}"
    )


def _conflict(recorded: Spaces, wanted: Spaces) -> bool:
    """Equal widths can hide another key order or kind of action. Flattening is harmless."""
    ours, theirs = recorded.observation.layout, wanted.observation.layout
    in_parts = min(len(ours), len(theirs)) > 1 or None not in (recorded.sensors, wanted.sensors)
    reordered = in_parts and ours != theirs
    return reordered or recorded.action.layout != wanted.action.layout


def _as_observations(columns: Columns, spaces: Spaces, source: str) -> Columns:
    observations = {}
    for name, shape in spaces.observation.shapes.items():
        column = columns[name].reshape(len(columns[name]), *shape)
        kind = np.uint8 if name in spaces.observation.images else np.float32
        with np.errstate(over="ignore", invalid="ignore"):
            converted = column.astype(kind, copy=False)
        whole = np.isfinite(converted) if kind is np.float32 else converted == column
        if converted is not column and not whole.all():
            raise InputError(
                f"{source}: {name!r} has values that {np.dtype(kind)} cannot hold. "
                "Save the observations as the env returns them."
            )
        observations[name] = converted
    return observations


def _check_choices(rows: Columns, spaces: Spaces, source: str) -> None:
    spec, actions = spaces.action, rows["actions"]
    if (wrong := np.flatnonzero(spec.invalid_choices(actions))).size:
        raise InputError(
            f"{source}: row {wrong[0]} has the action {actions[wrong[0]].tolist()}, which is not "
            f"in {spec}. Save the actions as the env received them, counted from "
            f"{spec.starts.min()}, or give the env that it was recorded in."
        )
    masks: Array | None = rows.get("action_masks")
    if masks is None:
        return
    if masks.shape[1:] != (spec.choices,):
        raise InputError(
            f"{source}: 'action_masks' has shape {masks.shape}, but {spec} has {spec.choices} "
            "choices. Save one column for each."
        )
    # What the expert did was possible, whatever the mask said.
    offsets = np.array([at.start for at in spec.branch_columns()], np.int64)
    rows["action_masks"] = masks = masks.astype(bool)
    np.put_along_axis(masks, spec.indices(actions).astype(np.int64) + offsets, True, axis=1)
