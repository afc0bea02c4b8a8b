"""A Unity behavior's sensors and actions as spaces."""

import dataclasses
import itertools
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from GAIL.arrays import Array
from GAIL.spaces import ActionSpec, ObservationSpec, Space, Spaces

_VARIABLE_SIZE = 4  # A DimensionProperty.


def unity_spaces(behavior: Any, sensors: Sequence[Array]) -> Spaces:
    """Describe a BehaviorSpec, given one agent's values for each sensor.

    Unity sets no bounds on continuous actions, and neither does this.
    """
    parts = [
        spaces.Box(0, 255, values.shape, np.uint8)
        if values.dtype == np.uint8
        else spaces.Box(-np.inf, np.inf, values.shape)
        for values in sensors
    ]
    limits = np.full(behavior.action_spec.continuous_size, np.inf, np.float32)
    action = _action_spec(behavior.action_spec.discrete_branches, limits)
    names = tuple(sensor.name for sensor in behavior.observation_specs)
    entities = tuple(
        i
        for i, sensor in enumerate(behavior.observation_specs)
        if len(sensor.shape) == 2 and sensor.dimension_property[0] == _VARIABLE_SIZE
    )
    return Spaces(ObservationSpec(spaces.Tuple(parts)), action, names, entities)


def has_camera(behavior: Spaces) -> bool:
    leaves = enumerate(behavior.observation.leaves)
    return any(len(leaf.shape) == 3 and not behavior.is_grid(i) for i, leaf in leaves)


def with_action_limits(unbounded: Spaces, examples: Sequence[Array]) -> Spaces:
    """Bound continuous actions at Unity's usual 1, or further out where example rows go."""
    spec = unbounded.action
    reach = [np.abs(rows[:, len(spec.branches) :]).max(axis=0) for rows in examples if rows.size]
    limits = np.max([np.ones(spec.continuous), *reach], axis=0).astype(np.float32)
    return dataclasses.replace(unbounded, action=_action_spec(spec.branches, limits))


def side_by_side(left: Spaces, right: Spaces, titles: tuple[str, str]) -> str:
    """List two behaviors' sensors and actions, and mark those that differ."""

    def lines(side: Spaces) -> list[tuple[object, str]]:
        leaves = zip(side.observation.leaves, side.sensors or itertools.repeat(""), strict=False)
        return [(leaf.shape, f"{leaf.shape} {name!s:.40}".strip()) for leaf, name in leaves]

    def actions(side: Spaces) -> tuple[object, str]:
        spec = side.action
        return spec.layout, f"branches {spec.branches}, {spec.continuous} continuous"

    sensors = itertools.zip_longest(lines(left), lines(right), fillvalue=(None, "-"))
    rows = [(f"sensor {i}", *pair) for i, pair in enumerate(sensors)]
    rows.append(("actions", actions(left), actions(right)))
    width = max(len(titles[0]), *(len(ours[1]) for _, ours, _ in rows)) + 3
    table = [f"  {'':<10}{titles[0]:<{width}}{titles[1]}"]
    for label, ours, theirs in rows:
        mark = "" if ours[0] == theirs[0] else "   <- differs"
        table.append(f"  {label:<10}{ours[1]:<{width}}{theirs[1]}{mark}")
    return "\n".join(table)


def _action_spec(branches: Sequence[int], limits: Array) -> ActionSpec:
    parts: OrderedDict[str, Space] = OrderedDict()
    if len(branches):
        parts["discrete"] = spaces.MultiDiscrete(list(branches))
    if len(limits):
        parts["continuous"] = spaces.Box(-limits, limits)
    return ActionSpec(spaces.Dict(parts))
