import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from GAIL import Collector, GAILMem
from GAIL.agents import losses
from GAIL.agents.backend import tf
from GAIL.agents.networks.optimizer import Adam
from GAIL.agents.rewards.discriminator import imitation_rewards
from GAIL.agents.updates import Labels, Rewards, Update
from GAIL.data.record import End
from GAIL.policy.acting import Policy
from GAIL.spaces import Spaces
from tests.policy.test_policy import random_policy
from tests.toys import Counter, batch_of, learner_of, setup_of, store_of, stored


@given(st.integers(0, 999), st.integers(1, 20), st.floats(0, 1), st.floats(0, 1))
def test_advantages_equal_their_definition(seed, rows, gamma, lambda_):
    rng = np.random.default_rng(seed)
    rewards, values, following = rng.normal(size=(3, rows, 1)).astype("f4")
    ends = (rng.random((rows, 1)) < 0.3).astype("f4")
    expected = np.zeros((rows, 1))
    for t in range(rows):
        for k in range(t, rows):
            expected[t] += (gamma * lambda_) ** (k - t) * (
                rewards[k] + gamma * following[k] - values[k]
            )
            if ends[k]:
                break
    horizon = np.float32([[gamma], [lambda_]])
    found = losses.advantages(*map(tf.constant, (rewards, values, following, ends, *horizon)))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_terminations_are_absorbed_while_time_outs_and_cuts_bootstrap():
    """With a critic that says 3 everywhere, the first update's value units are the mean target."""
    collector = Collector(Counter, envs=3)
    start = random_policy(collector.env.spaces)
    collector.actor = Policy(start, False, 0)
    rollout = collector.collect(steps=40)
    setup = setup_of(start, gamma=0.9, round_steps=64, epochs=1, gae_lambda=1)
    ppo = learner_of(setup)
    ppo.state["critic/weights"] = ppo.state["critic/weights"] * 0
    ppo.state["value_units"] = np.array([[3], [1]], "f4")
    update = Update(start, range(40), np.random.default_rng(0), None, 0.0)
    rewards = Labels([Rewards(rollout.rewards, -20, (0.9, 1))], 1)
    ppo.update(batch_of(store_of(setup), rollout), rewards, update)

    targets, ends = [], rollout.endings()["ends"]
    assert set(ends) == {End.TERMINATED, End.TIMEOUT, End.CUT}
    for rows, end in zip(rollout.episode_slices(), ends, strict=True):
        value = -20 if end == End.TERMINATED else 3
        for reward in rollout.rewards[rows][::-1]:
            targets.append(value := reward + 0.9 * value)
    np.testing.assert_allclose(
        ppo.state["value_units"][:, 0], [np.mean(targets), np.std(targets)], rtol=1e-4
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
        found = imitation_rewards(logits, form)
        np.testing.assert_allclose(found, expected - expected.mean(), atol=1e-5)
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


def chance_of_first_after(rewards, stale, demos=None, **settings):
    """Update an even policy of one state on rows that choose 0 and 1 in turn."""
    start = random_policy(Spaces.of(spaces.Box(0, 1, (1,)), spaces.Discrete(2)))
    start.weights["w2"][:], start.weights["b2"][:] = 0, 0
    rollout = stored([(np.zeros((2, 1)), [[i % 2]]) for i in range(len(rewards))])
    pack = rollout.with_rows(
        {"samples": rollout.actions, "log_probs": np.log(np.float32(stale))[:, None]}
    )
    setup = setup_of(start, demos, round_steps=len(rewards), epochs=1, **settings)
    ppo, rng = learner_of(setup), np.random.default_rng(0)
    batch = batch_of(store_of(setup), GAILMem.of(pack))
    ppo.update(
        batch,
        Labels([Rewards(np.float32(rewards), 0, (0.99, 0.95))], 1),
        Update(start, range(9999, 10_000), rng, rng, 0),
    )
    return special.softmax(ppo.weights()["b2"])[0]


@pytest.mark.parametrize(
    ("stale", "rises"), [([0.3, 0.5, 0.9, 0.5], True), ([0.9, 0.5, 0.3, 0.5], False)]
)
def test_rows_that_an_older_policy_seldom_chose_count_for_more(stale, rises):
    """Choice 0 was once good and once as bad, so only the importance weights tip the balance."""
    assert (chance_of_first_after([1, 0, -1, 0], stale) > 0.5001) == rises
    assert (chance_of_first_after([1, 0, -1, 0], stale) < 0.4999) != rises


@pytest.mark.parametrize("choice", [0, 1])
def test_the_cloning_term_pulls_towards_the_experts_choice(choice):
    demos = stored([(np.zeros((2, 1)), [[choice]])])
    chance = chance_of_first_after([0] * 4, [0.5] * 4, demos)
    assert (1 - chance if choice else chance) > 0.5001


def test_an_update_that_goes_too_far_lowers_the_next_ones_rate():
    start = random_policy(Spaces.of(spaces.Box(0, 1, (1,)), spaces.Discrete(2)))
    setup = setup_of(start, None)
    ppo = learner_of(setup)
    shares = []
    for kl in (1.0, 1.0, 0.0, *[0.0] * 20):
        ppo._adapt_rate(kl, 0.0)
        shares.append(float(ppo.parts["trust"]["share"]))
    assert 1 == shares[-1] > shares[0] > shares[2] > shares[1]
