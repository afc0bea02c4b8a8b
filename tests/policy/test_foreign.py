"""ONNX files as experts."""

import importlib
import json

import numpy as np
import onnx
import pytest
from gymnasium import spaces
from onnx import TensorProto, helper, numpy_helper

from GAIL import GailError, export, record
from GAIL.policy.acting import Policy
from GAIL.policy.file import write_policy
from GAIL.spaces import Spaces
from tests.policy.test_policy import random_policy
from tests.toys import Cue, Static


def linear(weights, then=None, batch=1, shape=None):
    """As Stable-Baselines3's docs export: one input, a batch of one, and the action first."""
    weights = np.float32(weights)
    nodes = [
        helper.make_node("Flatten", ["input"], ["flat"]),
        helper.make_node("MatMul", ["flat", "w"], ["y"]),
    ]
    nodes.append(helper.make_node(then or "Identity", ["y"], ["z"]))
    nodes.append(helper.make_node("Flatten", ["z"], ["17"]))  # As with its `squash_output`.
    given = helper.make_tensor_value_info(
        "input", TensorProto.FLOAT, [batch, *(shape or weights.shape[:1])]
    )
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in ("17", "y")]
    graph = helper.make_graph(nodes, "g", [given], outputs, [numpy_helper.from_array(weights, "w")])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8),
        "x.onnx",
    )
    return "x.onnx"


def test_scores_for_each_choice_pick_the_best(gail):
    model = linear(np.outer([0.1, 0.4, 3.0, 1.0], [-1, 1]))
    assert "mean return of 500" in gail("record", "--expert", model, "--episodes", 2)[1]
    with pytest.raises(GailError, match=r"'input' takes \[4\], and the env gives \[6\]"):
        record("Acrobot-v1", model)


@pytest.mark.parametrize(
    ("then", "expected"), [("Tanh", lambda y: 2 * np.tanh(y)), (None, lambda y: y.clip(-2, 2))]
)
def test_continuous_actions_are_clipped_or_stretched_to_the_bounds(then, expected):
    memory = record("Pendulum-v1", linear([[0], [0], [1]], then), episodes=1)
    np.testing.assert_allclose(memory.actions[:, 0], expected(memory.states[:, 2]), atol=1e-5)


def test_images_are_turned_to_channels_first_and_a_doubtful_scale_is_named(caplog):
    weights = np.zeros((3, 4, 5, 2))
    weights[2, 1, 0, 0] = 1
    memory = record(
        lambda: Static((4, 5, 3)), linear(weights.reshape(-1, 2), shape=(3, 4, 5)), episodes=1
    )
    assert memory.actions[:, 0].tolist() == memory.states[:, 1, 0, 2].tolist()
    assert "so it gets 0 to 255" in caplog.text


@pytest.mark.parametrize("unity", [False, True])
@pytest.mark.parametrize(("sees", "does"), [("nested", "hybrid"), ("image", "discrete")])
def test_our_exports_play_as_their_policy_does(sees, does, unity, tmp_path):
    env = Cue(sees, does)
    data = random_policy(Spaces.of(env.observation_space, env.action_space), memory=4)
    write_policy(tmp_path / "policy.npz", data)
    model = export(tmp_path, "x.onnx", unity=unity)
    ours, theirs = (record(Cue(sees, does), who, episodes=2) for who in (Policy(data), model))
    np.testing.assert_allclose(theirs.actions, ours.actions, atol=1e-4)


def test_every_reference_model_gives_its_actions(shared, subtests, monkeypatch):
    monkeypatch.syspath_prepend(shared / "misreads")
    noise = importlib.import_module("toy_envs").noise
    cases = json.loads((shared / "misreads/onnx/expected.json").read_text())
    assert len(cases) >= 4
    for name, case in cases.items():
        with subtests.test(name):
            played = record(noise(case["case"]), shared / "misreads/onnx" / name, episodes=1)
            np.testing.assert_allclose(played.actions[:3], case["first_actions"], atol=1e-5)


def test_outputs_that_no_node_makes_are_dropped():
    model = onnx.load(linear(np.outer([0.1, 0.4, 3.0, 1.0], [-1, 1])))
    model.graph.output.append(helper.make_tensor_value_info("memory_size", TensorProto.FLOAT, [1]))
    onnx.save(model, "x.onnx")
    assert len(record("CartPole-v1", "x.onnx", episodes=1)) == 500


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_a_grid_with_more_channels_than_rows_is_channels_first_for_unity(kind, tmp_path):
    env = Static((5, 5, 7))
    env.observation_space = spaces.Box(0, 255 if kind is np.uint8 else 1, (5, 5, 7), kind)
    data = random_policy(Spaces.of(env.observation_space, env.action_space))
    write_policy(tmp_path / "policy.npz", data)
    model = export(tmp_path, "x.onnx", unity=True)
    assert [x.dim_value for x in onnx.load(model).graph.input[0].type.tensor_type.shape.dim] == [
        0,
        7,
        5,
        5,
    ]
    ours, theirs = (record(env, who, episodes=1) for who in (Policy(data), model))
    np.testing.assert_allclose(theirs.actions, ours.actions, atol=1e-4)
