"""Chooses the units that the networks work in."""

import dataclasses
import math
from collections.abc import Sequence

import numpy as np

from GAIL.arrays import Array
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.normalisation import standard_units
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.policy.file import PolicyData, Scaling
from GAIL.spaces import ActionSpec, Spaces
from GAIL.spaces.encoding import Encoding, Sensor


def choose_scaling(spaces: Spaces, encoding: Encoding, demos: Demonstrations | None) -> Scaling:
    """Take the units from the demonstrations, or from the spaces where there are none."""
    numeric = spaces.observation.feature_plan()[0]
    mean = np.zeros(len(numeric))
    scale = np.ones(len(numeric))
    if demos and len(numeric):
        numbers = demos.column("states")[:, numeric]
        mean, scale = standard_units(numbers)
        for sensor in encoding.sensors(spaces).values():
            at = sensor.columns
            mean[at], scale[at] = _shared_units(sensor, numbers, padded=not encoding.objects)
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
    scale = np.sqrt((1 - weight) * old + weight * np.mean((values - mean) ** 2, axis=0))
    for sensor in policy.encoding.sensors(spaces).values():
        at = sensor.columns
        mean[at] = 0
        new = _shared_units(sensor, values, padded=True)[1]
        scale[at] = np.sqrt((1 - weight) * scaling.state_scale[at] ** 2 + weight * new**2)
    return scaling._replace(state_mean=mean.astype("f4"), state_scale=scale.astype("f4"))


def widened(policy: PolicyData, demos: Demonstrations) -> Scaling:
    """Bring in the columns that the policy left out, and that vary in these demonstrations."""
    scaling = policy.scaling
    new = choose_scaling(policy.spaces, policy.encoding, demos).state_scale
    return scaling._replace(state_scale=np.where(scaling.state_scale > 0, scaling.state_scale, new))


def with_constants(policy: PolicyData, random: Sequence[EpisodeSummary]) -> PolicyData:
    """Bring in the values that never changed in the demonstrations, for a reward to teach.

    Their units are those of random play, if it changes them. Their weights start at 0.
    """
    scaling = policy.scaling
    if not (constant := scaling.state_scale == 0).any():
        return policy
    values = [scaling.state_mean[None], *(x.values[:, : len(constant)] for x in random)]
    scale = standard_units(np.concatenate(values))[1]
    scale = np.where(scale > 0, scale, np.maximum(np.abs(scaling.state_mean), 1))
    scaling = scaling._replace(
        state_scale=np.where(constant, scale, scaling.state_scale).astype("f4")
    )
    first_layer = policy.weights["w0"].copy()
    columns = policy.encoder.plain_inputs
    first_layer[: len(columns)][np.isin(columns, np.flatnonzero(constant))] = 0
    return dataclasses.replace(
        policy, scaling=scaling, weights=policy.weights | {"w0": first_layer}
    )


def _shared_units(sensor: Sensor, numbers: Array, padded: bool) -> tuple[Array, Array]:
    """Give every place or object the same units. Where some are `padded`, those stay zeros."""
    values = numbers[:, sensor.columns].reshape(-1, sensor.shape[-1])
    mean, scale = standard_units(values)
    if padded:
        squares = np.square(values, dtype=np.float64).sum(axis=0)
        mean = np.zeros_like(mean)
        scale = np.sqrt(squares / max(values.any(axis=1).sum(), 1))
    places = math.prod(sensor.shape[:-1])
    return np.tile(mean, places), np.tile(scale, places)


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
