import gymnasium
import numpy as np
import pytest

from GAIL import GailError, LearnedReward, load_demos, load_policy, load_reward, record, train
from GAIL.agents.rewards.discriminator import discriminator_term
from GAIL.agents.setup import set_up
from GAIL.agents.updates import Update
from GAIL.data.demonstrations import Demonstrations
from GAIL.playing.experts import cart_pole
from GAIL.runs.checkpoints import read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.spaces.agents import Decisions
from GAIL.state import restore
from tests.toys import Cue, Gems, batch_of, collector_of, store_of


def test_the_logits_are_those_that_training_used():
    def env():
        return Cue("nested", "hybrid")

    options = {
        "head": "gaussian",
        "frames": 2,
        "envs": 2,
        "round_steps": 64,
        "disc_hidden": [8] * 11,
    }
    run = train(
        env=env, demos=record(env, env().expert, episodes=3), steps=128, quiet=True, **options
    )
    folder, policy, demos = (
        RunFolder(run.path),
        load_policy(run).data,
        load_demos(run.path / "demos"),
    )
    setup = set_up(folder.read_config(), policy, Demonstrations.of(demos))
    discriminator = discriminator_term(setup).source
    restore(discriminator.parts, read_latest_checkpoint(folder.checkpoints).state)
    played = record(env, "random", episodes=1)
    batch = batch_of(store_of(setup), played)
    expected = discriminator.label(batch, Update(policy, range(1), None, None, 0.0))[0].rows

    reward = load_reward(run)
    steps = ({k: x[i : i + 1] for k, x in played.observations().items()} for i in range(8))
    found = [
        reward.logits(Decisions([0], x, [0]), played.actions[[i]])[0] for i, x in enumerate(steps)
    ]
    np.testing.assert_allclose(found - np.mean(found), expected, atol=1e-5)


def test_the_wrapper_pays_the_expert_most_and_a_fall_least(cartpole_run):
    def play(player):
        env, rewards, over = LearnedReward(gymnasium.make("CartPole-v1"), cartpole_run), [], False
        state = env.reset(seed=3)[0]
        while not over:
            state, reward, terminated, truncated, info = env.step(player(state))
            over = terminated or truncated
            rewards.append(reward)
        assert info["env_reward"] == 1
        return rewards

    good, bad = play(cart_pole), play(lambda state: 1 - cart_pole(state))
    assert np.mean(good) > np.mean(bad[:-1]) + 0.5
    assert bad[-1] < -300 < min(good)
    with pytest.raises(GailError, match="does not fit"):
        LearnedReward(gymnasium.make("Acrobot-v1"), cartpole_run)


def test_a_clone_has_no_reward(cartpole_demos):
    with pytest.raises(GailError, match="no discriminator"):
        load_reward(train(demos=cartpole_demos, algo="bc", steps=8, quiet=True))


def test_the_players_event_is_paid_and_an_ordinary_step_is_not():
    demos = record(Gems, collector_of("red"), episodes=8)
    run = train(env=Gems, demos=demos, steps=64, envs=2, eval_every=0, quiet=True)
    reward = load_reward(run)

    def second(before, after):
        reward.reset()
        seen = [{"blue": np.float32([b]), "red": np.float32([r])} for b, r in (before, after)]
        return [reward(observation, 1) for observation in seen][1]

    plain = second((0.8, 0.86), (0.74, 0.8))
    assert second((0.8, 0.08), (0.74, 0.8)) > plain + 1
    assert second((0.7, 0.74), (0.74, 0.8)) == pytest.approx(plain)
