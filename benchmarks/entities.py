"""python -m benchmarks.entities

Clones a game whose objects come in any order, as a flat vector and with --entities.
"""

import tempfile
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from benchmarks.common import publish, table
from GAIL import evaluate, record, train

SEEDS = (0, 1, 2)


class Coins(gymnasium.Env):
    """Collect coins. Three to eight lie about, listed in a new order at every step."""

    observation_space = spaces.Dict(
        {"coins": spaces.Box(-1, 1, (8, 2)), "player": spaces.Box(-1, 1, (2,))}
    )
    action_space = spaces.Box(-1, 1, (2,))

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.coins = self.np_random.uniform(-1, 1, (self.np_random.integers(3, 9), 2))
        self.player = np.zeros(2)
        self.steps = 0
        return self._observe(), {}

    def step(self, action: Any) -> Any:
        self.player = np.clip(self.player + 0.08 * action, -1, 1)
        self.steps += 1
        taken = np.linalg.norm(self.coins - self.player, axis=1) < 0.12
        self.coins[taken] = self.np_random.uniform(-1, 1, (taken.sum(), 2))
        return self._observe(), float(taken.sum()), False, self.steps == 100, {}

    def _observe(self) -> Any:
        coins = np.pad(self.coins, [(0, 8 - len(self.coins)), (0, 0)])
        return {
            "coins": np.float32(self.np_random.permutation(coins)),
            "player": np.float32(self.player),
        }


def to_nearest(observation: Any) -> Any:
    coins = observation["coins"]
    offsets = coins[coins.any(axis=1)] - observation["player"]
    nearest = min(offsets, key=np.linalg.norm)
    return nearest / max(np.linalg.norm(nearest), 1e-6)


def main() -> None:
    demos = record(Coins, to_nearest, episodes=10)
    expert, random = (evaluate(x, Coins, episodes=50).mean_return for x in (to_nearest, "random"))
    rows = []
    for name, settings in {
        "a flat vector": {},
        "`--entities coins`": {"entities": "coins"},
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            options = {"algo": "bc", "seeds": SEEDS, "out": Path(folder), "quiet": True} | settings
            runs = train(env=Coins, demos=demos, **options)
            returns = np.array([evaluate(run, Coins, episodes=50).mean_return for run in runs])
        scores = (returns - random) / (expert - random)
        rows.append([name, f"**{scores.mean():.2f}**", ", ".join(f"{x:.2f}" for x in scores)])
    publish("entities", table(["the coins as", "score", "each seed"], rows))


if __name__ == "__main__":
    main()
