import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from GAIL import Collector, GailError
from GAIL.data.record import End
from GAIL.envs.finding import find_env
from GAIL.envs.interface import Ending, Step
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions
from tests.toys import Counter, Masked, counter_length


def check_counter_rows(memory):
    endings = memory.endings()
    assert np.array_equal(memory.rewards, memory.states[:, 1] + 1)
    for i, rows in enumerate(memory.episode_slices()):
        seeds, steps = np.vstack([memory.states[rows], endings["final_states"][i]]).T
        assert len(set(seeds)) == 1
        assert (np.diff(steps) == 1).all()
        end = End.TIMEOUT if seeds[0] % 2 else End.TERMINATED
        assert endings["ends"][i] == (end if steps[-1] == counter_length(seeds[0]) else End.CUT)


@given(st.integers(1, 5), st.lists(st.integers(1, 30), min_size=1, max_size=4))
def test_steps_are_exact_and_no_row_is_lost_repeated_or_crosses_a_reset(envs, amounts):
    collector, seen = Collector(Counter, envs=envs), []
    for amount in amounts:
        memory = collector.collect(steps=amount)
        assert memory.memNum == amount
        check_counter_rows(memory)
        seen += map(tuple, memory.states.tolist())
        for episode in collector.episodes:
            length = counter_length(episode.seed)
            assert episode == (length * (length + 1) / 2, length, episode.seed % 2, episode.seed)
    assert len(set(seen)) == len(seen)
    assert all((seed, step - 1) in seen for seed, step in seen if step)


@given(st.integers(1, 5), st.integers(1, 12))
def test_episodes_are_the_first_seeds_whatever_their_lengths(envs, count):
    memory = Collector(Counter, envs=envs, seed=3).collect(episodes=count)
    check_counter_rows(memory)
    assert memory.endings()["seeds"].tolist() == list(range(3, 3 + count))
    assert memory.episode_lengths().tolist() == [counter_length(s) for s in range(3, 3 + count)]


def test_batches_on_request():
    collector = Collector(Counter, envs=3)
    assert [len(batch) for batch in collector.batches(steps=25, size=10)] == [10, 10, 5]
    batches = list(collector.batches(episodes=5, size=2))
    assert [batch.dones.sum() for batch in batches] == [2, 2, 1]
    assert all(batch.states[0, 1] == 0 for batch in batches)
    assert len(collector.episodes) == 5


@pytest.mark.parametrize("amount", [{}, {"steps": 1, "episodes": 1}, {"steps": 0}])
def test_it_takes_steps_or_episodes(amount):
    with pytest.raises(GailError, match="steps or episodes"):
        Collector(Counter).collect(**amount)


def test_the_exploration_hook_decides_what_is_taken_and_stored():
    memory = Collector(Counter, explore=lambda seen, action: 1 if seen[1] else action).collect(
        steps=60
    )
    later = memory.states[:, 1] > 0
    assert (memory.actions[later] == 1).all()
    assert np.allclose(memory.actorProbs[~later], 1 / 3)
    assert memory.actorProbs[later].max() == 1


def test_masks_are_obeyed_and_stored():
    memory = Collector(Masked, envs=2).collect(steps=50)
    assert (memory.columns()["action_masks"].sum(axis=1) == 2).all()
    assert (memory.actorProbs == 0.5).all()


def test_the_native_vector_gives_only_real_transitions():
    memory = Collector(find_env("CartPole-v1").open(4, native=True)).collect(steps=500)
    following = np.roll(memory.states, -1, axis=0)
    following[memory.dones] = memory.endings()["final_states"]
    assert np.allclose(following[:, 0], memory.states[:, 0] + 0.02 * memory.states[:, 1], atol=1e-6)
    assert (memory.rewards == 1).all()
    assert (memory.endings()["ends"] == End.TERMINATED).sum() > 10


class Staggered:
    """Agent -k decides every k-th tick, and ends and restarts at every third decision."""

    spaces = Spaces.of(spaces.Box(-99, 999, (2,)), spaces.Discrete(2))

    def reset(self, seed):
        self.tick = -1
        return self.step(None)

    def step(self, actions):
        self.tick += 1
        agents = [-k for k in (3, 2) if self.tick % k == 0]
        states = np.array([(agent, self.tick) for agent in agents], np.float32).reshape(-1, 2)
        ended = [i for i, agent in enumerate(agents) if self.tick % (3 * agent) == 0]
        endings = [
            Ending(agents[i], {"states": states[i : i + 1]}, self.tick, False) for i in ended
        ]
        return Step(Decisions(agents, {"states": states}, [self.tick] * len(agents)), endings)


def test_agents_that_decide_at_different_times():
    memory = Collector(Staggered()).collect(episodes=6)
    assert memory.episode_lengths().tolist() == [3] * 6
    agents, ticks = memory.states.T
    assert np.array_equal(memory.rewards, ticks - agents)
    assert np.array_equal(memory.columns()["agents"], agents)
