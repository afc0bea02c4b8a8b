import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from GAIL import Collector, GailError, GAILMem, load_demos
from GAIL.data.record import FIVE, End
from tests.toys import Cue, Masked


def five(rows=6, **changes):
    columns = {
        "states": np.arange(rows * 2.0).reshape(rows, 1, 2),
        "actorProbs": np.full((rows, 5), 0.2),
        "actions": np.zeros(rows),
        "rewards": np.ones((rows, 1)),
        "dones": np.arange(rows) % 3 == 2,
    }
    return columns | changes


def loaded(path):
    memory = GAILMem()
    memory.loadMemFile(path)
    return memory


@st.composite
def stores(draw):
    def column(dtype, shape):
        finite = {"allow_nan": False, "allow_infinity": False} if dtype[0] == "f" else None
        return draw(arrays(dtype, (rows, *shape), elements=finite))

    rows, memory = draw(st.integers(1, 12)), GAILMem()
    states = column(*draw(st.sampled_from([("f4", (3,)), ("f8", (1,)), ("u1", (3, 2, 3))])))
    actions = column(*draw(st.sampled_from([("i8", ()), ("f4", (2,))])))
    for row in zip(
        states, column("f4", (4,)), actions, column("f8", ()), column("?", ()), strict=True
    ):
        memory.saveMems(*row)
    return memory


@given(stores())
def test_any_store_round_trips_exactly(tmp_path_factory, memory):
    path = memory.saveMemtoFile(tmp_path_factory.mktemp("pack") / "new" / "folder")
    assert path.name == f"pack-{memory.memNum}.npz"
    assert data_equivalence(loaded(path).columns(), memory.columns(), exact=True)
    with np.load(path) as plain:
        assert all(np.array_equal(plain[name], memory.columns()[name]) for name in FIVE)


@pytest.mark.parametrize("env", [lambda: Cue("nested", "hybrid"), Masked])
def test_what_five_arrays_cannot_say_survives(env):
    memory = Collector(env, seed=7).collect(episodes=3)
    path = memory.saveMemtoFile("packs")
    again = loaded(path)
    np.testing.assert_equal(again.endings(), memory.endings())
    np.testing.assert_equal(
        again.columns(), {k: v for k, v in memory.columns().items() if k != "agents"}
    )
    assert again.record.spaces.same_layout(memory.record.spaces)
    record = json.loads(str(np.load(path)["record"]))
    assert (record["format_version"], record["seeds"]) == (3, [7, 8, 9])
    assert "gymnasium" in record["versions"]


def test_five_arrays_are_enough_and_more_rows_can_follow():
    np.savez("old.npz", **five(), notes=np.array([{}]))
    memory = loaded("old.npz")
    memory.saveMems([1, 2], None, 0, 1, True)
    assert (memory.states.shape, memory.actorProbs.shape) == ((7, 2), (7, 5))


@pytest.mark.parametrize("links", [True, False])
def test_nothing_is_overwritten_and_a_folder_loads_in_order(links, monkeypatch):
    def refuse(*_):
        raise PermissionError

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    names = []
    for value, rows in enumerate((10, 2, 2)):
        memory = GAILMem()
        for _ in range(rows):
            memory.saveMems([value], None, 0, 0, False)
        names.append(memory.saveMemtoFile("packs").name)
    assert names == ["pack-10.npz", "pack-2.npz", "pack-2-2.npz"]
    assert sorted(os.listdir("packs")) == sorted(names)
    memory = loaded("packs")
    assert memory.states[:, 0].tolist() == [0] * 10 + [1, 1, 2, 2]
    assert memory.episode_lengths().tolist() == [10, 2, 2]
    assert memory.endings()["ends"].tolist() == [End.CUT, End.CUT]


def test_a_failed_write_leaves_nothing_behind(monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(GailError, match="No space left"):
        Collector("CartPole-v1").collect(steps=3).saveMemtoFile("packs")
    assert not os.listdir("packs")


def claim(path, shape):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("states.npy", header.getvalue())


def cut_off(path):
    np.savez(path, **five())
    path.write_bytes(path.read_bytes()[:-90])


class Trap:
    def __reduce__(self):
        return open, ("unpickled", "w")


@pytest.mark.parametrize("load", [loaded, load_demos])
@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (Path.touch, "is empty"),
        (cut_off, "cut off"),
        (lambda p: claim(p, (10**12, 4)), "over the limit of 8 GB"),
        (lambda p: claim(p, (1000, 4)), "shorter than its header"),
        (lambda p: np.savez(p, **five(rewards=np.ones(5))), "rewards 5"),
        (
            lambda p: np.savez(p, **five(actions=[0, 0, np.nan, 0, 0, 0])),
            "NaN or infinity in row 2",
        ),
        (lambda p: np.savez(p, **five(states=np.array([Trap()] * 6))), "--trust-pickle"),
        (lambda p: np.savez(p, **five(states=np.zeros((6, 3)))), r"\(2,\).*\(3,\)"),
        (lambda p: np.savez(p, **five(), record='{"format_version": 99}'), "Upgrade"),
        (lambda p: np.savez(p, **five(), record="{"), "record is missing or damaged"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(load, write, cause):
    Path("packs").mkdir()
    np.savez("packs/a.npz", **five())
    write(Path("packs/bad.npz"))
    with pytest.raises(GailError, match=cause) as caught:
        load("packs")
    assert "bad.npz" in str(caught.value)
    assert not Path("unpickled").exists()


def test_a_failed_load_changes_nothing():
    np.savez("good.npz", **five())
    memory = loaded("good.npz")
    Path("later.npz").touch()
    with pytest.raises(GailError):
        memory.loadMemFile(".")
    assert memory.memNum == 6
