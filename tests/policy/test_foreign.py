"""ONNX files as experts."""

import numpy as np
import onnx
import pytest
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
    nodes.append(helper.make_node(then or "Identity", ["y"], ["17"]))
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


def test_images_are_turned_to_channels_first():
    weights = np.zeros((3, 4, 5, 2))
    weights[2, 1, 0, 0] = 1
    memory = record(
        lambda: Static((4, 5, 3)), linear(weights.reshape(-1, 2), shape=(3, 4, 5)), episodes=1
    )
    assert memory.actions[:, 0].tolist() == memory.states[:, 1, 0, 2].tolist()


@pytest.mark.parametrize("unity", [False, True])
@pytest.mark.parametrize(("sees", "does"), [("nested", "hybrid"), ("image", "discrete")])
def test_our_exports_play_as_their_policy_does(sees, does, unity, tmp_path):
    env = Cue(sees, does)
    data = random_policy(Spaces.of(env.observation_space, env.action_space), memory=4)
    write_policy(tmp_path / "policy.npz", data)
    model = export(tmp_path, "x.onnx", unity=unity)
    ours, theirs = (record(Cue(sees, does), who, episodes=2) for who in (Policy(data), model))
    np.testing.assert_allclose(theirs.actions, ours.actions, atol=1e-4)
