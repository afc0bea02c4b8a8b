import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.classic import tictactoe_v3

from GAIL import Collector, GailError, evaluate, export, load_demos, load_policy, record
from GAIL.data.record import End
from GAIL.evaluation.significance import interval
from GAIL.policy.file import write_policy
from tests.envs.games import Relay

GAMES = "tests.envs.games"


def test_agents_join_leave_and_obey_their_masks():
    with Collector(Relay, agents="runner*") as collector:
        memory = collector.collect(episodes=4)
    assert memory.states.tolist() == [[i, age] for i in (0, 1, 0, 1) for age in range(3)]
    assert memory.rewards.tolist() == [1, 2, 3] * 4
    assert memory.endings()["final_states"].tolist() == [[0, 3], [1, 3]] * 2
    assert memory.endings()["ends"].tolist() == [End.TERMINATED] * 4
    assert memory.endings()["seeds"].tolist() == [0, 0, 1, 1]


def test_agents_of_two_kinds_need_a_choice():
    with pytest.raises(GailError, match='--agents "runner_0" "runner_1"'):
        record(Relay, "random")
    with pytest.raises(GailError, match="Did you mean 'runner_1'"):
        record(Relay, "random", agents="runner1")
    with pytest.raises(GailError, match="for PettingZoo"):
        record("CartPole-v1", agents="runner_1")


def test_a_turn_based_game_goes_from_record_to_evaluate(gail):
    env = ["--env", "pettingzoo.classic.tictactoe_v3:env"]
    expert = ["--expert", f"{GAMES}:noughts", "--episodes", 150, "--out", "demos"]
    assert gail("record", *env, "--agents", "player_1", *expert)[0] == 0
    demos = load_demos("demos")
    assert (demos.states.shape[1], demos.episode_lengths().max() <= 5) == (18, True)
    assert not demos.rewards[~demos.dones].any()
    assert gail("train", *env, "--demos", "demos", "--steps", 4096, "--out", "run")[0] == 0
    found = json.loads(gail("evaluate", "run", "--episodes", 100, "--json")[1])
    assert found["mean_return"] > 0.75  # Random play gets 0.3.
    assert evaluate("run", episodes=4, others=f"player_2={GAMES}:noughts").mean_return <= 0
    assert gail("evaluate", "run", "--episodes", 1, "--video", "game.gif")[0] == 0

    assert len(evaluate(export("run", "own.onnx"), env[1], episodes=400).returns) == 400
    blind = dataclasses.replace(load_policy("run").data, needs_masks=False)
    write_policy(Path("blind.npz"), blind)
    with pytest.raises(GailError, match="export --masks"):
        evaluate(export("blind.npz", "blind.onnx"), env[1], episodes=400)
    shutil.copytree("run", "other")
    text = Path("run/config.toml").read_text()
    Path("other/config.toml").write_text(text.replace("others = []", 'others = ["run"]'))
    assert "different games" in gail("compare", "run", "other")[2]

    game = tictactoe_v3.env()
    game.reset(seed=0)
    seen = game.last()[0]
    assert load_policy("run").act(seen | {"action_mask": np.arange(9) == 7}) == 7


def test_a_parallel_game_goes_from_record_to_evaluate(gail):
    env = ["--env", "mpe2.simple_v3:parallel_env"]
    three = ["--env", "mpe2.simple_spread_v4:parallel_env"]
    expert = ["--expert", f"{GAMES}:spreader", "--episodes", 180, "--out", "demos"]
    assert gail("record", *three, *expert)[0] == 0
    assert "does not fit" in gail("train", *env, "--demos", "demos")[2]
    brief = ["--steps", 2048, "--clone-steps", 30_000, "--eval-every", 0]
    assert gail("train", *three, "--demos", "demos", *brief, "--out", "run")[0] == 0
    ours, chance = (evaluate(who, three[1], episodes=60).mean_return for who in ("run", "random"))
    assert ours > chance + 2


def test_the_agents_of_one_game_count_once_and_are_cut_short_together():
    found = evaluate(
        "random", "mpe2.simple_spread_v4:parallel_env", episodes=9, max_steps=10, seed=0
    )
    assert (found.seeds, found.lengths) == ([0, 0, 0, 1, 1, 1, 2, 2, 2], [10] * 9)
    assert found.interval == pytest.approx(interval(np.reshape(found.returns, (3, 3)).mean(axis=1)))


class Gifts(AECEnv):
    """Two players in turn, with no `metadata`. Each move pays the one who made it."""

    possible_agents = ("a", "b")

    def observation_space(self, agent):
        return spaces.Discrete(2)

    action_space = observation_space

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection = list(self.possible_agents), "a"
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.terminations = self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}

    def observe(self, agent):
        return 0

    def step(self, action):
        self._cumulative_rewards[self.agent_selection] = 1
        self.agent_selection = "b" if self.agent_selection == "a" else "a"


def test_a_limit_on_steps_loses_no_reward_of_the_player_who_waits():
    assert record(Gifts, "random", episodes=4, max_steps=3).episode_returns().tolist() == [3] * 4
