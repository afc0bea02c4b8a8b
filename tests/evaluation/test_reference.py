"""However a recording is cut, split or stripped, a perfect policy is not called worse or better."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest

from GAIL import load_demos, record
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.fitting import fit
from GAIL.evaluation.judge import Judge
from GAIL.evaluation.reference import reference_of
from GAIL.evaluation.summaries import summarised
from GAIL.evaluation.verdict import verdict_on

LIMIT = 40
PAY = {
    "on arrival": lambda arrived, steps, action: (float(arrived), arrived),
    "at the limit": lambda arrived, steps, action: (float(arrived and steps == LIMIT), False),
    "for each step": lambda arrived, steps, action: (action - 0.5 + arrived, arrived),
    "less the time": lambda arrived, steps, action: (10.0 * arrived - 1, arrived),
}


class Walk(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-9, 9, (2,))
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, pay):
        self.pay = PAY[pay]

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.steps = self.np_random.uniform([-0.7, 0], [-0.5, 1]), 0
        return np.float32(self.state), {}

    def step(self, action):
        self.state[0] += 0.2 * action - 0.1
        self.steps += 1
        reward, over = self.pay(bool(self.state[0] >= 1), self.steps, action)
        return np.float32(self.state), reward, over, self.steps == LIMIT, {}


def spoiled(memory, rng, folder):
    """Write the rows as some files, which may stop half-way, and may have no ends."""
    table = np.c_[memory.states, memory.actions, memory.rewards, memory.dones]
    ends = np.flatnonzero(memory.dones) + 1
    table = table[: rng.choice([len(table), rng.choice(ends), rng.integers(2, len(table))])]
    cuts = [[], ends[ends < len(table)], np.unique(rng.integers(1, len(table), 3))][rng.integers(3)]
    titles = ["state_0", "state_1", "action", "reward", "done"][: rng.choice([4, 5, 5])]
    stops_each = rng.random() < 0.3
    folder.mkdir()
    for i, part in enumerate(np.split(table[:, : len(titles)], cuts)):
        rows = part[: rng.integers(len(part)) + 1] if stops_each else part
        np.savetxt(folder / f"{i}.csv", rows, delimiter=",", header=",".join(titles))
    return load_demos(folder)


def verdicts(pay, policy):
    def play(who, horizon):
        episodes = record(lambda: Walk(pay), who, episodes=24, seed=99, max_steps=horizon)
        return summarised(episodes, episodes.record.spaces)

    whole = record(lambda: Walk(pay), lambda _: 1, episodes=6)
    spaces = whole.record.spaces
    plays = {}
    for seed in range(60):
        memory = spoiled(whole, np.random.default_rng(seed), Path(str(seed)))
        fitted = fit(memory, spaces, LIMIT, "", "")
        player = reference_of(fitted, LIMIT)
        horizon = player.horizon or LIMIT
        if horizon not in plays:
            plays[horizon] = play(policy, horizon), play("random", horizon)
        played, random = plays[horizon]
        likeness = Judge.of_play(Demonstrations.of(fitted), spaces, None, random, random)
        alike = likeness.of(played) if likeness.is_defined else None
        found = verdict_on(played, random, player, alike)
        yield found["verdict"]


@pytest.mark.parametrize("pay", PAY)
def test_a_perfect_policy_matches_or_it_is_not_known(pay):
    found = list(verdicts(pay, lambda _: 1))
    assert {seed: x for seed, x in enumerate(found) if x not in ("matches", "unknown")} == {}
    assert found.count("matches") > len(found) / 3


def test_a_useless_policy_never_matches():
    found = list(verdicts("for each step", lambda _: 0))
    assert set(found) <= {"below", "unknown"}
    assert found.count("below") > 0.8 * len(found)
