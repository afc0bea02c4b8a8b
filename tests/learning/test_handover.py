import dataclasses
import re

import gymnasium
import numpy as np
import pytest

from GAIL import evaluate, load_demos, train
from GAIL.learning.handover import Handover
from GAIL.runs.checkpoints import read_latest_checkpoint
from GAIL.runs.metrics import read_metrics
from tests.policy.test_policy import random_policy
from tests.toys import same_weights, setup_of, stored

# Nothing holds the policy to the expert, and the critic is wild, so it only gets worse.
RUINOUS = {"learning_rate": 0.05, "entropy_weight": 5.0, "bc_weight": 1e-6, "steps": 30_000}
RUINOUS |= {"clone_steps": 40_000, "warm_up": 15_000, "eval_every": 0, "workers": 0}


class Scrambled(gymnasium.Wrapper):
    def __init__(self):
        super().__init__(gymnasium.make("CartPole-v1"))
        self.rng = np.random.default_rng()

    def step(self, action):
        observation, _, terminated, truncated, _ = super().step(action)
        flags = dict.fromkeys(["success", "is_success"], self.rng.random() < 0.5)
        return observation, self.rng.normal(), terminated, truncated, flags


def test_a_ruined_run_hands_over_its_clone_whatever_the_rewards_say(gail, cartpole_demos):
    demos = load_demos(cartpole_demos)
    run = train(env=lambda: gymnasium.make("CartPole-v1"), demos=demos, quiet=True, **RUINOUS)
    earlier = run.summary["earlier_policy"]
    assert earlier["likeness"] > earlier["latest_likeness"] + 0.2
    assert read_metrics(run.path / "metrics.csv")[-1]["mean_return"] < 100
    assert evaluate(run, "CartPole-v1").mean_return > 450
    assert (
        "The latest policy's is"
        in gail("train", "--out", run, "--resume", "--env", "CartPole-v1")[1]
    )

    demos.rewards = np.random.default_rng().normal(size=len(demos))
    other = train(env=Scrambled, demos=demos, quiet=True, **RUINOUS)
    assert same_weights(run, other)
    assert other.summary["earlier_policy"] == earlier


def test_a_sound_run_hands_over_its_latest_policy(gail, cartpole_run):
    figures = [
        row["likeness"] for row in read_metrics(cartpole_run / "metrics.csv") if "likeness" in row
    ]
    assert 0 < min(figures) <= figures[-1] <= 1
    assert figures[-1] > 0.8
    _, out, progress = gail("train", "--out", cartpole_run, "--resume", "--steps", 33_000)
    assert "Its latest policy has a likeness" in out
    assert re.search(r"likeness [01]\.\d\d", progress)


@pytest.mark.parametrize(("settings", "taken"), [({}, True), ({"disc_hidden": [8]}, False)])
def test_init_from_takes_over_the_critic_and_a_discriminator_that_fits(
    cartpole_run, cartpole_demos, settings, taken
):
    still = {"learning_rate": 0, "disc_learning_rate": 0, "steps": 64, "eval_every": 0}
    run = train(demos=cartpole_demos, init_from=cartpole_run, quiet=True, **still, **settings)
    theirs, ours = (
        read_latest_checkpoint(x / "checkpoints").state for x in (cartpole_run, run.path)
    )
    assert np.array_equal(ours["ppo/critic/weights"], theirs["ppo/critic/weights"])
    name = "discriminator/network/weights"
    assert np.array_equal(ours[name], theirs[name]) == taken


@pytest.mark.parametrize(("later", "earlier"), [(0.1, True), (0.9, False), (1.0, False)])
def test_the_start_is_a_candidate_with_four_envs_too(cartpole_demos, later, earlier):
    demos = load_demos(cartpole_demos)
    start = random_policy(demos.record.spaces)
    handover, play = (
        Handover(setup_of(start, demos, steps=300)),
        stored([(np.zeros((2, 4)), [[0]])] * 4),
    )
    for step, score in enumerate([0.9, *[later] * 30]):
        handover._likeness.shares = lambda *_, score=score: np.full(3, score)
        handover.watch(play, start, range(4 * step, 4 * step + 4))
    assert (handover.choice() or {}).get("steps") == (0 if earlier else None)


@pytest.mark.parametrize(
    ("warm_up", "clone", "good", "handed"),
    [
        (0, 0.95, False, 30),
        (100, 0.95, False, 0),
        (100, 0.85, False, 30),
        (100, 0.75, True, 0),
        (100, 0.6, True, 30),
    ],
)
def test_the_lead_that_a_clone_of_many_rows_needs(cartpole_demos, warm_up, clone, good, handed):
    demos = load_demos(cartpole_demos)
    start = random_policy(demos.record.spaces)
    handover = Handover(setup_of(start, demos, steps=300, warm_up=warm_up))
    play = stored([(np.zeros((2, 4)), [[0]])] * 4)
    for step, score in enumerate([clone, *[0.9] * 15, *[0.8] * 15]):
        scores = iter(score + np.array([0.15, -0.15] * 2))
        handover._likeness.shares = lambda *_, scores=scores: np.full(3, next(scores))
        policy = dataclasses.replace(start, weights={"step": np.array(step)})
        handover.watch(play, policy, range(4 * step, 4 * step + 4))
    assert handover.result(policy, good).weights["step"] == handed
