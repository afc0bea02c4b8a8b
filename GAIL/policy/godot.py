"""The ONNX file that the Godot RL Agents plugin runs. docs/godot.md has its contract."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from GAIL.data.action_kinds import read_kinds
from GAIL.errors import InputError
from GAIL.policy.file import PolicyData
from GAIL.policy.graph import Inputs, action_rows, encode
from GAIL.policy.heads.gaussian import GraphContext
from GAIL.policy.layers import one_hot
from GAIL.policy.onnx_builder import Carried, Graph
from GAIL.policy.samplers import Sampler
from GAIL.spaces import ActionSpec
from GAIL.spaces.tree import leaves

_SURE = 40


class Key(NamedTuple):
    """One entry of the controller's `get_action_space()`."""

    discrete: bool
    size: int
    columns: tuple[int, ...]
    """Its places in an action's row."""

    def __str__(self) -> str:
        return f"{'discrete' if self.discrete else 'continuous'}:{self.size}"


def action_keys(spec: ActionSpec, declared: Sequence[str] = ()) -> list[Key]:
    """Return the keys that the user declared, as in `discrete:3`, or else the space's own."""
    if declared:
        return _declared(spec, declared)
    order = _declared_order(spec)
    if spec.starts.any():  # Keys give values such as -1, 0 and 1, which Godot calls continuous.
        return [Key(False, spec.size, tuple(order))]
    kinds = []
    for leaf in leaves(spec.space):
        kinds += [(True, count) for _, count in leaf.choices()] or [(False, leaf.size)]
    return _keys(kinds, order)


def godot_graph(
    g: Graph, policy: PolicyData, draw: Sampler, keys: list[Key], style: int | None = None
) -> bytes:
    """The plugin keeps nothing between steps, so this decides and plans anew at each."""
    _check_carries(policy)
    spec = policy.spaces.action
    states = g.input("obs", (policy.spaces.observation.size,))
    x = encode(g, policy, Inputs(states, [], Carried(None), style))
    planned = policy.head.carried_size(spec, policy.weights)
    carried = Carried(g.columns(x, slice(0, 1)) @ np.zeros((1, planned)) if planned else None)
    action = policy.head.graph(GraphContext(g, spec, None, draw, carried), policy.weights, x)
    row = action_rows(g, policy, action)
    hybrid = any(key.discrete for key in keys)
    parts = []
    for number, (discrete, size, columns) in enumerate(keys, 1):
        values = g.pick(row, np.array(columns))
        first = columns[0]
        if discrete:
            # The plugin looks for a value above 0, or above the last key's where that lingers.
            # It may also sample their softmax, so the chosen one lies far above the rest.
            start = float(spec.starts[first]) if first < len(spec.branches) else 0.0
            choice = g.clip(g.floor(values + (0.5 - start)), 0, size - 1)
            parts.append((_SURE + number) * one_hot(g, choice, np.arange(size)))
        else:  # Beside discrete keys, it skips a log std for each value.
            parts += [values, values * 0] if hybrid else [values]
    width = sum(key.size * (2 if hybrid and not key.discrete else 1) for key in keys)
    g.output("output", g.join(parts), ["batch", width])
    g.output("state_outs", g.input("state_ins", ()), ["batch"])
    return g.serialize()


def _declared(spec: ActionSpec, declared: Sequence[str]) -> list[Key]:
    kinds = read_kinds(declared, "--godot-actions")
    if (width := sum(1 if discrete else size for discrete, size in kinds)) != spec.size:
        raise InputError(
            f"--godot-actions describes {width} values, which do not fit the policy's actions, "
            f"{spec}. List get_action_space()'s keys in order, or leave the flag out."
        )
    keys = _keys(kinds, _declared_order(spec))
    for key in (key for key in keys if key.discrete):
        if key.columns[0] >= len(spec.branches):
            raise InputError(
                f"--godot-actions gives {key} for an action that was learned as continuous, so it "
                "would play choices between the player's. Train again, with --columns "
                f"kinds={','.join(map(str, keys))}"
            )
        if (count := spec.branches[key.columns[0]]) > key.size:
            raise InputError(
                f"--godot-actions gives {key} for an action with {count} choices, in {spec}. "
                "List get_action_space()'s keys in order."
            )
    return keys


def _declared_order(spec: ActionSpec) -> list[int]:
    """Return a row's columns in the order of the space's keys. A row has the discrete first."""
    ends = np.cumsum([leaf.size for leaf in spec.leaves]).tolist()
    places = {x.path: range(end - x.size, end) for x, end in zip(spec.leaves, ends, strict=True)}
    return [column for leaf in leaves(spec.space) for column in places[leaf.path]]


def _keys(kinds: list[tuple[bool, int]], order: list[int]) -> list[Key]:
    columns = iter(order)
    return [
        Key(discrete, size, tuple(itertools.islice(columns, 1 if discrete else size)))
        for discrete, size in kinds
    ]


def _check_carries(policy: PolicyData) -> None:
    spec = policy.spaces.action
    scaling = policy.scaling
    usual = np.abs(scaling.action_centre) + scaling.action_scale / 3  # The mean, and one std.
    beyond = np.where(spec.bounded, np.maximum(-spec.low, spec.high) > 1, usual > 2**0.5)
    if policy.spaces.observation.images:
        cause = "sees images, and the plugin feeds only a list of numbers. Train one on those."
    elif policy.encoding.carried_size(policy.spaces) or policy.patience:
        cause = (
            "remembers earlier steps, and the plugin carries nothing. Train one with no --memory "
            "and no --frames."
        )
    elif policy.needs_masks:
        cause = "relies on action masks, and the plugin has none. Train one in a game without them."
    elif beyond.any():
        cause = "has actions beyond -1 to 1, which the plugin would clamp. Record them within that."
    else:
        return
    raise InputError(f"Godot RL Agents cannot run this policy: it {cause}")
