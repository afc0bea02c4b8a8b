"""Times a Collector as training uses it."""

import time

from GAIL import Collector, Policy


def collection_rate(collector: Collector, policy: Policy, steps: int) -> float:
    """One training round: load the weights, sample actions, and hand the rows out."""
    started = time.perf_counter()
    collector.actor = Policy(policy.data, deterministic=False)
    collector.collect(steps=steps)
    return steps / (time.perf_counter() - started)
