"""Writes a policy as an ONNX file, plain, or to Unity's or Godot's contract."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from GAIL.errors import InputError
from GAIL.files import PathLike, replace_file
from GAIL.policy.acting import load_policy
from GAIL.policy.file import PolicyData
from GAIL.policy.godot import action_keys, godot_graph
from GAIL.policy.graph import Inputs, add_head, add_policy, encode, in_env_units, temperature_of
from GAIL.policy.heads.gaussian import GraphContext
from GAIL.policy.onnx_builder import INT64, Carried, Graph, with_column_names
from GAIL.policy.samplers import Hashing, Sampler, Sampling

UNITY_MODEL_VERSION = 3


def export(
    run: PathLike,
    onnx: PathLike,
    unity: bool = False,
    masks: bool = False,
    *,
    godot: bool = False,
    godot_actions: Sequence[str] = (),
    deterministic: bool | None = None,
    style: str | None = None,
    skill: float = 1.0,
) -> Path:
    """Write the run's policy to the file `onnx`. `masks` gives a plain file an input for them.

    The file plays as the run judged it, unless `deterministic` asks for greedy or sampled play.
    `godot_actions` are the keys of the controller's action space, as in ["discrete:3"].
    A policy with styles gets an input for their number, unless `style` fixes one.
    """
    path = Path(onnx)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path} would be replaced by an ONNX model. End its name in .onnx.")
    if (godot or godot_actions) and (unity or masks or not godot):
        raise InputError(
            "--godot goes with neither --unity nor --masks, and --godot-actions needs it."
        )
    loaded = load_policy(run, deterministic)
    policy = dataclasses.replace(loaded.data, sampled=not loaded.deterministic).at_skill(skill)
    number = None if style is None else policy.style_number(style)
    if godot and (skill < 1 or (policy.encoding.styles and style is None)):
        raise InputError(
            "Godot's plugin feeds only the observation, and keeps nothing between steps. So give "
            "no --skill, and for a policy with styles, fix one with --style."
        )
    if godot:
        g = Graph()
        keys = action_keys(policy.spaces.action, godot_actions)
        model = godot_graph(g, policy, _own_play(g, policy), keys, number)
    elif unity:
        model = unity_graph(policy, number)
    else:
        model = plain_graph(policy, masks or policy.needs_masks, number)
    if names := policy.spaces.names:
        model = with_column_names(model, names)
    replace_file(path, lambda file: file.write(model))
    return path


def plain_graph(policy: PolicyData, masked: bool, style: int | None = None) -> bytes:
    """A pack's observation arrays in, and `actions` rows out."""
    g = Graph()
    add_policy(g, policy, "action_masks" if masked else None, _own_play(g, policy), style)
    return g.serialize()


def unity_graph(policy: PolicyData, style: int | None = None) -> bytes:
    """The tensors that Unity's inference engine asks for. docs/unity.md lists them."""
    g = Graph(for_unity=True)
    spec = policy.spaces.action
    # Unity reads one of two sets of outputs, so the head carries a plan for each.
    size = policy.carried_size + policy.head.carried_size(spec, policy.weights)
    size += policy.timing.carried_size(spec)
    inputs = _sensor_inputs(g, policy, size)
    sensor = f"obs_{len(policy.spaces.observation.leaves)}"
    chosen = g.input(sensor, (1,)) if policy.encoding.styles and style is None else style
    x = encode(g, policy, inputs._replace(style=chosen))
    temperature = temperature_of(g, policy, x, inputs.carried)
    masks = g.input("action_masks", (spec.choices,)) if spec.branches else None
    g.output("version_number", [float(UNITY_MODEL_VERSION)], [1])
    g.output("memory_size", [float(size)], [1])
    for prefix, draw in (("", _own_play(g, policy)), ("deterministic_", Hashing(g))):
        draw.temperature = temperature
        action = add_head(GraphContext(g, spec, masks, draw, inputs.carried), policy, x)[1]
        if action.values:
            values = in_env_units(g, policy, action.values)
            g.output(f"{prefix}continuous_actions", values, ["batch", spec.continuous])
        if action.indices:
            indices = g.join(action.indices)
            g.output(f"{prefix}discrete_actions", indices, ["batch", len(spec.branches)], INT64)
    if size:
        g.output(
            "recurrent_out", g.reshape(g.join(inputs.carried.next), 1, size), ["batch", 1, size]
        )
    if spec.continuous:
        g.output("continuous_action_output_shape", [float(spec.continuous)], [1])
    if spec.branches:
        sizes = np.array([spec.branches], float)
        g.output("discrete_action_output_shape", sizes, list(sizes.shape))
    return g.serialize()


def _own_play(g: Graph, policy: PolicyData) -> Sampler:
    return Sampling(g) if policy.sampled else Sampler(g)


def _sensor_inputs(g: Graph, policy: PolicyData, size: int) -> Inputs:
    """Declare `obs_0`, `obs_1` and so on. Unity feeds whatever has three axes as NCHW."""
    spec = policy.spaces.observation
    vectors = []
    images = []
    layouts = policy.encoding.images(policy.spaces)
    for i, (leaf, (place, _)) in enumerate(zip(spec.leaves, spec.places, strict=True)):
        shape = leaf.shape
        if place in layouts:
            stored_first = layouts[place].channels_first
            # A square grid with more channels than rows only looks as if they came first.
            first = stored_first and shape[0] != shape[1]
            image = g.input(f"obs_{i}", shape if first else (*(shape[2:] or [1]), *shape[:2])) * 255
            images.append(
                g.op("Transpose", image, perm=[0, 2, 3, 1]) if stored_first > first else image
            )
            continue
        if len(shape) == 3:
            sensor = g.input(f"obs_{i}", (shape[2], *shape[:2]))
            sensor = g.op("Transpose", sensor, perm=[0, 2, 3, 1])
        else:
            sensor = g.input(f"obs_{i}", shape or (1,))
        if leaf.size:
            vectors.append(g.reshape(sensor, leaf.size) if len(shape) > 1 else sensor)
    carried = g.reshape(g.input("recurrent_in", (1, size)), size) if size else None
    return Inputs(g.join(vectors) if vectors else None, images, Carried(carried))
