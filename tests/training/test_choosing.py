"""What the demonstrations settle before a run begins."""

from contextlib import ExitStack

import pytest

from GAIL import Config, record
from GAIL.training.choosing import chosen
from GAIL.training.preparation import prepare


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
