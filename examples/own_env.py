"""Bring an env of your own, with Dict observations, and a spreadsheet of demonstrations.

Run `python own_env.py` to do it all, or give the commands `--env own_env.py:Courier`.
"""

import csv

import gymnasium
import numpy as np
from gymnasium import spaces

from GAIL import evaluate, train


class Courier(gymnasium.Env):
    """Fetch a parcel, and bring it home to the origin."""

    observation_space = spaces.Dict(
        {
            "carrying": spaces.Discrete(2),
            "parcel": spaces.Box(-1, 1, (2,)),
            "position": spaces.Box(-1, 1, (2,)),
        }
    )
    action_space = spaces.Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.parcel, self.position = self.np_random.uniform(-1, 1, (2, 2)).astype(np.float32)
        self.carrying = self.steps = 0
        return self._observe(), {}

    def step(self, action):
        self.position, self.steps = np.clip(self.position + 0.1 * action, -1, 1), self.steps + 1
        self.carrying |= int(np.linalg.norm(self.parcel - self.position) < 0.15)
        home = bool(self.carrying and np.linalg.norm(self.position) < 0.15)
        return self._observe(), float(home), home, self.steps == 60, {}

    def _observe(self):
        return {"carrying": self.carrying, "parcel": self.parcel, "position": self.position}


def write_spreadsheet(path, episodes=20):
    """Log a scripted player, as a game's own code might."""
    env = Courier()
    with open(path, "w", newline="") as file:
        table = csv.writer(file)
        # Each name begins with its key.
        states = [
            "state_carrying",
            "state_parcel_x",
            "state_parcel_y",
            "state_position_x",
            "state_position_y",
        ]
        table.writerow(["episode", *states, "action_x", "action_y", "reward"])
        for episode in range(episodes):
            seen, over = env.reset(seed=episode)[0], False
            while not over:
                goal = 0 if seen["carrying"] else seen["parcel"]
                action = np.clip(5 * (goal - seen["position"]), -1, 1)
                state = [seen["carrying"], *seen["parcel"], *seen["position"]]
                seen, reward, terminated, truncated, _ = env.step(action)
                table.writerow([episode, *state, *action, reward])
                over = terminated or truncated


if __name__ == "__main__":
    write_spreadsheet("courier.csv")
    run = train(env=Courier, demos="courier.csv", steps=20_000)
    print(f"Parcels delivered: {evaluate(run, Courier, episodes=100).mean_return:.0%}")
