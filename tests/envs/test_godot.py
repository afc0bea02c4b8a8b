"""The example game, and changed copies of it, in the real engine."""

import json
import runpy
import shutil
import socket
import subprocess
import threading
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import psutil
import pytest

from GAIL import Collector, GailError, evaluate, export, inspect, record, train
from GAIL.data.record import End
from GAIL.envs.finding import find_env
from GAIL.runs.checkpoints import read_latest_checkpoint
from tests.conftest import ROOT, missing
from tests.policy.test_godot import in_godot

EXAMPLE = ROOT / "examples" / "godot"
PLAYER = runpy.run_path(str(EXAMPLE / "player.py"))["play"]
SHORT = {"steps": 2048, "clone_steps": 2048, "eval_episodes": 3, "quiet": True}
COUNTING = ("arena.gd", "[place.x, place.y,", "[ticks, place.y,")
FLAGGED = ("arena.gd", "sets no flag.\n", "sets no flag.\n\t\tdone = true\n")
TICK = "\tticks += 1\n\tfor arena"
GODOT_4 = (
    ("sync.gd", "arenas[0].get_obs_space()", 'each("get_obs_space")'),
    ("sync.gd", "arenas[0].get_action_space()", 'each("get_action_space")'),
    ("sync.gd", '"n_agents"', '"agent_policy_names": ["caf" + char(233), "b", "b"], "n_agents"'),
    ("sync.gd", '"reward": [],', '"info": [{}, {}, {}], "reward": [],'),
)


@pytest.fixture(autouse=True)
def engine():
    if not shutil.which("godot3-server"):
        missing("these tests run the real engine; install Debian's godot3-server")
    yield
    assert not [x for x in psutil.Process().children(True) if "godot" in x.name()]


def game(*changes):
    folder = Path(shutil.copytree(EXAMPLE, "game", dirs_exist_ok=True))
    for name, old, new in changes:
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new))
    return "godot:game"


def careless(observation):
    """It plays well or stands still, by where the gem is, so some episodes end early."""
    return PLAYER(observation) if abs(observation[2]) < 1.2 else {"move": [0, 0], "grab": 0}


@pytest.mark.parametrize("changes", [[COUNTING], [COUNTING, FLAGGED]], ids=["silent", "flagged"])
def test_no_row_crosses_a_restart_and_a_time_out_is_no_death(changes):
    env = game(*changes)
    played = record(env, careless, episodes=48)
    ticks = [played.states[rows, 0] for rows in played.episode_slices()]
    assert all((np.diff(own) == 8).all() and own[0] <= 24 for own in ticks)
    assert not played.endings()["final_known"].any()
    source = find_env(env)
    with closing(source.open()) as scene:
        ends = source.fitted(played, scene, "").endings()["ends"]
    lasted = np.array([own[-1] > 980 for own in ticks])
    assert 0 < lasted.sum() < len(ticks)
    early = np.array([own[-1] < 960 for own in ticks])  # In between, nothing can tell.
    assert (set(ends[lasted]), set(ends[early])) == ({End.TIMEOUT}, {End.TERMINATED})
    assert (played.endings()["ends"][lasted] == End.TIMEOUT).all()


def test_the_reward_and_the_flag_from_before_a_reset_are_dropped():
    env = game(
        ("arena.gd", "var reward = 0.0\nvar done = false", "var reward = 50\nvar done = true")
    )
    played = record(env, PLAYER, episodes=1)
    assert (played.rewards.max(), len(played) > 5) == (1, True)


def test_godot_4s_messages_with_several_policies_and_a_camera():
    camera = '"eye_2d": {"space": "box", "size": [3, 1, 2]}, "obs": {"space"'
    env = game(
        *GODOT_4,
        ("arena.gd", '"obs": {"space"', camera),
        ("arena.gd", 'return {"obs": [', 'return {"eye_2d": "010203fdfeff", "obs": ['),
    )
    kwargs = {"args": ["--arenas=3"]}
    with pytest.raises(GailError, match="policies b, café"):
        record(env, "random", env_kwargs=kwargs)
    with Collector(env, env_kwargs=kwargs | {"policy": "b"}) as collector:
        rows = collector.collect(steps=4)
        assert collector.env.agents == 2
    assert rows.columns()["image_0"][0].tolist() == [[[1, 2, 3], [253, 254, 255]]]
    assert rows.states.shape == (4, 6)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (("sync.gd", TICK, f"\tif ticks == 90: arenas[99].tick()\n{TICK}"), "(?s)script error.*99"),
        (("sync.gd", TICK, f"\twhile ticks == 90: pass\n{TICK}"), "did not answer for 2 s"),
        (("sync.gd", "func _ready():", "func _ready()"), "(?s)script error.*sync.gd"),
        (("arena.gd", "[place.x,", "[NAN,"), "the number nan"),
        (("arena.gd", "[place.x,", "["), "get_obs_space"),
    ],
)
def test_a_faulty_game_is_named_and_ended(change, said):
    with pytest.raises(GailError, match=said):
        record(game(change), "random", env_kwargs={"timeout": 2})


def test_it_trains_on_two_copies_and_its_export_plays_the_live_game():
    env = game()
    record(env, PLAYER, episodes=10, out="demos")
    run = train(env=env, demos="demos", workers=2, **SHORT | {"clone_steps": 20_000})
    file = export(run, "model.onnx", godot=True)

    def plugin(observation):
        grab, *move = in_godot(file, observation, [("discrete", 2), ("continuous", 2)])
        return {"grab": grab, "move": move}

    # The policy samples, so it takes many episodes to steady the mean.
    assert evaluate(plugin, env, episodes=128, env_kwargs={"args": ["--arenas=2"]}).mean_return > 2


def test_a_killed_engine_loses_no_finished_round():
    env = game()
    record(env, PLAYER, episodes=3, out="demos")
    done = []

    def kill(row, policy):
        done.append(row["steps"])
        for child in psutil.Process().children() if len(done) == 2 else ():
            with suppress(psutil.Error):
                child.kill() if "godot" in child.name() else None

    settings = SHORT | {"steps": 8192, "round_steps": 512, "eval_every": 0}
    with pytest.raises(GailError, match=r"(?s)crashed or quit.*Godot Engine.*checkpoint is kept"):
        train(env=env, demos="demos", out="run", on_round=kill, **settings)
    assert read_latest_checkpoint(Path("run/checkpoints")).steps == done[-1] >= 1024
    assert train(out="run", resume=True, steps=2048, quiet=True).summary["steps"] == 2048


def test_the_editor_connects_to_our_port(caplog):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["godot3-server", "--path", EXAMPLE, f"--port={port}", "--fixed-fps", "60"]
    press_play = threading.Timer(0.5, subprocess.run, [command], {"capture_output": True})
    press_play.start()
    assert len(record("godot:editor", PLAYER, episodes=1, env_kwargs={"port": port}))
    press_play.join()
    assert "Press Play" in caplog.text


def test_a_recording_at_another_action_repeat_is_refused_with_the_right_one():
    env = game()
    fine = record(env, PLAYER, episodes=3, env_kwargs={"action_repeat": 2}, out="fine")
    with pytest.raises(GailError, match="action_repeat=2"):
        train(env=env, demos="fine", env_kwargs={"action_repeat": 8})
    # As the plugin saves it, with one observation more than actions, and nothing else.
    parts = [(fine.states[at], fine.actions[at][:-1]) for at in fine.episode_slices()]
    Path("demo.json").write_text(json.dumps([[x.tolist() for x in part] for part in parts]))
    with pytest.raises(GailError, match="seem to be 2 physics ticks"):
        train(env=env, demos="demo.json")
    found = inspect("demo.json", env, {"action_repeat": 2})
    assert found.actions == "Dict(grab: Discrete(2), move: Box(2,))"
    assert found.outcomes
