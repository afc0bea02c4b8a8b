"""The reference files in the shapes that users bring, against their right answers."""

import json

import numpy as np
import pytest

from GAIL import GailError, convert, inspect, load_demos, report, train

WARNED = {
    "held_keys_logged_late.npz": ["logged after its action", "past an episode's end: 112 rows"],
    "pole_logged_late.npz": ["logged after its action"],
    "branch_of_one.demo": ["size 1, but holds 1. Set its size to 2 in Behavior Parameters"],
}
SETTLED_BY = {
    "held_keys.npy": "state=0-1 action=2",
    "pandas_plain_names.csv": "state=slide,slide_speed,tilt,tilt_speed action=a",
}


def check(path, expected, name):
    if "needs" in expected:
        with pytest.raises(GailError, match="--trust-pickle"):
            load_demos(path)
        path = convert(path, name.replace("/", "-") + "-pack", trust_pickle=True)[0]
    if name in (*SETTLED_BY, "printed_arrays.csv") or "refusal_that_says" in expected:
        with pytest.raises(GailError) as refusal:
            load_demos(path)
        said = str(refusal.value).replace(str(path), "")
        assert expected.get("or_a_refusal_that_says", expected.get("refusal_that_says")) in said
        if name not in SETTLED_BY:
            return
        assert f"--columns {SETTLED_BY[name]}" in said
    memory = load_demos(path, columns=SETTLED_BY.get(name))
    found = inspect(path, expected.get("env"), columns=SETTLED_BY.get(name))
    got = vars(found) | {"first_state": memory.states[0].tolist()}
    got |= {"first_action": memory.actions[0].tolist(), "last_action": memory.actions[-1].tolist()}
    for key in expected.keys() & got.keys() - {"env"}:
        assert got[key] == pytest.approx(expected[key], abs=1e-5), key
    assert ("warns_of" in expected) == (name in WARNED)
    for words in WARNED.get(name, []):
        assert words in " ".join(found.warnings)


def test_every_input_gives_its_expected_values(shared, subtests):
    cases = json.loads((shared / "inputs" / "expected.json").read_text())
    assert len(cases) >= 37
    for name, expected in cases.items():
        with subtests.test(name):
            check(shared / "inputs" / name, expected, name)


def test_train_and_report_warn_of_a_late_state(shared, caplog):
    late = shared / "inputs" / "pole_logged_late.npz"
    run = train(env="CartPole-v1", demos=late, algo="bc", steps=256, quiet=True)
    assert "logged after its action" in caplog.text
    assert "logged after its action" in report(run).read_text()


def test_the_held_keys_are_mended(shared):
    late = shared / "inputs" / "held_keys_logged_late.npz"
    path, memory = convert(late, "mended", mend=True, env="MountainCar-v0")
    assert len(memory) == 520 - 112 - 4
    assert not [x for x in inspect(path, "MountainCar-v0").warnings if "idle" not in x]
    assert np.all(memory.endings()["final_states"][:, 0] >= 0.5)
