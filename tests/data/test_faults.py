import gymnasium
import numpy as np
import pytest

from GAIL import GAILMem, inspect, record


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
