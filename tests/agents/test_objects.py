import numpy as np
import pytest
from gymnasium import spaces

from GAIL import train
from GAIL.agents.objects import find_objects
from GAIL.policy.acting import Policy
from GAIL.spaces import Spaces
from tests.policy.test_export import exported
from tests.policy.test_policy import plain_output, random_policy, seen_in, tensorflow_features
from tests.toys import stored


def arena(rows, seed=0):
    """The player's place and a clock, and then the places of four enemies."""
    rng = np.random.default_rng(seed)
    return np.c_[rng.normal(0, 0.2, (rows, 2)), rng.random(rows) * 9, rng.uniform(-1, 1, (rows, 8))]


def towards_nearest(states):
    offsets = states[:, 3:].reshape(-1, 4, 2) - states[:, None, :2]
    distances = np.linalg.norm(offsets, axis=2, keepdims=True)
    return (offsets / distances)[np.arange(len(states)), distances[..., 0].argmin(axis=1)]


def test_repeated_blocks_are_found_whatever_their_units():
    assert find_objects(arena(999)) == find_objects(1e-6 * arena(999) + 5) == (3, 4, 2)
    assert find_objects(arena(999) * 2.0 ** np.arange(11)) == ()
    assert find_objects(arena(999) > 0) == ()


@pytest.mark.parametrize("frames", [1, 2])
def test_the_order_of_objects_changes_no_action_in_any_back_end(frames):
    of = Spaces.of(spaces.Box(-9, 9, (11,)), spaces.Box(-np.inf, np.inf, (2,)))
    data = random_policy(of, objects=(3, 4, 2), frames=frames)
    for units in data.scaling[:2]:
        units[3:] = np.tile(units[3:5], 4)
    state = np.float32(arena(1)[0])
    action = Policy(data).act(state)
    np.testing.assert_allclose(
        Policy(data).act(np.r_[state[:3], np.roll(state[3:], 2)]), action, 1e-4
    )
    seen = seen_in({"states": np.tile(state, (1, frames, 1)) if frames > 1 else state[None]})
    learned = plain_output(data, tensorflow_features(data, seen))[0]
    scaling = data.scaling
    np.testing.assert_allclose(scaling.action_centre + scaling.action_scale * learned, action, 1e-4)
    exported(data, unity=True)


@pytest.mark.parametrize("ordered", [False, True])
def test_objects_are_used_only_where_their_order_does_not_matter(ordered):
    states, unseen = arena(801), arena(200, seed=1)
    aim = (lambda x: x[:, 3:5]) if ordered else towards_nearest
    demos = stored([(states, aim(states[:-1]))])
    policy = train(demos=demos, algo="bc", steps=8192, quiet=True).policy
    assert bool(policy.data.encoding.objects) != ordered
    assert np.median(np.linalg.norm(policy.act_batch(list(unseen)) - aim(unseen), axis=1)) < 0.3
