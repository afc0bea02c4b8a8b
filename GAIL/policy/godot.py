"""The ONNX file that the Godot RL Agents plugin runs. docs/godot.md has its contract."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from GAIL.errors import InputError
from GAIL.policy.file import PolicyData
from GAIL.policy.graph import Inputs, action_rows, encode
from GAIL.policy.heads.gaussian import GraphContext
from GAIL.policy.layers import one_hot
from GAIL.policy.onnx_builder import Carried, Graph
from GAIL.policy.samplers import Sampler
from GAIL.spaces import ActionSpec
from GAIL.spaces.tree import leaves


class Key(NamedTuple):
    """One entry of the controller's `get_action_space()`."""

    discrete: bool
    size: int
    first: int
    """Its first column in an action's row."""

    def __str__(self) -> str:
        return f"{'discrete' if self.discrete else 'continuous'}:{self.size}"


def action_keys(spec: ActionSpec, declared: Sequence[str] = ()) -> list[Key]:
    """Return the keys that the user declared, as in `discrete:3`, or else the space's own."""
    if declared:
        return _declared(spec, declared)
    if spec.starts.any():  # Keys give values such as -1, 0 and 1, which Godot calls continuous.
        return [Key(False, spec.size, 0)]
    firsts = np.cumsum([0, *(leaf.size for leaf in spec.leaves)]).tolist()
    columns = {leaf.path: first for leaf, first in zip(spec.leaves, firsts, strict=False)}
    keys = []
    for leaf in leaves(spec.space):
        first = columns[leaf.path]
        keys += [Key(True, count, first + i) for i, (_, count) in enumerate(leaf.choices())]
        keys += [Key(False, leaf.size, first)] if isinstance(leaf.space, spaces.Box) else []
    return keys


def godot_graph(g: Graph, policy: PolicyData, draw: Sampler, keys: list[Key]) -> bytes:
    _check_carries(policy)
    spec = policy.spaces.action
    carried = Carried(None)
    x = encode(g, policy, Inputs(g.input("obs", (policy.spaces.observation.size,)), [], carried))
    action = policy.head.graph(GraphContext(g, spec, None, draw, carried), policy.weights, x)
    row = action_rows(g, policy, action)
    hybrid = any(key.discrete for key in keys)
    parts = []
    for number, (discrete, size, first) in enumerate(keys, 1):
        values = g.columns(row, slice(first, first + (1 if discrete else size)))
        if discrete:
            # The plugin looks for a value above 0, or above the last key's where that lingers.
            start = float(spec.starts[first]) if first < len(spec.branches) else 0.0
            choice = g.clip(g.floor(values + (0.5 - start)), 0, size - 1)
            parts.append(number * one_hot(g, choice, np.arange(size)))
        else:  # Beside discrete keys, it skips a log std for each value.
            parts += [values, values * 0] if hybrid else [values]
    width = sum(key.size * (2 if hybrid and not key.discrete else 1) for key in keys)
    g.output("output", g.join(parts), ["batch", width])
    g.output("state_outs", g.input("state_ins", ()), ["batch"])
    return g.serialize()


def _declared(spec: ActionSpec, declared: Sequence[str]) -> list[Key]:
    keys = []
    first = 0
    for word in declared:
        if not (found := re.fullmatch(r"(discrete|continuous):([1-9]\d{0,3})", word)):
            raise InputError(
                f"--godot-actions cannot read {word!r}. Write discrete:3 or continuous:2."
            )
        keys.append(Key(found[1] == "discrete", int(found[2]), first))
        first += 1 if keys[-1].discrete else keys[-1].size
    if first != spec.size or len(spec.leaves) > 1:
        raise InputError(
            f"--godot-actions describes {first} values, which do not fit the policy's actions, "
            f"{spec}. List get_action_space()'s keys in order, or leave the flag out."
        )
    for key in keys:
        if key.discrete and key.first < len(spec.branches) and spec.branches[key.first] > key.size:
            raise InputError(
                f"--godot-actions gives {key} for an action with {spec.branches[key.first]} "
                f"choices, in {spec}. List get_action_space()'s keys in order."
            )
    return keys


def _check_carries(policy: PolicyData) -> None:
    spec = policy.spaces.action
    scaling = policy.scaling
    usual = np.abs(scaling.action_centre) + scaling.action_scale / 3  # The mean, and one std.
    beyond = np.where(spec.bounded, np.maximum(-spec.low, spec.high) > 1, usual > 2**0.5)
    if policy.spaces.observation.images:
        cause = "sees images, and the plugin feeds only a list of numbers. Train one on those."
    elif policy.carried_size:
        flags = "--chunk 1" if policy.head.steps_ahead else "no --memory and no --frames"
        cause = f"remembers earlier steps, and the plugin carries nothing. Train one with {flags}."
    elif beyond.any():
        cause = "has actions beyond -1 to 1, which the plugin would clamp. Record them within that."
    else:
        return
    raise InputError(f"Godot RL Agents cannot run this policy: it {cause}")
