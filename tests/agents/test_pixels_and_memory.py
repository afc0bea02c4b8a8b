from functools import partial
from pathlib import Path

import numpy as np
import pytest

from GAIL import GailError, GAILMem, evaluate, load_demos, record, train
from GAIL.arrays import under_prefix
from GAIL.runs.checkpoints import read_latest_checkpoint
from tests.toys import Cue, Recall, RecallExpert

QUIET = {"quiet": True, "eval_every": 0, "workers": 0}
BUDGETS = {"bc": 10_000, "ppo": 8000, "dac": 500}


@pytest.mark.parametrize("algo", BUDGETS)
def test_only_memory_recalls_a_cue_from_the_start(algo):
    demos = record(Recall, RecallExpert(), episodes=40)

    def score(memory):
        settings = {"algo": algo, "memory": memory, "steps": BUDGETS[algo]}
        run = train(env=Recall, demos=demos, **settings, **QUIET)
        return evaluate(run, Recall, episodes=200, deterministic=True).mean_return

    assert score(32) >= 0.9
    if algo == "bc":  # That the task needs memory is the same for all three.
        assert score(0) < 0.62


def test_stacked_frames_recall_what_they_reach():
    make = partial(Recall, length=3)
    demos = record(make, RecallExpert(), episodes=40)
    run = train(env=make, demos=demos, frames=3, steps=12_000, **QUIET)
    assert evaluate(run, make, episodes=50).mean_return >= 0.9
    with pytest.raises(GailError, match="has --frames 3"):
        train(env=make, demos=demos, init_from=run, frames=2)


@pytest.mark.parametrize("share", [0, 1])
def test_the_recompute_share_decides_whether_stored_memory_changes(share):
    demos = record(Recall, RecallExpert(), episodes=5)
    settings = {
        "algo": "dac",
        "memory": 8,
        "recompute_share": share,
        "round_steps": 40,
        "clone_steps": 0,
    }
    stored = []
    run = train(env=Recall, demos=demos, steps=40, **settings, **QUIET)
    for resumes in (True, False):
        experience = under_prefix("buffer/", read_latest_checkpoint(Path(run, "checkpoints")).state)
        stored.append(experience["columns/memory"][:40])
        if resumes:
            train(env=Recall, out=run, resume=True, steps=80, quiet=True)
    assert np.allclose(*stored, atol=1e-4) == (share == 0)


@pytest.mark.parametrize(("algo", "steps"), [("bc", 2000), ("ppo", 2000), ("dac", 128)])
def test_each_algorithm_learns_through_convolutions(algo, steps):
    make = partial(Cue, "camera")
    demos, small = record(make, make().expert, episodes=3), {"batch_size": 32, "disc_steps": 4}
    run = train(env=make, demos=demos, algo=algo, steps=steps, envs=4, frames=2, **small, **QUIET)
    assert "encoder/states/kernel0" in run.policy.data.weights
    assert evaluate(run, make, episodes=5).mean_return == 8
    if algo == "dac":
        experience = under_prefix("buffer/", read_latest_checkpoint(Path(run, "checkpoints")).state)
        assert experience["columns/states"].dtype == np.uint8


def test_what_will_not_fit_in_memory_is_refused_at_the_start(monkeypatch):
    demos = record("GAIL/AimPixels-v0", episodes=2, out="demos")
    assert np.array_equal(load_demos("demos").states, demos.states)
    with pytest.raises(GailError, match=r"buffer of .* needs 6,\d+\.\d+ GB.*--buffer-size"):
        train(demos=demos, algo="dac", steps=10**9, buffer_size=10**9, out="run")
    assert not Path("run").exists()
    monkeypatch.setenv("GAIL_MAX_MEMORY_GB", "0.004")
    for load in (load_demos, GAILMem().loadMemFile):
        with pytest.raises(GailError, match=r"needs 0.01 GB.*fewer files"):
            load("demos")
