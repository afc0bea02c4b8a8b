"""Builds a policy's ONNX graph. Collecting and export share it, so they cannot drift apart."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from GAIL.runs.policy_file import FEATURE_LIMIT, MASKED_LOGIT, PolicyData

OPSET, IR_VERSION = 9, 4
FLOAT, INT64, UINT8 = TensorProto.FLOAT, TensorProto.INT64, TensorProto.UINT8


class Graph:
    """Collects nodes. A tensor is its name, and any other operand becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: list[Any] = []

    def input(self, name: str, shape: tuple[int, ...], kind: int = FLOAT) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["batch", *shape]))
        return name

    def output(self, name: str, value: Any, shape: list[int | str], kind: int = FLOAT) -> None:
        self._nodes.append(helper.make_node("Identity", [self._tensor(value)], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, shape))

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        inputs, name = [self._tensor(x) for x in operands], f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def columns(self, tensor: str, at: slice) -> str:
        return self.op("Slice", tensor, axes=[1], starts=[at.start], ends=[at.stop])

    def join(self, tensors: list[str]) -> str:
        return tensors[0] if len(tensors) == 1 else self.op("Concat", *tensors, axis=1)

    def serialize(self) -> bytes:
        graph = helper.make_graph(
            self._nodes, "policy", self._inputs, self._outputs, self._constants
        )
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="GAIL"
        )
        return bytes(model.SerializeToString())

    def _tensor(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        array, name = np.asarray(operand), f"constant_{len(self._constants)}"
        array = array.astype(np.int64 if array.dtype.kind == "i" else np.float32)
        self._constants.append(numpy_helper.from_array(array, name))
        return name


def collecting_graph(policy: PolicyData) -> bytes:
    """Build the graph that samples with noise from outside. Zero noise gives the best action.

    Inputs: the observation's arrays; `masks` and Gumbel noise `gumbel` for each discrete choice;
    `normal` noise for each continuous value. Outputs, with a column for each action component:
    `actions` for the env, and `samples` with their `log_probs` in the network's own units.
    """
    g, spec = Graph(), policy.spaces.action
    masks = g.input("masks", (spec.choices,)) if spec.branches else None
    log_probs, mean = network(g, policy, *observation_inputs(g, policy), masks)
    actions, samples, densities = [], [], []
    if spec.branches:
        gumbel = g.input("gumbel", (spec.choices,))
        for branch, at in zip(log_probs, spec.branch_columns(), strict=True):
            index = g.op("ArgMax", g.op("Add", branch, g.columns(gumbel, at)), axis=1, keepdims=1)
            samples.append(g.op("Cast", index, to=FLOAT))
            chosen = _one_hot(g, samples[-1], np.arange(at.stop - at.start, dtype=np.float32))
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
    return g.serialize()


def observation_inputs(g: Graph, policy: PolicyData) -> tuple[str | None, list[str]]:
    """Declare inputs named and typed as a pack's arrays. Return the vector and images in 0..1."""
    spec = policy.spaces.observation
    images = [
        g.op("Div", g.op("Cast", g.input(name, shape, UINT8), to=FLOAT), 255.0)
        for name, shape in spec.images.items()
    ]
    return g.input("states", (spec.size,)) if spec.size else None, images


def network(
    g: Graph, policy: PolicyData, states: str | None, images: list[str], masks: str | None
) -> tuple[list[str], str | None]:
    """Add the actor. Return each branch's log-probabilities, and the continuous means."""
    spec = policy.spaces.action
    x = g.join(_vector_features(g, policy, states) + [g.op("Flatten", i) for i in images])
    for i, (weight, bias) in enumerate(policy.layers):
        x = g.op("Gemm", g.op("Tanh", x) if i else x, weight, bias)
    logits = g.columns(x, slice(0, spec.choices)) if spec.branches else x
    if masks:
        logits = g.op("Add", logits, g.op("Mul", g.op("Sub", 1.0, masks), MASKED_LOGIT))
    log_probs = [g.op("LogSoftmax", g.columns(logits, at)) for at in spec.branch_columns()]
    means = slice(spec.choices, spec.choices + spec.continuous)
    return log_probs, g.columns(x, means) if spec.continuous else None


def in_env_units(g: Graph, policy: PolicyData, sample: str) -> str:
    """Scale and clip continuous values."""
    spec, scaling = policy.spaces.action, policy.scaling
    scaled = g.op("Add", g.op("Mul", sample, scaling.action_scale), scaling.action_centre)
    return g.op("Min", g.op("Max", scaled, np.nan_to_num(spec.low)), np.nan_to_num(spec.high))


def _vector_features(g: Graph, policy: PolicyData, states: str | None) -> list[str]:
    numeric, category_columns, categories = policy.spaces.observation.feature_plan()
    features = []
    if len(numeric):
        x = g.op("Gather", states, numeric, axis=1) if len(categories) else states
        x = g.op("Div", g.op("Sub", x, policy.scaling.state_mean), policy.scaling.state_scale)
        features.append(g.op("Clip", x, min=-FEATURE_LIMIT, max=FEATURE_LIMIT))
    if len(categories):
        features.append(_one_hot(g, g.op("Gather", states, category_columns, axis=1), categories))
    return features


def _one_hot(g: Graph, values: str, categories: Any) -> str:
    # Opset 9 cannot compare floats for equality.
    return g.op("Relu", g.op("Sub", 1.0, g.op("Abs", g.op("Sub", values, categories))))
