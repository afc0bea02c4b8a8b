from functools import partial
from pathlib import Path

import numpy as np
import pytest

from GAIL import Collector, Config, GAILMem, evaluate, record, train
from GAIL.acting.policy import Policy
from GAIL.data.demonstrations import Demonstrations, fit
from GAIL.learning.learner import make_learner
from GAIL.runs.checkpoints import read_latest_checkpoint
from tests.toys import Cue, Masked, Recall, same_weights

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
    settings |= {"learning_rate": 5e-3, "disc_steps": 64}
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
    assert checkpoint.experience["trees/active"].sum() == checkpoint.state["sac/actor/t"] == 1000
    assert evaluate(plain, Cue).mean_return == 8


def test_old_rows_are_labelled_by_the_current_discriminator():
    collector = Collector(Masked)
    spaces = collector.env.spaces
    demos = Demonstrations.of(fit(collector.collect(episodes=2), spaces, None, "", ""))
    learner = make_learner(
        Config(algo="dac", round_steps=50, updates_per_step=1, buffer_size=999), spaces, demos, None
    )
    collector.actor = Policy(learner.policy(), False, 0)
    learner.buffer.add(collector.collect(steps=50))
    windows = learner.buffer.windows(learner.buffer.draw(40, np.random.default_rng(0)).slots, 3)
    assert learner._relabel(windows, 0).rows.any()
    state = learner._discriminator.state
    state["network/weights"] = state["network/weights"] * 0
    assert not learner._relabel(windows, 0).rows.any()


def test_the_discriminator_sees_the_current_memory_on_both_sides(monkeypatch):
    """Both sides play the same episodes, but the agent's were stored with a memory of ones."""
    collector = Collector(Recall)
    spaces, played = collector.env.spaces, collector.collect(episodes=4)
    demos = Demonstrations.of(fit(played, spaces, None, "", ""))
    config = Config(algo="dac", round_steps=40, updates_per_step=0.1, memory=4, recompute_share=0)
    learner, seen = make_learner(config.replace(buffer_size=999), spaces, demos, None), []
    pack = played.pack()
    pack.rows["next_memory"] = np.ones((40, 4), "f4")
    pack.rows["memory"] = pack.rows["next_memory"] * ~np.roll(played.dones, 1)[:, None]
    discriminator = learner._discriminator
    train_it = discriminator._train
    monkeypatch.setattr(discriminator, "_train", lambda *a: seen.append(a[2:4]) or train_it(*a))
    learner.update(GAILMem.from_pack(pack), range(40))
    expert, agent = (side["memory"][np.unique(side["states"][:, 2], True)[1]] for side in seen[0])
    np.testing.assert_allclose(agent, expert, atol=1e-5)
