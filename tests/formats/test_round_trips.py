import tempfile
from pathlib import Path

import minari
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from GAIL import convert, load_demos
from GAIL.data.record import End
from tests.toys import stored

VALUES = st.floats(-1e6, 1e6, width=32)


@st.composite
def stores(draw):
    sizes = draw(st.tuples(st.integers(1, 4), st.integers(1, 3)))
    actions = draw(st.sampled_from([VALUES, st.integers(0, 3)]))
    episodes = [
        (
            draw(arrays("f4", (n + 1, sizes[0]), elements=VALUES)),
            draw(arrays("f4", (n, sizes[1]), elements=actions)),
        )
        for n in draw(st.lists(st.integers(1, 5), min_size=1, max_size=4))
    ]
    memory = stored(episodes)
    memory.rewards = draw(arrays("f8", len(memory), elements=st.floats(-1e9, 1e9)))
    ends = st.sampled_from([End.TERMINATED, End.TIMEOUT])
    memory.endings()["ends"][:] = [draw(ends) for _ in episodes]
    return memory


@pytest.mark.parametrize(("format", "examples"), [("pack", 60), ("csv", 60), ("minari", 8)])
def test_what_is_written_is_read_back(format, examples):
    @given(stores())
    @settings(max_examples=examples)
    def check(memory):
        with tempfile.TemporaryDirectory() as folder:
            pack = memory.saveMemtoFile(Path(folder, "in"))
            again = load_demos(convert(pack, Path(folder, "out"), format=format)[0])
        for name in ("states", "actions", "rewards", "dones"):
            ours = memory.columns()[name]
            np.testing.assert_array_equal(again.columns()[name].astype(ours.dtype), ours, name)
        for name in ("ends",) if format == "csv" else ("ends", "final_states"):
            np.testing.assert_array_equal(again.endings()[name], memory.endings()[name], name)

    check()


@pytest.mark.parametrize("returns", [[np.nan, np.nan], [-120.0, np.nan]])
def test_minari_does_not_turn_placeholders_into_rewards(returns):
    memory = stored([([[0], [1]], [[0]]), ([[2], [3]], [[1]])])
    memory.record.rewards_known = False
    memory.endings()["returns"][:] = returns
    read = load_demos(convert(memory, "play-v0", format="minari")[0])
    assert not read.record.rewards_known
    np.testing.assert_array_equal(read.episode_returns(), returns)


def test_episodes_that_minari_adds_later_keep_their_own_returns():
    unknown, paid = stored([([[0], [1]], [[0]])]), stored([([[2], [3]], [[0]])])
    unknown.record.rewards_known = False
    paid.rewards[:] = 7
    first, added = (
        minari.MinariDataset(convert(memory, name, format="minari")[0].resolve() / "data")
        for memory, name in ((unknown, "first-v0"), (paid, "added-v0"))
    )
    first.storage.update_from_storage(added.storage)
    np.testing.assert_array_equal(load_demos("first-v0").episode_returns(), [np.nan, 7])
