"""Arrays by episode, `--columns`, and the formats of other libraries."""

import gzip
import io
import json
import pickle
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from GAIL import GailError, convert, inspect, load_demos, record, train
from GAIL.data.record import End

# Two episodes, of three steps and of two. The states count up, and each has a last observation.
STATES = np.arange(10.0).reshape(5, 2) + 0.5
ACTIONS = np.array([0, 1, 1, 0, 1])
REWARDS = np.arange(5.0)
DONES = np.array([0, 0, 1, 0, 1], bool)
FINALS = np.array([[-1.0, -2], [-3, -4]])
CUTS = [slice(0, 3), slice(3, 5)]
EPISODES = [
    {"obs": np.vstack([STATES[at], final]), "actions": ACTIONS[at], "rewards": REWARDS[at]}
    for at, final in zip(CUTS, FINALS, strict=True)
]
STEPS = [
    {"obs": s.tolist(), "action": int(a), "reward": r, "done": bool(d)}
    for s, a, r, d in zip(STATES, ACTIONS, REWARDS, DONES, strict=True)
]


def boxed(rows, fill=0):
    return np.stack([rows[:3], np.concatenate([rows[3:], np.full_like(rows[:1], fill)])])


def npz(**arrays):
    return lambda path: np.savez(path.open("wb"), **arrays)


def pickled(content):
    return lambda path: path.write_bytes(pickle.dumps(content))


def hdf5(arrays, **attributes):
    def write(path):
        with h5py.File(path, "w") as file:
            file.update(arrays)
            file.attrs.update(attributes)
            for name in arrays:
                file[name].attrs["__data_type__"] = "ndarray"

    return write


def tianshou(order, extra, **attributes):
    """`order` gives the row in each slot of the buffer, and 9 for an empty one."""
    columns = {"obs": STATES, "act": ACTIONS, "rew": REWARDS, "terminated": DONES, "done": DONES}
    columns |= {"truncated": np.zeros(5, bool), "info/env_id": ACTIONS}
    slots = {
        f"_meta/{k}": np.concatenate([x, 0 * x]).astype(x.dtype)[order] for k, x in columns.items()
    }
    return hdf5(slots | extra, **attributes)


def lerobot(per_file):
    def write(path):
        columns = {"observation.state": STATES.tolist(), "action": ACTIONS[:, None].tolist()}
        columns |= {"episode_index": [2, 2, 2, 10, 10], "frame_index": [0, 1, 2, 0, 1]}
        table = pa.table(columns | {"next.reward": REWARDS, "next.done": [0, 1, 1, 1, 1]})
        (path / "meta").mkdir(parents=True)
        (path / "data" / "chunk-000").mkdir(parents=True)
        features = {"observation.image": {"dtype": "video"}}
        (path / "meta" / "info.json").write_text(json.dumps({"features": features}))
        for i, at in zip((2, 10), per_file, strict=False):
            parquet.write_table(table[at], path / "data" / "chunk-000" / f"episode_{i}.parquet")

    return write


def npy_files(path):
    path.mkdir()
    for name, rows in {"obs": STATES, "actions": ACTIONS, "terminals": DONES}.items():
        np.save(path / f"expert_{name}.npy", rows)


LAYOUTS = {
    "padded, with lengths": npz(obs=boxed(STATES, 7), acts=boxed(ACTIONS), lengths=[3, 2]),
    "padded with NaN": npz(obs=boxed(STATES, np.nan), acts=boxed(ACTIONS * 1.0, np.nan)),
    "padded after done": npz(obs=boxed(STATES), acts=boxed(ACTIONS), dones=boxed(DONES)),
    "ends as rows": npz(state=STATES, action=ACTIONS, episode_ends=[3, 5]),
    "flat, with lengths": npz(obs=STATES, acts=ACTIONS, episode_lengths=[3, 2]),
    "a count of steps": npz(obs=STATES, acts=ACTIONS, t=[0, 1, 2, 0, 1], obs_mean=[1, 2]),
    "npy files": npy_files,
    "a list of episodes": pickled(EPISODES),
    "a dict of lists": pickled({key: [x[key] for x in EPISODES] for key in EPISODES[0]}),
    "a dict of episodes": pickled({"demo_10": EPISODES[1], "demo_2": EPISODES[0]}),
    "one dump for each episode": lambda path: path.write_bytes(
        b"".join(map(pickle.dumps, EPISODES))
    ),
    "steps under episodes": pickled(
        {"obs_dim": 2, "episodes": [{"steps": STEPS[x]} for x in CUTS]}
    ),
    "padded after a last observation": npz(
        obs=np.insert(boxed(STATES), 3, 0, axis=1)
        + 9 * (np.isin(np.arange(8), (3, 6))).reshape(2, 4, 1),
        acts=boxed(ACTIONS),
        dones=boxed(DONES),
    ),
    "all steps as one episode": pickled([STEPS]),
    "numbers in quotes": pickled([x | {"action": str(x["action"])} for x in STEPS]),
    "a list of steps": pickled(STEPS),
    "lists of steps": pickled([STEPS[at] for at in CUTS]),
    "JSON Lines": lambda path: path.write_text("\n".join(map(json.dumps, STEPS)), "utf-16"),
    "gzipped JSON": lambda path: path.write_bytes(gzip.compress(json.dumps(STEPS).encode())),
    "Godot": lambda path: path.write_text(
        json.dumps([[x["obs"].tolist(), x["actions"][:, None].tolist()] for x in EPISODES])
    ),
    "Parquet": lambda path: parquet.write_table(pa.Table.from_pylist(STEPS), path),
    "LeRobot 2": lerobot(CUTS),
    "LeRobot 3": lerobot([slice(0, 5)]),
    "d3rlpy 2": hdf5(
        {
            "columns": [b"observations"],
            "num_episodes": 2,
            "terminated_0": True,
            "terminated_1": False,
        }
        | {
            f"observations_{i}_{j}": STATES[at, j : j + 1]
            for i, at in enumerate(CUTS)
            for j in (0, 1)
        }
        | {f"actions_{i}": ACTIONS[at] for i, at in enumerate(CUTS)}
    ),
    "robomimic": hdf5(
        {
            f"data/demo_{i}/{name}": rows[at]
            for i, at in zip((2, 10), CUTS, strict=True)
            for name, rows in {
                "obs/b": STATES[:, 1:],
                "obs/a": STATES[:, :1],
                "states": 9 * STATES,
                "actions": ACTIONS,
                "dones": np.ones(5),
            }.items()
        }
    ),
    "Tianshou, part full": tianshou([0, 1, 2, 3, 4, 9, 9], {"last_index": [4]}, _size=5),
    "Tianshou, wrapped": tianshou([3, 4, 0, 1, 2], {"last_index": [1]}, _size=5),
    "Tianshou, two envs": tianshou(
        [0, 1, 2, 9, 3, 4, 9, 9], {"last_index": [2, 5], "_offset": [0, 4], "_lengths": [3, 2]}
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_rows(layout):
    LAYOUTS[layout](Path("data"))
    memory = convert("data", "out", trust_pickle=True)[1]
    found = [memory.states, memory.actions[:, 0], memory.dones]
    np.testing.assert_equal(found, [STATES, ACTIONS, DONES])
    assert not memory.record.rewards_known or memory.rewards.tolist() == REWARDS.tolist()
    if layout in ("Godot", "a list of episodes", "a dict of lists"):
        np.testing.assert_equal(memory.endings()["final_states"], FINALS)
    if layout == "d3rlpy 2":
        assert memory.endings()["ends"].tolist() == [End.TERMINATED, End.TIMEOUT]


def test_inspect_and_train_say_what_became_what(gail):
    np.savez("x.npz", expert_obs=STATES, acts=ACTIONS, is_terminal=DONES, score=REWARDS)
    told = "state: expert_obs; action: acts; reward: none; ends: is_terminal; left out: score"
    assert told in gail("inspect", "x.npz")[1]
    assert told in "".join(gail("train", "--demos", "x.npz", "--algo", "bc", "--steps", 8)[1:])
    found = json.loads(gail("inspect", "x.npz", "--json")[1])
    assert found["read_as"][0]["left out"] == ["score"]
    assert "'score' is left out" in found["warnings"][0]
    assert inspect("x.npz", columns={"reward": "score"}).returns == [3, 7]


@pytest.mark.parametrize("command", ["inspect", "replay", "convert", "report", "train"])
def test_every_command_takes_columns(command, gail):
    Path("x.csv").write_text("x,vx,a,over\n0.1,0.2,1,0\n0.3,0.4,0,1\n")
    words = {
        "replay": ["x.csv", "--video", "x.gif"],
        "convert": ["x.csv", "--out", "packs"],
        "train": ["--demos", "x.csv", "--algo", "bc", "--steps", 8],
    }.get(command, ["x.csv"])
    code, _, error = gail(command, *words)
    assert (code, "--columns state=x,vx action=a done=over" in error) == (1, True)
    flags = ["--columns", "state=x,vx", "action=a", "--columns", "done=over"]
    assert gail(command, *words, *flags)[0] == 0


def test_columns_pick_parts_of_arrays_and_settle_two_names_for_one_thing():
    np.savez("x.npz", obs=STATES, states=-STATES, all=np.column_stack([REWARDS, ACTIONS]))
    with pytest.raises(GailError, match=r"'obs' and 'states'.*--columns state=obs"):
        load_demos("x.npz")
    memory = load_demos("x.npz", columns={"state": ["obs[1]", "states"], "action": "all[1]"})
    assert (memory.states[0].tolist(), memory.actions[1].tolist()) == ([1.5, -0.5, -1.5], [1])
    for columns, cause in (
        ("state=obz", "Did you mean 'obs'"),
        ("state=obs[2]", "shape"),
        ("x", "ROLE"),
    ):
        with pytest.raises(GailError, match=cause):
            load_demos("x.npz", columns=columns)


def test_envs_that_ran_side_by_side_are_not_taken_for_episodes():
    states = np.arange(40.0)[:, None, None] + 100 * np.arange(3.0)[:, None] + [0, 0.5]
    dones = np.zeros((40, 3))
    dones[9, 1] = 1
    np.savez("x.npz", obs=states, actions=np.zeros((40, 3, 1)), dones=dones)
    with pytest.raises(GailError, match=r"\(40, 3, 2\).*axes=step,env"):
        load_demos("x.npz")
    memory = load_demos("x.npz", columns="axes=step,env")
    assert memory.episode_lengths().tolist() == [40, 10, 30, 40]
    assert memory.states[41].tolist() == [101, 101.5]


@pytest.mark.parametrize(
    ("shapes", "steps"),
    [
        ({"obs": (30, 4, 16, 16), "actions": (30, 4)}, 30),
        ({"obs": (30, 3, 3), "actions": (30, 2)}, 30),
        ({"obs": (30, 2, 6), "actions": (30, 2, 3), "rewards": (30,)}, 30),
        ({"obs": (3, 11, 4), "actions": (3, 10), "rewards": (3,)}, 30),
        ({"obs": (100, 4, 3), "actions": (100, 4, 1)}, None),
        ({"obs": (30, 3), "actions": (30, 2), "rewards": (30, 2)}, None),
        ({"obs": (3, 10), "actions": (3, 10)}, None),
    ],
)
def test_a_second_axis_is_steps_only_where_that_is_clear(shapes, steps):
    rng = np.random.default_rng(0)
    np.savez("x.npz", **{name: rng.integers(1, 9, shape) for name, shape in shapes.items()})
    if steps:
        assert len(load_demos("x.npz")) == steps
    else:
        with pytest.raises(GailError, match="axes=episode,step"):
            load_demos("x.npz")


def test_one_hot_actions_become_choices():
    demos = record("Acrobot-v1", "random", episodes=1)
    np.savez("x.npz", obs=demos.states, actions=np.eye(3)[demos.actions[:, 0].astype(int)])
    run = train(env="Acrobot-v1", demos="x.npz", algo="bc", steps=8, head="gaussian", quiet=True)
    assert np.array_equal(load_demos(run.path / "demos").actions, demos.actions)


def test_a_minari_dataset_is_found_by_its_id(cartpole_demos, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("sets").resolve()))
    convert(cartpole_demos, "sets/mine/pole-v0", format="minari")
    assert len(load_demos("mine/pole-v0")) == 1000
    with pytest.raises(GailError, match="minari download"):
        load_demos("mine/pole-v1")


def test_a_folder_names_what_it_does_not_read():
    Path("demos/old").mkdir(parents=True)
    np.savez("demos/old/x.npz", obs=STATES)
    np.save("demos/mean.npy", STATES)
    Path("demos/play.bin").write_bytes(bytes(9))
    found = inspect("demos")
    assert (found.steps, "play.bin, mean.npy" in found.warnings[0]) == (5, True)


def test_what_unpacks_or_nests_past_the_limits_is_refused(monkeypatch):
    monkeypatch.setenv("GAIL_MAX_FILE_GB", "0.002")
    rows = b"state_0,action\n" + b"1,1\n" * 10**6
    Path("x.csv.gz").write_bytes(gzip.compress(rows))
    with zipfile.ZipFile("x.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", rows)
    parquet.write_table(pa.table({"state": np.zeros(10**6)}), "x.parquet")
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    )
    Path("states.npy").write_bytes(header.getvalue())
    Path("x.json").write_text('{"a":' * 99 + "1" + "}" * 99)
    hdf5({"/".join("a" * 99): STATES})("x.h5")
    for name in ("x.csv.gz", "x.xlsx", "x.parquet", "states.npy", "x.json", "x.h5"):
        with pytest.raises(GailError, match="over the limit"):
            load_demos(name)


def test_no_new_reader_unpickles_unasked():
    class Trap:
        def __reduce__(self):
            return open, ("sprung", "w")

    np.save("states.npy", np.array([Trap()]))
    Path("x.pkl.gz").write_bytes(gzip.compress(pickle.dumps(Trap())))
    for name in ("states.npy", "x.pkl.gz"):
        with pytest.raises(GailError, match="--trust-pickle"):
            load_demos(name)
    assert not Path("sprung").exists()
