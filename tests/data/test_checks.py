import itertools

import gymnasium
import numpy as np
import pytest

from GAIL import GAILMem, convert, inspect, record
from tests.toys import Cue


def home_made(env_id="CartPole-v1", fault=None):
    """Record as a user's own loop might."""
    env, memory = gymnasium.make(env_id), GAILMem()
    env.action_space.seed(0)
    for episode in range(8):
        state, done = env.reset(seed=episode)[0], False
        while not done:
            action = env.action_space.sample()
            after, reward, terminated, truncated, _ = env.step(action)
            done = terminated or truncated
            memory.saveMems(after if fault == "after" else state, None, action, reward, done)
            state = after
        if fault in ("runs on", "autoreset") and episode < 7:
            memory.saveMems(state, None, env.action_space.sample(), 0, fault == "runs on")
    return memory


def warnings(*arguments):
    return " ".join(inspect(*arguments).warnings)


@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1", "LunarLander-v3"])
def test_a_state_logged_after_its_action(env):
    assert not warnings(home_made(env), env)
    assert "logged after its action" in warnings(home_made(env, "after"))


@pytest.mark.parametrize("fault", ["runs on", "autoreset"])
def test_rows_past_the_end(fault):
    assert "past an episode's end" in warnings(home_made(fault=fault))


@pytest.mark.parametrize("episodes", [2, 3, 4])
def test_a_state_that_often_jumps_is_not_taken_for_a_reset(episodes):
    assert "past an episode's end" not in warnings(record(Cue, Cue().expert, episodes=episodes))


def test_real_experts_raise_no_warning(shared):
    folders = [folder for folder in (shared / "experts").iterdir() if folder.is_dir()]
    assert {folder.name: warnings(folder) for folder in folders} == {f.name: "" for f in folders}


def test_duplicates_idling_and_bounds():
    once = record("Pendulum-v1", "random", episodes=2)
    assert "Duplicate episodes: 2, 3" in warnings(GAILMem.join([once, once]))
    assert "idle" in warnings(record("MountainCar-v0", lambda _: 1, episodes=1))
    once.actions[:7] = 5
    assert "7 rows" in warnings(once)


def test_a_wrong_env():
    car = record("MountainCar-v0", episodes=1)
    assert "states (2,)" in warnings(car, "CartPole-v1")
    assert "states (4,)" in warnings(car, "CartPole-v1")
    car.states[:] *= np.float32(50)
    assert "wrong env" in warnings(car, "MountainCar-v0")


def held_keys(env_id, late, past=0):
    """Change the action only every 15 steps, and go on for `past` steps after the end."""
    env, memory = gymnasium.make(env_id, max_episode_steps=900), GAILMem()
    env.action_space.seed(0)
    for episode in range(3):
        state, left, action = env.reset(seed=episode)[0], 90, None
        for t in itertools.count():
            action = action if t % 15 else env.action_space.sample()
            after, _, terminated, _, _ = env.step(action)
            left = min(left - 1, past) if terminated else left - 1
            memory.saveMems(after if late else state, None, action, 0, not left)
            state = after
            if not left:
                break
    return memory


@pytest.mark.parametrize("env", ["Acrobot-v1", "Hopper-v5", "LunarLander-v3", "Pendulum-v1"])
def test_the_env_shows_a_late_state_under_held_keys_and_it_is_mended(env):
    right, late = held_keys(env, False), held_keys(env, True)
    assert "logged after" not in warnings(right, env)
    assert "The state was logged after its action" in warnings(late, env)
    mended = convert(late, "out", mend=True, env=env)[1]
    kept = ~np.roll(right.dones, 1)
    np.testing.assert_allclose(mended.states, right.states[kept], atol=1e-6)
    np.testing.assert_allclose(mended.actions, right.actions[kept], atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*calling 'step")
def test_the_env_shows_rows_past_the_end_and_they_are_mended():
    right, long = (held_keys("CartPole-v1", False, past) for past in (0, 4))
    assert "end: 12 rows" in warnings(long, "CartPole-v1")
    mended = convert(long, "out", mend=True, env="CartPole-v1")[1]
    np.testing.assert_allclose(mended.states, right.states, atol=1e-6)
    reset_late = convert(home_made(fault="autoreset"), "other", mend=True, env="CartPole-v1")[1]
    assert len(reset_late) == len(home_made(fault="autoreset")) - 7


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("env", ["CartPole-v1", "Pendulum-v1"])
def test_ends_that_were_never_marked_are_found_and_lose_no_row(env, late):
    right, memory = home_made(env), home_made(env, "after" if late else None)
    memory.dones[:] = False
    assert "end with no mark" in warnings(memory, env)
    assert "past an episode's end" not in warnings(memory, env)
    mended = convert(memory, "out", mend=True, env=env)[1]
    assert mended.episode_lengths().tolist() == (right.episode_lengths() - late).tolist()


@pytest.mark.filterwarnings("ignore:.*calling 'step")
@pytest.mark.parametrize(("env", "late"), [("Acrobot-v1", True), ("CartPole-v1", False)])
def test_mending_keeps_the_stated_returns_of_the_episodes_that_it_leaves_whole(env, late):
    memory = held_keys(env, late)
    memory.record.rewards_known = False
    memory.endings()["returns"][:] = 7
    joined = GAILMem.join([memory, held_keys(env, late, 4)])
    mended = convert(joined, "out", mend=True, env=env)[1]
    assert len(mended) < len(joined)
    assert mended.endings()["returns"][:3].tolist() == [7] * 3
