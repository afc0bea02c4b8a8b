import numpy as np
import pytest
from gymnasium import spaces

from GAIL.data.demonstrations import Demonstrations
from GAIL.data.record import End
from GAIL.evaluation.judge import Judge
from GAIL.evaluation.summaries import summarised
from GAIL.spaces import Spaces
from tests.toys import stored

SPACES = Spaces.of(spaces.Box(-np.inf, np.inf, (3,)), spaces.Discrete(2))


def runs(speed, seed, length=60, units=1.0, level=5.0):
    """A runner's speed and sway, and a number that does not matter."""
    rng = np.random.default_rng(seed)
    states = rng.normal([speed, 0, level], [1, 1, 0], (20, length + 1, 3)) * units
    end = End.TIMEOUT if length == 60 else End.TERMINATED
    return stored([(x, np.zeros((length, 1))) for x in states], end)


def likeness(play, units=1.0, random=None):
    random = summarised(random or runs(0, 1, units=units), SPACES)
    measure = Judge.of_play(
        Demonstrations.of(runs(6, 0, units=units)), SPACES, None, random, random
    )
    return measure.of(summarised(play, SPACES))


def test_it_rises_from_random_play_at_0_to_the_experts_at_1():
    found = [likeness(runs(speed, 2)).mean for speed in (0, 2, 4, 5, 6)]
    assert found == sorted(found)
    assert (found[0], found[-1]) == pytest.approx((0, 1), abs=0.1)


def test_units_and_a_column_that_never_varied_do_not_matter():
    plain = likeness(runs(4, 2)).mean
    assert likeness(runs(4, 2, units=1e-7), units=1e-7).mean == pytest.approx(plain, abs=1e-4)
    assert likeness(runs(4, 2, level=900)).mean == plain


def test_dying_early_in_the_experts_states_is_unlike_the_expert():
    random = runs(6, 1, length=6)
    found = [likeness(runs(6, 2, length), random=random).mean for length in (6, 30, 60)]
    assert found == pytest.approx([0, 0.45, 1], abs=0.2)


def test_lasting_as_long_in_far_other_states_is_unlike_the_expert():
    assert likeness(runs(0, 2), random=runs(0, 1, length=6)).mean < 0.3
