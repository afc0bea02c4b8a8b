import signal
from pathlib import Path

import numpy as np
import pytest

from GAIL import evaluate, record, train
from GAIL.learning import compiler
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from tests.toys import Recall, RecallExpert, same_weights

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
