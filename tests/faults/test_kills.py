import os
import signal
import time
from pathlib import Path

import numpy as np

from GAIL import load_demos, load_policy, replay, train
from GAIL.runs.checkpoints import read_latest_checkpoint
from GAIL.runs.metrics import read_metrics
from tests.toys import same_weights, wait_for


def partials(folder):
    return set(folder.rglob(".*.partial"))


def kill_at_random(process, folder, rng, during_a_write):
    older = partials(folder)
    time.sleep(rng.uniform(0, 0.2))
    while during_a_write and not caught_writing(process, folder, older):
        assert process.poll() is None, process.communicate()
    assert process.poll() is None, process.communicate()
    process.kill()
    process.communicate()
    assert partials(folder) - older or not during_a_write, "no write was cut"


def caught_writing(process, folder, older):
    """Freeze the process if it is writing a file, and say whether it was."""
    if partials(folder) - older:
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        if partials(folder) - older:
            return True
        process.send_signal(signal.SIGCONT)
    return False


def test_training_resumes_after_each_kill_and_ends_as_if_unbroken(launch, cartpole_demos, full):
    kills, rng, run = 20 if full else 3, np.random.default_rng(0), Path("run")
    steps = 8_000 * kills
    first = ["--demos", cartpole_demos, "--steps", steps, "--checkpoint-seconds", 0]
    first += ["--clone-steps", 2048]
    done = 0
    for kill in range(kills):
        process = launch(
            "train", "--out", run, *(["--resume"] if kill else [*first, "--save-rollouts"])
        )
        if kill % 4 == 0:  # While it starts.
            wait_for((run / "config.toml").exists)
        else:
            wait_for(lambda done=done: len(read_metrics(run / "metrics.csv")) > done)
        kill_at_random(process, run / "checkpoints", rng, kill % 2)
        done = len(read_metrics(run / "metrics.csv"))
        if (run / "policy.npz").exists():
            assert load_policy(run).act(np.zeros(4)) in (0, 1)
            assert read_latest_checkpoint(run / "checkpoints").steps >= 2048 * (done - 1)
    train(out=run, resume=True, quiet=True)
    assert [row["steps"] for row in read_metrics(run / "metrics.csv")] == [
        *range(2048, steps, 2048),
        steps,
    ]
    unbroken = train(demos=cartpole_demos, steps=steps, clone_steps=2048, quiet=True)
    assert same_weights(run, unbroken)
    assert len(load_demos(run / "rollouts"))
    assert not any(run.rglob(".*.partial"))


def test_every_finished_pack_opens_whole_after_each_kill(launch, full):
    rng, folder, held = np.random.default_rng(1), Path("demos"), 0
    for kill in range(20 if full else 4):
        process = launch("record", "--env", "MountainCar-v0", "--episodes", 9999, "--out", folder)
        wait_for(lambda held=held: len(list(folder.glob("*.npz"))) > held)
        kill_at_random(process, folder, rng, kill % 2)
        seeds = load_demos(folder).endings()["seeds"]
        assert len(set(seeds)) == len(seeds) == len(list(folder.glob("*.npz"))) > held
        held = len(seeds)
    assert len(replay(folder, verify=True)) == held
