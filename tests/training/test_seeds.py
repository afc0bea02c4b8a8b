import json
from pathlib import Path

import numpy as np
import psutil
import pytest
from scipy import stats

from GAIL import GailError, compare, train
from GAIL.measures.significance import Estimate, welch_test
from GAIL.runs.metrics import read_metrics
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
