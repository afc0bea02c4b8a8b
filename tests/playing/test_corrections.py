"""A policy plays while the expert advises, and training gives that its due."""

from pathlib import Path

import numpy as np
import pytest

from GAIL import GAILMem, inspect, load_demos, load_policy, record, replay, train
from GAIL.data.demonstrations import Demonstrations
from GAIL.playing.experts import cart_pole
from tests.toys import Cue, always_left, stored


def test_the_experts_choices_are_stored_and_the_policys_actions_verify(gail, cartpole_demos):
    poor = train(
        demos=record("CartPole-v1", always_left, episodes=1), algo="bc", steps=512, quiet=True
    )
    code, said, _ = gail("record", "--policy", poor, "--episodes", 3, "--out", "fixes")
    assert (code, "--init-from" in said) == (0, True)
    fixes = load_demos("fixes")
    assert fixes.actions[:, 0].tolist() == list(map(cart_pole, fixes.states))
    assert fixes.actions.any()
    assert not fixes.columns()["taken_actions"].any()
    assert replay(["fixes", cartpole_demos], verify=True) == [0, 1, 2, 3, 4]
    found = inspect(["fixes", cartpole_demos], "CartPole-v1")
    assert (found.corrections, found.warnings) == (len(fixes), [])
    assert "gail watch" in gail("record", "--policy", poor, "--expert", "human")[2]


def test_an_expert_may_ask_for_the_env(gail):
    Path("peek.py").write_text(
        "def act(seen, env):\n    return env.unwrapped.answer(env.unwrapped.cue)"
    )
    assert (
        gail("record", "--env", "tests.toys:Cue", "--expert", "peek.py:act", "--out", "demos")[0]
        == 0
    )
    assert load_demos("demos").rewards.all()


def test_corrections_get_half_of_the_draws_unless_they_are_very_few_or_many():
    def share(corrected):
        marks = np.arange(1000) < corrected
        rows = stored([(np.zeros((len(marks) + 1, 1)), np.zeros((len(marks), 1)))])
        weights = Demonstrations.of(rows.with_rows({"corrections": marks})).weights
        return np.average(marks, weights=weights)

    assert [share(n) for n in (0, 10, 200, 700)] == pytest.approx([0, 100 / 1090, 0.5, 0.7])


def test_corrections_do_not_say_how_the_experts_episodes_go():
    whole = record("CartPole-v1", episodes=2)
    fixes = record("CartPole-v1", episodes=3, policy=always_left)
    demos = Demonstrations.of(GAILMem.join([fixes, whole]), subsample=2).whole
    np.testing.assert_array_equal(demos.column("states"), whole.states[::2])


@pytest.mark.parametrize(("algo", "steps"), [("bc", 10_000), ("ppo", 10_240), ("dac", 768)])
def test_a_few_corrections_outweigh_more_old_rows_that_are_wrong(algo, steps):
    env, options = Cue(), {"keep_pauses": True, "quiet": True, "eval_every": 0}
    old = record(Cue, lambda seen: env.answer(0), episodes=12)
    first = train(env=Cue, demos=old, algo="bc", steps=512, **options)
    fixes = record(Cue, env.expert, episodes=4, policy=first)
    fixes.states[:], fixes.actions[:] = env.observation(1).ravel(), env.answer(1)
    assert np.sum(old.states[:, 1] == 1) > 1.3 * len(fixes)
    both = GAILMem.join([old, fixes])
    run = train(env=Cue, demos=both, init_from=first, algo=algo, steps=steps, **options)
    answers = [load_policy(run).act(env.observation(cue)) for cue in (0, 1)]
    assert answers == [env.answer(0), env.answer(1)]
