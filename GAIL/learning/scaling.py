"""Chooses the units that the networks work in."""

import math

import numpy as np

from GAIL.arrays import Array
from GAIL.data.demonstrations import Demonstrations
from GAIL.policy.file import PolicyData, Scaling
from GAIL.spaces import ActionSpec, Spaces
from GAIL.spaces.encoding import Encoding, Sensor


def choose_scaling(spaces: Spaces, encoding: Encoding, demos: Demonstrations | None) -> Scaling:
    """Take the units from the demonstrations, or from the spaces where there are none."""
    numeric = spaces.observation.feature_plan()[0]
    mean = np.zeros(len(numeric))
    scale = np.ones(len(numeric))
    if demos and len(numeric):
        mean, scale = _moments(demos.column("states")[:, numeric])
        for sensor in encoding.sensors(spaces).values():
            mean[sensor.columns], scale[sensor.columns] = _shared_units(
                sensor, demos.column("states")
            )
    actions = demos.column("actions") if demos and demos.has_actions else None
    parts = (mean, scale, *_pixel_units(spaces, demos), *_action_units(spaces.action, actions))
    return Scaling(*(part.astype(np.float32) for part in parts))


def follow_states(policy: PolicyData, states: Array, weight: float) -> Scaling:
    """Mix a batch's statistics into the scaling, for a run that has no demonstrations."""
    scaling = policy.scaling
    spaces = policy.spaces
    numeric = spaces.observation.feature_plan()[0]
    if not len(numeric):
        return scaling
    values = states[:, numeric].astype(np.float64)
    mean = (1 - weight) * scaling.state_mean + weight * values.mean(axis=0)
    old = scaling.state_scale**2 + (scaling.state_mean - mean) ** 2
    spread = np.sqrt((1 - weight) * old + weight * np.mean((values - mean) ** 2, axis=0))
    scale = np.where(spread > 1e-6, spread, 1)
    for sensor in policy.encoding.sensors(spaces).values():
        at = sensor.columns
        mean[at] = 0
        new = _shared_units(sensor, states)[1]
        scale[at] = np.sqrt((1 - weight) * scaling.state_scale[at] ** 2 + weight * new**2)
    return scaling._replace(state_mean=mean.astype("f4"), state_scale=scale.astype("f4"))


def _moments(values: Array) -> tuple[Array, Array]:
    mean = values.mean(axis=0, dtype=np.float64)
    spread = values.std(axis=0, dtype=np.float64)
    # A column that is constant for the expert may vary for the learner, so it keeps its units.
    return mean, np.where(spread > 1e-6 * np.maximum(1, np.abs(mean)), spread, 1)


def _shared_units(sensor: Sensor, states: Array) -> tuple[float, Array]:
    """Give every place or entity the same units, in which an empty one is still zeros."""
    values = states[:, sensor.columns].reshape(-1, sensor.shape[-1])
    squares = np.square(values, dtype=np.float64).sum(axis=0)
    size = np.sqrt(squares / max(values.any(axis=1).sum(), 1))
    return 0.0, np.tile(np.where(size > 1e-6, size, 1), math.prod(sensor.shape[:-1]))


def _pixel_units(spaces: Spaces, demos: Demonstrations | None) -> tuple[Array, Array]:
    names = spaces.observation.images
    if demos is None:
        return np.full(len(names), 128), np.full(len(names), 64)
    few = demos.kept[:: len(demos.kept) // 64 + 1]
    samples = [demos.episodes.columns()[name][few] for name in names]
    return np.array([x.mean() for x in samples]), np.array([max(x.std(), 8) for x in samples])


def _action_units(spec: ActionSpec, actions: Array | None) -> tuple[Array, Array]:
    """Map the bounds to -1 and 1, unless there are none, or the expert keeps far from them."""
    bounded = spec.bounded
    low = np.where(bounded, spec.low, -1)
    high = np.where(bounded, spec.high, 1)
    centre = np.clip((low + high) / 2, spec.low, spec.high)
    scale = np.where(high > low, (high - low) / 2, 1)
    if actions is None:
        return centre, scale
    values = actions[:, len(spec.branches) :].astype(np.float64)
    used = 3 * values.std(axis=0)
    own = (used > 1e-6 * scale) & (~bounded | (used < scale / 3))
    return np.where(own | ~bounded, values.mean(axis=0), centre), np.where(own, used, scale)
