import json
import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from GAIL import GailError, evaluate, load_demos, load_policy, recipe, replay, train
from GAIL.policy.acting import Policy
from GAIL.runs.checkpoints import read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from GAIL.spaces.agents import Decisions
from tests.toys import Cue, Faulty, same_weights, wait_for

SMALL = {"quiet": True, "envs": 4, "round_steps": 256, "workers": 0, "eval_every": 0, "out": "run"}


def steps_in(run):
    return [int(row["steps"]) for row in read_metrics(Path(run, "metrics.csv"))]


def test_a_run_folder_tells_what_happened(cartpole_run):
    summary = json.loads((cartpole_run / "summary.json").read_text())
    assert (summary["env_steps"], summary["finished"], summary["format_version"]) == (
        30_000,
        True,
        4,
    )
    assert summary["seconds"] > 0
    assert RunFolder(cartpole_run).read_config().env == "CartPole-v1"
    rows = read_metrics(cartpole_run / "metrics.csv")
    board = EventAccumulator(str(cartpole_run / "tensorboard")).Reload()
    evaluations = [(row["steps"], row["eval_return"]) for row in rows if "eval_return" in row]
    assert [
        (event.step, event.value) for event in board.Scalars("episodes/eval_return")
    ] == evaluations
    assert evaluations[-1][0] == 30_000


def test_a_run_is_never_overwritten_or_shared(cartpole_run, gail):
    before = (cartpole_run / "policy.npz").read_bytes()
    assert "--resume" in gail("train", "--out", cartpole_run)[2]
    assert "cannot change" in gail("train", "--out", cartpole_run, "--resume", "--gamma", 0.5)[2]
    assert "larger --steps" in gail("train", "--out", cartpole_run, "--resume", "--steps", 5)[2]
    with RunFolder(cartpole_run).locked():
        assert "Another process" in gail("train", "--out", cartpole_run, "--resume")[2]
    assert (cartpole_run / "policy.npz").read_bytes() == before


def test_a_larger_steps_extends_a_finished_run_even_past_a_damaged_checkpoint(
    cartpole_run, gail, caplog
):
    assert gail("train", "--out", cartpole_run, "--resume", "--steps", 33_000)[0] == 0
    assert steps_in(cartpole_run)[-3:] == [30_000, 32_048, 33_000]
    newest = cartpole_run / "checkpoints" / "step-000000033000.npz"
    newest.write_bytes(newest.read_bytes()[:999])
    run = train(out=cartpole_run, resume=True, steps=32_100, quiet=True)
    assert "Falling back" in caplog.text
    assert steps_in(run)[-3:] == [30_000, 32_048, 32_100]
    assert evaluate(run, episodes=3).mean_return > 400


def test_a_checkpoint_holds_all_that_learning_depends_on(cartpole_demos):
    def interrupt(row, policy):
        if row["steps"] == 512:
            signal.raise_signal(signal.SIGINT)

    settings = SMALL | {"demos": cartpole_demos, "algo": "bc", "steps": 1024}
    with pytest.raises(KeyboardInterrupt, match="--resume"):
        train(on_round=interrupt, **settings)
    assert steps_in("run") == [256, 512]
    assert same_weights(train(out="run", resume=True), train(**settings | {"out": "whole"}))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_run_resumes_with_no_other_flag(launch, gail, cartpole_demos, how):
    flags = ["--demos", cartpole_demos, "--steps", 30_000, "--checkpoint-seconds", 0.1]
    process = launch("train", *flags, "--clone-steps", 2048, "--eval-every", 0, "--out", "run")
    wait_for(
        lambda: (
            sum(1 for _ in Path("run").glob("checkpoints/step*")) > 1 and len(steps_in("run")) > 5
        )
    )
    process.send_signal(how)
    error = process.communicate()[1]
    saved = read_latest_checkpoint(Path("run/checkpoints"))
    assert 0 < saved.steps < 30_000
    if how == signal.SIGTERM:
        assert (process.returncode, saved.steps) == (130, steps_in("run")[-1])
        assert "Stopped and saved" in error
    code, _, error = gail("train", "--out", "run", "--resume")
    assert (code, f"Resuming at step {saved.steps:,}" in error) == (0, True)
    assert steps_in("run") == [*range(2048, 30_000, 2048), 30_000]
    final = read_latest_checkpoint(Path("run/checkpoints")).state
    assert final["discriminator/t"] == recipe.DISCRIMINATOR_STEPS * len(steps_in("run"))
    assert evaluate("run", episodes=5).mean_return >= 200


def test_an_env_that_returns_nan_leaves_the_last_good_checkpoint(cartpole_demos):
    with pytest.raises(GailError, match="NaN or infinity in an observation"):
        train(env=partial(Faulty, "nan", 300), demos=cartpole_demos, steps=9000, **SMALL)
    assert read_latest_checkpoint(Path("run/checkpoints")).steps == 1024
    assert load_policy("run").act(np.zeros(4)) in (0, 1)


def test_a_diverging_loss_leaves_the_last_good_checkpoint():
    with pytest.raises(GailError, match="diverged"):
        train(env=Cue, gail_weight=0, env_weight=1, learning_rate=1e38, steps=999, **SMALL)
    state = read_latest_checkpoint(Path("run/checkpoints")).state
    assert all(np.isfinite(array).all() for array in state.values())


def test_saved_rollouts_are_whole_episodes_with_true_probabilities(cartpole_run, cartpole_demos):
    settings = {"init_from": cartpole_run, "learning_rate": 0, "steps": 2500}
    train(demos=cartpole_demos, save_rollouts=True, **settings, **SMALL)
    memory = load_demos("run/rollouts")
    assert memory.memNum == 2500
    assert memory.episode_lengths().max() > 256
    assert replay("run/rollouts", verify=True)
    rows = Decisions([0] * 2500, memory.observations(), [])
    again = Policy(load_policy("run").data, False).decide(rows)
    same = again["actions"] == memory.actions
    expected = np.where(same, again["actorProbs"], 1 - again["actorProbs"])
    np.testing.assert_allclose(memory.actorProbs, expected, atol=1e-5)
    assert memory.actorProbs.min() < 0.5
