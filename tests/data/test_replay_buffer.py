"""The replay buffer, against a naive list of what it was given."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from GAIL import Collector, load_demos
from GAIL.agents.losses import n_step_return
from GAIL.data.record import End
from GAIL.data.replay_buffer import ReplayBuffer, SumTree
from tests.toys import Counter, Masked, counter_length

RNG = np.random.default_rng(0)


def fill(capacity, envs, amounts):
    """Return the buffer, and the (seed, step) of each row in the order in which it was added."""
    buffer, collector, added = ReplayBuffer(capacity), Collector(Counter, envs=envs), []
    for amount in amounts:
        rows = collector.collect(steps=amount)
        rows = rows.with_rows({"memory": -rows.states})
        buffer.add(rows)
        added += [(int(seed), int(step)) for seed, step in rows.states]
    return buffer, added


def everything(buffer):
    slots = np.unique(buffer.draw(3000, RNG).slots)
    return slots, [(int(seed), int(step)) for seed, step in buffer.rows(slots)["states"]]


filled = st.builds(
    fill,
    st.integers(24, 60),
    st.integers(1, 4),
    st.lists(st.integers(1, 9), min_size=1, max_size=20),
)


@given(filled)
def test_the_ring_holds_the_latest_rows_once_each(case):
    buffer, added = case
    held = everything(buffer)[1]
    assert len(set(held)) == len(held) == len(buffer) <= buffer.capacity
    assert set(held) <= set(added)
    assert set(added[-2:]) <= set(held) or len(added) * 2 > buffer.capacity
    if len(added) * 2 <= buffer.capacity:
        assert set(held) == set(added)
    assert not set(added[: -buffer.capacity - 4]) & set(held)
    assert len(held) >= min(len(added), buffer.capacity // 2 - 4)


@given(filled, st.integers(1, 5), st.integers(2, 4))
def test_windows_frames_and_n_step_returns_stop_at_episode_ends(case, length, stack):
    buffer, _ = case
    slots, held = everything(buffer)
    windows = buffer.windows(slots, length, stack)
    values = windows.following["states"][:, -1, 1] + 100
    found = n_step_return(
        *(np.float32(a) for a in (windows.rows["rewards"], windows.mask, values)), 0.5
    )
    for i, (seed, first) in enumerate(held):
        steps = [
            t
            for t in range(first, first + length)
            if all((seed, u) in held for u in range(first, t + 1))
        ]
        oldest = min(
            t for t in range(first + 1) if all((seed, u) in held for u in range(t, first + 1))
        )

        def frames(t, seed=seed, oldest=oldest):
            return [[seed, max(u, oldest)] for u in range(t - stack + 1, t + 1)]

        padding = length - len(steps)
        assert windows.mask[i].tolist() == [True] * len(steps) + [False] * padding
        assert (
            windows.rows["states"][i].tolist()
            == [frames(t) for t in steps] + [[[0, 0]] * stack] * padding
        )
        assert windows.rows["memory"][i, 0].tolist() == [-seed, -first]
        assert windows.following["states"][i].tolist() == frames(steps[-1] + 1)
        assert windows.terminated[i] == (steps[-1] + 1 == counter_length(seed) and seed % 2 == 0)
        expected = sum(0.5**k * (t + 1) for k, t in enumerate(steps)) + 0.5 ** len(steps) * (
            steps[-1] + 101
        )
        assert float(found[i]) == pytest.approx(expected)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=300).filter(any))
def test_a_tree_draws_in_proportion(weights):
    tree, weights = SumTree(len(weights)), np.array(weights)
    tree[np.arange(len(weights))] = 5.0
    tree[np.arange(len(weights))] = weights
    counts = np.bincount(tree.draw(30_000, np.random.default_rng(1)), minlength=len(weights))
    low, high = stats.binom.interval(1 - 1e-9, 30_000, weights / weights.sum())
    assert ((low <= counts) & (counts <= high)).all()


def test_priorities_set_the_odds_and_weights_undo_them():
    buffer, _ = fill(40, 3, [9] * 9)
    slots = everything(buffer)[0]
    buffer.set_priorities(slots, 1.0 + slots % 3)
    drawn = buffer.draw_by_priority(60_000, RNG)
    shares = np.bincount(drawn.slots, minlength=40)[slots] / 60_000
    np.testing.assert_allclose(shares, (1 + slots % 3) / (1 + slots % 3).sum(), rtol=0.15)
    weighted = np.bincount(drawn.slots, drawn.weights, 40)[slots]
    np.testing.assert_allclose(weighted, weighted.mean(), rtol=0.15)


def test_a_set_share_of_rows_end_an_episode():
    buffer = ReplayBuffer(999)
    buffer.add(Collector(Masked).collect(steps=505))
    rows = buffer.rows(buffer.draw(20_000, RNG, ending_share=0.5).slots)
    assert rows["dones"].mean() == pytest.approx(0.5 + 0.5 * 50 / 505, abs=0.01)
    assert (rows["action_masks"].sum(axis=1) == 2).all()


@given(filled)
def test_it_survives_a_checkpoint_and_saves_as_a_pack(tmp_path_factory, case):
    buffer, again = case[0], ReplayBuffer(case[0].capacity)
    again.restore(buffer.save())
    first, second = (
        b.windows(b.draw_by_priority(50, np.random.default_rng(2)).slots, 3)
        for b in (buffer, again)
    )
    np.testing.assert_equal(first, second)
    memory = load_demos(again.to_memory().saveMemtoFile(tmp_path_factory.mktemp("packs")))
    assert sorted(map(tuple, memory.states.tolist())) == sorted(everything(buffer)[1])
    for (seed, step), end in zip(
        memory.endings()["final_states"], memory.endings()["ends"], strict=True
    ):
        assert end == (
            End.CUT if step < counter_length(seed) else End.TIMEOUT if seed % 2 else End.TERMINATED
        )


def test_runs_are_consecutive_steps_and_restart_where_an_episode_stops():
    collector, buffer, rng = Collector(Counter, envs=3), ReplayBuffer(90), np.random.default_rng(0)
    for _ in range(9):
        buffer.add(collector.collect(steps=20))
    slots, _, follows = buffer.in_runs(buffer.draw(400, rng), 4, rng)
    rows, later = buffer.rows(slots), np.arange(400) % 4 > 0
    assert not follows[~later].any()
    assert (np.diff(rows["states"], axis=0)[follows[1:]] == [0, 1]).all()
    restarts = np.flatnonzero(later & ~follows)
    assert len(restarts) > 20
    assert not buffer.windows(slots[restarts - 1], 2).mask[:, 1].any()


@given(st.integers(1, 4), st.lists(st.integers(1, 9), min_size=1, max_size=20))
def test_a_larger_buffer_takes_over_a_ring_that_has_wrapped(envs, amounts):
    small, large, collector = ReplayBuffer(24), ReplayBuffer(200), Collector(Counter, envs=envs)
    for amount in amounts:
        small.add(collector.collect(steps=amount))
    large.restore({name: array.copy() for name, array in small.save().items()})
    np.testing.assert_equal(large.to_memory().states, small.to_memory().states)
    later = collector.collect(steps=60)
    large.add(later)
    assert len(large) == len(small) + 60
    held = large.to_memory()
    for at in held.episode_slices():
        assert (np.diff(held.states[at], axis=0) == [0, 1]).all()
    assert len(held.episode_slices()) == len(set(held.states[:, 0]))
