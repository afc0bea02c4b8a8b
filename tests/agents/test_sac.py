"""One update of critics that give known values, against sums worked out here."""

import math

import numpy as np
import pytest
from gymnasium import spaces

from GAIL.agents.updates import Labels, ReplayBatch, Rewards, Update
from GAIL.data.transitions import Outcomes, Seen, Transitions
from GAIL.spaces import Spaces
from tests.policy.test_policy import random_policy
from tests.toys import learner_of, setup_of

TWIN_Q = {"a/b1": [1.0, 5, 9], "b/b1": [2.0, 2, 8]}


def stepped(masks, sure=False):
    """The actor is uniform, or else `sure` of choice 0. Q depends on the choice alone."""
    start = random_policy(Spaces.of(spaces.Box(0, 1, (1,)), spaces.Discrete(3)))
    for weight in start.weights.values():
        weight[:] = 0
    start.weights["b2"][0] = 30 * sure
    setup = setup_of(start, algo="dac", gamma=0.5, batch_size=2, hidden=[4], learning_rate=0.1)
    sac = learner_of(setup)
    sac.state["critics/weights"] = sac.state["critics/weights"] * 0
    sac.state["targets"] = sac.state["targets"] * 0
    for name, values in TWIN_Q.items():
        sac._critics.weights(sac.state["targets"])[name][:] = values
    seen = Seen({"states": np.zeros((2, 1), "f4")}, np.array([masks] * 2, "f4"))
    outcomes = Outcomes(seen, np.array([[1, 1], [1, 0]], "f4"), np.array([1, 0], "f4"), None)
    rows = Transitions(seen, np.zeros((2, 1), "f4"), outcomes=outcomes)
    batch = ReplayBatch(rows, None, None, None, np.ones(2, "f4"), 1, None)
    rewards, rng = Labels([Rewards(np.array([1, 2, 3]), -4)], 1), np.random.default_rng(0)
    before = dict(sac.state)
    errors = sac._errors(before, start.scaling, sac._rows(batch, rewards, rng))
    sac.update(batch, rewards, Update(start, range(1), rng, rng, 0.0))
    return errors, before, sac.state


@pytest.mark.parametrize(("masks", "q"), [([1, 1, 1], 4), ([1, 1, 0], 2), ([1, 0, 0], 1)])
def test_targets_add_the_lower_twin_and_the_entropy_above_its_target(masks, q):
    soft = q + 0.1 * (1 - 0.2) * math.log(sum(masks))
    expected = [1 + 0.5 * 2 + 0.25 * soft, abs(3 + 0.5 * -4 / (1 - 0.5))]
    np.testing.assert_allclose(stepped(masks)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("masks", "sure", "shortfall"),
    [
        ([1, 1, 1], False, -0.8 * math.log(3)),
        ([1, 1, 1], True, 0.2 * math.log(3)),
        ([1, 0, 0], True, 0),
    ],
)
def test_the_temperature_steers_towards_an_entropy_that_the_masks_allow(masks, sure, shortfall):
    _, before, after = stepped(masks, sure)
    change = after["log_temperatures"] - before["log_temperatures"]
    np.testing.assert_allclose(change, [3e-3 * shortfall, 0], atol=1e-6)


def test_the_target_networks_move_a_hundredth_of_the_way():
    _, before, after = stepped([1, 1, 1])
    assert after["critics/weights"].any()
    expected = 0.99 * before["targets"] + 0.01 * after["critics/weights"]
    np.testing.assert_allclose(after["targets"], expected, atol=1e-6)
