from functools import partial
from pathlib import Path

import numpy as np
import pytest

from GAIL import Collector, GAILMem, evaluate, record, train
from GAIL.agents.rewards.discriminator import discriminator_term
from GAIL.runs.checkpoints import read_latest_checkpoint
from tests.policy.test_policy import random_policy
from tests.toys import Cue, Masked, Recall, same_weights, setup_of, store_of

SMALL = {"algo": "dac", "quiet": True, "eval_every": 0, "hidden": [32], "batch_size": 32}
SMALL["updates_per_step"] = 1


@pytest.mark.parametrize(
    ("sees", "does", "sampling"),
    [
        ("box", "box", {}),
        ("discrete", "multidiscrete", {"ending_share": 0.2}),
        ("nested", "hybrid", {"prioritised": True}),
    ],
)
def test_each_kind_of_action_learns_from_the_discriminator_alone(sees, does, sampling):
    make = partial(Cue, sees, does)
    env, demos = make(), record(make, make().expert, episodes=4)
    settings = SMALL | sampling | {"steps": 5000, "bc_weight": 0, "gamma": 0.5, "n_step": 1}
    settings |= {"learning_rate": 2e-3, "disc_steps": 64}  # A higher rate can pin it to a bound.
    policy = train(env=make, demos=demos, **settings).policy
    assert max(env.error(policy.act(env.observation(cue)), cue) for cue in (0, 1)) < 0.15


def test_true_rewards_change_nothing_and_the_buffer_resumes():
    demos = record(Cue, Cue().expert, episodes=2)
    plain, scaled = (
        train(env=partial(Cue, scale=s), demos=demos, steps=600, **SMALL) for s in (1, -9)
    )
    assert same_weights(plain, scaled)
    train(env=Cue, out=plain, resume=True, steps=1000, quiet=True)
    checkpoint = read_latest_checkpoint(Path(plain, "checkpoints"))
    assert checkpoint.state["buffer/trees/active"].sum() == checkpoint.state["sac/actor/t"] == 1000
    assert evaluate(plain, Cue).mean_return == 8


def test_old_rows_are_labelled_by_the_current_discriminator():
    collector = Collector(Masked)
    start, demos = random_policy(collector.env.spaces), collector.collect(episodes=2)
    setup = setup_of(start, demos, algo="dac", round_steps=50, updates_per_step=1, buffer_size=999)
    store, reward = store_of(setup), discriminator_term(setup).source
    store.add(collector.collect(steps=50))
    update = next(store.updates(range(50), 0, lambda: start))
    batch = store.draw(update)
    assert reward.label(batch, update)[0].rows.any()
    reward.parts["discriminator"].save()["weights/w2"][:] = 0
    assert not reward.label(batch, update)[0].rows.any()


def test_the_discriminator_sees_the_current_memory_on_both_sides():
    """Both sides play the same episodes, but the agent's were stored with a memory of ones."""
    collector = Collector(Recall)
    start, played = random_policy(collector.env.spaces, memory=4), collector.collect(episodes=4)
    setup = setup_of(start, played, algo="dac", round_steps=40, updates_per_step=1, buffer_size=999)
    after = np.ones((40, 4), "f4")
    pack = played.with_rows(
        {"next_memory": after, "memory": after * ~np.roll(played.dones, 1)[:, None]}
    )
    store = store_of(setup)
    store.add(GAILMem.of(pack))
    update = next(store.updates(range(40), 0, lambda: start))
    setup.experts.follow(update)
    sides = setup.experts.sample(999, update.rng).seen, store.sample(999, update).seen
    expert, agent = (s.memory[np.unique(s.observations["states"][:, 2], True)[1]] for s in sides)
    np.testing.assert_allclose(agent, expert, atol=1e-5)
