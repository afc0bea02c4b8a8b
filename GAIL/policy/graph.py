"""Builds a policy's ONNX graph. Collecting and export share it, so they cannot drift apart."""

import math
from typing import NamedTuple

import numpy as np

from GAIL.policy import version_2
from GAIL.policy.file import PolicyData
from GAIL.policy.heads.gaussian import Action, GraphContext
from GAIL.policy.onnx_builder import FLOAT, UINT8, Carried, Graph, Node
from GAIL.policy.samplers import NoiseInputs, Sampler
from GAIL.spaces.encoding import ImageLayout


class Inputs(NamedTuple):
    states: Node | None
    images: list[Node]
    """As floats from 0 to 255, in NCHW."""
    carried: Carried
    style: Node | int | None = None
    """Its number, as a tensor or for good. By default, the graph has an input `style`."""


def collecting_graph(policy: PolicyData, plans: bool = True) -> bytes:
    """Build the graph that samples with noise from outside. Zero noise gives the best action.

    Inputs: the observation's arrays; `masks` and Gumbel noise `gumbel` for each discrete choice;
    `normal` noise for each continuous value. Outputs, with a column for each action component:
    `actions` for the env, and `samples` with their `log_probs` in the network's own units.
    Some policies also have `memory_in` and `memory_out`, or `escape`. One that plans takes
    `plan_noise`, and gives its `plans`. One that holds its actions says where it `decided`.
    """
    g = Graph()
    spec = policy.spaces.action
    draw = NoiseInputs(g, spec.choices)
    draw.plans = plans
    action = add_policy(g, policy, "masks", draw)
    samples = [g.op("Cast", index, to=FLOAT) for index in action.indices]
    g.output("samples", g.join([*samples, *filter(None, [action.values])]), ["batch", spec.size])
    g.output("log_probs", g.join(draw.log_probs), ["batch", spec.size])
    if action.decided:
        g.output("decided", action.decided, ["batch", 1])
    if (plan := action.plan) and action.values:
        g.output("plans", plan.step, ["batch", spec.continuous])
        if plan.followed and not plans:
            g.output("followed", plan.followed, ["batch", 1])
    return g.serialize()


def features_graph(policy: PolicyData) -> bytes:
    """Build the encoder alone, with the outputs `features` and, if it carries any, `memory_out`."""
    g = Graph()
    size = policy.encoding.carried_size(policy.spaces)
    inputs = pack_inputs(g, policy, size)
    g.output("features", encode(g, policy, inputs), ["batch", policy.encoder.size])
    if size:
        g.output("memory_out", g.join(inputs.carried.next), ["batch", size])
    return g.serialize()


def add_policy(
    g: Graph, policy: PolicyData, masks_name: str | None, draw: Sampler, style: int | None = None
) -> Action:
    """Add all from a pack's arrays to `actions` and `memory_out`. Return what is meant."""
    spec = policy.spaces.action
    inputs = pack_inputs(g, policy, policy.carried_size)._replace(style=style)
    x = encode(g, policy, inputs)
    draw.temperature = temperature_of(g, policy, x, inputs.carried)
    masks = g.input(masks_name, (spec.choices,)) if masks_name and spec.branches else None
    meant, played = add_head(GraphContext(g, spec, masks, draw, inputs.carried), policy, x)
    g.output("actions", action_rows(g, policy, played), ["batch", spec.size])
    if policy.carried_size:
        g.output("memory_out", g.join(inputs.carried.next), ["batch", policy.carried_size])
    return meant


def add_head(at: GraphContext, policy: PolicyData, x: Node) -> tuple[Action, Action]:
    """Return the action that the policy means, and the one that its hands play."""
    meant = policy.timing.graph(at, lambda own: policy.head.graph(own, policy.weights, x))
    hands = policy.timing.hands
    return meant, hands.graph(at, meant, x, policy.encoder.size) if hands else meant


def action_rows(g: Graph, policy: PolicyData, action: Action) -> Node:
    """Return the actions as a pack holds them."""
    parts = []
    if action.indices:
        parts.append(g.op("Cast", g.join(action.indices), to=FLOAT) + policy.spaces.action.starts)
    if action.values:
        parts.append(in_env_units(g, policy, action.values))
    return g.join(parts)


def pack_inputs(g: Graph, policy: PolicyData, carried_size: int) -> Inputs:
    """Declare inputs named and typed as a pack's arrays, and `memory_in`."""
    spec = policy.spaces.observation
    images = []
    for name, layout in policy.encoder.images.items():
        shape = spec.images[name]
        x = g.op("Cast", g.input(name, shape, UINT8), to=FLOAT)
        if len(shape) == 2:
            x = g.reshape(x, 1, *shape)
        elif not layout.channels_first:
            x = g.op("Transpose", x, perm=[0, 3, 1, 2])
        images.append(x)
    states = g.input("states", (spec.size,)) if spec.size else None
    carried = g.input("memory_in", (carried_size,)) if carried_size else None
    return Inputs(states, images, Carried(carried))


def encode(g: Graph, policy: PolicyData, inputs: Inputs) -> Node:
    """Standardise and stack the frames, and return the encoder's features."""
    encoder = policy.encoder
    scaling = policy.scaling
    frames = policy.encoding.frames
    units = policy.encoding.memory
    before = inputs.carried.take(units) if units else None
    parts = []
    if inputs.states:
        parts.append(encoder.vector(g, scaling.state_mean, scaling.state_gain, inputs.states))
    for i, (image, layout) in enumerate(zip(inputs.images, encoder.images.values(), strict=True)):
        standard = (_shrunk(g, image, layout) - scaling.image_mean[i]) / scaling.image_scale[i]
        parts.append(g.reshape(standard, math.prod(layout.shape)))
    parts, kept = _stacked(g, policy, parts, inputs.carried) if frames > 1 else (parts, [])
    vectors = parts.pop(0) if inputs.states else None
    images = {
        name: g.reshape(stack, frames * layout.shape[2], *layout.shape[:2])
        for stack, (name, layout) in zip(parts, encoder.images.items(), strict=True)
    }

    def recurrence(share_kept: Node, written: Node) -> Node:
        memory = share_kept * before + written
        inputs.carried.put(memory)
        return memory

    style = inputs.style
    if isinstance(style, int):
        style = g.columns(vectors or parts[0], slice(0, 1)) * 0 + style
    elif policy.encoding.styles and not style:
        style = g.input("style", (1,))
    x: Node = encoder.features(g, policy.weights, vectors, images, recurrence, style)
    inputs.carried.put(*kept)
    return x


def temperature_of(g: Graph, policy: PolicyData, x: Node, carried: Carried) -> Node | None:
    if not policy.patience:
        return None
    return version_2.temperature(g, x, policy.encoder.seen_size, policy.patience, carried)


def in_env_units(g: Graph, policy: PolicyData, sample: Node) -> Node:
    """Scale, round and clip continuous values."""
    spec = policy.spaces.action
    scaled = sample * policy.scaling.action_scale + policy.scaling.action_centre
    if spec.whole.any():
        scaled = g.floor(scaled + 0.5) * spec.whole + scaled * ~spec.whole
    return g.op("Min", g.maximum(scaled, np.nan_to_num(spec.low)), np.nan_to_num(spec.high))


def _shrunk(g: Graph, image: Node, layout: ImageLayout) -> Node:
    if layout.factor == 1:
        return image
    side = [layout.factor] * 2
    area = layout.factor**2
    mean = g.op("AveragePool", image, kernel_shape=side, strides=side)
    # The extra half keeps rounding errors from tipping a value that lies on a boundary.
    return g.floor(mean + (area // 2 + 0.5) / area)


def _stacked(
    g: Graph, policy: PolicyData, parts: list[Node], carried: Carried
) -> tuple[list[Node], list[Node]]:
    """Put the earlier frames before each part. At an episode's start, its first one repeats."""
    frames = policy.encoding.frames
    starting = 1 - carried.take(1)
    stacks = []
    kept = [starting * 0 + 1]
    sizes = filter(None, policy.encoding.frame_sizes(policy.spaces))
    for part, size in zip(parts, sizes, strict=True):
        earlier = carried.take((frames - 1) * size) + g.join([part] * (frames - 1)) * starting
        stacks.append(g.join([earlier, part]))
        kept.append(g.columns(stacks[-1], slice(size, frames * size)))
    return stacks, kept
