import json
import pickle
from pathlib import Path

import h5py
import minari
import numpy as np
import pyarrow as pa
import pytest

from GAIL import Collector, GailError, convert, inspect, load_demos, record, replay
from GAIL.data.record import End
from tests.toys import Cue


def test_every_reference_file_gives_its_expected_values(shared, gail):
    expected = json.loads((shared / "formats" / "expected.json").read_text())
    assert len(expected) >= 9
    for name, values in expected.items():
        path = shared / "formats" / name
        if path.suffix == ".pkl":
            code, _, error = gail("inspect", path)
            assert code == 1
            assert "--trust-pickle" in error
            assert gail("convert", path, "--trust-pickle", "--out", "converted")[0] == 0
            path = "converted"
        found = json.loads(gail("inspect", path, "--json")[1])
        for key in values.keys() & {"steps", "episodes", "mean_return"}:
            assert found[key] == pytest.approx(values[key], abs=1e-3), (name, key)


def test_the_traps_in_the_reference_files(shared):
    folder = shared / "formats"
    sb2 = load_demos(folder / "sb2")
    assert np.array_equal(
        sb2.dones[:-1], np.load(folder / "sb2/expert_cartpole.npz")["episode_starts"][1:]
    )
    theirs, ours = (
        np.load(folder / "imitation/cartpole_final.npz"),
        load_demos(folder / "imitation"),
    )
    first = theirs["indices"][0]
    assert np.array_equal(ours.endings()["final_states"][0], theirs["obs"][first])
    assert np.array_equal(ours.states[first], theirs["obs"][first + 1])
    door = minari.MinariDataset(folder / "minari/door-human-v2/data")
    lengths = [len(episode) for episode in door.iterate_episodes()]
    assert load_demos(folder / "minari").episode_lengths().tolist() == lengths
    pair = load_demos([folder / "csv/actions.csv", folder / "csv/observations.csv"])
    assert (pair.states.shape, pair.actions.shape) == ((3997, 4), (3997, 1))
    assert inspect(pair).mean_return is None


STATES, ACTIONS, DONES = (
    np.arange(10.0).reshape(5, 2),
    np.array([0, 1, 1, 0, 1]),
    np.array([0, 1, 0, 0, 1]),
)
WITH_FINALS = np.insert(STATES, [2, 5], -1, axis=0)


def ragged(array):
    return np.array([array[:2], array[2:]], object)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file.update(
            observations=STATES,
            actions=ACTIONS,
            terminals=[0, 1.0, 0, 0, 0],
            timeouts=[0, 0, 0, 0, 1.0],
        )


def write_arrow(path):
    path.mkdir()
    rows = {"obs": [WITH_FINALS[:3].tolist(), WITH_FINALS[3:].tolist()], "terminal": [True, True]}
    table = pa.table(rows | {"acts": [[0, 1], [1, 0, 1]], "infos": [["{bad"], ["{bad"]]})
    with pa.ipc.new_stream(path / "data-00000-of-00001.arrow", table.schema) as stream:
        stream.write_table(table)
    (path / "state.json").write_text('{"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}')


def npz(**arrays):
    return lambda path: np.savez(path.open("wb"), **arrays)


@pytest.mark.parametrize(
    "write",
    [
        npz(obs=STATES, acts=ACTIONS, dones=DONES),
        npz(observations=WITH_FINALS, actions=ACTIONS[:, None] * 1.0, terminals=DONES),
        npz(states=np.vstack([STATES, [-1, -1]]), actions=ACTIONS, episode_starts=[1, 0, 1, 0, 0]),
        npz(Obs=STATES, Actions=ACTIONS, episode=[7, 7, 3, 3, 3], infos=np.array([{}])),
        npz(obs=WITH_FINALS, acts=ACTIONS, indices=[2], terminal=[True, True]),
        write_hdf5,
        write_arrow,
    ],
)
def test_each_layout_gives_the_same_rows_whatever_its_name(write):
    write(Path("data.csv"))
    memory = load_demos("data.csv")
    np.testing.assert_equal(
        [memory.states, memory.actions[:, 0], memory.dones], [STATES, ACTIONS, DONES]
    )


def test_time_outs_are_kept_apart_where_the_file_can_tell():
    write_hdf5("data.h5")
    assert load_demos("data.h5").endings()["ends"].tolist() == [End.TERMINATED, End.TIMEOUT]


def test_baselines_arrays_by_episode():
    np.savez(
        "even.npz",
        obs=np.zeros((3, 4, 2)),
        acs=np.zeros((3, 4, 1)),
        rews=np.ones((3, 4)),
        ep_rets=[4] * 3,
    )
    assert inspect("even.npz").returns == [4, 4, 4]
    np.savez("uneven.npz", obs=ragged(STATES), acs=ragged(ACTIONS), ep_rets=[2, 3])
    with pytest.raises(GailError, match="--trust-pickle"):
        load_demos("uneven.npz")
    assert inspect(convert("uneven.npz", "out", trust_pickle=True)[0]).returns == [2, 3]


def test_a_pickle_that_holds_no_episodes():
    Path("x.pkl").write_bytes(pickle.dumps([1, 2]))
    with pytest.raises(GailError, match="not a list of episodes"):
        convert("x.pkl", "out", trust_pickle=True)


def test_hdf5_that_claims_too_much_or_points_elsewhere():
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("observations", (10**11, 4), "f4", chunks=(8, 4))
    with h5py.File("link.h5", "w") as file:
        file["observations"] = h5py.ExternalLink("huge.h5", "observations")
    for name, cause in (("huge.h5", "over the limit"), ("link.h5", "another file")):
        with pytest.raises(GailError, match=cause):
            load_demos(name)


def test_convert_merges_and_selects(gail):
    for seed, folder in ((0, "a"), (10, "b")):
        record("CartPole-v1", "random", episodes=4, seed=seed, out=folder)
    lengths = inspect(["a", "b"]).lengths
    assert gail("convert", "a", "b", "--episodes", "6,1-3", "--out", "some")[0] == 0
    assert load_demos("some").endings()["seeds"].tolist() == [12, 1, 2, 3]
    least = sorted(lengths)[4]
    convert(["a", "b"], "long.npz", min_return=least, max_length=max(lengths) - 1)
    assert inspect("long.npz").lengths == [n for n in lengths if least <= n < max(lengths)]
    for flags, cause in (
        (["--out", "long.npz"], "will not be overwritten"),
        (["--out", "x", "--episodes", "4"], "numbered 0 to 3"),
        (["--out", "x", "--min-return", "999"], "No episode matches"),
    ):
        assert cause in gail("convert", "a", *flags)[2]


def test_csv_round_trips():
    memory = record("Pendulum-v1", episodes=2, out="packs")
    again = load_demos(convert("packs", "table.csv")[0])
    for name in ("states", "actions", "rewards", "dones"):
        ours = memory.columns()[name]
        assert np.array_equal(again.columns()[name].astype(ours.dtype), ours)
    assert again.endings()["ends"].tolist() == [End.TIMEOUT] * 2


def test_minari_loads_what_convert_writes(cartpole_demos, monkeypatch):
    convert(cartpole_demos, "sets/pole-v0", format="minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").resolve()))
    dataset = minari.load_dataset("pole-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (2, 1000)
    assert (dataset[1].observations.shape, dataset[1].truncations[-1]) == ((501, 4), True)
    assert dataset.recover_environment().spec.id == "CartPole-v1"
    assert replay("sets/pole-v0", verify=True) == [0, 1]


def test_nested_spaces_and_images_survive_minari():
    memory = Collector(lambda: Cue("nested", "hybrid")).collect(episodes=2)
    again = load_demos(convert(memory.saveMemtoFile("packs"), "nested", format="minari")[0])
    assert np.array_equal(again.actions, memory.actions)
    ours, theirs = (m.record.spaces.observation.to_tree(m.observations()) for m in (memory, again))
    np.testing.assert_equal(theirs, ours)
