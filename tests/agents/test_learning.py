from functools import partial

import gymnasium
import numpy as np
import pytest

from GAIL import Collector, GAILMem, evaluate, load_demos, record, train
from GAIL.formats.assembly import from_steps
from tests.toys import PAIRINGS, Cue, Masked, same_weights

QUIET = {"quiet": True, "eval_every": 0}
SMALL = QUIET | {"envs": 4, "round_steps": 256, "batch_size": 64, "workers": 0}


@pytest.mark.parametrize(("sees", "does"), PAIRINGS)
def test_every_kind_of_space_learns_from_the_discriminator_alone(sees, does):
    make = partial(Cue, sees, does)
    env, demos = make(), record(make, make().expert, episodes=4)
    sharp = {"bc_weight": 0, "gamma": 0.5, "gradient_penalty": 0.5, "disc_learning_rate": 3e-3}
    policy = train(env=make, demos=demos, steps=12_000, **sharp, **SMALL).policy
    for cue in (0, 1):
        action = policy.act(env.observation(cue))
        assert env.action_space.contains(action)
        assert env.error(action, cue) < 0.15


def test_demonstrations_without_actions_learn(cartpole_demos):
    expert = load_demos(cartpole_demos)
    demos = from_steps("", {"states": expert.states}, dones=expert.dones)
    run = train(env="CartPole-v1", demos=demos, steps=40_000, **QUIET)
    assert evaluate(run, episodes=10).mean_return >= 200  # Random play gets 22.


def test_states_only_hides_the_actions(cartpole_demos):
    flipped = load_demos(cartpole_demos)
    flipped.actions[:] = 1 - flipped.actions
    settings = SMALL | {"steps": 1024, "bc_weight": 0, "states_only": True, "reward": "positive"}
    assert same_weights(train(demos=cartpole_demos, **settings), train(demos=flipped, **settings))


def test_no_true_reward_reaches_the_policy_and_only_the_seed_changes_it(cartpole_demos):
    def make(scale):
        return gymnasium.wrappers.TransformReward(
            gymnasium.make("CartPole-v1"), lambda r: r * scale
        )

    demos, scrambled = load_demos(cartpole_demos), load_demos(cartpole_demos)
    scrambled.rewards[:] = np.random.default_rng(0).normal(size=len(demos))
    settings = SMALL | {"steps": 1000, "clone_steps": 256, "eval_every": 500, "eval_episodes": 1}
    plain = train(env=partial(make, 1), demos=demos, **settings)
    other = train(env=partial(make, -7), demos=scrambled, **settings | {"workers": 2})
    assert plain.summary["eval_return"] == other.summary["eval_return"] / -7
    assert same_weights(plain, other)
    assert not same_weights(plain, train(env=partial(make, 1), demos=demos, seed=1, **settings))


def test_plain_ppo_learns_the_envs_reward_and_respects_masks():
    run = train(env=Masked, gail_weight=0, env_weight=1, gamma=0.5, steps=4000, **SMALL)
    memory = Collector(Masked, run.policy).collect(steps=200)
    assert np.array_equal(memory.actions[:, 0] == 2, memory.columns()["action_masks"][:, 2])


def test_cloning_steps_no_env_and_another_run_starts_from_it():
    class Untouchable(Cue):
        def step(self, action):
            raise AssertionError

    demos = record(Cue, Cue().expert, episodes=2)
    cloned = train(env=Untouchable, demos=demos, algo="bc", steps=4000, hidden=[16], **QUIET)
    assert cloned.summary["env_steps"] == 0
    assert evaluate(cloned, Cue).mean_return == 8
    follower = train(env=Cue, demos=demos, init_from=cloned, steps=256, learning_rate=0, **SMALL)
    assert np.array_equal(cloned.policy.data.weights["w0"], follower.policy.data.weights["w0"])


def test_cloning_needs_no_env_at_all(cartpole_demos):
    expert = load_demos(cartpole_demos)
    expert.record.env = "NotInstalled-v0"
    assert train(demos=expert, algo="bc", steps=10, **QUIET).summary["env"] is None
    run = train(
        demos=from_steps("", {"states": expert.states}, expert.actions),
        algo="bc",
        steps=10_000,
        **QUIET,
    )
    assert evaluate(run, "CartPole-v1", episodes=5).mean_return >= 200


def test_five_rows_of_one_step_episodes_train():
    make, demos = partial(Cue, length=1), GAILMem()
    for cue in (0, 1, 0, 1, 1):
        demos.saveMems(make().observation(cue), None, make().answer(cue), 0, True)
    assert evaluate(train(env=make, demos=demos, steps=1500, **SMALL), make).mean_return == 1


@pytest.mark.parametrize("name", ["sb2/expert_cartpole.npz", "imitation/cartpole_final.npz"])
def test_cartpole_learns_from_other_tools_files(shared, name):
    run = train(env="CartPole-v1", demos=shared / "formats" / name, algo="bc", **QUIET)
    assert evaluate(run, episodes=5).mean_return >= 200  # Random play gets 22.
