"""Where random play looks like the player's, likeness has no scale, and nothing may rest on it."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete

from GAIL import evaluate, record, train


class Quiz(gymnasium.Env):
    """Its states and its length owe nothing to the actions."""

    observation_space = Box(-1, 1, (2,))
    action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.np_random.uniform(-1, 1, 2).astype("f4"), {}

    def step(self, action):
        self.steps += 1
        return self.np_random.uniform(-1, 1, 2).astype("f4"), 0.0, False, self.steps == 20, {}


def test_such_a_run_keeps_its_latest_policy_and_gives_no_verdict():
    rng = np.random.default_rng(0)
    demos = record(Quiz, lambda x: int((x[0] > 0) != (rng.random() < 0.3)), episodes=20)
    run = train(env=Quiz, demos=demos, steps=4096, eval_every=2048, eval_episodes=32, quiet=True)
    summary = run.summary
    assert (summary["verdict"], summary["likeness"]) == ("unknown", None)
    assert summary["policy_steps"] == 4096
    assert summary["sampled"]  # As for a clone of so unpredictable a player.
    assert "Likeness is undefined" in run.conclusion
    assert evaluate(run, Quiz, episodes=10).likeness is None
