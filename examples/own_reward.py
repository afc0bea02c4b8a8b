"""Add a reward of your own to the learned one.

Run `python own_reward.py`, or give `gail train` the flag `--extra-reward own_reward.py:keep_right`.
"""

import numpy as np

from GAIL import evaluate, export, record, train


def keep_right(states, actions, next_states):
    """Return a reward for each step of a batch: the cart should be near x = 1."""
    return -np.abs(next_states[:, 0] - 1)


if __name__ == "__main__":
    demos = record("CartPole-v1", "scripted", episodes=3)
    run = train(demos=demos, extra_reward=keep_right, gail_weight=0.3, bc_weight=0.01, steps=40_000)
    model = export(run, "right.onnx")
    played = record("CartPole-v1", model, episodes=5)
    print(f"Mean place: {played.states[:, 0].mean():.2f}, from {demos.states[:, 0].mean():.2f}")
    print(f"Mean return: {evaluate(model, 'CartPole-v1').mean_return:.0f}")
