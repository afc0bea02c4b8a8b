"""Fits stored episodes to an env's spaces."""

import dataclasses
import math

import numpy as np
from gymnasium import spaces as gym_spaces

from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.data.action_kinds import are_choices, discrete_first, space_of
from GAIL.data.episodes import Episodes
from GAIL.data.joining import in_order
from GAIL.data.record import End, Record, is_observation
from GAIL.errors import InputError
from GAIL.spaces import Space, Spaces
from GAIL.spaces.fitting import check_rows_fit
from GAIL.spaces.ignored_keys import keys_of
from GAIL.spaces.observations import is_image
from GAIL.terminal import logger

log = logger(__name__)


def fit(
    memory: Episodes, spaces: Spaces, step_limit: int | None, source: str, env: str
) -> Episodes:
    """Return the episodes in the spaces' shapes and types, each with a known kind of end."""
    if not len(memory):
        raise InputError(f"{source} has no rows. Record some episodes with: gail record")
    memory = _from_one_hot(memory, spaces, source)
    if spaces.ignored:
        memory = _narrowed(memory, spaces, source)
    shapes = {name: column.shape[1:] for name, column in memory.observations().items()}
    shapes["actions"] = memory.actions.shape[1:]
    check_rows_fit(shapes, memory.record.spaces, spaces, source, env, memory.record.env)
    rows, endings, record = in_order(discrete_first(memory.closed(), spaces.action), spaces).parts()
    rows = rows | _as_observations(rows, spaces, source)
    finals = _as_observations(under_prefix("final_", endings), spaces, source)
    rows["actions"] = rows["actions"].reshape(len(memory), -1).astype(np.float32, copy=False)
    if rows["actions"].size:
        _check_choices(rows, spaces, source)
    full_length = memory.episode_lengths() >= (step_limit or math.inf)
    guessed = np.where(full_length, End.TIMEOUT, End.TERMINATED)
    ends = np.where(endings["ends"] == End.UNKNOWN, guessed, endings["ends"]).astype(np.int8)
    endings = endings | with_prefix("final_", finals) | {"ends": ends}
    return Episodes(rows, endings, dataclasses.replace(record, spaces=spaces))


def _from_one_hot(memory: Episodes, spaces: Spaces, source: str) -> Episodes:
    spec = spaces.action
    actions = memory.actions
    if memory.record.spaces or spec.continuous or spec.choices == spec.size:
        return memory
    if actions.shape[1:] != (spec.choices,) or not np.isin(actions, (0, 1)).all():
        return memory
    branches = [actions[:, at] for at in spec.branch_columns()]
    if any((branch.sum(axis=1) != 1).any() for branch in branches):
        return memory
    log.warning("%s: the actions are one-hot, and are read as the choices of %s.", source, spec)
    rows, endings, record = memory.parts()
    chosen = np.column_stack([branch.argmax(axis=1) for branch in branches]) + spec.starts
    rows |= {"actions": chosen, "actorProbs": np.ones(chosen.shape, np.float32)}
    return Episodes(rows, endings, dataclasses.replace(record, action_names=None))


def alike_in_keys(memories: list[Episodes]) -> list[Episodes]:
    """Take the keys that some episodes were recorded without out of the others too."""
    ignored = dict.fromkeys(key for x in memories for key in x.record.adapters.get("ignore", []))
    alike = []
    for memory in memories:
        if ignored and (spaces := memory.record.spaces):
            whole = spaces.observation.space
            if keys := [key for key, _ in keys_of(whole) if key in ignored]:
                memory = _narrowed(memory, Spaces.of(whole, spaces.action.space, keys), "The data")
        alike.append(memory)
    return alike


def _narrowed(memory: Episodes, spaces: Spaces, source: str) -> Episodes:
    """Take the ignored keys out of episodes that have them."""
    assert spaces.whole is not None
    whole = Spaces.of(spaces.whole, spaces.action.space)
    stored = memory.record.spaces
    in_parts = stored and len(stored.observation.leaves) > 1
    have = stored if stored and in_parts else whole
    sizes = {name: math.prod(shape) for name, shape in have.observation.shapes.items()}
    if sizes != {name: column[0].size for name, column in memory.observations().items()}:
        return memory
    if not all(leaf in have.observation.layout for leaf in spaces.observation.layout):
        return memory
    rows, endings, record = in_order(memory, have).parts()
    seen, finals = (
        spaces.observation.from_tree(have.observation.to_tree(_as_observations(part, have, source)))
        for part in (rows, under_prefix("final_", endings))
    )
    rows = {name: column for name, column in rows.items() if not is_observation(name)} | seen
    endings = {k: x for k, x in endings.items() if not is_observation(k.removeprefix("final_"))}
    narrow = dataclasses.replace(stored or spaces, observation=spaces.observation)
    adapters = record.adapters | {
        "ignore": list(dict.fromkeys([*record.adapters.get("ignore", []), *spaces.ignored]))
    }
    record = dataclasses.replace(record, spaces=narrow, adapters=adapters)
    return Episodes(rows, endings | with_prefix("final_", finals), record)


def guess_spaces(memory: Episodes) -> Spaces:
    """Return the recorded spaces, or else the simplest that hold the rows."""
    if memory.record.spaces:
        return memory.record.spaces
    spaces = _simplest(memory)
    return with_names(spaces, discrete_first(memory, spaces.action).record)


def with_names(spaces: Spaces, record: Record) -> Spaces:
    """Add what a table called its columns. They must be in the spaces' order."""
    names = {"state": record.state_names, "action": record.action_names}
    sizes = {"state": spaces.observation.size, "action": spaces.action.size}
    fitting = {role: x for role, x in names.items() if x and len(x) == sizes[role]}
    return dataclasses.replace(spaces, names=spaces.names | fitting)


def _simplest(memory: Episodes) -> Spaces:
    parts: dict[str, Space] = {
        name: gym_spaces.Box(0, 255, column.shape[1:], np.uint8)
        if is_image(column.shape[1:], column.dtype)
        else gym_spaces.Box(-np.inf, np.inf, column.shape[1:])
        for name, column in memory.observations().items()
        if column.size
    }
    observation = gym_spaces.Dict(parts) if len(parts) != 1 else parts["states"]
    if memory.record.action_kinds:
        return Spaces.of(observation, space_of(memory.record.action_kinds))
    actions = memory.actions.reshape(len(memory), -1)
    if not actions.size or not all(map(are_choices, actions.T)):
        width = max(actions.shape[1], 1)
        return Spaces.of(observation, gym_spaces.Box(-np.inf, np.inf, (width,)))
    start = np.minimum(actions.min(axis=0), 0).astype(np.int64)
    count = np.maximum(actions.max(axis=0).astype(np.int64) - start + 1, 2)
    if len(count) == 1:
        return Spaces.of(observation, gym_spaces.Discrete(count[0], start=start[0]))
    return Spaces.of(observation, gym_spaces.MultiDiscrete(count, start=start))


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
    spec = spaces.action
    actions = rows["actions"]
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
