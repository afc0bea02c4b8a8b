"""Named columns reach the policy in the order that the env has them, or are refused."""

import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete
from gymnasium.wrappers import FlattenObservation

from GAIL import GailError, convert, evaluate, export, load_demos, train

QUICK = {"algo": "bc", "steps": 16, "eval_every": 0, "quiet": True}


class Ship(gymnasium.Env):
    observation_space = Dict({"ship": Box(-99, 99, (2,)), "coin": Box(-99, 99, (1,))})
    action_space = Box(-1, 1, (2,))

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, True, False, {}


def flat_ship():
    return FlattenObservation(Ship())


@pytest.fixture
def log():
    steps = [
        {
            "state": {"ship": {"y": 10 + i, "x": 20 + i}, "coin": 30 + i},
            "action": {"strafe": 0.5, "forward": -0.25},
            "done": i % 4 == 3,
        }
        for i in range(8)
    ]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, steps)))
    lists = {name: [step[name] for step in steps] for name in steps[0]}
    Path("lists.json").write_text(json.dumps(lists))
    return "log.jsonl"


def test_nested_keys_keep_the_files_order(log):
    for path in (log, "lists.json"):
        demos = load_demos(path)
        assert demos.states[0].tolist() == [10, 20, 30]
        assert demos.actions[0].tolist() == [0.5, -0.25]


@pytest.mark.parametrize("env", [Ship, flat_ship])
def test_an_envs_keys_decide_and_a_clone_in_another_order_is_refused(log, env):
    alone = train(demos=log, out="alone", **QUICK)
    for demos in (log, alone.path / "demos"):
        run = train(env=env, demos=demos, **QUICK)
        assert load_demos(run.path / "demos").states[0].tolist() == [30, 10, 20]
    assert len(evaluate(export(run, "fits.onnx"), env, episodes=2).returns) == 2
    for policy in (alone, export(alone, "alone.onnx")):
        with pytest.raises(GailError, match=r"cloned with no env.*rain it again with --env"):
            evaluate(policy, env, episodes=2)
    with pytest.raises(GailError, match="cloned with no env"):
        train(out="alone", resume=True, env=env, steps=32, quiet=True)


def test_a_group_with_any_name_is_matched_by_its_keys():
    steps = [
        {"sensors": {"ship": [1, 2], "coin": 3}, "after": {"coin": 6, "ship": [4, 5]}, "done": 1}
        | {"action": [0.5, i / 8]}
        for i in range(8)
    ]
    Path("log.jsonl").write_text("\n".join(map(json.dumps, steps)))
    run = train(env=Ship, demos="log.jsonl", columns=["state=sensors", "next_state=after"], **QUICK)
    demos = load_demos(run.path / "demos")
    assert demos.states[0].tolist() == [3, 1, 2]
    assert demos.endings()["final_states"][0].tolist() == [6, 4, 5]


def test_a_flattened_discrete_is_matched_as_its_one_hot():
    class Modes(Ship):
        observation_space = Dict({"ship": Box(-9, 9, (2,)), "mode": Discrete(3)})

    step = {"state": {"ship": [5, 6], "mode": [0, 1, 0]}, "action": [0.5, 0.1], "done": 1}
    Path("log.jsonl").write_text("\n".join([json.dumps(step)] * 8))
    run = train(env=lambda: FlattenObservation(Modes()), demos="log.jsonl", **QUICK)
    assert load_demos(run.path / "demos").states[0].tolist() == [0, 1, 0, 5, 6]


def test_nested_cameras_come_in_gymnasiums_order():
    def cameras(wrist, front):
        shades = {"wrist": wrist, "front": front}
        return {name: np.full((8, 8, 3), shade, np.uint8) for name, shade in shades.items()}

    step = {"obs": cameras(1, 2), "next_obs": cameras(3, 4), "action": 0, "done": True}
    Path("log.pkl").write_bytes(pickle.dumps([step] * 5))
    convert("log.pkl", out="packs", trust_pickle=True)
    demos = load_demos("packs")
    assert (demos.observations()["image_0"] == 2).all()
    assert (demos.endings()["final_image_0"] == 4).all()


def test_the_export_names_its_columns(log, gail):
    train(demos=log, out="alone", **QUICK)
    printed = gail("export", "alone", "--onnx", "alone.onnx")[1]
    assert "states are ship_y, ship_x, coin" in printed
    assert "actions are strafe, forward" in printed


@pytest.mark.parametrize("count", ["frame", "time"])
def test_a_sheet_sorted_by_reward_is_refused_and_an_appended_log_is_not(count):
    def log(offset=0):
        steps = [step for step in range(30) if step != 13]
        return [[e, 5 * step + offset, step, step % 10 == 9] for e in range(3) for step in steps]

    def saved(rows):
        np.savetxt("x.csv", rows, "%d", ",", header=f"episode,{count},state,reward", comments="")
        return "x.csv"

    for offset in (0, 1, 2, 1000):
        assert len(load_demos(saved(log() + log(offset))).episode_lengths()) == 6
    with pytest.raises(GailError, match="Sort the rows by episode and step"):
        load_demos(saved(sorted(log(), key=lambda row: -row[3])))


def test_envs_may_each_count_their_episodes_beside_one_count_of_steps():
    rows = [[env, t // 4, 2 * t + env, t] for t in range(12) for env in range(2)]
    np.savetxt("x.csv", rows, "%d", ",", header="env_id,episode,step,state", comments="")
    assert load_demos("x.csv").episode_lengths().tolist() == [4] * 6


def test_each_misfit_names_what_differs(log):
    Path("plain.csv").write_text("x,y,move_x,move_y\n1,2,3,4\n5,6,7,8\n")
    with pytest.raises(GailError, match="state=x,y action=move_x,move_y"):
        load_demos("plain.csv")
    Path("one.csv").write_text("state_a,state_b,state_c,action_x\n1,2,3,0.5\n5,6,7,0.5\n")
    with pytest.raises(GailError, match="name 2 with --columns action="):
        train(env=Ship, demos="one.csv", **QUICK)
    Path("two.csv").write_text(Path("one.csv").read_text().replace("state_a", "state_z"))
    with pytest.raises(GailError, match="give the columns the same names"):
        load_demos(["one.csv", "two.csv"])
