import numpy as np
import pytest

from GAIL import GAILMem


def filled(rows=10, seed=None):
    memory = GAILMem(seed)
    for i in range(rows):
        memory.saveMems(np.full((1, 3), i, np.float32), [0.5, 0.25], [i, -i], i, i % 4 == 3)
    return memory


def test_getters_have_rows_first_and_two_axes():
    memory = filled()
    getters = "getStates", "getActorProbs", "getActions", "getRewards", "getDones"
    assert [getattr(memory, g)().shape for g in getters] == [
        (10, 3),
        (10, 2),
        (10, 2),
        (10, 1),
        (10, 1),
    ]
    assert memory.memNum == len(memory.states) == len(memory.dones) == 10
    assert memory.episode_returns().tolist() == [6, 22, 17]
    memory.clearMem()
    assert memory.memNum == 0
    assert all(getattr(memory, g)().shape == (0, 1) for g in getters)


def test_rows_are_copied_in_and_out():
    memory, state = GAILMem(), np.zeros(2)
    memory.saveMems(state, None, 1, 0, False)
    state += 1
    memory.getStates()[:] = 5
    assert memory.states.tolist() == [[0, 0]]
    assert memory.actorProbs.tolist() == [[1]]


def test_images_keep_their_axes_and_type():
    memory = GAILMem()
    memory.saveMems(np.ones((1, 5, 6), np.uint8), None, 0, 0, True)
    assert (memory.getStates().shape, memory.getStates().dtype) == ((1, 1, 5, 6), np.uint8)


def test_a_column_widens_instead_of_losing_fractions():
    memory = GAILMem()
    memory.saveMems([0], None, 0, 0, False)
    memory.saveMems([0.5], None, 0.25, 0.1, False)
    assert (memory.states[1, 0], memory.actions[1, 0], memory.rewards[1]) == (0.5, 0.25, 0.1)


@pytest.mark.parametrize(
    "row",
    [
        ([1, 2], None, [0, 0], 0, False),
        ([1, 2, 3], None, 0, 0, True),
        ([1, 2, 3], [1], [0, 0], 0, False),
        ([1, np.nan, 3], None, [0, 0], 0, False),
        ([1, 2, 3], None, [0, 0], np.inf, False),
        ([1, 2, 3], None, [0, 0], [1, 2], False),
        ("abc", None, [0, 0], 0, False),
    ],
)
def test_a_bad_row_is_refused_and_changes_nothing(row):
    memory = filled()
    with pytest.raises(ValueError, match="saveMems"):
        memory.saveMems(*row)
    assert {len(column) for column in memory.columns().values()} == {10}
    assert len(memory.endings()["ends"]) == 2


def test_samples_are_distinct_aligned_and_seedable():
    states, _, actions, rewards, dones = filled().getRandomSample(10)
    assert sorted(rewards[:, 0]) == list(range(10))
    assert (states[:, :1] == rewards).all()
    assert (actions[:, 1:] == -rewards).all()
    assert (dones == (rewards % 4 == 3)).all()
    assert filled().getRandomSample()[3][:, 0].tolist() == list(range(10))
    draws = [filled(99, seed).getRandomSample(9)[3].tolist() for seed in (1, 1, 2)]
    assert draws[0] == draws[1] != draws[2]
    assert filled(99).getRandomSample(9, seed=1)[3].tolist() == draws[0]
    with pytest.raises(ValueError, match="11 distinct rows"):
        filled().getRandomSample(11)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [((4,), (4, 1)), ((4, 1, 3), (4, 3)), ((4, 3), (4, 3)), ((4, 1, 2, 2), (4, 1, 2, 2))],
)
def test_stand_dims(given, wanted):
    assert GAILMem().standDims(np.zeros(given)).shape == wanted
