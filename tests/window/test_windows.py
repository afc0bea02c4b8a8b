"""Real windows, driven by scripted key and mouse events."""

import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from GAIL import evaluate, load_demos, record, replay, train
from tests.envs.unity.builds import build, notes
from tests.toys import wait_for
from tests.window.driving import ENV, count, focus, packs


@pytest.fixture
def recorder(open_window):
    def start(env, steps, *flags):
        env = ["--env", ENV, "--env-kwargs", f"env={env}", f"steps={steps}"]
        return open_window(
            "record", *env, "--expert", "human", "--out", "demos", "--countdown", 0, *flags
        )

    return start


def test_keys_record_a_pack_that_verifies_and_teaches(recorder, play):
    process = recorder("CartPole-v1", 40, "--step-on-input", "--episodes", 2, "--speed", 8)
    twin, pressed = gymnasium.make("CartPole-v1"), []
    for seed in (0, 1):
        state = twin.reset(seed=seed)[0]
        for _ in range(40):
            pressed.append(int(state[2] + 0.5 * state[3] > 0))
            play(f"key --delay 1 {('Left', 'Right')[pressed[-1]]}")
            state = twin.step(pressed[-1])[0]
    assert process.wait(30) == 0, process.stderr.read()
    memory = load_demos("demos")
    assert (memory.actions[:, 0].tolist(), memory.record.expert) == (pressed, "human")
    assert replay("demos", ENV, verify=True) == [0, 1]
    run = train(env="CartPole-v1", demos="demos", steps=30_000, quiet=True)
    assert evaluate(run, episodes=5).mean_return > 150


def test_the_mouse_aims_and_fires_and_a_kill_keeps_finished_episodes(recorder, play):
    Path("keys.toml").write_text(
        "action = [{inputs = {a = 1, d = 2}}, {inputs = {mouse_left = 1}},"
        "{inputs = {mouse_x = 0.01}}, {inputs = {mouse_y = 0.01}}]"
    )
    process = recorder(
        "GAIL/Aim-v0", 20, "--controls", "keys.toml", "--step-on-input", "--speed", 8
    )
    for words in (
        "click 1",
        "mousemove_relative -- 30 -20",
        "key d",
        "mousemove_relative -- -900 0",
    ):
        play(words)
        time.sleep(0.2)
    while count("s") < 23:
        play("key period")
    process.kill()
    process.wait()
    actions = load_demos("demos").actions
    assert len(actions) == 20
    expected = [[0, 1, 0, 0], [0, 0, 0.3, -0.2], [2, 0, 0, 0], [0, 0, -1, 0]]
    np.testing.assert_allclose(actions[actions.any(axis=1)][-4:], expected, atol=1e-6)
    assert replay("demos", ENV, verify=True) == [0]


def test_pause_redo_discard_and_finish(recorder, screen, play):
    process = recorder("LunarLander-v3", 2, "--step-on-input")
    play("key Left")
    shown = count("r")
    screen("key r")
    wait_for(lambda: count("r") > shown)
    screen("key p key Left sleep 0.3 key p sleep 0.3")
    assert count("s") == 1
    for key in ("Right", "Right", "Down", "Down"):
        play(f"key {key}")
    wait_for(lambda: packs() == 2)
    screen("key BackSpace")
    wait_for(lambda: packs() == 1)
    screen("key Escape")
    assert process.wait(30) == 0, process.stderr.read()
    assert load_demos("demos").actions[:, 0].tolist() == [2, 2]
    assert load_demos("demos/discarded").actions[:, 0].tolist() == [3, 3]


def test_in_real_time_the_game_runs_by_itself(recorder):
    assert recorder("MountainCar-v0", 60, "--episodes", 1).wait(60) == 0
    assert load_demos("demos").actions.tolist() == [[0]] * 60


def test_the_replay_window_pauses_steps_and_skips(open_window, screen):
    record(
        ENV, "random", episodes=2, out="demos", env_kwargs={"env": "MountainCar-v0", "steps": 200}
    )
    process = open_window("replay", "demos", "--env", ENV, "--speed", 0.1)
    screen("key space sleep 1")
    shown = count("r")
    screen("sleep 0.7 key --delay 0 Right period")
    wait_for(lambda: count("r") >= shown + 2, 20)
    time.sleep(0.7)
    assert count("r") == shown + 2
    screen("key n")
    wait_for(lambda: count("r") == shown + 3)
    screen("key n")
    assert process.wait(30) == 0, process.stderr.read()


def test_the_replay_window_trims_and_drops_episodes(screen, launch):
    played = record("CartPole-v1", episodes=3, max_steps=200, out="demos")
    process = launch("replay", "demos", "--speed", 0.04, "--out", "cut")
    focus(screen, process)
    screen("key --delay 150 space Right i Right Right o n x n n")
    assert process.wait(30) == 0, process.stderr.read()
    cut = load_demos("cut")
    assert cut.episode_lengths().tolist() == [3, 200]
    assert cut.states[3:].tolist() == played.states[400:].tolist()


def test_with_no_display_the_alternatives_are_named(no_display, gail, cartpole_demos):
    assert "--expert scripted" in gail("record", "--expert", "human")[2]
    assert "--video" in gail("replay", cartpole_demos)[2]


def test_a_person_drives_one_unity_agent_through_its_camera(screen, launch):
    flags = ["--expert", "human", "--episodes", 1, "--countdown", 2, "--out", "demos"]
    assert "docs/unity.md" in launch("record", "--env", build(), *flags).communicate()[1]
    process = launch("record", "--env", build("--camera", "chw"), *flags)
    focus(screen, process)
    screen("sleep 0.5 keydown d")
    assert process.wait(60) == 0
    memory = load_demos("demos")
    assert (len(memory), memory.actions[-1, 3]) == (25, 1)
    assert notes("time_scale") == ["time_scale 1"] * 2
