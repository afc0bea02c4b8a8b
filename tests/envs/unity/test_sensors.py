from contextlib import closing

import numpy as np
import pytest

from GAIL import Collector, GailError, load_demos, record, train
from GAIL.agents.augmentation import shifted
from GAIL.envs.finding import find_env
from GAIL.policy.acting import Policy
from GAIL.spaces.encoding import Encoding
from tests.envs.unity import game, player
from tests.envs.unity.builds import build, notes
from tests.policy.test_export import exported
from tests.policy.test_policy import plain_output, random_policy, seen_in, tensorflow_features
from tests.toys import batch_of, setup_of, store_of


def sensors_of(memory, row):
    return memory.record.spaces.observation.decode(memory.observations(), row)


def assert_shows_the_token(memory):
    offset, colour, image = sensors_of(memory, 0)
    agent = game.Agent(0, np.random.default_rng())
    agent.offset, agent.colour = offset, colour.argmax()
    assert np.array_equal(image > 0, agent.camera() > 0)


@pytest.mark.parametrize("package", ["2.3.0-exp.3", "3.0.0-exp.1", "4.0.0", "4.0.1"])
def test_uncompressed_images_arrive_in_order_from_every_package(package):
    env = build("--uncompressed", "--package", package, "--agents", 2)
    assert_shows_the_token(record(env, "random", episodes=1))


@pytest.mark.parametrize("package", ["2.3.0", "3.0.0", "4.0.1"])
def test_a_demo_files_images_show_their_own_order(package, monkeypatch, caplog):
    image = np.zeros(game.CAMERA, np.uint8)
    image[2:9, 3:8], image[6:, 10:, 1] = (200, 30, 90), 120
    monkeypatch.setattr(game.Agent, "camera", lambda agent: image)
    player.main(["--demo", "a.demo", "--uncompressed", "--package", package, "--episodes", "2"])
    np.testing.assert_allclose(sensors_of(load_demos("a.demo"), 0)[2], image / 255, atol=1e-6)
    assert not caplog.text


def test_a_demo_file_that_does_not_show_its_order_says_so(caplog):
    player.main(["--demo", "a.demo", "--uncompressed"])
    assert_shows_the_token(load_demos("a.demo"))
    assert "do not show their order" in caplog.text


def test_sensors_with_a_structure_are_learned_with_it():
    player.main(["--demo", "a.demo", "--uncompressed", "--entities"])
    demos = load_demos("a.demo")
    policy = train(demos=demos, algo="bc", steps=600, quiet=True).policy
    assert "encoder/sensor_3/kernel0" in policy.data.weights
    offset, colour, entities, image = sensors_of(demos, 3)

    def motion(entities):
        policy.reset()
        return policy.act(
            (offset, colour, entities, image), action_mask=[1] * policy.spaces.action.choices
        )["continuous"]

    for shift in range(1, 5):
        np.testing.assert_allclose(motion(np.roll(entities, shift, 0)), motion(entities), atol=1e-5)
    assert not np.allclose(motion(-entities), motion(entities), atol=1e-3)


@pytest.mark.parametrize("frames", [1, 2])
def test_such_sensors_are_exported_as_they_are_trained(frames):
    with Collector(build("--uncompressed", "--entities", "--agents", 1)) as collector:
        data = random_policy(collector.env.spaces, frames=frames, flat_sensors=False)
        collector.actor = Policy(data)
        rollout = collector.collect(steps=9)
    rows = batch_of(store_of(setup_of(data, round_steps=9)), rollout).rows
    output = plain_output(data, tensorflow_features(data, rows.seen))
    np.testing.assert_allclose(output[:, -2:], rows.samples[:, 2:], atol=2e-4)
    session, first = exported(data, unity=True), sensors_of(rollout, 0)
    feed = {tensor.name: np.zeros((1, *tensor.shape[1:]), "f4") for tensor in session.get_inputs()}
    feed |= {f"obs_{i}": x[None] for i, x in enumerate([*first[:3], first[3].transpose(2, 0, 1)])}
    (values,) = session.run(["deterministic_continuous_actions"], feed)
    np.testing.assert_allclose(values[0], rollout.actions[0, 2:], atol=1e-4)


@pytest.mark.parametrize(("name", "camera"), [("CameraSensor", True), ("GridSensor", False)])
def test_a_grid_is_no_camera(name, camera, caplog):
    env = build("--camera", "chw", "--camera-name", name, "--agents", 1)
    with closing(find_env(env, {"no_graphics": True}).open()) as scene:
        pictures = Encoding().images(scene.spaces)
    assert ("cameras blank" in caplog.text) == camera
    rows = {"image_0": np.random.default_rng(0).integers(9, size=(9, *game.CAMERA), dtype="u1")}
    moved = shifted(pictures, seen_in(rows), 2, np.random.default_rng(0)).observations
    assert np.array_equal(moved["image_0"], rows["image_0"]) != camera


def test_engine_settings_reach_the_player():
    kwargs = {"num_areas": 8, "width": 640, "height": 360, "quality_level": 0, "time_scale": 0.25}
    find_env(build("--agents", 1), kwargs).open().close()
    assert notes("time_scale") == ["time_scale 1"]
    assert [line.removeprefix("engine ") for line in notes("engine")] == [
        "areas 8",
        "size 640 360",
        "quality 0",
        "target_fps 60",
        "capture_fps 240",
    ]
    with pytest.raises(GailError, match="both width and height"):
        find_env(build(), {"width": 640})


def test_export_says_what_to_do_in_unity(gail):
    player.main(["--demo", "a.demo"])
    run = train(demos="a.demo", algo="bc", steps=9, memory=4, quiet=True)
    said = gail("export", run, "--onnx", "a.onnx", "--unity", "--stochastic")[1]
    assert "Deterministic Inference" in said
    assert "It has memory" in said
