"""Holds, easing, delay, pauses and skill, in a policy and in its exports."""

import dataclasses

import numpy as np
import pytest
from gymnasium import spaces

from GAIL import GailError
from GAIL.evaluation.feel import Feel, Play
from GAIL.policy.acting import Policy
from GAIL.policy.hands import Hands
from GAIL.policy.timing import Timing
from GAIL.spaces import Spaces
from tests.policy.test_export import exported
from tests.policy.test_policy import random_policy

ACTIONS = spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (1,))])
SPACES = Spaces.of(spaces.Box(-9, 9, (4,)), ACTIONS)
STATES = 3 * np.random.default_rng(0).normal(size=(600, 4)).astype("f4")
UNITS = random_policy(SPACES).scaling
REST = [1, 0, 0, -UNITS.action_centre[0] / UNITS.action_scale[0]]
FREE = Hands(0, 4, [[1.0]] * 3, [1.0], [float(x) for x in REST], pause=5)
LOCKED = FREE._replace(delay=2, locks=[[0, 0, 0, 1]] * 3, easing=[0.5])


def timed(timing):
    return dataclasses.replace(random_policy(SPACES), timing=timing)


def played(data, masks=None, **changes):
    policy = Policy(data)
    for name, value in changes.items():
        setattr(policy, name, value)
    masks = [None] * len(STATES) if masks is None else masks
    steps = zip(STATES, masks, strict=True)
    return np.array([SPACES.action.encode(policy.act(x, action_mask=mask)) for x, mask in steps])


def feel_of(actions):
    return Feel.of([Play(actions, STATES)], SPACES.action, 10)


def test_a_period_holds_each_decision():
    np.testing.assert_allclose(played(timed(Timing(3))), played(timed(Timing()))[::3].repeat(3, 0))


def test_hands_play_late_and_ease_the_stick():
    meant = played(timed(Timing()))
    late = played(timed(Timing(1, FREE._replace(delay=3))))
    np.testing.assert_allclose(late[3:], meant[:-3], atol=1e-6)
    eased = played(timed(Timing(1, FREE._replace(easing=[0.25]))))[:, 1]
    inside = np.abs(meant[1:, 1]) < 1
    inside &= np.abs(eased[:-1]) < 1
    np.testing.assert_allclose(
        np.diff(eased)[inside], 0.25 * (meant[1:, 1] - eased[:-1])[inside], atol=1e-5
    )


def test_a_key_is_held_for_its_lock_unless_a_mask_forbids_it():
    assert feel_of(played(timed(Timing()))).holds[0][:, 1].min() == 1
    assert feel_of(played(timed(Timing(1, LOCKED)))).holds[0][:, 1].min() == 4
    masks = np.random.default_rng(0).permuted(np.tile([0, 1, 1], (len(STATES), 1)), axis=1)
    keys = played(timed(Timing(2, LOCKED)), masks)[:, 0].astype(int)
    assert masks[np.arange(len(keys)), keys].all()


def test_pauses_come_as_often_as_asked_and_a_lower_skill_lapses_more():
    hands = FREE._replace(pause_chance=0.03, levels=[1, 0.9, 0.7, 0.5, 0.3, 0.1, 0])
    pauses = [feel_of(played(timed(Timing(1, hands)), skill=x)).pauses for x in (1, 0.5)]
    assert len(pauses[0]) == pytest.approx(16, abs=7)
    assert np.median(pauses[0]) == 5
    assert pauses[1].sum() > 2 * pauses[0].sum()
    with pytest.raises(GailError, match="--humanlike"):
        played(timed(Timing()), skill=0.5)
    with pytest.raises(GailError, match="from 0 to 1"):
        played(timed(Timing(1, hands)), skill=50)


@pytest.mark.parametrize("unity", [False, True])
def test_the_exports_carry_them(unity):
    data = timed(Timing(2, LOCKED))
    session = exported(data, unity=unity)
    name = "recurrent_in" if unity else "memory_in"
    memory = np.zeros([1, *next(x.shape for x in session.get_inputs() if x.name == name)[1:]], "f4")
    actions = []
    for state in STATES[:60, None]:
        if unity:
            feed = {"obs_0": state, "action_masks": np.ones((1, 3), "f4"), name: memory}
            outputs = ["discrete_actions", "continuous_actions", "recurrent_out"]
        else:
            feed, outputs = {"states": state, name: memory}, ["actions", "memory_out"]
        *parts, memory = session.run(outputs, feed)
        actions.append(np.hstack(parts)[0])
    np.testing.assert_allclose(actions, played(data)[:60], atol=1e-5)


def test_godots_export_plays_what_is_meant_and_says_what_is_lost(gail):
    session = exported(timed(Timing(2, LOCKED)), godot=True)
    output = session.run(["output"], {"obs": STATES, "state_ins": np.ones(1, "f4")})[0]
    np.testing.assert_array_equal(output[:, :3].argmax(1), played(timed(Timing()))[:, 0])
    said = gail("export", "policy.npz", "--onnx", "a.onnx", "--godot")[1]
    assert "delay and pauses are lost" in said
    assert "Action Repeat by 2" in said


def test_the_feel_of_known_controls():
    keys = np.tile([0, 0, 0, 0, 0, 1, 1, 1, 2, 0], 60)
    stick = np.where(keys == 0, 0, 1) * np.tile([0, 0, 0, 0, 0, 0.5, 1, 0.98, 1, 0], 60)
    found = feel_of(np.column_stack([keys, stick])).figures(10)
    found.pop("reaction time, ms", None)
    expected = {"presses a second": 2, "median hold, ms": 300, "holds of one step, %": 33.5}
    expected |= {"reversals a second": 2, "pauses a minute": 59}
    assert found == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize("delay", [0, 3])
def test_the_reaction_time_is_the_age_of_what_is_answered(delay):
    seen = np.roll(STATES, delay, axis=0)
    actions = np.column_stack([seen[:, 0] > 0, np.tanh(seen[:, 1])])
    assert feel_of(actions).reaction == pytest.approx(delay, abs=0.1)
