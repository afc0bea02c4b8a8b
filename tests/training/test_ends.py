import signal
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from GAIL import Config, evaluate, record, train
from GAIL.learning import compiler
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from GAIL.training.resuming import resumed_config
from GAIL.workers.pool import WorkerPool
from tests.toys import EitherSide, Obstacle, Recall, RecallExpert, same_weights

SMALL = {"envs": 4, "round_steps": 128, "batch_size": 32, "eval_every": 0, "quiet": True}


def test_with_no_flags_it_learns_cartpole_stops_says_why_and_goes_on(gail):
    code, out, _ = gail("train", "--out", "run")
    first = RunFolder(Path("run")).read_summary()
    assert code == 0
    assert "stopped by itself" in out
    assert (first["stopped_by"], first["finished"]) == ("learned", True)
    assert first["steps"] < 60_000
    assert evaluate("run", episodes=10).mean_return >= 475

    again = train(out="run", resume=True, quiet=True).summary
    assert again["stopped_by"] == "learned"
    assert again["steps"] > first["steps"]
    exact = train(out="run", resume=True, steps=again["steps"] + 100, quiet=True).summary
    assert (exact["steps"], exact["stopped_by"]) == (again["steps"] + 100, "steps")


def test_a_run_that_is_interrupted_while_it_settles_stops_as_if_unbroken(cartpole_demos):
    whole = train(demos=cartpole_demos, eval_every=0, quiet=True)

    def interrupt(row, policy):
        if row["steps"] == whole.summary["steps"] - 3 * 2048:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(demos=cartpole_demos, eval_every=0, quiet=True, on_round=interrupt, out="broken")
    resumed = train(out="broken", resume=True, quiet=True)
    assert resumed.summary["steps"] == whole.summary["steps"]
    assert same_weights(resumed, whole)


@pytest.mark.parametrize("algo", ["ppo", "bc"])
def test_minutes_end_a_run_that_has_steps_left(gail, cartpole_demos, algo):
    flags = ["--algo", algo, "--steps", 10**9, "--minutes", 0.02, "--eval-every", 0]
    code, out, _ = gail("train", "--demos", cartpole_demos, "--out", "run", *flags)
    assert code == 0
    assert "--minutes were up" in out


@pytest.mark.parametrize(("take_turns", "lags"), [(False, [0, 1, 1, 1]), (True, [0, 0, 0, 0])])
def test_the_envs_play_exactly_one_round_behind(cartpole_demos, take_turns, lags):
    run = train(demos=cartpole_demos, steps=512, take_turns=take_turns, **SMALL)
    assert [row["policy_lag"] for row in read_metrics(run.path / "metrics.csv")] == lags


def test_steering_to_a_goal_takes_turns_and_says_so(capsys):
    demos = record(Obstacle, EitherSide(), episodes=2)
    run = train(env=Obstacle, demos=demos, steps=384, **SMALL | {"quiet": False})
    assert [row["policy_lag"] for row in read_metrics(run.path / "metrics.csv")] == [0, 0, 0]
    assert "--take-turns, as the episodes lead to a goal" in "".join(capsys.readouterr())
    config = RunFolder(run.path).read_config()
    assert (config.gae_lambda, config.critic_lambda, config.ending_penalty) == (0.75, 0.97, 3)


@pytest.mark.parametrize(
    ("env", "expert", "settings"),
    [
        ("GAIL/Aim-v0", "scripted", {"head": "flow", "chunk": 4, "clone_steps": 64}),
        (Recall, RecallExpert(), {"algo": "dac", "memory": 4, "updates_per_step": 0.1}),
    ],
)
def test_xla_learns_what_the_plain_graphs_do(env, expert, settings, monkeypatch):
    settings = SMALL | settings | {"env": env, "demos": record(env, expert, episodes=2)}
    plain = train(steps=128, **settings).policy.data.weights
    monkeypatch.setattr(compiler, "WORTH_XLA", 0)
    fused = train(steps=128, **settings).policy.data.weights
    gaps = np.concatenate([np.abs(plain[name] - fused[name]).ravel() for name in plain])
    assert 0 < gaps.mean() < 1e-4


def test_a_time_budget_leaves_out_evaluations_unless_they_are_asked_for(cartpole_demos):
    settings = SMALL | {"demos": cartpole_demos, "steps": 128, "minutes": 9, "eval_every": None}
    assert train(**settings).summary["eval_return"] is None
    assert train(**settings | {"eval_every": 128}, out="run").summary["eval_return"] > 0
    again = train(out="run", resume=True, steps=256, eval_every=None, quiet=True)
    assert again.summary["eval_return"] is None


def test_an_interrupt_in_the_last_evaluation_loses_no_round(cartpole_demos, monkeypatch):
    monkeypatch.setattr(WorkerPool, "evaluate", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt, match="training was over"):
        train(demos=cartpole_demos, steps=256, out="run", **SMALL | {"eval_every": 256})
    assert [row["steps"] for row in read_metrics(Path("run/metrics.csv"))] == [128, 256]


def test_steps_of_none_keep_a_resumed_run_as_it_was():
    Path("run").mkdir()
    RunFolder(Path("run")).write_config(Config(algo="dac"))
    given = {"out": "run", "steps": None, "envs": None}
    assert resumed_config(Config(**given), given).open_ended


def test_a_run_that_stops_by_itself_has_the_buffer_that_it_was_given():
    assert Config(algo="dac").buffer_slots == 60_000
    assert Config(algo="dac", buffer_size=500_000).buffer_slots == 500_000


def test_episodes_that_never_end_are_judged_within_the_usual_steps():
    def endless():
        return gymnasium.make("Pendulum-v1", max_episode_steps=-1)

    class Judged(Exception):
        pass

    def look(row, policy):
        assert row["steps"] < 360_000
        if "likeness" in row:
            raise Judged

    demos = record(endless, "random", episodes=1, max_steps=2000)
    quick = {"envs": 128, "round_steps": 2**15, "epochs": 1, "batch_size": 2**13, "workers": 0}
    with pytest.raises(Judged):
        train(env=endless, demos=demos, on_round=look, bc_weight=0, **SMALL | quick)
