"""`gail watch` in a real window, driven by scripted key events."""

import dataclasses
import time

import gymnasium
import numpy as np
import pytest

from GAIL import load_demos, load_policy, replay, train
from GAIL.data.record import End
from GAIL.policy.file import write_policy
from tests.toys import wait_for
from tests.window.driving import ENV, count, packs

GAME = {"env": "CartPole-v1", "steps": 500}
BACK = 100
"""Two seconds of CartPole."""


@pytest.fixture
def watcher(open_window, cartpole_run):
    greedy = dataclasses.replace(load_policy(cartpole_run).data, sampled=False)
    write_policy(cartpole_run / "policy.npz", greedy)

    def start(*flags):
        env = ["--env", ENV, "--env-kwargs", *(f"{k}={v}" for k, v in GAME.items())]
        pace = ["--step-on-input", "--countdown", 0, "--seed", 7]
        return open_window("watch", cartpole_run, *env, *pace, "--out", "demos", *flags)

    return start


def settled():
    """Return the steps taken, once the game stands still."""
    while (before := count("s")) != (time.sleep(0.4) or count("s")):
        pass
    return before


def states_of(run, plan):
    """Play the policy for each number in the plan, and the actions in each list. Return the
    states in which those lists began."""
    env, policy, found = gymnasium.make("CartPole-v1"), load_policy(run), []
    state = env.reset(seed=7)[0]
    for part in plan:
        found += [state] if isinstance(part, list) else []
        for action in part if isinstance(part, list) else [None] * part:
            state = env.step(policy.act(state) if action is None else action)[0]
    return found


def test_take_over_hand_back_go_back_and_quit(watcher, screen, play, cartpole_run):
    process = watcher()
    screen("key Return")
    first = settled()
    for key in ("Left", "Right", "Right"):
        play(f"key {key}")
    screen("key Return")
    wait_for(lambda: packs() == 1 and count("s") > first + 3 + BACK + 5)
    screen("key p")
    paused = settled()
    screen("key BackSpace")
    assert settled() == paused + (paused - BACK)  # It played the episode again, and waits.
    for key in ("Right", "Left"):  # A control takes over.
        play(f"key {key}")
    screen("key Escape")
    assert process.wait(30) == 0, process.stderr.read()
    assert "--init-from" in process.stdout.read()

    memory = load_demos("demos")
    assert memory.actions[:, 0].tolist() == [0, 1, 1, 1, 0]
    assert memory.endings()["ends"].tolist() == [End.CUT] * 2
    assert memory.columns()["corrections"].all()
    plan = [first, [0, 1, 1], paused - BACK - first - 3, [1, 0]]
    np.testing.assert_array_equal(memory.states[[0, 3]], states_of(cartpole_run, plan))
    with pytest.raises(ValueError, match="began in the middle"):
        replay("demos", ENV, verify=True)
    demos = [cartpole_run / "demos", "demos"]
    run = train(
        env="CartPole-v1", demos=demos, init_from=cartpole_run, algo="bc", steps=99, quiet=True
    )
    assert (run.summary["demo_rows"], run.summary["expert_return"]) == (1005, 500)


def test_steps_that_are_undone_are_not_kept_and_a_kill_loses_no_finished_correction(
    watcher, screen, play
):
    process = watcher()
    for keys, ending in ((("Left", "Left"), "BackSpace"), (("Right", "Left"), "Return")):
        screen("key Return")
        settled()
        for key in keys:
            play(f"key {key}")
        screen(f"key {ending}")
        time.sleep(0.3)
    screen("key Return")
    settled()
    play("key Left")
    process.kill()
    process.wait()
    assert load_demos("demos").actions[:, 0].tolist() == [1, 0]
