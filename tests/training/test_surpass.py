from functools import partial
from types import SimpleNamespace as Bag

import numpy as np
import pytest
from gymnasium import Env, spaces

from GAIL import Config, GailError, GAILMem, record, train
from GAIL.agents.rewards.mixture import Mixture
from GAIL.agents.rewards.source import RewardSource, Term
from GAIL.agents.updates import Rewards
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import Episodes
from GAIL.data.record import End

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
    assert "gave no reward" not in run.conclusion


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


@pytest.mark.parametrize("settings", [{}, {"eval_every": 0}])
def test_an_env_that_pays_nothing_is_named_and_the_player_is_still_imitated(settings):
    env = partial(Doors, 0)
    demos = record(env, lambda _: 1)
    run = train(env=env, demos=demos, surpass=True, steps=1024, **SMALL | settings)
    assert run.conclusion.startswith("The env gave no reward")
    assert doors(run) == [1] * 5


def test_beating_a_player_whose_rewards_are_unknown_is_not_called_worse():
    played = record(Doors, lambda _: 1, episodes=30)
    arrays = {"states": played.states, "actions": played.actions, "dones": played.dones}
    np.savez("no_rewards.npz", **arrays)
    run = train(env=Doors, demos="no_rewards.npz", surpass=True, steps=8192, **SMALL)
    assert (run.summary["verdict"], run.summary["score"]) == ("unknown", None)
    assert "episodes is 10" in run.conclusion


def test_better_episodes_count_for_more_whatever_the_unit():
    episodes = GAILMem.join([record(Doors, lambda _, x=x: x, episodes=1) for x in (0, 2, 1)])
    demos = Demonstrations.of(episodes)
    worst, best, middling = demos.ranked(episodes.episode_returns()).weights[::5]
    assert worst < middling == 1 < best
    assert demos.ranked(-np.array([10, 0, 5]) / 99).weights[5] == pytest.approx(best)
    assert (demos.ranked(np.full(3, np.nan)).weights == 1).all()


def test_a_steady_experts_luckiest_episode_does_not_crowd_out_the_rest():
    demos = Demonstrations.of(record(Doors, lambda _: 1, episodes=4))
    weights = demos.ranked(np.array([4178.0, 4141, 4141, 4154])).weights
    assert weights.max() < 1.1 * weights.min()


def test_an_episode_that_was_cut_short_does_not_win_by_saving_step_costs():
    rows, endings, about = record(Doors, lambda _: 1, episodes=3).parts()
    endings["ends"][-1] = End.CUT
    demos = Demonstrations.of(GAILMem.of(Episodes(rows, endings, about)))
    worse, better, cut = demos.ranked(np.array([-200.0, -100, -5])).weights[::5]
    assert worse < cut == 1 < better


class Fixed(RewardSource):
    def __init__(self, rows):
        self.rows = np.float32(rows)

    def label(self, batch, update):
        return [Rewards(self.rows)]


def weights_at(level, env_rewards=(0, 1, 0)):
    terms = [Term(1, Fixed([1, 0, -1]), imitates=True), Term(1, Fixed(env_rewards))]
    batch = Bag(rows=Bag(outcomes=Bag(discounts=np.ones(3), valid=np.ones((3, 1)))))
    labels = Mixture(terms, Config(surpass=True)).label(batch, Bag(level=level))
    return [labels.imitation, *(stream.weight for stream in labels.streams)]


def test_imitation_fades_as_the_agent_catches_up():
    assert weights_at(0.5) == [1, 1, 1]
    assert weights_at(0.9) == pytest.approx([0.5, 0.5, 1])
    assert weights_at(1.1) == [0, 0, 1]


def test_imitation_stays_while_the_env_has_paid_nothing():
    assert weights_at(1.1, (0, 0, 0)) == [1, 1, 0]


def test_cloning_alone_cannot_surpass():
    with pytest.raises(GailError, match="only clones"):
        trained(surpass=True, algo="bc")
