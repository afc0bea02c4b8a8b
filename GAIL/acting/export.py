"""Writes a policy as an ONNX file, plain or to Unity's contract."""

from pathlib import Path

import numpy as np

from GAIL.acting.graph import in_env_units, network
from GAIL.acting.graph_encoder import Inputs, pack_inputs
from GAIL.acting.onnx_builder import FLOAT, INT64, Graph
from GAIL.acting.policy import load_policy
from GAIL.errors import InputError
from GAIL.files import PathLike, replace_file
from GAIL.runs.policy_file import PolicyData

UNITY_MODEL_VERSION = 3


def export(run: PathLike, onnx: PathLike, unity: bool = False, masks: bool = False) -> Path:
    """Write the run's policy to the file `onnx`. `masks` gives a plain file an input for them."""
    path = Path(onnx)
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path} would be replaced by an ONNX model. End its name in .onnx.")
    policy = load_policy(run).data
    model = unity_graph(policy) if unity else plain_graph(policy, masks)
    replace_file(path, lambda file: file.write(model))
    return path


def plain_graph(policy: PolicyData, masked: bool) -> bytes:
    """A pack's observation arrays in, and the best `actions` rows out."""
    g, spec = Graph(), policy.spaces.action
    inputs = pack_inputs(g, policy)
    masks = g.input("action_masks", (spec.choices,)) if masked and spec.branches else None
    log_probs, mean, carried = network(g, policy, inputs, masks)
    parts = []
    if log_probs:
        indices = g.op("Cast", _best(g, log_probs), to=FLOAT)
        parts.append(g.op("Add", indices, spec.starts.astype(np.float32)))
    if mean:
        parts.append(in_env_units(g, policy, mean))
    g.output("actions", g.join(parts), ["batch", spec.size])
    if carried:
        g.output("memory_out", carried, ["batch", policy.encoding.carried_size(policy.spaces)])
    return g.serialize()


def unity_graph(policy: PolicyData) -> bytes:
    """The tensors that Unity's inference engine asks for. docs/unity.md lists them."""
    g, spec = Graph(for_unity=True), policy.spaces.action
    inputs = _sensor_inputs(g, policy)
    masks = g.input("action_masks", (spec.choices,)) if spec.branches else None
    log_probs, mean, carried = network(g, policy, inputs, masks)
    g.output("version_number", [float(UNITY_MODEL_VERSION)], [1])
    size = policy.encoding.carried_size(policy.spaces)
    g.output("memory_size", [float(size)], [1])
    if carried:
        g.output("recurrent_out", g.reshape(carried, 1, size), ["batch", 1, size])
    if mean:
        noise = g.op("Mul", g.op("RandomNormalLike", mean), np.exp(policy.weights["log_std"]))
        for prefix, sample in (("", g.op("Add", mean, noise)), ("deterministic_", mean)):
            values = in_env_units(g, policy, sample)
            g.output(f"{prefix}continuous_actions", values, ["batch", spec.continuous])
        g.output("continuous_action_output_shape", [float(spec.continuous)], [1])
    if log_probs:
        drawn = g.join([g.op("Multinomial", branch, dtype=INT64) for branch in log_probs])
        for prefix, indices in (("", drawn), ("deterministic_", _best(g, log_probs))):
            g.output(f"{prefix}discrete_actions", indices, ["batch", len(log_probs)], INT64)
        g.output(
            "discrete_action_output_shape", np.array([spec.branches], float), [1, len(log_probs)]
        )
    return g.serialize()


def _best(g: Graph, log_probs: list[str]) -> str:
    return g.join([g.op("ArgMax", branch, axis=1, keepdims=1) for branch in log_probs])


def _sensor_inputs(g: Graph, policy: PolicyData) -> Inputs:
    """Declare `obs_0`, `obs_1` and so on. Unity feeds whatever has three axes as NCHW."""
    spec, vectors, images = policy.spaces.observation, [], []
    pictures = policy.encoding.pictures(policy.spaces)
    for i, (leaf, (place, _)) in enumerate(zip(spec.leaves, spec.places, strict=True)):
        shape = leaf.shape
        if place in pictures:
            shape = shape if pictures[place].channels_first else (*(shape[2:] or [1]), *shape[:2])
            images.append(g.op("Mul", g.input(f"obs_{i}", shape), 255.0))
            continue
        if len(shape) == 3:
            sensor = g.input(f"obs_{i}", (shape[2], *shape[:2]))
            sensor = g.op("Transpose", sensor, perm=[0, 2, 3, 1])
        else:
            sensor = g.input(f"obs_{i}", shape or (1,))
        if leaf.size:
            vectors.append(g.reshape(sensor, leaf.size) if len(shape) > 1 else sensor)
    size = policy.encoding.carried_size(policy.spaces)
    carried = g.reshape(g.input("recurrent_in", (1, size)), size) if size else None
    return Inputs(g.join(vectors) if vectors else None, images, carried)
