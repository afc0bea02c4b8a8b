import dataclasses
import os

import gymnasium
import numpy as np
import pytest

from GAIL import Agent, Config, GailError, load_policy, train
from tests.toys import same_weights

SMALL = {"envs": 4, "round_steps": 256, "clone_steps": 256, "eval_episodes": 3}


def test_an_agent_learns_what_a_run_does_with_no_folder(cartpole_demos):
    agent = Agent("CartPole-v1", cartpole_demos, **SMALL).learn(512)
    assert (os.listdir(), agent.summary["steps"], agent.summary["finished"]) == ([], 512, True)
    agent.save("saved")
    run = train(demos=cartpole_demos, steps=512, out="run", quiet=True, **SMALL)
    assert same_weights("saved", run)

    train(out="run", resume=True, steps=1024, quiet=True)
    agent.learn(512).save("saved")
    assert same_weights("saved", run)
    with pytest.raises(GailError, match="already holds a run"):
        agent.save("run")


def test_a_loaded_agent_plays_as_it_did_and_learns_on(cartpole_run):
    with Agent.load(cartpole_run) as agent:
        states = np.random.default_rng(0).normal(0, 0.1, (50, 4))
        assert (
            agent.predict(states)[0].tolist()
            == load_policy(cartpole_run).act_batch(states).tolist()
        )
        before = agent.summary
        assert before["verdict"] != "unknown"
        assert agent.learn(64).summary["steps"] == before["steps"] + 64


@pytest.mark.parametrize("settings", [SMALL, {"algo": "bc", "round_steps": 256, "eval_every": 0}])
def test_a_callback_that_returns_false_stops_it(cartpole_demos, settings):
    agent = Agent(demos=cartpole_demos, **settings)
    seen = []
    agent.learn(4096, lambda metrics: seen.append(metrics["steps"]) or len(seen) < 2)
    assert (seen, agent.summary["stopped_by"]) == ([256, 512], "callback")
    assert agent.learn(256, lambda metrics: None).summary["stopped_by"] == "steps"


def test_predict_takes_what_stable_baselines_gives_it(cartpole_demos):
    agent = Agent(demos=cartpole_demos, frames=2, **SMALL)
    stack = gymnasium.make_vec("CartPole-v1", 3).reset(seed=0)[0]
    actions, state = agent.predict(
        stack, state=None, episode_start=np.ones(3, bool), deterministic=True
    )
    assert (actions.shape, len(state)) == ((3,), 3)
    later = agent.predict(2 * stack, state, [False, False, True])[1]
    np.testing.assert_array_equal(later[2], agent.predict(2 * stack, None, [True] * 3)[1][2])
    assert agent.predict(stack[0])[0] in (0, 1)


def test_copying_a_config_changes_nothing():
    assert dataclasses.replace(Config()).open_ended
    assert Config() != Config(steps=300_000)
    assert dataclasses.replace(Config(), algo="dac").tuned == Config(algo="dac").tuned
