import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from GAIL import Collector, GailError, GAILMem, load_demos, load_policy, train
from GAIL.data.record import End
from tests.toys import Counter, Cue


def four(done=True):
    memory = GAILMem()
    for i in range(4):
        memory.saveMems([i, 0], None, [i, 1], 1, done)
    return memory


def saved_and_loaded(memory, folder="packs"):
    again = GAILMem()
    again.loadMemFile(memory.saveMemtoFile(folder))
    return again


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans())))
def test_episodes_follow_edited_dones(tmp_path_factory, edits):
    memory, dones = four(), [True] * 4
    for row, done in edits:
        memory.dones[row] = dones[row] = done
    memory.saveMems([9, 9], None, [0, 0], 1, True)
    again = saved_and_loaded(memory, tmp_path_factory.mktemp("packs"))
    assert again.dones.tolist() == [*dones, True]
    assert len(again.endings()["ends"]) == sum(dones) + 1


def test_joined_episodes_keep_the_first_seed_and_the_last_end():
    memory = Collector(Counter).collect(episodes=3)
    finals = memory.endings()["final_states"].copy()
    memory.dones[0] = False
    endings = saved_and_loaded(memory).endings()
    assert endings["seeds"].tolist() == [0, 2]
    assert endings["ends"].tolist() == [End.TIMEOUT, End.TERMINATED]
    assert np.array_equal(endings["final_states"], finals[1:])


def test_what_could_not_be_loaded_is_not_saved():
    memory = four()
    memory.rewards[2] = np.nan
    with pytest.raises(GailError, match="'rewards' has NaN or infinity in row 2"):
        memory.saveMemtoFile("packs")
    assert not Path("packs").exists()


def test_whole_columns_can_be_assigned():
    memory = four()
    memory.rewards = [2.0] * 4
    memory.rewards *= 3
    memory.dones = [False, True, False, True]
    memory.states = np.ones((4, 1, 3))
    again = saved_and_loaded(memory)
    assert (again.episode_returns().tolist(), again.states.shape) == ([12, 12], (4, 3))
    with pytest.raises(GailError, match="3 rows were given, and the store has 4"):
        memory.actions = [0, 1, 2]
    fresh = GAILMem()
    fresh.states, fresh.actions = [[1, 2], [3, 4]], [0, 1]
    assert saved_and_loaded(fresh).actions.tolist() == [[0], [1]]


def test_fractions_survive_in_a_column_of_whole_numbers():
    memory = four()
    assert memory.getActions().dtype.kind == "i"
    held = memory.actions
    memory.actions[-1] = [0.5, 0.5]
    held[0][1] = 0.25
    held[1:3, 0] = 7
    memory.states[2][1] = -1.5
    again = saved_and_loaded(memory)
    assert again.actions.tolist() == [[0, 0.25], [7, 1], [7, 1], [0.5, 0.5]]
    assert again.states[2].tolist() == [2, -1.5]


def test_rows_as_callers_give_them():
    memory = GAILMem()
    by_branch = [np.array([[-0.1, -np.inf, -2]]), np.array([[-0.5, -1]])]
    memory.saveMems([0], by_branch, [0, 1], None, None)
    again = saved_and_loaded(memory)
    assert again.actorProbs.tolist() == [[-0.1, -np.inf, -2, -0.5, -1]]
    assert (again.rewards.tolist(), again.dones.tolist()) == ([0], [False])
    assert np.isnan(again.episode_returns()).all()


def test_an_image_in_a_batch_of_one_trains():
    env, memory = Cue("image"), GAILMem()
    for cue in (0, 1):
        memory.saveMems(env.observation(cue)[None], None, env.answer(cue), 0, True)
    assert memory.getStates().shape == (2, 4, 4, 3)
    run = train(env=lambda: env, demos=memory, algo="bc", steps=500, eval_every=0, quiet=True)
    assert [run.policy.act(env.observation(cue)) for cue in (0, 1)] == [7, 6]


@pytest.mark.parametrize("load", [GAILMem().loadMemFile, load_demos, load_policy])
def test_a_missing_file_is_both_kinds_of_error(load):
    with pytest.raises(FileNotFoundError, match="nowhere") as caught:
        load("nowhere.npz")
    assert isinstance(caught.value, GailError)


def test_samples_repeat_after_either_global_seed():
    memory = GAILMem()
    memory.states = np.arange(99)

    def samples(seed_with, seed):
        seed_with(seed)
        return [memory.getRandomSample(5)[0].tolist() for _ in range(700)]

    for seed_with in (random.seed, np.random.seed, random.seed):
        assert samples(seed_with, 1) == samples(seed_with, 1) != samples(seed_with, 2)


@pytest.mark.parametrize("module", ["random", "np.random"])
def test_a_program_that_seeds_once_repeats(module):
    program = (
        f"import random, numpy as np; {module}.seed(3); {module}.random()\n"
        "from GAIL import GAILMem; m = GAILMem()\n"
        "for i in range(99): m.saveMems([i], None, 0, 0, False)\n"
        "print(m.getRandomSample(9)[0])"
    )
    assert len({subprocess.check_output([sys.executable, "-c", program]) for _ in range(2)}) == 1


@pytest.mark.parametrize("probs", [{}, {"actorProbs": np.ones(4)}])
def test_end_codes_count_without_a_record(probs):
    columns = {name: np.zeros(4) for name in ("states", "actions", "rewards")} | probs
    np.savez("pack.npz", **columns, dones=[0, 1, 0, 1], episode_ends=[2, 1])
    assert load_demos("pack.npz").endings()["ends"].tolist() == [End.TIMEOUT, End.TERMINATED]
