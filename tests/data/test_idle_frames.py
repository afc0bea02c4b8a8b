import numpy as np
import pytest

from GAIL import record
from GAIL.data import idle_frames
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.fitting import guess_spaces
from GAIL.data.record import End
from tests.toys import stored


def episode(states, actions, end=End.TERMINATED):
    return stored([(np.c_[[*states, 99]], np.c_[actions])], end)


@pytest.mark.parametrize(
    ("states", "actions", "end", "expected"),
    [
        ([0, 1, 1, 1, 2], [1, 0, 0, 1, 1], End.TERMINATED, [1, 2]),
        ([0, 1, 1, 1, 2], [1, 0, 0, 0, 1], End.TERMINATED, []),  # The world moved on by itself.
        ([0, 1, 2, 3, 4], [1, 0, 0, 1, 1], End.TERMINATED, []),  # It moved all along.
        ([0, 1, 1], [1, 0, 1], End.TERMINATED, [1]),
        ([0, 1, 1], [1, 0, 1], End.TIMEOUT, []),  # Holding still to the end may be the task.
    ],
)
def test_a_pause_is_where_the_world_waited_for_the_player(states, actions, end, expected):
    assert np.flatnonzero(idle_frames.pauses(episode(states, actions, end))).tolist() == expected


def test_no_pause_reaches_across_episodes():
    two = stored([([[0], [1], [1]], [[1], [0]]), ([[1], [0], [3]], [[1], [1]])])
    assert not idle_frames.pauses(two).any()


def test_a_settled_pendulum_is_no_pause():
    assert Demonstrations.of(record("Pendulum-v1", episodes=3), pauses="drop").paused == 0


def test_a_clock_hides_no_pause_and_is_turned_back():
    ticking = stored([(np.c_[[0, 1, 1, 1, 2, 3], 0.1 * np.arange(6)], np.c_[[1, 0, 0, 1, 1]])])
    brisk = Demonstrations.of(ticking, pauses="drop").episodes
    np.testing.assert_allclose(brisk.states, [[0, 0], [1, 0.1], [2, 0.2]], atol=1e-6)
    np.testing.assert_allclose(brisk.endings()["final_states"], [[3, 0.3]], atol=1e-6)


def test_chunks_end_with_their_episode():
    demos = Demonstrations.of(stored([(np.zeros((4, 1)), [[1], [2], [3]]), ([[0], [0]], [[4]])]))
    assert demos.chunks(np.arange(4), 3)[..., 0].tolist() == [
        [1, 2, 3],
        [2, 3, 3],
        [3, 3, 3],
        [4, 4, 4],
    ]


def test_a_mouse_is_not_taken_for_hundreds_of_choices():
    rng = np.random.default_rng(0)
    path, keys = 200 + rng.integers(-5, 6, 999).cumsum(), rng.integers(100, size=999)
    assert guess_spaces(episode(range(999), path)).action.continuous == 1
    assert guess_spaces(episode(range(999), keys)).action.branches == [100]
