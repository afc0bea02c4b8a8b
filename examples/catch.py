"""The game of docs/tutorial.md: move a paddle to catch a falling ball, again and again."""

import gymnasium
import numpy as np


class Catch(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (4,))
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, render_mode=None):
        self.render_mode = render_mode
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": 20}

    def get_action_meanings(self):  # The recorder maps these to the arrow keys.
        return ["stay", "left", "right"]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.paddle = 0.0
        self.steps = 0
        self.drop_ball()
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        self.paddle = np.clip(self.paddle + (0, -0.08, 0.08)[action], -1, 1)
        self.drift *= -1 if abs(self.x + self.drift) > 1 else 1
        self.x += self.drift
        self.y -= 0.07
        landed = self.y < -0.9
        caught = landed and abs(self.x - self.paddle) < 0.2
        if caught:
            self.drop_ball()
        return self.observe(), float(caught), bool(landed and not caught), self.steps == 300, {}

    def render(self):
        y, x = np.mgrid[1:-1:300j, -1:1:300j]
        picture = np.full((300, 300, 3), (24, 28, 40), np.uint8)
        picture[np.hypot(x - self.x, y - self.y) < 0.05] = (255, 200, 60)
        picture[(abs(x - self.paddle) < 0.18) & (abs(y + 0.94) < 0.025)] = (90, 200, 255)
        return picture

    def drop_ball(self):
        self.x = self.np_random.uniform(-0.9, 0.9)
        self.y = 1.0
        self.drift = self.np_random.uniform(-0.05, 0.05)

    def observe(self):
        return np.array([self.paddle, self.x, self.y, self.drift], np.float32)


def casual_player(observation):
    """Stands in for you. It starts to move late, so it misses now and then."""
    paddle, x, y, _ = observation
    if y > 0.2 or abs(x - paddle) < 0.06:
        return 0
    return 1 if x < paddle else 2


def eager_player(observation):
    """A second style. It heads at once for where the ball will land."""
    paddle, x, y, drift = observation
    landing = x + drift * (y + 0.9) / 0.07
    landing = np.sign(landing) * min(abs(landing), 2 - abs(landing))  # After a bounce.
    if abs(landing - paddle) < 0.1:
        return 0
    return 1 if landing < paddle else 2
