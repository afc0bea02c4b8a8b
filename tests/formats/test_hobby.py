"""Files from people's own small games, against their right answers."""

import json
import pickle
import shutil
import sys
from pathlib import Path

import minari
import numpy as np
import pytest
import zarr

from GAIL import GailError, convert, inspect, load_demos
from GAIL.formats import objects
from tests.pasting import columns_in, command_in

SUGGESTED = {
    "replay_tuples.pkl": "state=0 action=1 reward=2 next_state=3 done=4",
    "no_header_five_columns.csv": "state=0-1 action=2 reward=3 done=4",
    "word_actions.csv": "choices=down,left,right,up",
    "one_prefix.csv": "state=clock,hero_x,hero_y,hero_move_id "
    "action=hero_button_left,hero_button_fire",
}


def check(path, expected):
    options = {"trust_pickle": "needs" in expected, "env": expected.get("env")}
    if path.name in SUGGESTED:
        with pytest.raises(GailError) as refusal:
            convert(path, "never", **options)
        said = str(refusal.value)
        assert expected.get("refusal_that_says", expected.get("or_a_refusal_that_says", "")) in said
        options["columns"] = columns_in(said)
        assert " ".join(options["columns"]) == SUGGESTED[path.name]
    if words := expected.get("or_a_warning_that_names"):
        assert words[0] in " ".join(inspect(path, options["env"]).warnings)
        return
    packs, memory = convert(path, f"{path.stem}-pack", **options)
    got = vars(inspect(packs)) | {"first_state": memory.states[0].tolist()}
    got |= {"first_action": memory.actions[0].tolist(), "last_action": memory.actions[-1].tolist()}
    for key in expected.keys() & got.keys() - {"env"}:
        assert got[key] == pytest.approx(expected[key], abs=1e-4), key


def test_every_file_gives_its_expected_values(shared, subtests):
    cases = json.loads((shared / "hobby" / "expected.json").read_text())
    assert len(cases) >= 12
    for name, expected in cases.items():
        with subtests.test(name):
            check(shared / "hobby" / name, expected)


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.npz"])
def test_words_are_numbered_in_the_order_given(name):
    states, words = [[0.5], [1.5], [2.5]], ["Left", "fire", "left"]
    Path("a.csv").write_text("state,action\n0.5,Left\n1.5,fire\n2.5,left\n")
    Path("a.json").write_text(json.dumps({"states": states, "actions": words}))
    np.savez("a.npz", states=states, actions=words)
    assert load_demos(name, "choices=none,left,fire").actions.ravel().tolist() == [1, 2, 1]
    with pytest.raises(GailError, match=r"holds 'fire'.*choices=left,fire"):
        load_demos(name, "choices=left")


def test_nothing_is_suggested_that_the_data_does_not_bear_out():
    np.savetxt("a.csv", np.random.default_rng(0).random((9, 5)), delimiter=",")
    for env in (None, "Acrobot-v1"):
        with pytest.raises(GailError, match="state=NAMES action=NAMES"):
            inspect("a.csv", env)


def test_a_row_of_totals_with_no_label_is_refused():
    Path("a.csv").write_text("state,action\n1.5,0\n2.5,1\n3,1\n7,2\n")
    with pytest.raises(GailError, match="last row is the total"):
        load_demos("a.csv")


@pytest.mark.parametrize("zipped", [False, True])
def test_a_zarr_is_read_beside_arrays_that_could_not_be(zipped):
    group = zarr.open_group("a.zarr", mode="w", zarr_format=2)
    for name, values in {"data/state": [[1.0], [2], [3]], "data/action": [[4.0], [5], [6]]}.items():
        group[name] = np.array(values)
    group["meta/episode_ends"] = np.array([1, 3])
    for name in ("huge", "camera"):
        group.create_array(f"data/{name}", shape=(3, 10**5, 10**5), dtype="f4")
    about = Path("a.zarr/data/camera/.zarray")
    about.write_text(json.dumps(json.loads(about.read_text()) | {"compressor": {"id": "jpegxl"}}))
    path = shutil.make_archive("a.zarr", "zip", "a.zarr") if zipped else "a.zarr"
    memory = load_demos(path)
    assert (memory.actions.ravel().tolist(), memory.episode_lengths().tolist()) == (
        [4, 5, 6],
        [1, 2],
    )
    with pytest.raises(GailError, match="cannot open 'data/camera'"):
        load_demos(path, "state=camera")
    with pytest.raises(GailError, match="over the limit"):
        load_demos(path, "state=huge")


def test_a_sound_file_is_not_called_damaged(monkeypatch):
    Path("a.pkl").write_bytes(b"\x80\x02cabsent_library\nrebuild\n)R.")
    with pytest.raises(GailError, match=r"needs a package .*absent_library"):
        convert("a.pkl", "out", trust_pickle=True)
    Path("a.pkl").write_bytes(pickle.dumps({"states": [[1.0]]}))
    monkeypatch.setattr(objects, "fields_of", lambda *_: bytearray(sys.maxsize // 2))
    with pytest.raises(GailError, match="not enough memory"):
        convert("a.pkl", "out", trust_pickle=True)


@pytest.mark.parametrize("name", ["my game", "mine/game", "mine/game-v1"])
def test_an_export_leaves_minaris_listing_whole(cartpole_demos, monkeypatch, tmp_path, name):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "home"))
    out = tmp_path / "home" / name
    if not name.endswith("-v1"):
        with pytest.raises(GailError) as refusal:
            convert(cartpole_demos, out, format="minari")
        (out,) = command_in(str(refusal.value), "--out ")
    convert(cartpole_demos, out, format="minari")
    (listed,) = minari.list_local_datasets()
    assert minari.load_dataset(listed).total_episodes == 2
