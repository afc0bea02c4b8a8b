from functools import partial

import numpy as np
import pytest
from gymnasium import Env, spaces

from GAIL import GailError, GAILMem, record, train
from GAIL.data.demonstrations import Demonstrations

SMALL = {"envs": 4, "round_steps": 256, "batch_size": 64, "workers": 0, "quiet": True}


class Doors(Env):
    """Five choices of a door. Door 0 pays nothing, and each next one `scale` more, or `shift`."""

    observation_space = spaces.Box(0, 5, (1,))
    action_space = spaces.Discrete(3)

    def __init__(self, scale=1.0, shift=0.0):
        self.scale, self.shift = scale, shift

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return np.zeros(1, "f4"), {}

    def step(self, action):
        self.steps += 1
        reward = self.scale * (action + self.shift)
        return np.float32([self.steps]), reward, False, self.steps == 5, {}


def beginner():
    """Mostly door 1, and now and then any."""
    rng = np.random.default_rng(0)
    return lambda _: 1 if rng.random() < 0.6 else int(rng.integers(3))


def trained(env=Doors, **settings):
    return train(env=env, demos=record(env, beginner(), episodes=30), **SMALL | settings)


def doors(run):
    return [run.policy.act([step], deterministic=True) for step in range(5)]


@pytest.mark.parametrize(("algo", "steps"), [("ppo", 4096), ("dac", 1024)])
def test_it_finds_the_door_that_the_player_seldom_took_though_every_reward_is_negative(algo, steps):
    env = partial(Doors, shift=-9)
    run = trained(env, surpass=True, algo=algo, steps=steps, eval_every=0)
    assert doors(run) == [2] * 5


def test_imitation_offers_it_and_it_goes_on_from_that_run(gail):
    env = "tests.training.test_surpass:Doors"
    demos = record(env, lambda seen: 1 + int(seen[0] > 1), episodes=3, out="demos")
    flags = ["--env", env, "--demos", "demos", "--algo", "bc", "--steps", 99, "--out", "clone"]
    assert 'gail train --init-from "clone" --surpass' in gail("train", *flags)[1].replace("'", '"')
    said = gail("train", "--init-from", "clone", "--surpass", "--steps", 256, "--envs", 4)[1]
    assert f"Theirs is {demos.episode_returns().mean():.2f}" in said
    assert "Acrobot" not in said  # That is the next step after the built-in first run.


def test_it_finds_a_door_that_a_steady_player_never_took():
    demos = record(Doors, lambda _: 1, episodes=30)
    run = train(env=Doors, demos=demos, surpass=True, steps=8192, eval_every=0, **SMALL)
    assert doors(run) == [2] * 5


def test_the_scale_of_the_rewards_changes_nothing():
    runs = [trained(partial(Doors, x), surpass=True, steps=1024) for x in (1, 1000, 0.001)]
    for run in runs[1:]:
        assert run.summary["policy_steps"] == runs[0].summary["policy_steps"]
        for name, weight in runs[0].policy.data.weights.items():
            np.testing.assert_allclose(run.policy.data.weights[name], weight, atol=1e-3)


def test_an_env_that_pays_nothing_is_named_and_the_player_is_still_imitated():
    env = partial(Doors, 0)
    run = train(env=env, demos=record(env, lambda _: 1), surpass=True, steps=1024, **SMALL)
    assert run.conclusion.startswith("The env paid nothing")
    assert doors(run) == [1] * 5


def test_better_episodes_count_for_more_whatever_the_unit():
    episodes = GAILMem.join([record(Doors, lambda _, x=x: x, episodes=1) for x in (0, 2, 1)])
    demos = Demonstrations.of(episodes)
    worst, best, middling = demos.ranked(episodes.episode_returns()).weights[::5]
    assert worst < middling == 1 < best
    assert demos.ranked(7 - np.array([10, 0, 5]) / 99).weights[5] == pytest.approx(best)
    assert (demos.ranked(np.full(3, np.nan)).weights == 1).all()


def test_cloning_alone_cannot_surpass():
    with pytest.raises(GailError, match="only clones"):
        trained(surpass=True, algo="bc")
