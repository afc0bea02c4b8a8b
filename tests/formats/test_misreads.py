"""Files that are easily misread: each gives the right rows, or a refusal that names the cause."""

import json
from pathlib import Path

import gymnasium
import h5py
import numpy as np
import pytest

from GAIL import GailError, convert, evaluate, inspect, load_demos, load_policy, train
from tests.pasting import columns_in

SETTLED_BY = {"more_envs_than_steps.npz": "axes=step,env"}


def loaded(path, expected, name):
    """Return the episodes and the columns that they took, or None after a right refusal."""
    try:
        memory = load_demos(path)
    except GailError as refusal:
        said = str(refusal).replace(str(path), "")
    else:
        assert "refusal_that_says" not in expected
        return memory, None
    assert (expected.get("refusal_that_says") or expected["or_a_refusal_that_says"]) in said
    if "refusal_that_says" in expected or name == "newest_first.csv":
        return None
    columns = SETTLED_BY.get(name) or columns_in(said)
    return load_demos(path, columns=columns), columns


def test_every_case_gives_its_expected_values(shared, subtests, caplog):
    cases = json.loads((shared / "misreads" / "expected.json").read_text())
    assert len(cases) >= 15
    for name, expected in cases.items():
        with subtests.test(name):
            path = shared / "misreads" / name
            caplog.clear()
            if not (found := loaded(path, expected, name)):
                continue
            memory, columns = found
            inspection = inspect(path, expected.get("env"), columns=columns)
            got = vars(inspection) | {"lengths": memory.episode_lengths().tolist()}
            got |= {"first_state": memory.states[0].ravel().tolist()}
            got |= {"first_action": memory.actions[0].tolist()}
            got |= {"last_action": memory.actions[-1].tolist()}
            for key in expected.keys() & got.keys() - {"env"}:
                assert got[key] == pytest.approx(expected[key], abs=1e-5), key
            said = " ".join([*inspection.warnings, caplog.text])
            assert all(words in said for words in expected.get("warns_of", []))
            assert expected.get("never_warns_of", "\0") not in said


def test_accented_names_are_read_as_written(shared):
    memory = load_demos(shared / "misreads" / "excel_and_utf8" / "monday.csv")
    assert memory.record.state_names == ["höhe", "größe"]


class Windy(gymnasium.Env):
    """A point that is pushed about at random. Its `state` can be set, as classic control's can."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.normal(size=1).astype("f4")
        return self.state, {}

    def step(self, action):
        self.state = (self.state + 0.2 * (action - 0.5) + self.np_random.normal()).astype("f4")
        return self.state, 0.0, bool(abs(self.state[0]) > 4), False, {}


RANDOM_ENVS = [
    lambda: gymnasium.make("FrozenLake-v1"),
    lambda: gymnasium.make("FrozenLake8x8-v1"),
    lambda: gymnasium.make("CliffWalkingSlippery-v1", max_episode_steps=40),
    lambda: gymnasium.wrappers.TimeLimit(Windy(), 40),
]


def test_sound_play_of_a_random_env_is_never_called_late_or_mended():
    for seed in range(200):
        make = RANDOM_ENVS[seed % len(RANDOM_ENVS)]
        env, rows = make(), []
        table = np.random.default_rng(seed).integers(env.action_space.n, size=64)
        for episode in range(6):
            seen, over = env.reset(seed=seed + episode)[0], False
            while not over:
                action = table[seen] if np.ndim(seen) == 0 else int(seen[0] < 0)
                following, _, terminated, truncated, _ = env.step(action)
                rows.append((seen, action, over := terminated or truncated))
                seen = following
        states, actions, dones = map(np.array, zip(*rows, strict=True))
        np.savez(path := f"{seed}.npz", states=states, actions=actions, dones=dones)
        assert "after its action" not in " ".join(inspect(path, make).warnings), seed
        mended = convert(path, f"mended-{seed}", mend=True, env=make)[1]
        assert mended.actions.ravel().tolist() == actions.tolist(), seed
        np.testing.assert_array_equal(mended.states.ravel(), states.ravel())


def test_column_names_outlast_a_pack_and_a_run(shared):
    first, second = (shared / "misreads/column_order" / f"{x}.csv" for x in ("first", "second"))
    expected = load_demos([first, second]).states.astype("f4")
    assert expected[12].tolist() == pytest.approx([-0.017303, 0.048728, -0.018129, 0.028855])
    pack = convert(first, "pack", env="CartPole-v1")[0]
    np.testing.assert_allclose(load_demos([pack, second]).states, expected, 1e-6)
    np.testing.assert_allclose(load_demos([second, pack]).states[:12], expected[12:], 1e-6)

    settings = {"env": "CartPole-v1", "algo": "bc", "steps": 64, "eval_every": 0, "quiet": True}
    run = train(demos=first, **settings)
    later = train(demos=second, init_from=run, **settings)
    np.testing.assert_array_equal(load_demos(later.path / "demos").states, expected[12:])
    convert(second, "second", env="CartPole-v1")
    own = load_demos(second)
    np.savez("sorted.npz", states=expected[12:], actions=own.actions, dones=own.dones)
    alike = [evaluate(run, episodes=3, demos=x).likeness for x in (second, "sorted.npz")]
    assert alike[0] == alike[1]

    Path("other.csv").write_text(second.read_text().replace("state_pos", "state_x"))
    with pytest.raises(GailError, match="same names"):
        train(demos="other.csv", init_from=run, **settings)
    assert load_policy(later)


@pytest.mark.parametrize("times", [range(5), [f"2026-01-01 10:00:0{i}" for i in range(5)]])
def test_a_log_is_read_only_oldest_first(times):
    rows = [f"{time},{i},0" for i, time in enumerate(times)]
    Path("old.csv").write_text("\n".join(["timestamp,state_x,action", *rows]))
    Path("new.csv").write_text("\n".join(["timestamp,state_x,action", *rows[::-1]]))
    assert load_demos("old.csv").states.ravel().tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(GailError, match="newest rows come first"):
        load_demos("new.csv")
    assert len(load_demos("new.csv", columns="time=")) == 5


def test_envs_in_one_table_are_parted_by_their_ids():
    rows = [f"{env},{10 * env + step},0" for step in range(3) for env in range(2)]
    Path("log.csv").write_text("\n".join(["env_id,state_x,action", *rows]))
    memory = load_demos("log.csv")
    assert memory.states.ravel().tolist() == [0, 1, 2, 10, 11, 12]
    assert memory.episode_lengths().tolist() == [3, 3]


def test_numbered_arrays_are_episodes_unless_they_are_columns():
    pairs = {f"{x}_{i}": np.full((3 + i, 2), i) for i in (0, 1, 10) for x in ("obs", "actions")}
    np.savez("episodes.npz", **pairs)
    assert load_demos("episodes.npz").episode_lengths().tolist() == [3, 4, 13]
    np.savez("columns.npz", **{f"{x}_{i}": np.arange(5.0) for i in (0, 1) for x in ("obs", "act")})
    assert load_demos("columns.npz").states.shape == (5, 2)


def test_a_tianshou_buffer_from_data_is_not_rotated():
    with h5py.File("buffer.hdf5", "w") as file:
        file.attrs.update(_size=4, _index=0)
        file["last_index"] = [0]
        for name, values in {"obs": [[0], [1], [2], [3]], "act": [0, 1, 0, 1]}.items():
            file.create_dataset(f"_meta/{name}", data=values).attrs["__data_type__"] = "ndarray"
    assert load_demos("buffer.hdf5").states.ravel().tolist() == [0, 1, 2, 3]


def test_a_state_that_gives_away_the_action_is_told_from_a_controllers_error():
    actions = np.random.default_rng(0).normal(size=50)
    places = np.cumsum(actions) - actions
    np.savez("leak.npz", states=np.c_[places, places + actions], actions=actions)
    assert "column 1 less column 0 is exactly action 0" in " ".join(inspect("leak.npz").warnings)
    places = 0.9 ** np.arange(50)
    np.savez("sound.npz", states=np.c_[places, np.full(50, 0.1)], actions=0.1 - places)
    assert "gives away" not in " ".join(inspect("sound.npz").warnings)


def test_a_suggested_flag_works_when_pasted():
    wide = [f"f {i}" for i in range(20)]
    rows = [["player", '"x, m"', *wide, "key"], *(["ann", *[str(i)] * 22] for i in range(3))]
    Path("log.csv").write_text("\n".join(map(",".join, rows)))
    with pytest.raises(GailError) as refusal:
        load_demos("log.csv")
    assert load_demos("log.csv", columns=columns_in(str(refusal.value))).states.shape == (3, 21)


def test_a_zarr_array_that_would_be_unpickled_is_refused():
    import zarr

    zarr.open_group("a.zarr", mode="w", zarr_format=2).create_array("data/state", data=np.ones(3))
    about = Path("a.zarr/data/state/.zarray")
    about.write_text(json.dumps(json.loads(about.read_text()) | {"compressor": {"id": "pickle"}}))
    with pytest.raises(GailError, match="pickle"):
        load_demos("a.zarr")
