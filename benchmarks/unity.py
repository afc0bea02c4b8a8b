"""Collection from the stand-in player, beside a bare loop: python -m benchmarks.unity."""

import contextlib
import statistics
import tempfile
import time
from typing import Any

from benchmarks.collecting import collection_rate
from benchmarks.common import publish, table
from GAIL import Collector, record, train
from GAIL.envs.finding import find_env
from tests.envs.unity.builds import build
from tests.envs.unity.game import expert

AGENTS = 32
STEPS = 64 * 32
REPEATS = 100
BEHAVIOR = "Grabber?team=0"


def bare_rate(unity: Any) -> float:
    """Step `mlagents-envs` with random actions, and keep nothing."""
    spec = unity.behavior_specs[BEHAVIOR].action_spec
    steps = 0
    ready = [spec.random_action(agents) for agents in range(AGENTS + 1)]
    started = time.perf_counter()
    while steps < STEPS:
        agents = len(unity.get_steps(BEHAVIOR)[0])
        unity.set_actions(BEHAVIOR, ready[agents])
        unity.step()
        steps += agents
    return steps / (time.perf_counter() - started)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        env = build("--agents", AGENTS, "--notes", "")
        # Barely trained, so that its episodes are as long as random play's.
        policy = train(demos=record(env, expert), algo="bc", steps=1, quiet=True).policy
        with Collector(env) as collector, contextlib.closing(find_env(env).open()) as scene:
            unity = scene._unity  # type: ignore[attr-defined]
            unity.__class__ = type(unity).__base__  # The stock class, without our faster packing.
            pairs = [
                (bare_rate(unity), collection_rate(collector, policy, STEPS))
                for _ in range(REPEATS)
            ]
    bare, ours = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    header = ["agents", "bare loop, steps a second", "Collector with a policy", "ratio"]
    publish(
        "unity", table(header, [[AGENTS, f"{bare:,.0f}", f"{ours:,.0f}", f"**{ours / bare:.0%}**"]])
    )


if __name__ == "__main__":
    main()
