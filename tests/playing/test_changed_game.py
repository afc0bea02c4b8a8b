"""Recordings and policies outlive a change of their game, and recordings can be trimmed."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from GAIL import GailError, Policy, convert, evaluate_offline, load_demos, record, train
from GAIL.data.record import End
from GAIL.spaces import Spaces
from GAIL.training.growing import grown
from tests.policy.test_policy import random_policy

ENV = "tests.playing.test_changed_game:Walk"


class Walk(gymnasium.Env):
    """Reach 0. Later versions show a clock among the values, or have a second key, or a camera."""

    def __init__(self, clock=False, dash=False, camera=False, wall=None):
        self.clock, self.camera, self.wall = clock, camera, wall
        self.observation_space = spaces.Box(-99, 99, (2 + clock,))
        if camera:
            eye = spaces.Box(0, 255, (2, 2), np.uint8)
            self.observation_space = spaces.Dict(eye=eye, values=self.observation_space)
        self.action_space = spaces.MultiDiscrete([2, 2][: 1 + dash])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x, self.noise = self.np_random.uniform(-3, 3, 2)
        self.steps = 0
        return self.seen(), {}

    def step(self, action):
        self.steps += 1
        self.x += (0.2 * action[0] - 0.1) * (1 + sum(action[1:]))
        self.x = min(self.x, self.wall or 9)
        return self.seen(), -1.0, abs(self.x) < 0.1, self.steps == 50, {}

    def seen(self):
        values = np.float32([self.x, *[self.steps] * self.clock, 0.1 * self.noise])
        return (
            {"eye": np.full((2, 2), self.steps, "u1"), "values": values} if self.camera else values
        )


def walker(observation):
    return [int(observation[0] < 0)]


@pytest.fixture
def old():
    return record(ENV, walker, episodes=8, out="old")


@pytest.mark.parametrize("change", ["clock", "dash", "camera"])
def test_they_are_rebuilt_with_the_same_returns(old, gail, change):
    before = {path: path.read_bytes() for path in Path("old").iterdir()}
    env = ["--env", ENV, "--env-kwargs", f"{change}=true"]
    assert "--rerecord" in gail("train", "--demos", "old", *env)[2]
    assert gail("convert", "old", "--rerecord", "--out", "new", *env)[0] == 0
    new = load_demos("new")
    assert new.episode_returns().tolist() == old.episode_returns().tolist()
    assert gail("replay", "new", "--verify", "--env", ENV)[0] == 0
    assert not new.record.spaces.same_layout(old.record.spaces)
    assert before == {path: path.read_bytes() for path in Path("old").iterdir()}


def test_episodes_that_a_changed_rule_touches_are_named_and_left_out(old, caplog):
    touched = [i for i, rows in enumerate(old.episode_slices()) if old.states[rows][0, 0] > 1.6]
    kept = convert("old", "new", rerecord=True, env=ENV, env_kwargs={"wall": 1.5})[1]
    assert 0 < len(touched) == 8 - len(kept.episode_slices())
    assert all(f"episode {i}: " in caplog.text for i in touched)
    with pytest.raises(GailError, match="No episode goes as it did"):
        convert("old", "none", rerecord=True, env=ENV, env_kwargs={"wall": -5})
    with pytest.raises(GailError, match="originals"):
        convert("old", "old", rerecord=True, env=ENV)
    assert not Path("none").exists()


def test_a_policy_is_carried_over_to_added_values_and_keys(old):
    first = train(env=ENV, demos="old", algo="bc", steps=2000, quiet=True)
    later = {"env": ENV, "env_kwargs": {"clock": True, "dash": True}}
    new = convert("old", "new", rerecord=True, **later)[1]
    still = {"steps": 64, "envs": 2, "learning_rate": 0, "eval_every": 0, "quiet": True}
    second = train(init_from=first.path, demos="new", **later | still)
    for before, after in zip(old.states[::9], new.states[::9], strict=True):
        key, dash = second.policy.probabilities(after)
        np.testing.assert_allclose(key, first.policy.probabilities(before), atol=1e-4)
        assert dash[0] > 0.95


def test_trimming_keeps_the_named_steps_and_what_is_known_of_them(old, gail):
    rows = list(old.episode_slices())
    a, b = np.argsort(-old.episode_lengths())[:2].tolist()
    others = ",".join(str(i) for i in range(8) if i not in (a, b))
    assert (
        gail("convert", "old", "--out", "cut", "--trim", f"{a}:2-", f"{b}:-3", "--drop", others)[0]
        == 0
    )
    cut = load_demos("cut")
    late, early = (cut.select_episodes([int(x > y)]) for x, y in ((a, b), (b, a)))
    np.testing.assert_array_equal(late.states, old.states[rows[a]][2:])
    assert (late.endings()["seeds"][0], late.episode_returns()[0]) == (-1, old.episode_returns()[a])
    np.testing.assert_array_equal(early.endings()["final_states"][0], old.states[rows[b]][4])
    assert (len(early), early.endings()["ends"][0], early.episode_returns()[0]) == (4, End.CUT, -4)


@pytest.mark.parametrize(
    ("trim", "said"), [("3", "cannot read"), ("8:1-", "0 to 7"), ("all:99-", "leaves nothing")]
)
def test_a_bad_trim_is_refused(old, trim, said):
    with pytest.raises(GailError, match=said):
        convert("old", "cut", trim=trim)


def test_with_no_env_a_policy_is_scored_on_recordings_that_it_has_not_seen(old, gail):
    def save(name, memory):
        np.savez(name, states=memory.states, actions=memory.actions, dones=memory.dones)

    save("seen", old)
    save("unseen", record(ENV, walker, episodes=12, seed=6))
    save("contrary", record(ENV, lambda x: [1 - walker(x)[0]], episodes=4, seed=50))
    run = train(demos="seen.npz", algo="bc", steps=2000, quiet=True)
    found = evaluate_offline(run, "unseen.npz")
    assert found.policy.choices > 0.8 > found.usual_action.choices
    assert found.seen_episodes == 2
    assert evaluate_offline(run, "contrary.npz").policy.choices < 0.3
    assert "choices that are right" in gail("evaluate", run.path, "--demos", "unseen.npz")[1]
    assert "learned from all" in gail("evaluate", run.path, "--demos", "seen.npz")[2]


def test_an_episode_that_timed_out_counts_only_the_steps_that_are_kept():
    played = record(ENV, lambda _: [1], episodes=6)
    early = np.flatnonzero(played.episode_lengths() < 50)
    assert len(early)
    cut = convert(played, "cut", trim="all:40-", drop=",".join(map(str, early)))[1]
    assert set(cut.episode_returns()) == {-10}


def test_values_go_by_their_keys_when_a_policy_is_carried_over():
    def keyed(*names):
        seen = spaces.Dict({name: spaces.Box(-1, 1, (2,)) for name in names})
        return Spaces.of(seen, spaces.Discrete(3))

    before = random_policy(keyed("blue", "red"))
    after = grown(before, keyed("amber", "blue", "green", "red"), None)
    seen = dict(
        zip(["amber", "blue", "green", "red"], np.linspace(-1, 1, 8).reshape(4, 2), strict=True)
    )
    expected = Policy(before).probabilities({name: seen[name] for name in ("blue", "red")})
    np.testing.assert_allclose(Policy(after).probabilities(seen), expected, atol=1e-5)
