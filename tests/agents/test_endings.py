import numpy as np
import pytest
from gymnasium import spaces

from GAIL.agents.rewards.endings import Endings
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.record import End
from GAIL.evaluation.summaries import summarised
from GAIL.spaces import Spaces
from tests.policy.test_policy import random_policy
from tests.toys import setup_of, stored

SPACES = Spaces.of(spaces.Box(-9, 9, (2,)), spaces.Discrete(2))
LANDED, CRASHED = [0.0, 0.0], [0.0, -3.0]


def descents(finals, steps=50, end=End.TERMINATED):
    """Height and speed, from (1, -1) to each of the finals."""
    return stored([(np.linspace([1, -1], x, steps + 1), np.zeros((steps, 1))) for x in finals], end)


def margins(expert, agent, random=None):
    """Return the margin after a landing, and after a crash."""
    policy = random_policy(SPACES)
    setup = setup_of(policy, expert)
    random = summarised(random, SPACES) if random else []
    endings = Endings(setup.config, setup.actor.encoder, setup.experts.demos, random)
    for i in range(30):
        endings.learn(agent, policy, range(i * len(agent), (i + 1) * len(agent)))
    scaling = policy.scaling
    return endings.margins(
        (np.float32([LANDED, CRASHED]) - scaling.state_mean) / scaling.state_scale
    )


def test_a_landing_is_good_and_a_crash_is_not_though_the_agent_ends_as_often():
    landing, crash = margins(descents([LANDED] * 4), descents([LANDED, CRASHED, CRASHED]))
    assert landing > 0 > crash


def test_where_the_expert_survives_every_ending_is_bad():
    expert = descents([LANDED] * 4, end=End.TIMEOUT)
    assert max(margins(expert, descents([LANDED, CRASHED]))) < -1


def test_hurrying_to_the_experts_ending_does_not_pay():
    assert margins(descents([LANDED] * 4), descents([LANDED] * 4, 5))[0] < -1


@pytest.mark.parametrize(("random_end", "sign"), [(End.TERMINATED, -1), (End.TIMEOUT, 1)])
def test_random_play_tells_a_death_from_a_goal_when_the_agent_ends_as_the_expert_does(
    random_end, sign
):
    both = descents([LANDED] * 4)
    assert sign * margins(both, both, descents([LANDED] * 4, 10, random_end))[0] > 0.3


def test_one_demonstration_does_not_make_every_other_way_to_finish_bad():
    slower = descents([CRASHED] * 4, 80)
    assert margins(descents([LANDED]), slower, descents([LANDED], end=End.TIMEOUT))[1] > 0


def test_the_place_where_a_recording_was_stopped_is_a_good_ending():
    expert = descents([LANDED] * 4, end=End.CUT)
    landing, crash = margins(expert, descents([LANDED, CRASHED, CRASHED]))
    assert landing > 0 > crash
    weights = Demonstrations.of(expert).occupancy
    assert weights[45:50].sum() > weights[:45].sum()
    assert np.ptp(Demonstrations.of(descents([LANDED])).occupancy) == 0
