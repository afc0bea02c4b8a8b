from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from GAIL import Collector, export
from GAIL.policy.acting import Policy
from GAIL.policy.file import write_policy
from tests.policy.test_policy import plain_output, random_policy, seen_in, tensorflow_features
from tests.toys import PAIRINGS, Cue

RIGHT_IN_UNITY = {
    *("Add", "ArgMax", "AveragePool", "Clip", "Concat", "Conv", "Div", "Floor", "Gemm", "Identity"),
    *("LogSoftmax", "MatMul", "Max", "Min", "Mul", "Multinomial", "RandomNormalLike", "Relu"),
    *("Reshape", "Sigmoid", "Slice", "Softmax", "Sub", "Tanh", "Transpose", "Cast"),
}


def exported(data, **options):
    write_policy(Path("policy.npz"), data)
    model = onnx.load(export("policy.npz", "model.onnx", **options))
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (4, [9])
    if options.get("unity"):
        assert {node.op_type for node in model.graph.node} <= RIGHT_IN_UNITY
    return onnxruntime.InferenceSession("model.onnx")


def unity_feed(spaces, observations, masks):
    feed = {"action_masks": masks} if masks.size else {}
    for i, (leaf, (name, at)) in enumerate(
        zip(spaces.observation.leaves, spaces.observation.places, strict=True)
    ):
        values = observations[name][:, at].reshape(-1, *leaf.shape or [1])
        feed[f"obs_{i}"] = (
            values.transpose(0, 3, 1, 2) / 255 if values.ndim == 4 else values
        ).astype("f4")
    return feed


@pytest.mark.parametrize(("sees", "does"), PAIRINGS)
def test_both_files_equal_the_tensorflow_network(sees, does):
    memory = Collector(lambda: Cue(sees, does)).collect(steps=30)
    spaces, observations = memory.record.spaces, memory.observations()
    data, spec, rng = random_policy(spaces), spaces.action, np.random.default_rng(0)
    masks = np.array([spec.encode_mask(rng.random(spec.choices) < 0.6) for _ in range(30)], "f4")
    output = plain_output(data, tensorflow_features(data, seen_in(observations)))
    logits = np.where(masks, output[:, : spec.choices], -np.inf)
    indices = np.array([logits[:, at].argmax(1) for at in spec.branch_columns()]).reshape(-1, 30).T
    values = data.scaling.action_centre + data.scaling.action_scale * output[:, spec.choices :]
    values = values.clip(spec.low, spec.high)

    plain, feed = exported(data), {k: v for k, v in observations.items() if v.size}
    unmasked = plain.run(["actions"], feed)[0]
    np.testing.assert_allclose(
        unmasked[0],
        spec.encode(Policy(data).act(spaces.observation.decode(observations, 0))),
        atol=1e-5,
    )
    actions = exported(data, masks=True).run(
        ["actions"], feed | ({"action_masks": masks} if spec.branches else {})
    )[0]
    np.testing.assert_allclose(actions, np.hstack([indices + spec.starts, values]), atol=1e-5)

    feed = unity_feed(spaces, observations, masks)
    for kind, greedy in (("discrete", indices), ("continuous", values)):
        if greedy.size:  # Unity's usual outputs are the play that the run judged.
            found = exported(data, unity=True).run([f"{kind}_actions"], feed)[0]
            np.testing.assert_allclose(found, greedy, atol=1e-5)

    session = exported(data, unity=True, deterministic=False)
    assert {tensor.name for tensor in session.get_inputs()} == set(feed)
    found = dict(zip([o.name for o in session.get_outputs()], session.run(None, feed), strict=True))
    expected = {"version_number": np.array([3], "f4"), "memory_size": np.array([0], "f4")}
    if spec.branches:
        expected["deterministic_discrete_actions"] = indices
        expected["discrete_action_output_shape"] = np.array([spec.branches], "f4")
        drawn = found.pop("discrete_actions")
        assert drawn.dtype == np.int64
        assert np.take_along_axis(
            masks, drawn + [at.start for at in spec.branch_columns()], 1
        ).all()
    if spec.continuous:
        expected["deterministic_continuous_actions"] = values
        expected["continuous_action_output_shape"] = np.array([spec.continuous], "f4")
        drawn = found.pop("continuous_actions")
        assert np.array_equal(drawn, drawn.clip(spec.low, spec.high))
        assert not np.allclose(drawn, values)
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_allclose(found[name], array, atol=1e-5, strict=True)
