"""The benchmarks reach into the package, and run too seldom to notice when it changes."""

import numpy as np

from benchmarks.common import ROOT, Task
from benchmarks.scaling import step_costs
from benchmarks.speed import save_pairs
from GAIL import Config, load_demos

PACK = ROOT / "expert_data/CartPole-v1"


def test_the_peer_gets_the_thinned_rows(tmp_path):
    save_pairs(Task("CartPole-v1", PACK, 1, 10, None, 500, 22), tmp_path / "pairs.npz")
    first = load_demos(PACK).select_episodes([0])
    with np.load(tmp_path / "pairs.npz") as pairs:
        np.testing.assert_array_equal(pairs["states"], first.states[::10])
        np.testing.assert_array_equal(pairs["actions"], first.actions[::10])


def test_a_step_costs_at_least_its_observation():
    _, _, size, *_ = step_costs(Config(env="CartPole-v1", demos=(PACK,), envs=2))
    assert int(size) >= 4 * 4
