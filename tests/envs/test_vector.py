"""Vector envs, and env objects."""

from functools import partial

import gymnasium
import numpy as np
import pytest

from GAIL import Collector, GailError, evaluate, load_policy, record, replay, train
from GAIL.data.record import End
from GAIL.playing.experts import cart_pole
from tests.envs.games import vector
from tests.toys import Cue, Masked, counter_length

MODES = ["NextStep", "SameStep", "Disabled"]


@pytest.mark.parametrize("mode", MODES)
def test_no_row_crosses_a_reset_and_last_observations_are_true(mode):
    with Collector(lambda: vector("counter", mode), lambda seen: 0) as collector:
        vector("counter", MODES[mode == MODES[0]])  # It overwrites the metadata that they share.
        memory = collector.collect(episodes=12)
    endings = memory.endings()
    assert len({int(memory.states[at.start, 0]) for at in memory.episode_slices()}) == 12
    for at, final, end in zip(
        memory.episode_slices(), endings["final_states"], endings["ends"], strict=True
    ):
        seed = int(memory.states[at.start, 0])
        steps = counter_length(seed)
        assert memory.states[at].tolist() == [[seed, step] for step in range(steps)]
        assert memory.rewards[at].tolist() == list(range(1, steps + 1))
        assert (final.tolist(), end) == ([seed, steps], End.TIMEOUT if seed % 2 else End.TERMINATED)


def test_a_vector_env_goes_from_record_to_a_resumed_run_and_a_film(gail):
    env = ["--env", "tests.envs.games:vector", "--env-kwargs", "env=CartPole-v1"]
    expert = "GAIL.playing.experts:cart_pole"
    assert gail("record", *env, "--expert", expert, "--episodes", 3, "--out", "demos")[0] == 0
    assert gail("train", *env, "--demos", "demos", "--steps", 4000, "--out", "run")[0] == 0
    assert gail("train", "--out", "run", "--resume", "--steps", 6000)[0] == 0
    assert evaluate("run", episodes=3).mean_return > 400
    assert gail("evaluate", "run", "--episodes", 1, "--max-steps", 9, "--video", "a.gif")[0] == 0

    envs, policy = vector("CartPole-v1"), load_policy("run")
    states = envs.reset(seed=0)[0]
    assert policy.act_batch(states).tolist() == [policy.act(state) for state in states]
    assert envs.action_space.contains(policy.act_batch(list(states)))


def test_an_env_object_is_used_and_left_open(caplog):
    class Mine(gymnasium.Wrapper):
        def close(self):
            raise AssertionError("it was closed")

    env = Mine(gymnasium.make("CartPole-v1"))
    demos = record(env, cart_pole, episodes=2, max_steps=300)
    assert (demos.episode_lengths().tolist(), replay(demos, env, verify=True)) == (
        [300] * 2,
        [0, 1],
    )
    run = train(env=env, demos=demos, steps=2048, eval_episodes=1, quiet=True)
    assert "the command line cannot resume" in caplog.text
    assert evaluate(run, env, episodes=2).mean_return > 200
    with pytest.raises(GailError, match="Pass it again"):
        train(out=run, resume=True, steps=4096)
    with pytest.raises(GailError, match="Pass a function"):
        train(env=env, demos=demos, workers=2)


def test_a_vector_env_that_does_not_say_how_it_resets_is_refused():
    class Mute(gymnasium.vector.VectorEnv):
        num_envs = 2
        single_observation_space = single_action_space = gymnasium.spaces.Discrete(2)

    with pytest.raises(GailError, match="autoreset_mode"):
        record(Mute, "random")
    with pytest.raises(GailError, match="a VectorEnv or a PettingZoo env"):
        record(lambda: np.zeros(2), "random")


@pytest.mark.parametrize("mode", MODES)
def test_max_steps_resets_a_copy(mode):
    memory = record(lambda: vector("counter", mode), lambda seen: 0, episodes=15, max_steps=4)
    for at in memory.episode_slices():
        steps = min(counter_length(memory.states[at.start, 0]), 4)
        assert memory.states[at, 1].tolist() == list(range(steps))


def test_recording_again_gives_other_episodes():
    first, second = (
        record(lambda: vector("CartPole-v1"), "random", episodes=2, out="demos") for _ in range(2)
    )
    assert not np.isin(second.states[0], first.states).any()


def test_masks_come_from_the_copies_method():
    class Asked(Masked):
        def _next(self):
            return super()._next()[0], {}

        def action_masks(self):
            return self.mask

    memory = record(lambda: gymnasium.vector.SyncVectorEnv([Asked] * 2), "random", episodes=4)
    assert (memory.columns()["action_masks"].sum(axis=1) == 2).all()


@pytest.mark.parametrize("mode", list(gymnasium.vector.AutoresetMode))
def test_a_function_sees_its_own_part_of_tuple_observations(mode):
    env = gymnasium.vector.SyncVectorEnv([partial(Cue, "nested")] * 3, autoreset_mode=mode)
    played = record(env, lambda seen: 7 - seen["z"][0], episodes=3, ignore=["a"])
    assert played.episode_returns().tolist() == [8] * 3


@pytest.mark.parametrize(
    ("wrapper", "mode"),
    [("NormalizeObservation", "NextStep"), *(("DictInfoToList", mode) for mode in MODES)],
)
def test_vector_wrappers_work_with_a_limit_on_steps(wrapper, mode):
    env = gymnasium.make_vec("CartPole-v1", 3, "sync", {"autoreset_mode": mode})
    lengths = record(env, "random", episodes=30, max_steps=15, wrapper=wrapper).episode_lengths()
    assert 8 <= lengths.min() < lengths.max() == 15
