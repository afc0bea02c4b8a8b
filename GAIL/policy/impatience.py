"""Gets a policy out of a loop: once it has seen the same things for too long, it chooses freely."""

import numpy as np

from GAIL.data.habits import LOOK_BACK
from GAIL.policy.carried import Carried
from GAIL.policy.onnx_builder import Graph

CARRIED_SIZE = 1 + LOOK_BACK
SAME = 1e-4
"""Observations whose fingerprints are closer than this count as the same."""
HOTTEST = 10.0


def temperature(g: Graph, x: str, width: int, patience: int, carried: Carried) -> str:
    """Return [N, 1], which is 0 until the count of repeats has passed `patience`.

    The first `width` features describe the observation. `habits.longest_repetition` keeps the same
    count for the demonstrations.
    """
    direction = np.sin(np.arange(1, width + 1)[:, None] ** 2.0) / width**0.5
    fingerprint = g.op("Add", g.op("MatMul", g.columns(x, slice(0, width)), direction), 7.0)
    count = carried.take(1)
    earlier = carried.take(LOOK_BACK)
    matches = g.one_hot(g.op("Div", g.op("Sub", earlier, fingerprint), SAME), 0.0)
    twice_any = g.op("MatMul", matches, np.full((LOOK_BACK, 1), 1e3))
    change = g.op("Sub", g.op("Clip", twice_any, min=0.0, max=2.0), 1.0)
    count = g.op("Clip", g.op("Add", count, change), min=0.0, max=4.0 * patience)
    carried.put(count, fingerprint, g.columns(earlier, slice(0, LOOK_BACK - 1)))
    rising = g.op("Mul", g.op("Sub", count, float(patience)), 4 / patience)
    return g.op("Clip", rising, min=0.0, max=HOTTEST)
