"""The plugin's spaces, observations and actions, in its Godot 3 and Godot 4 forms."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces as gym_spaces

from GAIL.arrays import Array, Columns
from GAIL.errors import InputError, RunError
from GAIL.spaces import ActionSpec, Space, Spaces

Described = dict[str, dict[str, Any]]


def for_each_agent(info: dict[str, Any], key: str) -> list[Described]:
    """Godot 3 describes only its first agent."""
    return info[key] if isinstance(info[key], list) else [info[key]] * int(info["n_agents"])


def is_camera(key: str) -> bool:
    return "2d" in key


def observation_space(described: Described) -> Space:
    """The usual lone `obs` is a plain Box, as the plugin's recordings and models have it."""
    parts = {key: _observed(key, part) for key, part in described.items()}
    return parts["obs"] if parts.keys() == {"obs"} else gym_spaces.Dict(list(parts.items()))


def action_space(described: Described) -> Space:
    """The keys keep their declared order, which recordings and models go by."""
    parts: list[tuple[str, Space]] = []
    for key, part in described.items():
        kind, size = part["action_type"], int(part["size"])
        if kind not in ("discrete", "continuous"):
            raise InputError(f"The action {key!r} is {kind!r}. Make it discrete or continuous.")
        box = gym_spaces.Box(-1, 1, (size,), np.float32)
        parts.append((key, gym_spaces.Discrete(size) if kind == "discrete" else box))
    return gym_spaces.Dict(parts)


def observations(spaces: Spaces, sent: list[dict[str, Any]]) -> Columns:
    spec = spaces.observation
    batch = spec.empty(len(sent))
    for leaf, (name, columns) in zip(spec.leaves, spec.places, strict=True):
        key = str(leaf.path[0]) if leaf.path else "obs"
        values = [agent[key] for agent in sent]
        if name not in spec.images:
            batch[name][:, columns] = np.array(values, np.float32).reshape(len(sent), leaf.size)
        elif None in values:
            raise RunError(
                f"The camera {key!r} gave no picture, as the engine draws none. Run a build that "
                f"can, on a display, or leave the camera out with --ignore {key}."
            )
        else:
            pixels = np.frombuffer(bytes.fromhex("".join(values)), np.uint8)
            batch[name][:] = pixels.reshape(batch[name].shape)
    return batch


def actions(spec: ActionSpec, rows: Array) -> list[dict[str, Any]]:
    tree = spec.to_tree(rows)
    # Fewer digits are quicker to write and to read.
    columns = (x.astype(float).round(6) if x.ndim > 1 else x for x in tree.values())
    each = zip(*(column.tolist() for column in columns), strict=True)
    return [dict(zip(tree, values, strict=True)) for values in each]


def _observed(key: str, part: dict[str, Any]) -> Space:
    if part["space"] == "discrete":
        return gym_spaces.Discrete(int(part["size"]))
    shape = [int(side) for side in part["size"]]
    if not is_camera(key):  # The plugin declares bounds of -1 and 1, and nothing keeps to them.
        return gym_spaces.Box(-np.inf, np.inf, (math.prod(shape),), np.float32)
    # Godot 4 declares channels, height, width, and Godot 3 the reverse. Pixels come interleaved.
    height, width, channels = (*shape[1:], shape[0]) if shape[0] <= 4 else (*shape[1::-1], shape[2])
    return gym_spaces.Box(0, 255, (height, width, channels), np.uint8)
