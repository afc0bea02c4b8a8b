import dataclasses
from functools import partial

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from scipy import special

from GAIL import Collector
from GAIL.agents.backend import OPS
from GAIL.agents.networks.features import Features
from GAIL.policy.acting import Policy
from GAIL.policy.export import unity_graph
from GAIL.policy.heads.flow import AVERAGE_RATE, FlowHead
from GAIL.policy.heads.gaussian import ExpertFeatures
from GAIL.spaces import Spaces
from tests.policy.test_export import exported, unity_feed
from tests.policy.test_policy import random_policy, tensorflow_features
from tests.toys import Cue, batch_of, setup_of, store_of

LINE = Spaces.of(spaces.Box(-9, 9, (2,)), spaces.Box(-np.inf, np.inf, (2,)))


def flow_policy(of=LINE, chunk=3, noise=1.0, **encoding):
    plain, head = random_policy(of, **encoding), FlowHead(chunk=chunk, noise=noise)
    rng = np.random.default_rng(0)
    weights = plain.weights | head.initial(
        of.action, [Features(of, plain.encoding).size, 8, 8], rng
    )
    for name in ("plan/linear", "plan/centre", "plan/unit"):
        weights[name] = rng.uniform(0.5, 1, weights[name].shape).astype("f4")
    return dataclasses.replace(plain, weights=weights, head=head)


def planned(data, state):
    """The chunk that no noise gives, worked out step by step."""
    w = {name.removeprefix("plan/"): x for name, x in data.weights.items() if "plan/" in name}
    x, z = (
        (state - data.scaling.state_mean) / data.scaling.state_scale,
        np.zeros(2 * data.head.chunk),
    )
    for time in np.arange(10) / 10:
        h = np.r_[x, z, 2 * time - 1]
        for i in range(4):
            y = h @ w[f"w{i}"] + w[f"b{i}"]
            h = y * special.expit(y) + (h if i else 0)
        output = h @ w["w4"] + w["b4"]
        z += 0.1 * (output if len(z) <= 64 else (output - z) / (1 - time))
    chunk = (x @ w["linear"] + w["centre"] + z * w["unit"]).reshape(-1, 2)
    return data.scaling.action_centre + data.scaling.action_scale * chunk


def test_a_plan_is_played_out_unless_the_episode_ends_or_the_world_jumps():
    data = flow_policy(noise=0)
    data.weights["plan/jump"][:] = 0.5
    policy, states = Policy(data), np.float32([[0.01 * i, 1] for i in range(5)])
    expected = np.r_[planned(data, states[0]), planned(data, states[3])[:2]]
    np.testing.assert_allclose([policy.act(state) for state in states], expected, atol=1e-4)
    policy.reset()
    np.testing.assert_allclose(policy.act(states[4]), planned(data, states[4])[0], atol=1e-4)
    np.testing.assert_allclose(
        policy.act(states[4] + 4), planned(data, states[4] + 4)[0], atol=1e-4
    )


def test_a_large_chunk_is_predicted_whole():
    data = flow_policy(chunk=40, noise=0)
    np.testing.assert_allclose(
        Policy(data).act(np.ones(2)), planned(data, np.ones(2))[0], atol=1e-4
    )


def test_the_same_seed_repeats_the_play_and_so_does_none():
    def play(seed):
        policy = Policy(flow_policy(), seed=seed)
        return np.array([policy.act(np.ones(2)) for _ in range(7)]).tobytes()

    assert play(5) == play(5) != play(None) == play(None)


@pytest.mark.parametrize("encoding", [{}, {"memory": 4, "frames": 2}])
def test_acting_and_learning_agree_on_hybrid_actions_from_pixels(encoding):
    collector = Collector(partial(Cue, "camera", "hybrid"), envs=2)
    data = flow_policy(collector.env.spaces, **encoding)
    data.weights["w2"] += np.float32(0.3)
    collector.actor = Policy(data, False, 0)
    rows = batch_of(store_of(setup_of(data, round_steps=20)), collector.collect(steps=20)).rows
    x = tensorflow_features(data, rows.seen)
    learned = data.head.distribution(OPS, data.spaces.action, data.weights, x, rows.seen)
    np.testing.assert_allclose(learned.log_prob(rows.samples), rows.log_probs, atol=2e-3)


def test_both_exports_play_as_the_policy_does_and_keep_to_the_masks():
    played = Collector(partial(Cue, "nested", "hybrid")).collect(steps=8)
    data = dataclasses.replace(flow_policy(played.record.spaces, noise=0, memory=3), patience=50)
    data.weights["b2"][:5] = [0, 1, 1, 2, 3]
    policy, plain, unity = Policy(data), exported(data, masks=True), exported(data, unity=True)
    masks = np.float32([[1, 1, 1, 1, 0]])
    ours, theirs = np.zeros((1, data.carried_size), "f4"), None
    for i in range(8):
        seen = {name: column[i : i + 1] for name, column in played.observations().items()}
        action = policy.act(data.spaces.observation.decode(seen, 0), action_mask=masks[0])
        expected = data.spaces.action.encode(action)
        assert expected[:2].tolist() == [1, 1]
        found, ours = plain.run(None, seen | {"action_masks": masks, "memory_in": ours})
        np.testing.assert_allclose(found[0], expected, atol=1e-4)
        *found, theirs = unity_step(unity, unity_feed(data.spaces, seen, masks), theirs)
        np.testing.assert_allclose(np.hstack(found)[0], expected, atol=1e-4)


def test_unitys_deterministic_outputs_repeat_and_its_others_do_not():
    onnxruntime.set_seed(1)
    session = exported(flow_policy(), unity=True)
    feed = {"obs_0": np.ones((2, 2), "f4"), "recurrent_in": blank_memory(session, 2)}
    fixed, drawn = session.run(["deterministic_continuous_actions", "continuous_actions"], feed)
    assert np.allclose(*fixed, atol=1e-5)
    assert not np.allclose(*drawn, atol=1e-5)


def blank_memory(session, rows=1):
    return np.zeros((rows, *session.get_inputs()[1:][-1].shape[1:]), "f4")


def unity_step(session, feed, memory):
    if memory is None:
        (shape,) = [x.shape for x in session.get_inputs() if x.name == "recurrent_in"]
        memory = np.zeros((1, *shape[1:]), "f4")
    names = ["deterministic_discrete_actions", "deterministic_continuous_actions", "recurrent_out"]
    return session.run(names, feed | {"recurrent_in": memory})


def test_a_stored_policy_with_patience_still_gets_its_pushes():
    data = dataclasses.replace(flow_policy(noise=0), patience=4)
    policy, plan = Policy(data), planned(data, np.ones(2))
    actions = np.array([policy.act(np.ones(2)) for _ in range(20)])
    np.testing.assert_allclose(actions[:5], np.r_[plan, plan[:2]], atol=1e-4)
    assert actions[10:].std(axis=0).min() > 0.1 * data.scaling.action_scale.min()


def test_a_policy_that_crawls_plans_for_a_state_nearby():
    data = flow_policy(noise=0)
    data.weights["plan/jump"][:] = 5
    data.weights.update({"plan/crawl": np.ones(1, "f4"), "plan/nearby": np.ones(2, "f4")})
    policy, state = Policy(data), np.full(2, 5.0)
    firsts = np.array([policy.act(state) for _ in range(150)])[::3]
    np.testing.assert_allclose(firsts[:5], [planned(data, state)[0]] * 5, atol=1e-4)
    assert firsts[-15:].std(axis=0).min() > 0.05


def test_an_export_grows_only_in_proportion_to_the_observation():
    wide = flow_policy(Spaces.of(spaces.Box(0, 1, (2000,)), LINE.action.space))
    assert len(unity_graph(wide)) < 1.2 * sum(weight.nbytes for weight in wide.weights.values())


def test_envs_whose_plans_end_at_different_steps_act_as_they_would_alone():
    data, rng = flow_policy(noise=0), np.random.default_rng(0)
    together, apart = Policy(data), [Policy(data) for _ in range(4)]
    for step in range(7):
        seen, starts = list(rng.normal(size=(4, 2))), np.arange(4) == step
        for i in np.flatnonzero(starts):
            apart[i].reset()
        alone = [policy.act(x) for policy, x in zip(apart, seen, strict=True)]
        np.testing.assert_allclose(together.act_batch(seen, starts=starts), alone, atol=1e-4)


def test_a_crawl_is_slower_than_nearly_all_of_the_experts_steps():
    head = FlowHead(chunk=2)
    x = np.float32(np.arange(400)[:, None] * [0.1, 0] + 5)
    examples = ExpertFeatures(x, np.arange(400) > 0, 2, np.zeros((400, 2, 2)), 400)
    weights = head.calibrated(flow_policy(chunk=2).weights, lambda _: examples, first=False)
    lead = 0.1 / AVERAGE_RATE  # Of steady motion over its moving average.
    assert weights["plan/crawl"] == pytest.approx(lead**2 * weights["plan/jump"][0], rel=0.01)
    assert weights["plan/nearby"][0] > 0 == weights["plan/nearby"][1]
