"""Builds a policy's ONNX graph. Collecting and export share it, so they cannot drift apart."""

import dataclasses

import numpy as np

from GAIL.policy.carried import Carried
from GAIL.policy.file import PolicyData
from GAIL.policy.graph_encoder import encode, pack_inputs
from GAIL.policy.heads.gaussian import Action, GaussianHead, Site
from GAIL.policy.impatience import temperature
from GAIL.policy.onnx_builder import FLOAT, Graph
from GAIL.policy.samplers import Fed, Sampler


def collecting_graph(policy: PolicyData, plans: bool = True) -> bytes:
    """Build the graph that samples with noise from outside. Zero noise gives the best action.

    Inputs: the observation's arrays; `masks` and Gumbel noise `gumbel` for each discrete choice;
    `normal` noise for each continuous value. Outputs, with a column for each action component:
    `actions` for the env, and `samples` with their `log_probs` in the network's own units.
    Some policies also have `memory_in` and `memory_out`, or `escape`. One that plans takes
    `plan_noise`, and gives its `features`, its `plans`, and those with the noise as `drafts`.
    """
    g = Graph()
    spec = policy.spaces.action
    draw = Fed(g, spec.choices)
    draw.plans = plans
    action = add_policy(g, policy, "masks", draw)
    samples = [g.op("Cast", index, to=FLOAT) for index in action.indices]
    g.output("samples", g.join([*samples, *filter(None, [action.values])]), ["batch", spec.size])
    g.output("log_probs", g.join(draw.log_probs), ["batch", spec.size])
    if plan := action.plan:
        width = policy.head.features(policy.weights)
        g.output("plans", plan.step, ["batch", spec.continuous])
        g.output("drafts", g.op("Sub", action.values, plan.correction), ["batch", spec.continuous])
        g.output("features", plan.features, ["batch", width])
        if plan.followed and not plans:
            g.output("followed", plan.followed, ["batch", 1])
    return g.serialize()


def features_graph(policy: PolicyData) -> bytes:
    """Build the encoder alone, with the outputs `features` and, if it carries any, `memory_out`."""
    g = Graph()
    width = policy.head.features(policy.weights)
    seeing = dataclasses.replace(policy, head=GaussianHead(), patience=0)
    inputs = pack_inputs(g, seeing)
    g.output("features", encode(g, seeing, inputs), ["batch", width])
    if seeing.carried_size:
        g.output("memory_out", g.join(inputs.carried.next), ["batch", seeing.carried_size])
    return g.serialize()


def add_policy(g: Graph, policy: PolicyData, masks_name: str | None, draw: Sampler) -> Action:
    """Add all from a pack's observation arrays to the outputs `actions` and `memory_out`."""
    spec = policy.spaces.action
    inputs = pack_inputs(g, policy)
    x = encode(g, policy, inputs)
    draw.temperature = temperature_of(g, policy, x, inputs.carried)
    masks = g.input(masks_name, (spec.choices,)) if masks_name and spec.branches else None
    action = policy.head.graph(Site(g, spec, masks, draw, inputs.carried), policy.weights, x)
    parts = []
    if action.indices:
        indices = g.op("Cast", g.join(action.indices), to=FLOAT)
        parts.append(g.op("Add", indices, spec.starts.astype(np.float32)))
    if action.values:
        parts.append(in_env_units(g, policy, action.values))
    g.output("actions", g.join(parts), ["batch", spec.size])
    if policy.carried_size:
        g.output("memory_out", g.join(inputs.carried.next), ["batch", policy.carried_size])
    return action


def temperature_of(g: Graph, policy: PolicyData, x: str, carried: Carried) -> str | None:
    if not policy.patience:
        return None
    features = policy.head.features(policy.weights)
    return temperature(g, x, features - policy.encoding.memory, policy.patience, carried)


def in_env_units(g: Graph, policy: PolicyData, sample: str) -> str:
    """Scale, round and clip continuous values."""
    spec = policy.spaces.action
    scaling = policy.scaling
    scaled = g.op("Add", g.op("Mul", sample, scaling.action_scale), scaling.action_centre)
    if spec.whole.any():
        rounded = g.op("Mul", g.op("Floor", g.op("Add", scaled, 0.5)), spec.whole)
        scaled = g.op("Add", rounded, g.op("Mul", scaled, ~spec.whole))
    return g.op("Min", g.op("Max", scaled, np.nan_to_num(spec.low)), np.nan_to_num(spec.high))
