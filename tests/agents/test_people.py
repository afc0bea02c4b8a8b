"""Scripts with people's habits: several ways of doing one thing, pauses and slips."""

import dataclasses
from functools import partial

import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

from GAIL import GailError, evaluate, load_policy, record, train
from GAIL.policy.acting import Policy
from GAIL.runs.folder import RunFolder
from GAIL.spaces import Spaces
from tests.policy.test_export import exported
from tests.policy.test_policy import random_policy
from tests.toys import Crossing, Cue, EitherSide, Obstacle, dawdler, same_weights, stored

BC = {"algo": "bc", "quiet": True}


def sides_passed(act, reset):
    """Return -1 or 1 for each episode that reaches the goal, and 0 for the others."""
    env, sides = Obstacle(0), []
    for seed in range(40):
        place, over, widest = env.reset(seed=seed)[0], False, 0
        reset()
        while not over:
            place, reward, terminated, truncated, _ = env.step(act(place))
            over, widest = terminated or truncated, max(widest, place[0], key=abs)
        sides.append(np.sign(widest) * reward)
    return np.array(sides)


def onnx_player(session, output):
    state = session.get_inputs()[0]
    memory = [x for x in session.get_inputs() if x.name.endswith("_in")]
    masks = {x.name: np.ones((1, 3), "f4") for x in session.get_inputs() if "masks" in x.name}
    names, carried = [output, *(x.name.replace("_in", "_out") for x in memory)], {}

    def act(place):
        action, *rest = session.run(names, {state.name: place[None], **masks, **carried})
        carried.update(zip(carried, rest, strict=True))
        return action[0]

    return act, lambda: carried.update({x.name: np.zeros([1, *x.shape[1:]], "f4") for x in memory})


@pytest.mark.parametrize(
    "settings", [{"head": "flow", "steps": 40_000}, {"chunk": 1, "steps": 30_000}]
)
def test_the_policy_and_its_exports_go_round_an_obstacle_both_ways(settings):
    onnxruntime.set_seed(0)
    demos = record(partial(Obstacle, 0), EitherSide(), episodes=20)
    policy = train(demos=demos, **BC, **settings).policy
    for player in (
        (policy.act, policy.reset),
        onnx_player(exported(policy.data), "actions"),
        onnx_player(exported(policy.data, unity=True), "continuous_actions"),
    ):
        sides = sides_passed(*player)
        assert np.sum(sides != 0) >= 35
        assert min(np.sum(sides < 0), np.sum(sides > 0)) >= 8
    unity = exported(policy.data, unity=True)
    assert sides_passed(*onnx_player(unity, "deterministic_continuous_actions")).all()
    assert abs(demos.actions[np.roll(demos.dones, 1), 0].mean()) < 1e-6  # Straight at it.


def test_pauses_go_and_waiting_stays(gail):
    demos = record(Crossing, dawdler(), episodes=20, out="demos")
    _, _, said = gail("train", "--demos", "demos", "--algo", "bc", "--out", "run")
    assert "the player paused" in said
    assert "rows set aside" in said
    result = evaluate("run", Crossing, episodes=50)
    assert result.mean_return == 1
    assert max(result.lengths) == 8 + 11
    assert max(evaluate(train(demos=demos, keep_pauses=True, **BC), Crossing).lengths) > 8 + 11


def test_a_stored_policy_with_patience_is_not_stuck_and_nor_are_its_exports():
    onnxruntime.set_seed(0)
    frozen = random_policy(Spaces.of(spaces.Box(0, 9, (2,)), Crossing.action_space))
    frozen.weights["w2"][:], frozen.weights["b2"][:] = 0, [3, 0, -99]
    data, place = dataclasses.replace(frozen, patience=6), np.ones(2, "f4")
    assert {Policy(frozen).act(place) for _ in range(40)} == {0}
    policy = Policy(data)
    for act, reset in (
        (policy.act, policy.reset),
        onnx_player(exported(data), "actions"),
        onnx_player(exported(data, unity=True), "deterministic_discrete_actions"),
    ):
        reset()
        assert not np.any([act(place + np.float32(i / 20)) for i in range(40)])
        reset()
        actions = np.ravel([act(place) for _ in range(40)])
        assert not actions[:7].any()
        assert set(actions) == {0, 1}


def test_slips_are_not_learned_by_heart():
    rng = np.random.default_rng(0)
    states = rng.normal(size=(10, 61, 6))
    right = states[:, :-1, :1] > 0
    slipped = rng.random(right.shape) < 0.15
    demos = stored(list(zip(states, right ^ slipped, strict=True)))
    run, fresh = train(demos=demos, **BC), rng.normal(size=(500, 6))

    def accuracy(run):
        return np.mean(load_policy(run, True).act_batch(fresh) == (fresh[:, 0] > 0))

    assert accuracy(run) > accuracy(train(demos=demos, steps=20_000, **BC)) + 0.03
    assert run.summary["study"]["clone"]["choices"] == pytest.approx(0.82, abs=0.08)


@pytest.mark.parametrize("head", ["auto", "flow"])
@pytest.mark.parametrize(("rows", "moving"), [(1, 1), (5, 1), (400, 0)])
def test_one_short_episode_or_nothing_but_pauses_gives_a_policy(rows, moving, head):
    states = moving * np.arange(rows + 1)[:, None] * [1, 2]
    demos = stored([(states, np.full((rows, 2), 0.5))])
    policy = train(demos=demos, steps=2000, head=head, **BC).policy
    np.testing.assert_allclose(policy.act([0, 0]), 0.5, atol=0.1)


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        (Crossing, {"head": "flow"}, "plans continuous actions"),
        (Crossing, {"chunk": 2}, "belong to the flow head"),
        (Obstacle, {"head": "flow", "bc_weight": 0}, "only by cloning"),
        (Obstacle, {"chunk": 2, "subsample": 2}, "consecutive steps"),
        (Obstacle, {"algo": "bc", "clone_steps": 9}, "Use --steps"),
    ],
)
def test_settings_that_cannot_work_are_refused(env, settings, message):
    with pytest.raises(GailError, match=message):
        train(env=env, demos=record(env, "random", episodes=1, max_steps=20), **settings)


def test_the_envs_reward_can_tune_a_flow_policy_across_a_resume():
    demos = record(Obstacle, EitherSide(), episodes=2)
    clone = train(demos=demos, chunk=2, steps=100, **BC)
    settings = {"env": Obstacle, "quiet": True, "eval_every": 0, "workers": 0, "out": "tuned"}
    train(init_from=clone, gail_weight=0, env_weight=1, steps=200, **settings)
    tuned = train(resume=True, steps=400, **settings)
    assert tuned.policy.data.head == clone.policy.data.head
    assert not same_weights(tuned, clone)


def test_a_flow_head_learns_hybrid_actions_from_pixels_with_memory():
    make = partial(Cue, "camera", "hybrid")
    demos = record(make, make().expert, episodes=8)
    run = train(demos=demos, chunk=1, memory=4, steps=12_000, **BC)
    assert evaluate(run, make).mean_return >= 7.5


@pytest.mark.parametrize(("algo", "workers"), [("ppo", 2), ("dac", 0)])
def test_rewards_correct_a_cloned_plan_and_leave_the_planner_as_it_is(algo, workers):
    demos = record(Obstacle, EitherSide(), episodes=20)
    settings = {"env": Obstacle, "algo": algo, "quiet": True, "eval_every": 0, "workers": workers}
    settings |= {
        "demos": demos,
        "chunk": 4,
        "clone_steps": 8000,
        "hidden": [16],
        "updates_per_step": 0.1,
        "steps": 1024,
        "envs": 4,
    }
    policies = []

    def stop_half_way(row, policy):
        policies.append(policy)
        if row["steps"] == 512:
            raise KeyError

    whole = train(round_steps=256, **settings)
    with pytest.raises(KeyError):
        train(round_steps=256, on_round=stop_half_way, checkpoint_seconds=0, out="run", **settings)
    assert same_weights(whole, train(env=Obstacle, out="run", resume=True, quiet=True))
    before, after = policies[0].weights, load_policy(whole).data.weights
    changed = {name for name in after if not np.array_equal(before[name], after[name])}
    assert "w0" in changed
    assert not any(name.startswith("plan/") for name in changed)
    assert evaluate(whole, Obstacle).mean_return >= 0.8
    assert RunFolder(whole.path).read_config().head == "flow"
