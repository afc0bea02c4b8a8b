"""A researcher's own encoder, reward and lists of objects."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from benchmarks.entities import Coins, to_nearest
from GAIL import GailError, evaluate, export, load_policy, record, train
from tests.conftest import ROOT
from tests.toys import Cue

QUICK = {"quiet": True, "eval_every": 0, "clone_steps": 256}


@pytest.mark.parametrize(
    "settings",
    [{"algo": "bc", "clone_steps": None}, {"algo": "dac", "steps": 256}, {"workers": 1}],
    ids=["bc", "dac", "ppo"],
)
def test_an_encoder_trains_and_then_plays_without_its_file(cartpole_demos, settings):
    shutil.copy(ROOT / "examples/own_encoder.py", "mine.py")
    options = QUICK | {"steps": 2048} | settings
    run = train(demos=cartpole_demos, encoder="mine.py:gated", out="run", **options)
    Path("mine.py").unlink()
    assert run.policy.data.weights["encoder/own/b0"].any()  # It started at 0.
    exported = evaluate(export(run, "p.onnx"), "CartPole-v1", episodes=3)
    code = "import GAIL; print(GAIL.evaluate('run', episodes=3).returns)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == str(
        exported.returns
    )


def test_an_encoder_of_images_learns():
    def looking(net, x):
        return net.dense(net.flatten(net.relu(net.convolve(net.images[0], 4))), 8)

    def make():
        return Cue("camera")

    demos = record(make, make().expert, episodes=4)
    run = train(env=make, demos=demos, encoder=looking, algo="bc", steps=2048, quiet=True)
    assert evaluate(export(run, "p.onnx"), make, episodes=2).mean_return == 8


@pytest.mark.parametrize(
    ("encoder", "named"),
    [
        (lambda net, x: np.sin(x), "numpy's sin"),
        (lambda net, x: net.erf(x), "erf"),
        (lambda net, x: x if x else -x, "a branch"),
        (lambda net, x: net.reshape(x, 2), "one row"),
    ],
)
def test_what_cannot_be_exported_is_named_before_training(cartpole_demos, encoder, named):
    with pytest.raises(GailError, match=named):
        train(demos=cartpole_demos, encoder=encoder, out="run")
    assert not Path("run").exists()


def test_the_example_reward_moves_the_cart(capsys):
    runpy.run_path(str(ROOT / "examples/own_reward.py"), run_name="__main__")
    place, earned = capsys.readouterr().out.splitlines()[-2:]
    assert float(place.split()[2].rstrip(",")) > float(place.split()[-1]) + 0.2
    assert float(earned.split()[-1]) > 100


def test_a_reward_sees_each_step_with_the_observation_that_followed(cartpole_demos):
    batches = []

    def noting(*batch):
        batches.append(batch)
        return batch[1]

    train(demos=cartpole_demos, extra_reward=noting, steps=2048, **QUICK)
    ((states, actions, following),) = batches
    assert actions.shape == (2048,)
    # The cart moves by its speed for 0.02 s, also on an episode's last step.
    np.testing.assert_allclose(following[:, 0], states[:, 0] + 0.02 * states[:, 1], atol=1e-6)


def test_a_reward_that_a_run_names_passes_the_gate(cartpole_demos, monkeypatch, tmp_path):
    Path("mine.py").write_text("open('ran', 'w')\nreward = lambda s, a, n: n[:, 0]")
    train(demos=cartpole_demos, extra_reward="mine.py:reward", steps=64, out="run", **QUICK)
    Path("ran").unlink()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "someone else"))
    with pytest.raises(GailError, match="--extra-reward"):
        train(out="run", resume=True, steps=128)
    assert not Path("ran").exists()


def test_the_order_of_entities_changes_no_action():
    demos = record(Coins, to_nearest, episodes=2)
    options = {"algo": "bc", "head": "gaussian", "steps": 2048, "eval_every": 0, "quiet": True}
    policy = train(env=Coins, demos=demos, entities=["coins"], period=1, **options).policy
    seen, _ = Coins().reset(seed=5)
    shuffled = seen | {"coins": seen["coins"][::-1]}
    np.testing.assert_allclose(policy.act(shuffled), policy.act(seen), atol=1e-5)
    assert not np.allclose(policy.act(seen | {"coins": -seen["coins"]}), policy.act(seen))
    with pytest.raises(GailError, match="Give coins"):
        train(env=Coins, demos=demos, entities=["player"])


def test_probabilities_are_those_of_sampled_play(cartpole_run):
    policy = load_policy(cartpole_run, deterministic=False, seed=0)
    states = np.float32(np.random.default_rng(0).normal(0, 0.01, (200, 4)))
    state = min(states, key=lambda x: abs(policy.probabilities(x)[1] - 0.3))
    chances = policy.probabilities(state)
    assert np.mean(policy.act_batch([state] * 4000)) == pytest.approx(chances[1], abs=0.03)
    assert policy.log_prob(state, 0) == pytest.approx(np.log(chances[0]), abs=1e-5)
    assert policy.probabilities(state, action_mask=[False, True]).tolist() == [0, 1]


def test_a_density_is_in_the_envs_units():
    demos = record("Pendulum-v1", episodes=1)
    options = {"algo": "bc", "steps": 256, "head": "gaussian", "eval_every": 0}
    run = train(demos=demos, quiet=True, **options)
    policy = run.policy
    state, _ = gymnasium.make("Pendulum-v1").reset(seed=0)
    grid = np.linspace(-0.5, 0.5, 51)
    densities = np.exp([policy.log_prob(state, [x]) for x in grid])
    drawn = load_policy(run, deterministic=False, seed=0).act_batch([state] * 4000)
    assert np.trapezoid(densities, grid) == pytest.approx(np.mean(abs(drawn) < 0.5), abs=0.03)
