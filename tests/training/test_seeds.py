import json
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy import stats

from GAIL import GailError, compare, train
from GAIL.evaluation.significance import Estimate, welch_test
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from tests.pasting import command_in
from tests.toys import always_left, same_weights, wait_for


def test_seeds_killed_half_way_resume_to_the_policies_of_single_runs(cartpole_demos, launch, gail):
    settings = {"steps": 4096, "round_steps": 512, "clone_steps": 256, "eval_episodes": 3}
    flags = [x for k, value in settings.items() for x in (f"--{k.replace('_', '-')}", value)]
    flags += ["--demos", cartpole_demos, "--checkpoint-seconds", 0]
    parent = psutil.Process(launch("train", *flags, "--seeds", 0, 1, 2, "--out", "all").pid)
    metrics = Path("all/seed-0/metrics.csv")
    wait_for(lambda: metrics.exists() and len(metrics.read_text().splitlines()) > 3)
    for process in [*parent.children(recursive=True), parent]:
        process.kill()
    assert not json.loads(Path("all/seed-0/summary.json").read_text())["finished"]
    code, printed, errors = gail("train", "--out", "all", "--resume")
    assert code == 0, errors
    assert "Over 3 seeds, the mean score is" in printed
    for seed in range(3):
        single = train(demos=cartpole_demos, seed=seed, quiet=True, **settings)
        assert same_weights(single, f"all/seed-{seed}")
    assert len(read_metrics(metrics)) == 8

    found = compare("all", "scripted", "random", always_left, episodes=5)
    means = [x.mean_return for x in found.by_seed[0]]
    assert found.to_json()["runs"][0]["interval"] == Estimate.of(means).interval
    assert found.evaluations[0].mean_return == pytest.approx(np.mean(means))
    assert found.evaluations[1].returns == [500] * 5
    assert found.runs[-1] == "always_left (4)"
    with pytest.raises(GailError, match="resume"):
        train(demos=cartpole_demos, seeds=[0, 1], out="all")


@pytest.mark.parametrize("seeds", [[], [1, 1], [-1]])
def test_bad_seeds_are_refused_before_anything_is_written(cartpole_demos, seeds):
    with pytest.raises(GailError, match="seed"):
        train(demos=cartpole_demos, seeds=seeds, out="all")
    assert not Path("all").exists()


def test_the_test_across_seeds_is_welchs():
    a, b = [1.0, 1.4, 0.7], [2.0, 3.1, 2.2, 2.9]
    expected = stats.ttest_ind(a, b, equal_var=False).pvalue
    assert welch_test(Estimate.of(a), Estimate.of(b)) == pytest.approx(expected, rel=0.01)


SHORT = {"round_steps": 256, "envs": 4, "bc_weight": 0, "eval_every": 0, "quiet": True}


def test_a_resume_gives_every_seed_the_same_settings(cartpole_demos, gail):
    train(demos=cartpole_demos, seeds=[0], out="all", steps=256, **SHORT)
    with pytest.raises(GailError, match=r"--gamma .* cannot change"):
        train(out="all", resume=True, gamma=0.5)
    train(out="all/seed-0", resume=True, steps=512, quiet=True)
    Path("all/seed-1").mkdir()  # As if it had yet to start.
    shutil.copytree("all/seed-0", "other/seed-0")
    assert gail("train", "--out", "all", "--resume", "--steps", 768)[0] == 0
    assert [read_metrics(Path(f"all/seed-{x}/metrics.csv"))[-1]["steps"] for x in "01"] == [768] * 2
    shutil.copytree("other/seed-0", "all/seed-2")
    with pytest.raises(GailError, match="differ in --steps") as refusal:
        compare("all", "random")
    assert gail(*command_in(str(refusal.value)))[0] == 0
    assert len(compare("all", "random", episodes=1).by_seed[0]) == 3


@pytest.mark.parametrize("seeds", [None, [0]])
def test_a_start_that_fails_leaves_its_folder_free(cartpole_demos, seeds, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr("GAIL.agents.device.HAS_GPU", False)
    with pytest.raises(GailError, match="--device gpu"):
        train(demos=cartpole_demos, seeds=seeds, out="run", device="gpu", quiet=True)
    RunFolder(Path("run")).check_unused()
