"""The pace at which the expert's features change, and what a planner does at any other.

After a jump, the plan is outdated. After a crawl, the plans lead nowhere: that happens in states
that the expert was never in, so the next is made for a state nearby.
"""

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.policy.carried import Carried
from GAIL.policy.onnx_builder import Graph

JUMP = 9.0
"""A squared step of this many times a large one of the expert's is a jump."""
CRAWL = 0.02
"""The share of the expert's steps that are as slow as a crawl."""
TRAIL_RATE = 1 / 16
NEARBY = 0.4
"""In standard deviations of each feature."""


def initial(features: int) -> Columns:
    return {"jump": np.zeros((features, 1)), "crawl": np.zeros(1), "nearby": np.zeros(features)}


def measure(plan: Columns, x: Array, follows: Array) -> None:
    """Fill the weights in, from the expert's rows in order."""
    steps = np.square(np.diff(x, axis=0)).sum(axis=1)[follows[1:]]
    unit = max(JUMP * np.quantile(steps, 0.95), 1e-6) if len(steps) else np.inf
    trail = np.zeros(x.shape[1])
    leads = []
    for row, goes_on in zip(x, follows, strict=True):
        trail = trail if goes_on else np.zeros_like(trail)
        leads.append(np.square(row - trail).sum())
        trail = trail + TRAIL_RATE * (row - trail)
    plan["jump"][: x.shape[1]] = 1 / unit
    plan["crawl"][:] = np.quantile(leads, CRAWL) / unit
    plan["nearby"][: x.shape[1]] = NEARBY * x.std(axis=0)


def jumped(g: Graph, plan: Columns, x: str, carried: Carried) -> str:
    """Return [N, 1], which is 1 or more after a jump."""
    step = g.op("Sub", x, carried.take(len(plan["jump"])))
    carried.put(x)
    return g.op("MatMul", g.op("Mul", step, step), plan["jump"])


def to_plan_for(g: Graph, plan: Columns, x: str, noise: str, carried: Carried) -> str:
    """Return the features, or nearby ones if they have hardly left their moving average."""
    trail = carried.take(len(plan["jump"]))
    lead = g.op("Sub", x, trail)
    carried.put(g.op("Add", trail, g.op("Mul", lead, TRAIL_RATE)))
    short_by = g.op("Sub", plan["crawl"], g.op("MatMul", g.op("Mul", lead, lead), plan["jump"]))
    crawling = g.op("Clip", g.op("Mul", short_by, 1e4), min=0.0, max=1.0)
    return g.op("Add", x, g.op("Mul", g.op("Mul", noise, plan["nearby"]), crawling))
