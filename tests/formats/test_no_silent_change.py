from collections import OrderedDict
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

from GAIL import Collector, GailError, convert, export, load_demos, record, train
from GAIL.data.fitting import fit
from GAIL.envs.gym.group import render_frame
from GAIL.spaces import Spaces

PAIR = spaces.Box(-9, 9, (2,))


class Shows(gymnasium.Env):
    """Starts with a member of its space, and then shows `later`. It notes its actions."""

    def __init__(self, sees=PAIR, later=None, does=PAIR):
        self.observation_space, self.action_space, self.later = sees, does, later
        self.taken = []

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        self.taken.append(action)
        seen = self.observation_space.sample() if self.later is None else self.later
        return seen, 0.0, len(self.taken) % 3 == 0, False, {}


def keyed(*keys):
    return spaces.Dict(OrderedDict((key, PAIR) for key in keys))


@pytest.mark.parametrize(("name", "kind"), [("a.csv", "csv"), ("a.npz", "pack"), ("a", "minari")])
def test_a_dicts_keys_survive_a_trip_through_a_table(name, kind):
    made = record(partial(Shows, keyed("z", "größe"), None, keyed("b", "a")), "random", out="demos")
    convert("demos", "table.csv")
    convert("table.csv", name, format=kind)
    wanted = Spaces.of(keyed("größe", "z"), keyed("a", "b"))
    found = fit(load_demos(name), wanted, None, "", "")
    np.testing.assert_allclose(found.states, made.states[:, [2, 3, 0, 1]], rtol=1e-6)
    np.testing.assert_allclose(found.actions, made.actions[:, [2, 3, 0, 1]], rtol=1e-6)


def test_a_table_takes_the_order_of_the_packs_beside_it():
    record(partial(Shows, keyed("a", "b")), "random", episodes=1, out="demos")
    Path("demos/more.csv").write_text(
        "state_b_x,state_b_y,state_a_x,state_a_y,action_0,action_1\n3,4,1,2,0,0\n"
    )
    assert [1, 2, 3, 4] in load_demos("demos").states.tolist()


IMAGE = spaces.Box(0, 255, (4, 4, 3), np.uint8)


@pytest.mark.parametrize(
    ("sees", "later", "cause"),
    [
        (IMAGE, np.full((4, 4, 3), 0.5), "from 0.5 to 0.5, where its space says uint8"),
        (IMAGE, np.full((4, 4, 3), 300), "from 300 to 300"),
        (IMAGE, np.zeros(3, np.uint8), r"shape \(3,\) where \(4, 4, 3\)"),
        (PAIR, np.zeros(1), r"shape \(1,\) where \(2,\)"),
        (keyed("a", "b"), {"a": [0, 0], "b": 1.0}, r"shape \(\) where \(2,\)"),
    ],
)
def test_an_observation_that_would_be_changed_is_refused(sees, later, cause):
    with pytest.raises(GailError, match=cause):
        record(partial(Shows, sees, later), "random", episodes=1)


def test_a_picture_of_floats_is_filmed_in_its_colours():
    env = Shows()
    env.render_mode, env.render = "rgb_array", lambda: np.full((2, 2, 3), 0.2)
    assert render_frame(env).max() == 51


def test_an_integer_box_is_rounded_in_the_rows_the_env_and_the_export():
    env = Shows(does=spaces.Box(-5, 5, (2,), np.int64))
    memory = Collector(lambda: env, lambda seen: seen / 2).collect(episodes=9)
    assert np.array_equal(memory.actions, np.rint(memory.states / 2))
    assert np.array_equal(memory.actions, env.taken[: len(memory)])
    run = train(env=lambda: env, demos=memory, algo="bc", steps=500, hidden=[8], quiet=True)
    session = onnxruntime.InferenceSession(export(run, "policy.onnx"))
    (rows,) = session.run(None, {"states": memory.states})
    assert np.array_equal(rows, [run.policy.act(state) for state in memory.states])


def test_record_says_when_it_cuts_an_episode(caplog):
    record("CartPole-v1", episodes=1)
    assert not caplog.text
    record("CartPole-v1", episodes=1, env_kwargs={"max_episode_steps": 20_000})
    assert "cut short at 10,000 steps" in caplog.text


def test_other_arguments_make_another_game(caplog):
    for out, g in (("earth", 9.8), ("earth", 9.8), ("moon", 1.6)):
        record("Pendulum-v1", episodes=1, env_kwargs={"g": g}, out=out)
    with pytest.raises(GailError, match=r'--env-kwargs {"g": 9.8}, and these have {}'):
        record("Pendulum-v1", episodes=1, out="earth")
    assert len(load_demos(["earth", "moon"])) == 600
    assert "different games" in caplog.text


def test_a_step_count_parts_the_episodes_of_envs_logged_side_by_side():
    steps = zip([0, 1, 2, 0, 1, 2], [0, 1, 0, 1, 2, 3], strict=True)
    rows = [f"{env},{step},{env + step / 9},1" for both in steps for env, step in enumerate(both)]
    Path("log.csv").write_text("\n".join(["env_id,step,state,action", *rows]))
    assert load_demos("log.csv").episode_lengths().tolist() == [3, 3, 2, 4]


@pytest.mark.parametrize("name", ["obs_", "x"])
def test_a_pattern_takes_numbered_columns_in_the_order_of_their_numbers(name):
    numbers = sorted(map(str, range(12)))
    header = ",".join(name + x for x in numbers)
    Path("log.csv").write_text(f"{header},action\n" + f"{','.join(numbers)},1\n" * 3)
    assert load_demos("log.csv", {"state": f"{name}*"}).states[0].tolist() == list(range(12))


def test_a_wide_table_is_not_taken_for_notes():
    Path("demos").mkdir()
    header = " ".join(f"obs_{i}" for i in range(700))
    Path("demos/play.txt").write_text(f"{header} action\n" + f"{'0.125 ' * 700}1\n" * 3)
    Path("demos/notes.txt").write_text("The state and action of each step.\n")
    assert load_demos("demos").states.shape == (3, 700)
