"""Exports for Godot RL Agents, called as its plugin's sync.gd and ONNXInference.cs call them."""

import dataclasses
import json
from collections import OrderedDict
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

from GAIL import GailError, export, load_policy, record
from GAIL.policy.acting import Policy
from GAIL.policy.file import write_policy
from GAIL.spaces import Spaces
from tests.policy.test_policy import random_policy
from tests.toys import Cue

VECTOR = spaces.Box(-1, 1, (3,))


@cache
def _session(model):
    """The plugin keeps its session too. A new one would draw the same noise at every step."""
    return onnxruntime.InferenceSession(model)


def in_godot(file, observation, keys):
    """Return the action's values in the order of `keys`, each a kind and a size."""
    session = _session(Path(file).read_bytes())
    feed = {"obs": np.float32([observation]), "state_ins": np.float32([1])}
    output = session.run(["output", "state_outs"], feed)[0].ravel()
    declared = session.get_outputs()[0].shape[1]
    means_only = all(kind == "continuous" for kind, _ in keys) and declared == sum(
        n for _, n in keys
    )
    values, at = [], 0
    for kind, size in keys:
        part = output[at : at + size]
        if kind == "discrete":
            values.append(part.argmax() if part.max() > 0 else 0)
        else:
            values += part.clip(-1, 1).tolist()
        at += size if kind == "discrete" or means_only else 2 * size
    assert at == len(output)
    return values


@pytest.mark.parametrize(
    ("act", "keys", "declared"),
    [
        (lambda x: [np.tanh(x[0]), x[1] / 2], [("continuous", 2)], []),
        (
            lambda x: [int(x[0] > 0) + int(x[0] > 0.5), int(x[1] > 0)],
            [("discrete", 3), ("discrete", 2)],
            [],
        ),
        (lambda x: [round(x[0])], [("continuous", 1)], []),
        (
            lambda x: [x[0] / 2, int(x[1] > 0)],
            [("continuous", 1), ("discrete", 2)],
            ["continuous:1", "discrete:2"],
        ),
    ],
)
def test_a_policy_from_a_godot_recording_plays_the_same_in_the_plugin(gail, act, keys, declared):
    episodes = np.random.default_rng(0).uniform(-1, 1, (4, 51, 3)).tolist()
    Path("demo.json").write_text(json.dumps([[x, list(map(act, x[:-1]))] for x in episodes]))
    assert (
        gail("train", "--demos", "demo.json", "--algo", "bc", "--steps", 2048, "--out", "run")[0]
        == 0
    )
    flags = ["--godot-actions", *declared] if declared else []
    said = gail("export", "run", "--onnx", "a.onnx", "--godot", "--deterministic", *flags)[1]
    assert " ".join(f"{kind}:{size}" for kind, size in keys) in said
    policy = load_policy("run", deterministic=True)
    for observation in episodes[0]:
        expected = np.ravel(policy.spaces.action.encode(policy.act(observation)))
        expected = expected[::-1] if declared else expected  # A row has the key first.
        np.testing.assert_allclose(
            in_godot("a.onnx", observation, keys),
            np.where(expected % 1, expected.clip(-1, 1), expected),
            atol=1e-5,
        )


def test_a_hybrid_space_keeps_the_order_of_its_keys_and_is_read_back():
    env = Cue("box", "hybrid")
    env.action_space = spaces.Dict(OrderedDict(env.action_space.spaces))
    data = random_policy(Spaces.of(env.observation_space, env.action_space))
    write_policy(Path("policy.npz"), data)
    file = export("policy.npz", "a.onnx", godot=True)
    action = Policy(data).act(seen := env.observation(1))
    found = in_godot(file, seen.ravel(), [("continuous", 2), ("discrete", 2), ("discrete", 3)])
    np.testing.assert_allclose(found, [*action["aim"], action["fire"], action["move"]], atol=1e-5)
    ours, theirs = (record(env, who, episodes=1).actions for who in (Policy(data), file))
    np.testing.assert_allclose(theirs, ours, atol=1e-5)


def test_a_policy_that_samples_does_so_in_the_plugin():
    onnxruntime.set_seed(0)
    data = random_policy(Spaces.of(VECTOR, spaces.Discrete(3)))
    data.weights["w2"][:], data.weights["b2"][:] = 0, 0
    write_policy(Path("policy.npz"), dataclasses.replace(data, sampled=True))
    session = onnxruntime.InferenceSession(export("policy.npz", "a.onnx", godot=True))
    feed = {"obs": np.zeros((1, 3), "f4"), "state_ins": np.ones(1, "f4")}
    assert {session.run(["output"], feed)[0].argmax() for _ in range(40)} == {0, 1, 2}


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (random_policy(Spaces.of(VECTOR, VECTOR), memory=2), "no --memory"),
        (random_policy(Spaces.of(spaces.Box(0, 255, (4, 4), np.uint8), VECTOR)), "sees images"),
        (random_policy(Spaces.of(VECTOR, spaces.Box(-2, 2, (1,)))), "would clamp"),
    ],
)
def test_what_the_plugin_cannot_carry_is_refused(data, words):
    write_policy(Path("policy.npz"), data)
    with pytest.raises(GailError, match=words):
        export("policy.npz", "a.onnx", godot=True)
    assert not Path("a.onnx").exists()


def test_declared_choices_count_from_the_lowest_and_must_all_fit():
    class Steering(Cue):
        def __init__(self):
            super().__init__("box")
            self.action_space = spaces.MultiDiscrete([3, 2], start=[-1, 1])

        def step(self, action):
            return self.observation(1), 0.0, True, False, {}

    env = Steering()
    data = random_policy(Spaces.of(env.observation_space, env.action_space))
    data.weights["w2"][:], data.weights["b2"][:] = 0, [0, 1, 0, 1, 0]
    write_policy(Path("policy.npz"), data)
    file = export("policy.npz", "a.onnx", godot=True, godot_actions=["discrete:3", "discrete:2"])
    assert in_godot(file, env.observation(1).ravel(), [("discrete", 3), ("discrete", 2)]) == [1, 0]
    assert record(env, file, episodes=1).actions.tolist() == [[0, 1]]
    with pytest.raises(GailError, match="discrete:2 for an action with 3 choices"):
        export("policy.npz", "b.onnx", godot=True, godot_actions=["discrete:2", "discrete:2"])
