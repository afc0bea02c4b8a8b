"""Envs as users have them, and scripts that play them."""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from tests.toys import Counter


def vector(env="Acrobot-v1", mode="NextStep", count=3, render_mode=None):
    def make():
        return Counting() if env == "counter" else gymnasium.make(env, render_mode=render_mode)

    return gymnasium.vector.SyncVectorEnv([make] * count, autoreset_mode=mode)


class Counting(Counter):
    """A vector env resets without a seed, so this one goes on from the last."""

    def reset(self, *, seed=None, options=None):
        self.number = self.number + 3 if seed is None else seed
        return super().reset(seed=self.number)


class Secretive(gymnasium.ObservationWrapper):
    """CartPole, with a line of text and the right answer beside its state."""

    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))
        parts = {"answer": spaces.Discrete(2), "note": spaces.Text(9)}
        self.observation_space = spaces.Dict(parts | {"pole": self.observation_space})

    def observation(self, state):
        return {"answer": int(state[2] + state[3] > 0), "note": "balance", "pole": state}


def told(observation):
    assert observation["note"] == "balance"
    return observation["answer"]


class Doubled(gymnasium.ObservationWrapper):
    def __init__(self, env, factor=2):
        super().__init__(env)
        self.factor = factor

    def observation(self, state):
        return self.factor * state


class Relay(ParallelEnv):
    """Each runner joins a step after the last, sees (runner, own steps), and leaves after three."""

    metadata = {}  # noqa: RUF012
    possible_agents = ("runner_0", "runner_1", "referee")

    def observation_space(self, agent):
        return spaces.Box(0, 9, (1 if agent == "referee" else 2,))

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.time = ["referee"], 0
        return {"referee": np.zeros(1, "f4")}, {"referee": {}}

    def step(self, actions):
        assert set(actions) == set(self.agents)
        assert all(actions[name] != self.time % 3 for name in self.agents if name != "referee")
        self.time += 1
        ages = {f"runner_{i}": self.time - 1 - i for i in (0, 1) if 0 <= self.time - 1 - i <= 3}
        seen = {name: np.float32([name[-1], age]) for name, age in ages.items()}
        seen["referee"] = np.zeros(1, "f4")
        over = {name: ages.get(name) == 3 for name in seen}
        late = {name: name == "referee" and self.time == 7 for name in seen}
        self.agents = [name for name in seen if not (over[name] or late[name])]
        infos = {name: {"action_mask": np.arange(3) != self.time % 3} for name in ages}
        return seen, dict.fromkeys(seen, 0) | ages, over, late, infos


def noughts(observation):
    """Tic-tac-toe: win, or else block, or else take the best free square."""
    board = observation["observation"].reshape(9, 2)
    lines = np.arange(9).reshape(3, 3)
    lines = [*lines, *lines.T, (0, 4, 8), (2, 4, 6)]
    free = [i for i in (4, 0, 2, 6, 8, 1, 3, 5, 7) if observation["action_mask"][i]]
    for side in (0, 1):
        for i in free:
            if any(i in line and board[list(line), side].sum() == 2 for line in lines):
                return i
    return free[0]


def spreader(observation, agent):
    """simple_spread: go to the landmark that has the agent's own number."""
    at = 4 + 2 * int(agent[-1])
    x, y = observation[at : at + 2] - 0.4 * observation[:2]
    return 0 if max(abs(x), abs(y)) < 0.1 else 1 + (x > 0) if abs(x) > abs(y) else 3 + (y > 0)


def to_the_corner(observation, env):
    """MiniGrid's empty room: along the wall, and then turn right."""
    assert "goal" in observation["mission"]
    ahead = env.unwrapped.grid.get(*env.unwrapped.front_pos)
    return 1 if ahead and ahead.type == "wall" else 2
