import itertools
import signal
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from GAIL import Agent, Config, recipe, record, train
from GAIL.agents import backend
from GAIL.rollouts.pool import WorkerPool
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from tests.toys import Recall, RecallExpert, same_weights

SMALL = {"envs": 4, "round_steps": 128, "batch_size": 32, "eval_every": 0, "quiet": True}


def test_a_run_stops_by_itself_says_why_and_goes_on(gail, cartpole_demos, monkeypatch):
    monkeypatch.setitem(recipe.PPO, "steps", 6000)
    code, out, _ = gail("train", "--demos", cartpole_demos, "--eval-episodes", 3, "--out", "run")
    first = RunFolder(Path("run")).read_summary()
    assert code == 0
    assert "the policy played like the demonstrations" in out
    assert (first["stopped_by"], first["finished"]) == ("learned", True)

    again = train(out="run", resume=True, quiet=True).summary
    assert again["stopped_by"] == "learned"
    assert again["steps"] > first["steps"]
    exact = train(out="run", resume=True, steps=again["steps"] + 100, quiet=True).summary
    assert (exact["steps"], exact["stopped_by"]) == (again["steps"] + 100, "steps")


@pytest.mark.parametrize("algo", ["ppo", "bc"])
def test_minutes_end_a_run_that_has_steps_left(gail, cartpole_demos, algo, monkeypatch):
    monkeypatch.setattr(backend, "WORTH_XLA", np.inf)
    flags = ["--algo", algo, "--steps", 10**9, "--minutes", 0.02, "--eval-every", 0]
    code, out, _ = gail("train", "--demos", cartpole_demos, "--out", "run", *flags)
    assert code == 0
    assert "--minutes were up" in out


@pytest.mark.parametrize(("take_turns", "lags"), [(False, [0, 1, 1, 1]), (True, [0, 0, 0, 0])])
def test_the_envs_play_exactly_one_round_behind(cartpole_demos, take_turns, lags):
    run = train(demos=cartpole_demos, steps=512, clone_steps=0, take_turns=take_turns, **SMALL)
    assert [row["policy_lag"] for row in read_metrics(run.path / "metrics.csv")] == lags


@pytest.mark.parametrize(
    ("env", "expert", "settings"),
    [
        ("GAIL/Aim-v0", "scripted", {"head": "flow", "chunk": 4, "clone_steps": 64}),
        (
            Recall,
            RecallExpert(),
            {"algo": "dac", "memory": 4, "updates_per_step": 0.1, "clone_steps": 0},
        ),
    ],
)
def test_xla_learns_what_the_plain_graphs_do(env, expert, settings, monkeypatch):
    settings = SMALL | settings | {"env": env, "demos": record(env, expert, episodes=2)}
    plain = train(steps=128, **settings).policy.data.weights
    monkeypatch.setattr(backend, "WORTH_XLA", 0)
    fused = train(steps=128, **settings).policy.data.weights
    gaps = np.concatenate([np.abs(plain[name] - fused[name]).ravel() for name in plain])
    assert 0 < gaps.mean() < 1e-3


def test_steps_of_none_lift_the_limit_of_a_resumed_run():
    Path("run").mkdir()
    RunFolder(Path("run")).write_config(
        Config(env="CartPole-v1", steps=99, gail_weight=0, env_weight=1)
    )
    assert Agent.load("run", steps=None).config.open_ended


def test_a_run_that_stops_by_itself_has_the_buffer_that_it_was_given():
    assert Config(algo="dac").buffer_slots == 60_000
    assert Config(algo="dac", buffer_size=500_000).buffer_slots == 500_000


@pytest.mark.parametrize("evaluation", [3, 5])
def test_an_interrupted_evaluation_or_verdict_changes_nothing(evaluation, monkeypatch):
    settings = SMALL | {"demos": record("Pendulum-v1", episodes=1), "steps": 256, "clone_steps": 64}
    settings |= {"eval_every": 128, "eval_episodes": 3}
    whole = train(**settings)
    evaluate, calls = WorkerPool.evaluate, itertools.count(1)

    def interrupted(*arguments):
        if next(calls) == evaluation:
            signal.raise_signal(signal.SIGINT)
        return evaluate(*arguments)

    monkeypatch.setattr(WorkerPool, "evaluate", interrupted)
    with pytest.raises(KeyboardInterrupt, match="--resume"):
        train(out="run", **settings)
    resumed = train(out="run", resume=True, quiet=True)
    assert [row["steps"] for row in read_metrics(Path("run/metrics.csv"))] == [128, 256]
    assert resumed.summary["score"] == whole.summary["score"]
    assert same_weights(resumed, whole)


def test_episodes_that_never_end_are_judged_over_as_many_steps_as_were_recorded():
    def endless():
        return gymnasium.make("Pendulum-v1", max_episode_steps=-1)

    demos = record(endless, "random", episodes=1, max_steps=50)
    summary = train(env=endless, demos=demos, algo="bc", steps=64, quiet=True).summary
    assert summary["eval_length"] == 50
