import numpy as np
import pytest
from gymnasium import spaces

from GAIL import GailError
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.fitting import fit
from GAIL.data.record import End
from GAIL.formats.assembly import from_steps
from GAIL.spaces import Spaces

SPACES = Spaces.of(spaces.Box(0, 99, (1,)), spaces.Discrete(2))


def episodes(actions=None):
    """Ten steps, four steps, and two that are unfinished."""
    actions = np.zeros(16) if actions is None else actions
    return from_steps(
        "", {"states": np.arange(16)}, actions, np.ones(16), np.isin(range(16), [9, 13])
    )


def test_an_episode_as_long_as_the_limit_timed_out():
    ends = fit(episodes(), SPACES, 10, "", "").endings()["ends"]
    assert ends.tolist() == [End.TIMEOUT, End.TERMINATED, End.CUT]


def test_subsampling_keeps_the_knowledge_of_ends_and_drops_the_rewards():
    demos = Demonstrations.of(fit(episodes(), SPACES, 10, "", ""), subsample=4)
    assert demos.column("states")[:, 0].tolist() == [0, 4, 8, 10, 14]
    assert demos.episodes.endings()["ends"].tolist() == [End.TIMEOUT, End.TERMINATED, End.CUT]
    assert not demos.episodes.rewards.any()


@pytest.mark.parametrize("action", [2, 0.5, -1])
def test_an_action_outside_the_space_is_refused(action):
    with pytest.raises(GailError, match="row 3 has the action"):
        fit(episodes(np.where(np.arange(16) == 3, action, 0)), SPACES, None, "file", "env")
