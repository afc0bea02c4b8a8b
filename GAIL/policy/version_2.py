"""What policies stored in format versions 1 and 2 need, to play as they did."""

from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns, Tensor, Tensors
from GAIL.policy.layers import mlp, one_hot
from GAIL.policy.onnx_builder import Carried, Graph, Node
from GAIL.policy.ops import Ops

PLANNER = (256, 256, 256, 256)
LOOK_BACK = 16
COUNTING_SIZE = 1 + LOOK_BACK


def migrated(record: dict[str, Any], weights: Columns) -> tuple[dict[str, Any], Columns]:
    """Return an older policy's record and weights in today's form."""
    head = record.get("head", {"name": "gaussian"}) | {"activation": "tanh"}
    if "plan/spread" in weights:
        head["planner"] = PLANNER
        head |= {"noise": head["noise"] * float(weights["plan/spread"][0]), "greedy_noise": 1.0}
    encoding = record["encoding"] | {"attends": False}
    kept = {name: weight for name, weight in weights.items() if name != "plan/spread"}
    return record | {"head": head, "encoding": encoding, "sampled": False}, kept


def max_pooled(ops: Ops, weights: Tensors, x: Tensor, count: int, values: int) -> Tensor:
    """Apply one network to each object, and keep each feature's greatest value."""
    each = ops.reshape(x, values)
    present = ops.clip(1e12 * values * ops.mean(each * each, values), 0, 1)
    size = weights["b1"].shape[0]
    x = ops.reshape(present * ops.relu(mlp(ops, weights, each, ops.relu)), count * size)
    while count > 1:  # The two halves may share their middle object.
        half = -(-count // 2)
        last = ops.columns(x, slice((count - half) * size, count * size))
        x = ops.maximum(ops.columns(x, slice(0, half * size)), last)
        count = half
    return x


def temperature(g: Graph, x: Node, width: int, patience: int, carried: Carried) -> Node:
    """Return [N, 1], which is 0 until the policy has seen the same things for too long."""
    direction = np.sin(np.arange(1, width + 1)[:, None] ** 2.0) / width**0.5
    fingerprint = g.columns(x, slice(0, width)) @ direction + 7
    count = carried.take(1)
    earlier = carried.take(LOOK_BACK)
    matches = one_hot(g, (earlier - fingerprint) / 1e-4, 0.0)
    change = g.clip(matches @ np.full((LOOK_BACK, 1), 1e3), 0, 2) - 1
    count = g.clip(count + change, 0, 4 * patience)
    carried.put(count, fingerprint, g.columns(earlier, slice(0, LOOK_BACK - 1)))
    return g.clip((count - patience) * (4 / patience), 0, 10)


def pushed(g: Graph, step: Node, noise: Node, unit: Array, heat: Node) -> Node:
    """Push a stuck planner some other way."""
    return step + g.columns(noise, slice(0, len(unit))) * (0.25 * unit) * g.clip(heat, 0, 4)
