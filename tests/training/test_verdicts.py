"""What is judged is what is handed over, and the run tells the truth about it."""

import importlib
import json
import signal
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest

from GAIL import (
    Config,
    GailError,
    evaluate,
    export,
    load_demos,
    load_policy,
    recipe,
    record,
    report,
    train,
)
from GAIL.runs.advice import conclusion
from GAIL.runs.folder import RunFolder
from tests.reports.test_report import Parsed
from tests.toys import Crossing, Cue, dawdler, same_weights, stored

QUICK = {"quiet": True, "workers": 0}


def test_scrambled_rewards_change_the_verdict_and_neither_the_policy_nor_the_stop(monkeypatch):
    def make(scrambled):
        rng = np.random.default_rng(0)
        env = gymnasium.make("CartPole-v1", max_episode_steps=100)
        return gymnasium.wrappers.TransformReward(env, lambda r: rng.normal() if scrambled else r)

    demos = record(partial(make, False), lambda x: int(x[2] + x[3] > 0), episodes=3)
    monkeypatch.setitem(recipe.PPO, "steps", 10_000)
    settings = QUICK
    plain = train(env=partial(make, False), demos=demos, **settings)
    demos.rewards[:] = np.random.default_rng(1).normal(2, 1, len(demos))
    other = train(env=partial(make, True), demos=demos, **settings)
    assert (plain.summary["verdict"], other.summary["verdict"]) == ("matches", "below")
    for key in ("steps", "policy_steps", "sampled"):
        assert plain.summary[key] == other.summary[key]
    assert same_weights(plain, other)


def test_a_clone_that_would_wait_for_ever_samples_everywhere():
    onnxruntime.set_seed(0)
    demos = record(Crossing, dawdler(), episodes=20)
    settings = QUICK | {"algo": "bc", "keep_pauses": True}
    run = train(env=Crossing, demos=demos, **settings)
    assert (run.summary["sampled"], run.summary["verdict"]) == (True, "matches")
    for player in (run, load_policy(run), export(run, "a.onnx"), export(run, "b.onnx", unity=True)):
        assert evaluate(player, Crossing).mean_return > 0.9
    assert evaluate(run, Crossing, deterministic=True).mean_return == 0
    assert evaluate(export(run, "c.onnx", deterministic=True), Crossing).mean_return == 0
    without_env = train(demos=demos, **settings).summary
    assert (without_env["sampled"], without_env["verdict"]) == (True, "unknown")


def test_on_round_gets_the_way_of_playing_that_the_evaluation_chose(monkeypatch):
    monkeypatch.setattr(recipe, "PREDICTABLE", 0)  # So the clone starts out greedy.
    sampled = []
    train(
        env=Crossing,
        demos=record(Crossing, dawdler(), episodes=20),
        on_round=lambda _, policy: sampled.append(policy.sampled),
        **QUICK | {"algo": "bc", "keep_pauses": True},
    )
    assert (sampled[0], sampled[-1]) == (False, True)


def test_with_no_env_a_predictable_players_clone_is_greedy():
    run = train(demos=record(Cue, Cue().expert, episodes=4), algo="bc", quiet=True)
    assert run.policy.deterministic


def test_a_run_that_is_below_says_so_first_and_its_report_agrees(gail, cartpole_demos, no_display):
    flags = ["--bc-weight", 0, "--steps", 64, "--envs", 2, "--out", "run"]
    out = gail("train", "--demos", cartpole_demos, *flags)[1]
    assert out.startswith("The policy plays worse than the demonstrations")
    assert "export" not in out
    lines = conclusion(RunFolder(Path("run")).read_summary(), Path("run"))
    assert 'Try: gail train --out "run" --resume --steps 192' in lines
    page = Parsed(report("run")).text
    assert all(line in out and line in page for line in lines)


def test_a_fit_is_shown_beside_its_baseline():
    states = np.random.default_rng(0).normal(size=(1001, 2))
    held_keys = np.arange(1000)[:, None] // 10 % 2
    study = train(demos=stored([(states, held_keys)]), algo="bc", steps=2048, quiet=True).summary[
        "study"
    ]
    assert "Repeating the last action, or the usual one, gets 90%" in study["notes"][0]
    assert study["beaten_by_baseline"]


@pytest.mark.parametrize(
    "name", ["clock_and_pauses", "constant_column", "map_coordinates", "tiny_units"]
)
def test_units_and_clocks_never_matter(shared, name, monkeypatch):
    monkeypatch.syspath_prepend(shared / "misreads")
    task = json.loads((shared / "misreads/training/tasks.json").read_text())[name]
    kind = getattr(importlib.import_module("toy_envs"), task["env"].partition(":")[2])
    make = partial(kind, **task["env_kwargs"])
    demos = load_demos(shared / "misreads/training" / task["pack"])
    run = train(env=make, demos=demos, algo="bc", steps=4096, **QUICK)
    assert run.summary["verdict"] == "matches"
    assert run.summary["likeness"] > 0.6


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_the_last_round_stops_the_calling_script(cartpole_demos, how):
    settings = QUICK | {"algo": "bc", "steps": 64, "eval_every": 0, "out": "run"}
    with pytest.raises(KeyboardInterrupt, match="training was over"):
        train(demos=cartpole_demos, on_round=lambda *_: signal.raise_signal(how), **settings)


def test_a_setting_at_its_default_counts_as_given(gail, cartpole_demos):
    settings = {"take_turns": True, "minutes": 9, "steps": 64, "eval_every": 0, "clone_steps": 1}
    train(demos=cartpole_demos, out="run", **settings, **QUICK)
    train(Config(out="run"), take_turns=False, resume=True, quiet=True)
    assert gail("train", "--out", "run", "--resume", "--minutes", "None")[0] == 0
    config = RunFolder(Path("run")).read_config()
    assert (config.take_turns, config.minutes) == (False, None)


def test_a_discrete_observation_with_too_many_values_is_refused():
    class Vast(Cue):
        def __init__(self):
            super().__init__("discrete")
            self.observation_space = gymnasium.spaces.Discrete(100_000, start=-2)

    with pytest.raises(GailError, match=r"100,000 discrete values.*MultiDiscrete"):
        train(env=Vast, demos=record(Vast, "random", episodes=1))


def test_a_run_from_before_that_limit_goes_on(monkeypatch):
    def env():
        return Cue("discrete")

    options = {"env": env, "envs": 2, "round_steps": 32, "eval_every": 0, "quiet": True}
    run = train(demos=record(env, "random", episodes=2), steps=32, clone_steps=0, **options)
    monkeypatch.setattr("GAIL.training.checks.MOST_CATEGORIES", 1)
    assert train(out=run.path, resume=True, steps=64, **options).summary["steps"] == 64
    assert train(init_from=run.path, steps=32, **options).summary["steps"] == 32
    with pytest.raises(GailError, match="The limit is 1"):
        train(demos=run.path / "demos", **options)
