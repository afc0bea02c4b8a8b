import signal

import gymnasium
import numpy as np
import pytest

from GAIL import record, train
from GAIL.runs.metrics import read_metrics
from tests.toys import Recall, RecallExpert, same_weights

SMALL = {
    "quiet": True,
    "envs": 4,
    "round_steps": 128,
    "batch_size": 32,
    "steps": 512,
    "eval_every": 0,
    "clone_steps": 128,
}


def interrupted_half_way(**settings):
    def interrupt(row, policy):
        if row["steps"] == settings["steps"] // 2:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(on_round=interrupt, out="broken", **settings)
    return train(env=settings["env"], out="broken", resume=True, workers=0, quiet=True)


@pytest.mark.parametrize(
    ("env", "expert", "settings"),
    [
        ("Pendulum-v1", "scripted", {"workers": 2}),
        ("Acrobot-v1", "scripted", {"algo": "dac", "prioritised": True, "buffer_size": 300}),
        (Recall, RecallExpert(), {"memory": 4, "frames": 2}),
    ],
)
def test_n_steps_a_resume_and_n_more_give_the_policy_of_2n(env, expert, settings):
    settings = SMALL | settings | {"env": env, "demos": record(env, expert, episodes=2)}
    runs = interrupted_half_way(**settings), train(**settings)
    assert same_weights(*runs)
    ours, theirs = (
        [r.get("mean_length") for r in read_metrics(run.path / "metrics.csv")] for run in runs
    )
    assert ours == theirs


def test_an_env_that_does_not_repeat_itself_starts_new_episodes(caplog):
    def make():
        env, rng = gymnasium.make("Pendulum-v1"), np.random.default_rng()
        return gymnasium.wrappers.TransformAction(env, lambda a: a * rng.random(), None)

    run = interrupted_half_way(env=make, demos=record("Pendulum-v1", episodes=1), **SMALL)
    assert run.summary["finished"]
    assert "does not repeat an episode" in caplog.text
