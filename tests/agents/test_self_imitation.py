import numpy as np
from gymnasium import spaces

from GAIL.agents.backend import compiled
from GAIL.agents.self_imitation import SelfImitation
from GAIL.agents.updates import Update
from GAIL.data.record import End
from GAIL.spaces import Spaces
from tests.policy.test_flow import flow_policy
from tests.toys import setup_of, stored

SPACES = Spaces.of(spaces.Box(-99, 99, (1,)), spaces.Box(-1, 1, (1,)))


def walk(places, end=End.TERMINATED):
    return stored([(np.float32([*places, 0])[:, None], np.zeros((len(places), 1)))], end)


def imitated(*rounds):
    """Return the places that are kept, after rounds of one agent's places, end and margin."""
    policy = flow_policy(SPACES)
    setup = setup_of(policy, walk(range(5)))
    planner = SelfImitation(policy, policy.head.chunk, setup.experts, compiled)
    rng = np.random.default_rng(0)
    for places, end, margin in rounds:
        pack = walk(places, end)
        rows = pack.columns()
        rows.update(features=rows["states"], drafts=rows["actions"], agents=np.zeros(len(places)))
        absorbing = margin * rows["dones"]
        planner.update(pack.with_rows(rows), absorbing, Update(policy, range(9), rng, rng, 0))
    return np.ravel(planner.parts["imitated"].get("x", [])).tolist()


def test_a_success_is_kept_across_rounds_without_the_steps_that_moved_nothing():
    assert imitated(([1, 2, 2], End.CUT, 0), ([2, 2, 3, 4], End.TERMINATED, 1)) == [1, 2, 3, 4]


def test_bad_endings_time_outs_and_slow_episodes_are_not_kept():
    failures = [([1, 2], End.TERMINATED, -1), ([3, 4], End.TIMEOUT, 0)]
    slow = [([1, 2, 3, 4], End.CUT, 0), ([5, 6], End.TERMINATED, 1)]
    assert imitated(*failures, *slow, ([7, 8], End.TERMINATED, 1)) == [7, 8]
