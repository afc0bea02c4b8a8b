import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from GAIL import Collector
from GAIL.data.record import End
from GAIL.learning.backend import tf
from GAIL.learning.learners import losses, returns
from GAIL.learning.learners.cloning_term import CloningTerm
from GAIL.learning.learners.ppo import PPO
from GAIL.learning.lessons import Lesson, Rewards
from GAIL.learning.networks.optimizer import Adam
from GAIL.learning.rewards.discriminator import (
    imitation_reward,
    imitation_rewards,
)
from GAIL.learning.rewards.endings import good_margin
from GAIL.learning.stores import LatestRound
from GAIL.policy.acting import Policy
from tests.policy.test_policy import random_policy
from tests.toys import Counter, batch_of, setup_of


@given(st.integers(0, 999), st.integers(1, 20), st.floats(0, 1), st.floats(0, 1))
def test_advantages_equal_their_definition(seed, rows, gamma, lambda_):
    rng = np.random.default_rng(seed)
    rewards, values, following = rng.normal(size=(3, rows)).astype("f4")
    ends = (rng.random(rows) < 0.3).astype("f4")
    expected = np.zeros(rows)
    for t in range(rows):
        for k in range(t, rows):
            expected[t] += (gamma * lambda_) ** (k - t) * (
                rewards[k] + gamma * following[k] - values[k]
            )
            if ends[k]:
                break
    found = returns.advantages(
        *map(tf.constant, (rewards, values, following, ends)), gamma, lambda_
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_absorbing_value_is_the_endless_sum():
    assert returns.absorbing_value(-0.7, 0.9) == pytest.approx(
        sum(-0.7 * 0.9**t for t in range(999))
    )


@pytest.mark.parametrize("lambdas", [{"gae_lambda": 1}, {"gae_lambda": 0, "critic_lambda": 1}])
def test_terminations_are_absorbed_while_time_outs_and_cuts_bootstrap(lambdas):
    """With a critic that says 3 everywhere, the first update's value units are the mean target."""
    collector = Collector(Counter, envs=3)
    start = random_policy(collector.env.spaces)
    collector.actor = Policy(start, False, 0)
    rollout = collector.collect(steps=40)
    setup = setup_of(start, gamma=0.9, round_steps=64, epochs=1, **lambdas)
    ppo = PPO(setup, CloningTerm(setup), settles=False)
    ppo.state["critic/weights"] = ppo.state["critic/weights"] * 0
    ppo.state["value_units"] = np.array([3, 1], "f4")
    lesson = Lesson(start, range(40), np.random.default_rng(0), None, 0.0)
    rewards = Rewards(rollout.rewards.astype("f4"), -2)
    ppo.update(batch_of(LatestRound(setup), rollout), rewards, lesson)

    targets, ends = [], rollout.endings()["ends"]
    assert set(ends) == {End.TERMINATED, End.TIMEOUT, End.CUT}
    for rows, end in zip(rollout.episode_slices(), ends, strict=True):
        value = sum(-2 * 0.9**t for t in range(999)) if end == End.TERMINATED else 3
        for reward in rollout.rewards[rows][::-1]:
            targets.append(value := reward + 0.9 * value)
    np.testing.assert_allclose(
        ppo.state["value_units"], [np.mean(targets), np.std(targets)], rtol=1e-4
    )


def test_the_clipped_objective():
    ratios, advantages = tf.constant([1.5, 1.5, 0.5, 1.1]), tf.constant([1.0, -1, -1, 2])
    loss, metrics = losses.clipped_objective(tf.math.log(ratios), advantages, 0.2)
    assert float(loss) == pytest.approx(-(1.2 - 1.5 - 0.8 + 2.2) / 4, abs=1e-6)
    assert float(metrics["clip_fraction"]) == 0.75


def test_rewards_and_the_discriminators_loss_follow_from_its_probability():
    logits = np.array([-3, 0, 2], "f4")
    d = special.expit(logits)
    forms = {"logit": np.log(d / (1 - d)), "positive": -np.log(1 - d), "negative": np.log(d)}
    for form, expected in forms.items():
        np.testing.assert_allclose(imitation_reward(logits, form), expected, atol=1e-5)
    loss = losses.classification_loss(logits, logits + 1)[0]
    assert float(loss) == pytest.approx(
        -np.mean(np.log(d) + np.log(1 - special.expit(logits + 1))), abs=1e-5
    )


def test_the_gradient_penalty_of_a_known_function():
    x = tf.constant([[1.0, 2], [0, 3]])
    assert float(losses.gradient_penalty(lambda x: tf.reduce_sum(x**2, 1), x)) == (20 + 36) / 2


def test_adam_matches_keras():
    import keras

    start = np.array([3, -0.1, 1], "f4")
    adam, variable = Adam({"w": start}, max_norm=0.5), tf.Variable(start)
    state, theirs = (
        tf.nest.map_structure(tf.constant, adam.initial),
        keras.optimizers.Adam(0.1, global_clipnorm=0.5),
    )
    for _ in range(20):
        state, _ = adam.step(state, lambda weights: (tf.reduce_sum(weights["w"] ** 2), {}), 0.1)
        theirs.apply_gradients([(2 * variable, variable)])
    np.testing.assert_allclose(state["weights"], variable, atol=1e-4)


def test_a_good_ending_pays_until_it_comes_more_often_than_the_experts():
    assert good_margin(0.01, 0.01) == pytest.approx(0)
    assert good_margin(0.011, 0.0108) == pytest.approx(15 * np.log(120 / 118))
    assert (good_margin(0.001, 0.1), good_margin(0.1, 0)) == (-1, 3)
    rewards = imitation_rewards(np.array([-5.0, -3]), (1, -1), np.array([1, 0.5, 0]), "logit")
    assert rewards.absorbing.tolist() == [-3, -4, -5]


@pytest.mark.parametrize("form", ["logit", "positive", "negative"])
def test_with_no_margin_an_ending_pays_what_playing_on_does(form):
    rewards = imitation_rewards(np.array([-4.0, 4]), (0, 0), 1, form)
    assert rewards.absorbing == pytest.approx(rewards.rows.mean())
