import numpy as np
import pytest
from gymnasium import spaces

from GAIL import Config, GAILMem
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.fitting import fit
from GAIL.data.pack import Pack
from GAIL.data.record import End
from GAIL.learning.learners.practice import Practice, without_loops
from GAIL.learning.setup import set_up
from GAIL.spaces import Spaces
from tests.toys import stored

SPACES = Spaces.of(spaces.Box(-9, 9, (2,)), spaces.Box(-1, 1, (1,)))


def walks(final, steps, action, count=1, stalls=0):
    way = np.linspace([1, -1], final, steps + 1)
    way = np.vstack([way[:1]] * stalls + [way])
    return [(way, np.full((len(way) - 1, 1), action))] * count


def played(episodes, ends=End.TERMINATED):
    rows, endings, record = stored(episodes, ends).pack()
    rows |= {"features": rows["states"], "drafts": rows["actions"]}
    return GAILMem.from_pack(Pack(rows, endings, record))


def practice(ends=End.TERMINATED):
    episodes = walks([0, 0], 20, 0.5, 2) + walks([0, 0], 21, -0.5, 2)
    demos = fit(stored(episodes, ends), SPACES, None, "", "")
    config = Config(head="flow", chunk=2, steps=10_000)
    setup = set_up(config, SPACES, Demonstrations.of(demos), None)
    return setup, Practice.of(setup)


def test_only_episodes_that_end_like_the_experts_and_as_soon_are_kept_without_their_stalls():
    setup, learner = practice()
    good = walks([0, 0], 20, 0.25, stalls=30)
    others = walks([0, -3], 20, 0.9) + walks([0, 0], 60, 0.9) + walks([0, 0], 5, 0.9)
    before = setup.actor.fixed["plan/w0"].copy()
    learner.learn(played(walks([0, 0], 20, 0.9), End.TIMEOUT), setup.start, range(20))
    assert np.array_equal(setup.actor.fixed["plan/w0"], before)
    assert learner.learn(played(good * 2 + others), setup.start, range(20, 99)) == {
        "practised_rows": 40
    }
    assert (setup.parts.experience()["practice_rows/chunks"] == 0.25).all()
    assert not np.array_equal(setup.actor.fixed["plan/w0"], before)


@pytest.mark.parametrize(
    ("goals", "step", "spread"),
    [([0, 0], 5000, 0.75), ([0, 0], 9980, 0.5), ([0, -3], 9980, 0.75), ([-3, -3], 9980, 1)],
)
def test_plans_narrow_as_the_run_goes_on_and_as_its_episodes_arrive(goals, step, spread):
    setup, learner = practice()
    episodes = [episode for goal in goals for episode in walks([0, goal], 20, 0.25, 2)]
    learner.learn(played(episodes), setup.start, range(step, step + 20))
    np.testing.assert_allclose(setup.actor.fixed["plan/spread"], spread, atol=0.01)


def test_an_episode_goes_on_from_one_round_into_the_next():
    setup, learner = practice()
    ((way, actions),) = walks([0, 0], 20, 0.25)
    learner.learn(played([(way[:13], actions[:12])], End.CUT), setup.start, range(12))
    learner.learn(played([(way[12:], actions[12:])]), setup.start, range(12, 20))
    np.testing.assert_allclose(setup.parts.experience()["practice_rows/x"], way[:-1], atol=1e-6)


def test_a_detour_that_comes_back_is_cut_out_and_the_rest_is_kept():
    setup, learner = practice()
    ((way, actions),) = walks([0, 0], 20, 0.25)
    out = way[10] + np.linspace(0, 1, 16)[:, None]
    detour = np.vstack([out, out[-2:0:-1]])
    states = np.vstack([way[:10], detour, way[10:]])
    actions = np.vstack([actions[:10], np.full((len(detour), 1), 0.9), actions[10:]])
    learner.learn(played([(states, actions)]), setup.start, range(50))
    assert set(setup.parts.experience()["practice_rows/chunks"].flat) == {0.25}
    np.testing.assert_allclose(states[without_loops(states, near=0.01)], way)


def test_where_the_expert_only_stopped_recording_an_episode_counts_up_to_that_state():
    setup, learner = practice(End.CUT)
    ((way, actions),) = walks([0, 0], 20, 0.25)
    onwards = np.linspace([0, 0], [5, 5], 61)[1:]
    episode = np.vstack([way, onwards]), np.vstack([actions, np.full((60, 1), 0.9)])
    learner.learn(played([episode], End.TIMEOUT), setup.start, range(80))
    np.testing.assert_allclose(setup.parts.experience()["practice_rows/x"], way, atol=1e-6)


@pytest.mark.parametrize(
    ("ends", "failures", "practises"),
    [(End.CUT, 0, False), (End.CUT, 2, True), (End.TERMINATED, 0, True)],
)
def test_a_good_clone_practises_only_where_the_env_confirms_arrivals(ends, failures, practises):
    setup, learner = practice(ends)
    before = setup.actor.fixed["plan/w0"].copy()
    episodes = walks([0, 0], 20, 0.25, 4) + walks([5, -5], 20, 0.9, failures)
    own_ends = End.TIMEOUT if ends == End.CUT else ends
    assert (
        learner.learn(played(episodes, own_ends), setup.start, range(120))["practised_rows"] == 80
    )
    assert np.array_equal(setup.actor.fixed["plan/w0"], before) != practises
