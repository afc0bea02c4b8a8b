"""A clone learns what the player meant to do, and not their momentum."""

import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

from GAIL import load_policy, recipe, train
from GAIL.agents.backend import tf
from GAIL.policy.heads.distribution import Distribution
from GAIL.spaces import Spaces
from tests.toys import stored

BC = {"algo": "bc", "head": "gaussian", "quiet": True}


def cloning_loss(space, output, actions, previous, inertia):
    spec = Spaces.of(spaces.Box(0, 1, (1,)), space).action
    output = tf.constant([output], tf.float32)
    mean = output[:, spec.choices :]
    policy = Distribution(tf, spec, output, 1.0, mean, tf.zeros(spec.continuous))
    return float(policy.cloning_loss(np.float32([actions]), np.float32([previous]), inertia))


def test_a_key_is_either_held_or_chosen():
    logits = np.log([0.2, 0.8]).tolist()
    held, changed = (cloning_loss(spaces.Discrete(2), logits, [0], [x], 0.5) for x in (0, 1))
    assert np.exp([-held, -changed]) == pytest.approx([0.5 + 0.5 * 0.2, 0.5 * 0.2])


def test_a_value_eases_from_the_last_one_towards_the_mean():
    eased = stats.norm(0.6 * -1 + 0.4 * 0.5, np.exp(recipe.LOG_STD[0]) * 0.8)
    loss = cloning_loss(spaces.Box(-1, 1, (1,)), [0.5], [0.1], [-1], 0.6)
    assert loss == pytest.approx(eased.logpdf(eased.mean()) - eased.logpdf(0.1), rel=1e-5)


def following(quickness):
    """A hand that eases towards a target, which jumps between -1 and 1 every few steps."""
    rng = np.random.default_rng(0)
    targets = np.repeat(rng.choice([-1.0, 1.0], 400), 5)
    hand = [0.0]
    for target in targets:
        hand.append(hand[-1] + quickness * (target - hand[-1]))
    return stored([(np.append(targets, 0)[:, None], np.array(hand[1:])[:, None])])


def test_the_clone_of_a_slow_hand_goes_nearer_to_its_target_than_the_hand_usually_was():
    demos = following(0.2)
    usual = np.mean(demos.actions[:, 0] * demos.states[:, 0])
    policy = load_policy(train(demos=demos, **BC))
    assert all(usual + 0.1 < x * policy.act([x]).item() < 1.1 for x in (-1, 1))


@pytest.mark.parametrize(("quickness", "subsample"), [(1, 1), (0.2, 3)])
def test_an_exact_player_and_thinned_rows_have_no_inertia(quickness, subsample):
    run = train(demos=following(quickness), subsample=subsample, **BC)
    assert run.policy.data.head.inertia < 0.02
