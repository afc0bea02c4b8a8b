"""The benchmarks reach into the package, and run too seldom to notice when it changes."""

import numpy as np
import pytest

from benchmarks.common import ROOT
from benchmarks.race.__main__ import save_pairs
from benchmarks.scaling import step_costs
from benchmarks.suite import runs, tables
from benchmarks.suite.figures import difference, figure
from benchmarks.suite.tasks import FAMILIES, Task, load_tasks
from benchmarks.telling_apart import auc
from GAIL import Config, load_demos, record
from tests.toys import Gems

PACK = ROOT / "expert_data/CartPole-v1"
TASK = Task("scarce", "CartPole-v1", PACK, 500, 22, demo_episodes=1, subsample=10)


def test_the_peer_gets_the_thinned_rows(tmp_path):
    save_pairs(TASK, tmp_path / "pairs.npz")
    first = load_demos(PACK).select_episodes([0])
    with np.load(tmp_path / "pairs.npz") as pairs:
        np.testing.assert_array_equal(pairs["states"], first.states[::10])
        np.testing.assert_array_equal(pairs["actions"], first.actions[::10])


def test_a_step_costs_at_least_its_observation():
    _, _, size, *_ = step_costs(Config(env="CartPole-v1", demos=(PACK,), clone_steps=0))
    assert int(size) >= 4 * 4


def test_the_suite_finds_its_tasks(shared):
    tasks = [task for task in load_tasks(shared).values() if task.family in FAMILIES]
    assert len(tasks) == 31  # And one from pixels, which it records itself.
    assert all(task.pack.is_file() for task in tasks)


def test_beating_one_demonstrator_does_not_make_up_for_failing_another():
    assert figure(np.array([[8.0, 8.0], [-1.0, 0.5]])).mean == pytest.approx(0.625)


def test_a_difference_is_more_than_chance_about_one_time_in_twenty_where_there_is_none():
    pairs = np.random.default_rng(0).uniform(0.3, 0.9, (60, 2, 20, 3))
    assert sum(difference(*pair).beyond_chance for pair in pairs) <= 7
    assert all(difference(a + 0.2, b).beyond_chance for a, b in pairs[:5])


def test_the_suite_scores_a_run_and_does_not_repeat_it(tmp_path, monkeypatch):
    monkeypatch.setattr(runs, "WORK", tmp_path)
    variant = runs.Variant(runs.copy_code(), ("--algo", "bc", "--steps", "64"))
    results = runs.run_all(variant, {"pole": TASK}, [0])
    assert results["pole"][0]["score"] == TASK.score(np.mean(results["pole"][0]["returns"]))
    assert "of 1 runs, this score and the run's own agree" in tables.verdicts(results)

    monkeypatch.setattr(runs, "train_and_score", None)
    assert runs.run_all(variant, {"pole": TASK}, [0]) == results


def test_the_classifier_tells_only_other_hands_from_the_players():
    def holding(steps, seed):
        rng = np.random.default_rng(seed)
        keys = iter(np.repeat(rng.integers(3, size=9000), rng.integers(1, 2 * steps, 9000)))
        return record(Gems, lambda _: next(keys), episodes=24)

    assert auc(holding(4, 0), holding(4, 1), 20) == pytest.approx(0.5, abs=0.1)
    assert auc(holding(4, 0), holding(1, 1), 20) > 0.95
