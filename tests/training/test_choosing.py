"""What the demonstrations settle before a run begins."""

from contextlib import ExitStack

import numpy as np
import pytest

from GAIL import Config, record, train
from GAIL.training.choosing import chosen
from GAIL.training.preparation import prepare
from GAIL.training.progress import ProgressDisplay
from tests.toys import stored


@pytest.mark.parametrize(
    ("episodes", "steps", "cloned", "waits"),
    [(1, 300_000, 10_001, False), (2, 300_000, 150_000, True), (2, 50_000, 50_000, True)],
)
def test_a_clone_that_may_be_handed_over_is_trained_for_longer(episodes, steps, cloned, waits):
    demos = record("CartPole-v1", episodes=episodes)
    with ExitStack() as cleanup:
        job = prepare(Config(steps=steps, workers=0), "CartPole-v1", demos, False, cleanup)
        config = chosen(job).config
    assert (config.clone_steps, bool(config.warm_up)) == (cloned, waits)


@pytest.mark.parametrize(("rare", "whole"), [(False, False), (True, True)])
def test_the_first_cloning_ends_once_even_the_rarest_choice_is_right(rare, whole, monkeypatch):
    states = np.random.default_rng(0).normal(0, 0.05, (1000, 4))
    actions = np.zeros((1000, 1))
    if rare:  # A press that nothing explains. The loss is low even so.
        states[0], actions[0] = states[1], 1
    else:
        states[::2, 2], actions[::2] = 0.4, 1
    demos = stored([(np.vstack([states, states[:1]]), actions)])
    stages = []
    monkeypatch.setattr(ProgressDisplay, "show_stage", lambda _, text: stages.append(text))
    settings = {"steps": 64, "envs": 1, "workers": 0, "eval_every": 0, "keep_pauses": True}
    train(env="CartPole-v1", demos=demos, clone_steps=20_000, quiet=True, **settings)
    assert ("100%" in stages[-1]) == whole
