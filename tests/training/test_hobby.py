"""Runs in games as hobbyists write and record them, against their right answers."""

import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest

from GAIL import GailError, evaluate, export, load_policy, record, train
from GAIL.envs.user_code import load_function
from tests.pasting import columns_in

QUICK = {"algo": "bc", "steps": 4096, "quiet": True}


@pytest.fixture
def case(shared):
    """Return the env and the demonstrations of a case. Its own `right` says what must hold."""
    folder = shared / "hobby" / "training"
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) == 11  # Each has a test here.

    def find(name, env="env"):
        found = {"env": cases[name].get(env), "demos": cases[name].get("pack")}
        return {key: str(folder / value) for key, value in found.items() if value}

    return find


@pytest.mark.parametrize("name", ["goal_stub", "timer_stub", "file_per_episode"])
def test_a_perfect_policy_matches_however_the_recording_ends(case, name):
    summary = train(**case(name), **QUICK).summary
    assert (summary["verdict"], summary["score"]) == ("matches", pytest.approx(1))


def test_a_file_with_no_ends_that_outruns_the_limit_is_refused(case):
    with pytest.raises(GailError, match="limit is 30 steps"):
        train(**case("goal_nodone"), quiet=True)


def test_placeholder_zeros_make_no_score(case):
    summary = train(**case("goal_zero_rewards"), **QUICK).summary
    assert (summary["score"], summary["expert_return"]) == (None, None)


def test_copies_that_share_a_world_are_run_apart(case, caplog):
    own = train(**case("OneWorld", "control"), **QUICK)
    assert "not independent" not in caplog.text
    shared_world = case("OneWorld")["env"]
    assert evaluate(own, shared_world, deterministic=True).returns == [-10] * 20
    assert "copies are not independent" in caplog.text
    run = train(**case("OneWorld"), steps=1024, clone_steps=4096, quiet=True)
    assert run.summary["eval_return"] == -10
    with pytest.raises(GailError, match="not independent"):
        evaluate(own, gymnasium.vector.SyncVectorEnv([load_function(shared_world)] * 2))


def test_copies_that_share_only_the_global_random_numbers_stay_together(caplog):
    class Dice(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 1, (1,))
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, seed=None, options=None):
            return np.float32([np.random.random()]), {}  # noqa: NPY002

        def step(self, action):
            return self.reset()[0], 0.0, False, False, {}

    train(
        env=Dice, demos=record(Dice, "random", episodes=1, max_steps=9), eval_max_steps=9, **QUICK
    )
    assert "not independent" not in caplog.text


def test_a_game_that_moves_unseen_has_no_pauses(case):
    summary = train(**case("CoarseSight"), **QUICK).summary
    assert summary["demo_rows"] == 150
    assert "paused" not in str(summary["study"]["notes"])


def test_a_class_with_no_spaces_is_told_lines_that_wrap_it(case):
    file, _, name = case("NoBaseClass")["env"].rpartition(":")
    shutil.copy(file, "game.py")
    with pytest.raises(GailError) as refusal:
        record(f"{file}:{name}", "random")
    with Path("game.py").open("a") as game:
        game.write(str(refusal.value).partition("FILE.py:Env")[2])
    assert record("game.py:Env", lambda _: 1, episodes=1).episode_returns().tolist() == [-12]


def test_surpass_learns_from_a_value_that_never_changed_in_the_demonstrations(case):
    run = train(**case("Side"), surpass=True, steps=60_000, quiet=True)
    assert run.summary["eval_return"] >= 19


def godot_outputs(run, file, **options):
    states = np.float32([x for episode in json.loads(Path(file).read_text()) for x in episode[0]])
    session = onnxruntime.InferenceSession(export(run, "a.onnx", godot=True, **options))
    return session.run(["output"], {"obs": states, "state_ins": np.ones(len(states), "f4")})[0]


def test_a_stick_beside_a_key_is_exported_as_both(case):
    run = train(**case("godot_hybrid"), head="gaussian", **QUICK)
    keys = ["continuous:2", "discrete:3"]
    output = godot_outputs(run, case("godot_hybrid")["demos"], godot_actions=keys)
    assert output.shape[1] == 7
    # The plugin's switch samples the softmax of the last three.
    assert (np.exp(output[:, 4:]).max(axis=1) / np.exp(output[:, 4:]).sum(axis=1) > 1 - 1e-6).all()


def test_a_key_that_was_never_pressed_is_never_exported(case):
    run = train(**case("godot_never1"), head="gaussian", **QUICK)
    output = godot_outputs(run, case("godot_never1")["demos"])
    assert set(output[:, 2:].argmax(axis=1)) == {0, 2}


def test_kinds_of_action_can_be_stated_for_any_format():
    x = np.random.default_rng(0).uniform(-1, 1, 200)
    np.savez("a.npz", states=x, actions=np.c_[x / 2, 2 * (x > 0)])
    keys = ["continuous:1", "discrete:3"]
    with pytest.raises(GailError, match="learned as continuous") as refusal:
        export(train(demos="a.npz", **QUICK), "a.onnx", godot=True, godot_actions=keys)
    run = train(demos="a.npz", columns=columns_in(str(refusal.value)), **QUICK)
    stick, key = load_policy(run, deterministic=True).act([0.8])
    assert (stick[0], key) == (pytest.approx(0.4, abs=0.05), 2)
    with pytest.raises(GailError, match="describes 3 columns, and an action has 2"):
        train(demos="a.npz", columns="kinds=continuous:2,discrete:3", **QUICK)


class Doors(gymnasium.Env):
    """One door is open, and only the mask shows which, unless it is `seen`."""

    observation_space = gymnasium.spaces.Discrete(3)
    action_space = gymnasium.spaces.Discrete(3)

    def __init__(self, seen):
        self.seen = seen

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.open = int(self.np_random.integers(3))
        return self.seen * self.open, {"action_mask": np.arange(3) != (self.open + 1) % 3}

    def step(self, action):
        return 0, float(action == self.open), True, False, {}


def test_a_policy_that_needs_masks_says_so_and_its_export_takes_them():
    demos = record(lambda: Doors(False), lambda _, env: env.unwrapped.open, episodes=60)
    run = train(env=lambda: Doors(False), demos=demos, **QUICK)
    policy = load_policy(run)
    for ask in (policy.act, policy.probabilities, lambda x: policy.act_batch([x])):
        with pytest.raises(GailError, match="action_mask="):
            ask(0)
    assert policy.act(0, action_mask=[0, 0, 1]) == 2
    session = onnxruntime.InferenceSession(export(run, "a.onnx"))
    assert "action_masks" in [x.name for x in session.get_inputs()]
    with pytest.raises(GailError, match="relies on action masks"):
        export(run, "b.onnx", godot=True)


def test_a_policy_that_plays_the_same_without_masks_needs_none():
    demos = record(lambda: Doors(True), int, episodes=60)
    policy = train(env=lambda: Doors(True), demos=demos, **QUICK).policy
    assert [policy.act(x) for x in range(3)] == [0, 1, 2]


def test_probabilities_refuse_nan(cartpole_run):
    with pytest.raises(GailError, match="NaN"):
        load_policy(cartpole_run).probabilities([0, np.nan, 0, 0])
