import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from GAIL import GailError, export, inspect, load_demos, train
from GAIL.formats.unity_demo import _read_records
from tests.envs.unity import game, player


def test_every_real_file_gives_its_expected_values(shared):
    expected = json.loads((shared / "unity" / "expected.json").read_text())
    assert len(expected) == 6
    for name, values in expected.items():
        path = shared / "unity" / name
        memory, found, records = load_demos(path), inspect(path), _read_records(path)[1]
        spaces = memory.record.spaces
        assert (len(records), found.steps) == (values["records"], values["steps"]), name
        assert found.action_offset == values["action_offset"]
        assert found.ends.get("timeout", 0) == values["of_which_truncated"]
        assert found.episodes - found.ends.get("cut", 0) == values["done_records"]
        assert (spaces.action.branches, spaces.action.continuous) == (
            values["branches"],
            values["continuous"],
        )
        assert [list(o.shape) for o in records[0].agent_info.observations] == values[
            "sensor_shapes"
        ]
        np.testing.assert_allclose(memory.actions[:2], values["first_two_actions"], atol=1e-6)
        first = spaces.observation.decode(memory.observations(), 0)
        sums = [part.sum() / (255 if part.dtype == np.uint8 else 1) for part in first]
        np.testing.assert_allclose(sums, values["first_observation_sums"], atol=5e-3)


def test_cloning_pyramids_beats_the_most_common_action_and_exports(shared):
    path = shared / "unity" / "ExpertPyramid.demo"
    run, memory = train(demos=path, demo_episodes=7, algo="bc", quiet=True), load_demos(path)
    held_out = memory.select_episodes(range(7, len(memory.episode_slices())))
    sensors = memory.record.spaces.observation.to_tree(held_out.observations())
    feed = {f"obs_{i}": values for i, values in enumerate(sensors)}
    session = onnxruntime.InferenceSession(export(run, "pyramids.onnx", unity=True))
    feed["action_masks"] = np.ones((len(held_out), 5), np.float32)
    (chosen,) = session.run(["deterministic_discrete_actions"], feed)
    most_common = np.bincount(held_out.actions[:, 0].astype(int)).max() / len(held_out)
    assert np.mean(chosen == held_out.actions) > most_common


def test_actions_pair_with_the_observations_that_led_to_them(gail):
    Path("demos").mkdir()
    player.main(["--demo", "demos/a.demo", "--camera", "chw"])
    Path("demos/a.demo.meta").write_text("fileFormatVersion: 2\n")
    memory = load_demos("demos")
    expected = np.clip(memory.states[:, :2] / game.UNIT, -game.MAX_MOTION, game.MAX_MOTION)
    np.testing.assert_allclose(memory.actions[:, 2:], expected, atol=1e-4)
    assert memory.rewards[memory.dones].tolist() == [1] * 30
    assert (~memory.columns()["action_masks"]).any(axis=1).all()
    assert "in the next record" in gail("inspect", "demos")[1]
    assert "in the next record" not in gail("inspect", "demos", "--action-offset", 0)[1]


def test_a_crashed_recording_is_rescued_but_a_cut_off_copy_is_not(caplog):
    for name, flags in (("whole.demo", []), ("crashed.demo", ["--unclosed"])):
        player.main(["--demo", name, *flags])
    whole = load_demos("whole.demo")
    for path in (Path("whole.demo"), Path("crashed.demo")):
        path.write_bytes(path.read_bytes()[:-9])
    assert np.array_equal(load_demos("crashed.demo").actions, whole.actions[:-1])
    assert "Rescued" in caplog.text
    with pytest.raises(GailError, match="cut off"):
        load_demos("whole.demo")
