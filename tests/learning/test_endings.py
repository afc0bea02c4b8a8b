import numpy as np
import pytest
from gymnasium import spaces

from GAIL.data.record import End
from GAIL.learning.rewards.endings import Endings
from GAIL.learning.rewards.progress import progress_term
from GAIL.learning.stores import LatestRound
from GAIL.spaces import Spaces
from tests.policy.test_policy import random_policy
from tests.toys import batch_of, setup_of, stored

SPACES = Spaces.of(spaces.Box(-9, 9, (2,)), spaces.Discrete(2))
LANDED, CRASHED = [0.0, 0.0], [0.0, -3.0]


def descents(finals, steps, end):
    """Height and speed, from (1, -1) to each of the finals."""
    return stored([(np.linspace([1, -1], x, steps + 1), np.zeros((steps, 1))) for x in finals], end)


def judged(expert, agent, steps=50, **settings):
    """Return the margin after a landing, and after a crash."""
    endings = Endings(setup_of(random_policy(SPACES), expert, **settings), "endings")
    endings.watch(agent, range(len(agent)))
    good, bad = endings.margins()
    store = LatestRound(setup_of(random_policy(SPACES), round_steps=100))
    both = descents([LANDED, CRASHED], steps, End.TERMINATED)
    return bad + (good - bad) * endings.goodness(batch_of(store, both))[both.dones]


@pytest.mark.parametrize("end", [End.TERMINATED, End.CUT])
def test_a_landing_is_good_and_a_crash_is_not_though_both_come_as_often(end):
    agent = descents([LANDED, CRASHED, CRASHED], 50, End.TERMINATED)
    assert judged(descents([LANDED] * 4, 50, end), agent) == pytest.approx([3, -1], abs=0.05)


@pytest.mark.parametrize(("landings", "crash"), [(0, -1), (5, -5)])
def test_a_crash_costs_its_whole_penalty_only_once_the_agent_can_land(landings, crash):
    expert = descents([LANDED] * 4, 50, End.TERMINATED)
    agent = descents([LANDED] * landings + [CRASHED] * 5, 50, End.TERMINATED)
    assert judged(expert, agent, ending_penalty=5) == pytest.approx([3, crash], abs=0.3)


def test_where_the_expert_survives_every_ending_is_bad():
    expert = descents([LANDED] * 4, 50, End.TIMEOUT)
    assert judged(expert, descents([LANDED], 500, End.TERMINATED)).tolist() == [-1, -1]


def test_hurrying_to_the_experts_ending_does_not_pay_but_beats_any_other():
    expert = descents([LANDED] * 4, 50, End.TERMINATED)
    margins = judged(expert, descents([LANDED] * 4, 10, End.TERMINATED))
    assert margins == pytest.approx([-1, -2], abs=0.01)


def progress_along(states, expert, agent=None):
    setup = setup_of(random_policy(SPACES), expert, round_steps=len(states))
    progress = progress_term(setup)[1]
    if agent:
        progress.watch(agent, range(len(agent)))
    played = stored([(states, np.zeros((len(states) - 1, 1)))])
    return progress.label(batch_of(LatestRound(setup), played), None).rows


@pytest.mark.parametrize("end", list(End)[1:])
def test_the_way_to_the_experts_goal_pays_one_in_all_and_circles_nothing(end):
    expert, way = descents([LANDED] * 4, 50, end), np.linspace([1, -1], LANDED, 11)
    assert progress_along(way, expert) == pytest.approx([0.1] * 10, abs=0.01)
    assert progress_along(np.vstack([way, way[::-1]]), expert).sum() == pytest.approx(0, abs=1e-4)
    assert progress_along(np.linspace([1, -1], CRASHED, 11), expert).sum() < 0


def test_progress_pays_nothing_in_a_gait_or_for_hurrying_to_a_death():
    gait = stored([(np.tile([[0, 1], [1, 0], [1, 1]], (9, 1)), np.zeros((26, 1)))] * 4, End.TIMEOUT)
    assert progress_term(setup_of(random_policy(SPACES), gait)) is None
    expert, hasty = (descents([LANDED] * 4, steps, End.TERMINATED) for steps in (50, 10))
    assert not progress_along(np.linspace([1, -1], LANDED, 11), expert, hasty).any()


def test_an_agent_that_only_crashes_is_not_paid_for_it():
    agent = descents([CRASHED] * 3, 90, End.TERMINATED)
    assert judged(descents([LANDED] * 4, 50, End.TERMINATED), agent)[1] < -0.9


def test_where_a_clock_ends_every_episode_ending_earns_nothing():
    both = descents([LANDED] * 4, 50, End.TERMINATED)
    assert judged(both, both)[0] == pytest.approx(0, abs=1e-3)


def test_without_the_experts_last_observations_the_last_rows_are_compared():
    expert, agent = (descents([LANDED] * 4, 3, End.TERMINATED) for _ in range(2))
    expert.endings()["final_known"][:] = False
    landed, crashed = judged(expert, agent, steps=3)
    assert (landed, crashed) == pytest.approx((0, -1), abs=0.01)
