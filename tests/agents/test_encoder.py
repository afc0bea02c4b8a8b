from functools import partial

import numpy as np
import pytest

from GAIL import Collector
from GAIL.agents.augmentation import shifted
from GAIL.agents.updates import Update
from GAIL.policy.acting import Policy
from GAIL.spaces.encoding import ImageLayout
from tests.policy.test_export import exported
from tests.policy.test_policy import plain_output, random_policy, seen_in, tensorflow_features
from tests.toys import Recall, Static, batch_of, setup_of, store_of

CASES = [
    ((27, 30, 3), False, {}),
    ((3, 16, 21), True, {"frames": 3}),
    ((41, 50), True, {"image_size": 20, "memory": 5, "frames": 2}),
    ((4, 5, 1), False, {"memory": 4, "frames": 2}),
]


@pytest.mark.parametrize(("shape", "vector", "encoding"), CASES)
def test_acting_learning_and_the_exported_file_agree_over_whole_episodes(shape, vector, encoding):
    collector = Collector(partial(Static, shape, vector), envs=3)
    data = random_policy(collector.env.spaces, **encoding)
    collector.actor = Policy(data)
    store = store_of(setup_of(data, round_steps=20))
    for _ in range(8):  # Episodes run on from round to round.
        rollout = collector.collect(steps=20)
        rows = batch_of(store, rollout).rows
        x = tensorflow_features(data, rows.seen)
        np.testing.assert_allclose(plain_output(data, x), rows.samples, atol=2e-4)
        going_on = ~rollout.dones[:-1]
        x_next = tensorflow_features(data, rows.outcomes.following)
        np.testing.assert_allclose(x_next[:-1][going_on], x[1:][going_on], atol=2e-4)

    exported(data, unity=True)
    episodes, session = collector.collect(episodes=3), exported(data)
    names = [output.name for output in session.get_outputs()]
    for at in episodes.episode_slices():
        size, acting = data.encoding.carried_size(data.spaces), Policy(data)
        carried = {"memory_in": np.zeros((1, size), "f4")} if size else {}
        for i in range(at.start, at.stop):
            feed = {name: column[i : i + 1] for name, column in episodes.observations().items()}
            found = dict(zip(names, session.run(None, feed | carried), strict=True))
            carried = carried and {"memory_in": found["memory_out"]}
            np.testing.assert_allclose(found["actions"][0], episodes.actions[i], atol=1e-4)
            action = acting.act(data.spaces.observation.decode(feed, 0))
            np.testing.assert_allclose(action, episodes.actions[i], atol=1e-4)


def test_the_experts_rows_get_the_frames_and_memory_that_the_policy_would_have():
    encoding = {"memory": 6, "frames": 3}
    collector = Collector(partial(Recall, length=70))
    data = random_policy(collector.env.spaces, **encoding)
    collector.actor = Policy(data)
    played, rng = collector.collect(episodes=9), np.random.default_rng(0)
    experts = setup_of(data, played).experts
    experts.follow(Update(data, range(1), rng, rng, 0.0))
    seen = experts.sample(640, rng, for_cloning=True).seen
    states = seen.observations["states"]
    # The noise in each observation tells which row it is.
    at = (states[:, -1, 2, None] == played.states[:, 2]).argmax(axis=1)
    np.testing.assert_allclose(seen.memory, played.columns()["memory"][at], atol=1e-5)
    after = tensorflow_features(data, seen)[:, -6:]
    np.testing.assert_allclose(after, played.columns()["next_memory"][at], atol=1e-5)
    assert np.array_equal(states[:, 0], played.states[np.maximum(at - 2, at // 70 * 70)])
    assert 0.9 < seen.follows.mean() < 1


def test_shrinking_averages_and_shifting_only_moves():
    rng = np.random.default_rng(0)
    images = rng.integers(256, size=(50, 3, 49, 48), dtype=np.uint8)
    picture = ImageLayout(True, 2, (24, 24, 3))
    small = picture.shrink(images)
    assert small[7, 5, 6, 1] == np.floor(images[7, 1, 10:12, 12:14].mean() + 0.5)
    moved = shifted({"states": picture}, seen_in({"states": small}), 2, rng).observations["states"]
    offsets = set()
    for before, after in zip(small, moved, strict=True):
        (offset,) = [
            (y, x)
            for y, x in np.ndindex(5, 5)
            if np.array_equal(after[2:22, 2:22], before[y : y + 20, x : x + 20])
        ]
        offsets.add(offset)
    assert len(offsets) > 15
