import subprocess
import sys

import numpy as np
import onnx
import pytest
from scipy import special, stats

from GAIL import Collector, GailError, evaluate, load_policy
from GAIL.agents.backend import OPS
from GAIL.agents.networks.features import Features
from GAIL.data.transitions import Seen
from GAIL.policy.acting import Policy
from GAIL.policy.file import PolicyData, Scaling
from GAIL.policy.graph import collecting_graph
from GAIL.policy.heads.gaussian import GaussianHead
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions
from GAIL.spaces.encoding import Encoding
from tests.toys import ACTIONS, OBSERVATIONS, PAIRINGS, Cue


def random_policy(spaces, hidden=8, **encoding):
    rng, action = np.random.default_rng(0), spaces.action
    encoder = Features(spaces, Encoding(**encoding))
    sizes = [encoder.size, hidden, hidden, action.choices + action.continuous]
    head = GaussianHead(rbfs=5, rbf_inputs=tuple(range(0, encoder.plain_size, 2)))
    weights = head.initial_network(sizes, 2.0, rng) | {"log_std": np.zeros(action.continuous)}
    weights |= encoder.initial(rng)
    weights = {k: (w + rng.normal(0, 0.2, w.shape)).astype("f4") for k, w in weights.items()}
    widths = len(spaces.observation.feature_plan()[0]), len(encoder.images), action.continuous
    units = [
        size * rng.uniform(0.2, 2, width).astype("f4")
        for width, size in zip(widths, (1, 99, 1), strict=True)
        for _ in range(2)
    ]
    return PolicyData(spaces, Scaling(*units), weights, encoder.encoding, head)


def seen_in(rows, masks=None):
    return Seen(rows, masks, rows.get("memory"), rows.get("follows"))


def plain_output(data, x):
    return data.head.network(OPS, data.weights, x).numpy()


def tensorflow_features(data, rows):
    encoder = Features(data.spaces, data.encoding)
    return encoder.of(data.weights, data.scaling, encoder.prepare(data.scaling, rows))


@pytest.mark.parametrize(("sees", "does"), PAIRINGS)
def test_onnx_tensorflow_and_scipy_agree_on_log_probabilities(sees, does):
    spaces = Spaces.of(OBSERVATIONS[sees][0], ACTIONS[does][0])
    data, spec = random_policy(spaces), spaces.action
    onnx.checker.check_model(onnx.load_from_string(collecting_graph(data)), full_check=True)
    observations = Collector(lambda: Cue(sees, does)).collect(steps=40).observations()
    rng = np.random.default_rng(1)
    masks = np.array([spec.encode_mask(rng.random(spec.choices) < 0.7) for _ in range(40)])
    acted = Policy(data, False, 0).decide(Decisions(list(range(40)), observations, [], masks))

    x = tensorflow_features(data, seen_in(observations))
    output, samples, expected = plain_output(data, x), acted["samples"], []
    for i, at in enumerate(spec.branch_columns()):
        log_probs = special.log_softmax(np.where(masks[:, at], output[:, at], -np.inf), axis=1)
        expected.append(log_probs[range(40), samples[:, i].astype(int)])
    first, std = len(spec.branches), np.exp(data.weights["log_std"])
    expected += list(stats.norm.logpdf(samples[:, first:], output[:, spec.choices :], std).T)
    np.testing.assert_allclose(acted["log_probs"], np.transpose(expected), atol=1e-4)
    seen = seen_in(observations, masks.astype("f4"))
    learned = data.head.distribution(OPS, spec, data.weights, x, seen).log_prob(samples)
    np.testing.assert_allclose(learned, np.sum(expected, axis=0), atol=1e-4)

    centre, scale = data.scaling.action_centre, data.scaling.action_scale
    values = centre + scale * samples[:, first:]
    np.testing.assert_allclose(
        acted["actions"][:, first:], values.clip(spec.low, spec.high), atol=1e-5
    )
    densities = stats.norm.pdf(values, centre + scale * output[:, spec.choices :], scale * std)
    np.testing.assert_allclose(acted["actorProbs"][:, first:], densities, rtol=1e-3)


def test_choices_are_drawn_as_often_as_their_probabilities_say():
    data = random_policy(Spaces.of(OBSERVATIONS["box"][0], ACTIONS["discrete"][0]))
    acted = Policy(data, False, 0).decide(
        Decisions([0] * 20_000, {"states": np.zeros((20_000, 4), "f4")}, [])
    )
    _, first, counts = np.unique(acted["actions"], return_index=True, return_counts=True)
    np.testing.assert_allclose(counts / 20_000, acted["actorProbs"][first, 0], atol=0.015)


def test_act_is_deterministic_obeys_masks_and_checks_its_input(cartpole_run):
    policy = load_policy(cartpole_run, deterministic=True)
    policy.reset()
    assert {policy.act([0, 0, 0.1, 1]) for _ in range(20)} == {1}
    assert policy.act([0, 0, 0.1, 1], action_mask=[True, False]) == 0
    for observation in ([1, 2], [0, 0, np.nan, 0]):
        with pytest.raises(GailError, match="observation"):
            policy.act(observation)


def test_acting_recording_and_evaluating_import_no_tensorflow(cartpole_run):
    program = (
        f"import sys, GAIL; run = {str(cartpole_run)!r}; GAIL.evaluate(run, episodes=1);"
        "GAIL.inspect(GAIL.record('CartPole-v1', run, episodes=1));"
        "sys.exit('tensorflow' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_evaluation_caps_endless_episodes_and_checks_the_env(cartpole_run):
    result = evaluate(cartpole_run, episodes=3, max_steps=7)
    assert (result.returns, result.capped, result.expert_return) == ([7, 7, 7], 3, 7)
    with pytest.raises(GailError, match="does not fit Acrobot-v1"):
        evaluate(cartpole_run, "Acrobot-v1")


def test_act_batch_keeps_a_memory_for_each_env():
    env = Cue("nested", "hybrid")
    data = random_policy(Spaces.of(env.observation_space, env.action_space), memory=4)
    together, apart = Policy(data), [Policy(data) for _ in range(3)]
    for cues, starts in (([0, 1, 1], None), ([1, 1, 0], None), ([1, 1, 1], [False, True, False])):
        for i in np.flatnonzero(starts):
            apart[i].reset()
        seen = [env.observation(cue) for cue in cues]
        actions = together.act_batch(seen, starts=starts)
        alone = [policy.act(x)["aim"] for policy, x in zip(apart, seen, strict=True)]
        np.testing.assert_allclose(actions["aim"], alone, atol=1e-5)
    assert not np.allclose(together.carried[1], together.carried[2])
    with pytest.raises(GailError, match="first axis"):
        together.act_batch(seen[0])
