"""Builds a policy's ONNX graph. Collecting and export share it, so they cannot drift apart."""

import math
from typing import NamedTuple

import numpy as np

from GAIL.acting.graph_encoder import Inputs, encode, pack_inputs
from GAIL.acting.onnx_builder import FLOAT, Graph
from GAIL.runs.policy_file import MASKED_LOGIT, PolicyData


class Outputs(NamedTuple):
    log_probs: list[str]
    """One tensor for each branch."""
    mean: str | None
    carried: str | None


def collecting_graph(policy: PolicyData) -> bytes:
    """Build the graph that samples with noise from outside. Zero noise gives the best action.

    Inputs: the observation's arrays; `masks` and Gumbel noise `gumbel` for each discrete choice;
    `normal` noise for each continuous value. Outputs, with a column for each action component:
    `actions` for the env, and `samples` with their `log_probs` in the network's own units.
    A policy that carries anything between steps also has `memory_in` and `memory_out`.
    """
    g, spec = Graph(), policy.spaces.action
    masks = g.input("masks", (spec.choices,)) if spec.branches else None
    log_probs, mean, carried = network(g, policy, pack_inputs(g, policy), masks)
    actions, samples, densities = [], [], []
    if spec.branches:
        gumbel = g.input("gumbel", (spec.choices,))
        for branch, at in zip(log_probs, spec.branch_columns(), strict=True):
            index = g.op("ArgMax", g.op("Add", branch, g.columns(gumbel, at)), axis=1, keepdims=1)
            samples.append(g.op("Cast", index, to=FLOAT))
            chosen = g.one_hot(samples[-1], np.arange(at.stop - at.start, dtype=np.float32))
            densities.append(g.op("ReduceSum", g.op("Mul", branch, chosen), axes=[1], keepdims=1))
        actions.append(g.op("Add", g.join(samples), spec.starts.astype(np.float32)))
    if mean:
        noise, log_std = g.input("normal", (spec.continuous,)), policy.weights["log_std"]
        samples.append(g.op("Add", mean, g.op("Mul", noise, np.exp(log_std))))
        half_square = g.op("Mul", g.op("Mul", noise, noise), 0.5)
        densities.append(g.op("Sub", -log_std - 0.5 * math.log(2 * math.pi), half_square))
        actions.append(in_env_units(g, policy, samples[-1]))
    for name, parts in (("actions", actions), ("samples", samples), ("log_probs", densities)):
        g.output(name, g.join(parts), ["batch", spec.size])
    if carried:
        g.output("memory_out", carried, ["batch", policy.encoding.carried_size(policy.spaces)])
    return g.serialize()


def network(g: Graph, policy: PolicyData, inputs: Inputs, masks: str | None) -> Outputs:
    """Add the actor."""
    spec = policy.spaces.action
    x, carried = encode(g, policy, inputs)
    for i, (weight, bias) in enumerate(policy.layers):
        x = g.op("Gemm", g.op("Tanh", x) if i else x, weight, bias)
    logits = g.columns(x, slice(0, spec.choices)) if spec.branches else x
    if masks:
        logits = g.op("Add", logits, g.op("Mul", g.op("Sub", 1.0, masks), MASKED_LOGIT))
    log_probs = [g.op("LogSoftmax", g.columns(logits, at)) for at in spec.branch_columns()]
    means = slice(spec.choices, spec.choices + spec.continuous)
    return Outputs(log_probs, g.columns(x, means) if spec.continuous else None, carried)


def in_env_units(g: Graph, policy: PolicyData, sample: str) -> str:
    """Scale, round and clip continuous values."""
    spec, scaling = policy.spaces.action, policy.scaling
    scaled = g.op("Add", g.op("Mul", sample, scaling.action_scale), scaling.action_centre)
    if spec.whole.any():
        rounded = g.op("Mul", g.op("Floor", g.op("Add", scaled, 0.5)), spec.whole)
        scaled = g.op("Add", rounded, g.op("Mul", scaled, ~spec.whole))
    return g.op("Min", g.op("Max", scaled, np.nan_to_num(spec.low)), np.nan_to_num(spec.high))
