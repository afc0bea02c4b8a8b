import dataclasses
import multiprocessing
import os
import signal
import sys
from contextlib import closing
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import psutil
import pytest

from GAIL import GailError, load_policy, record, train
from GAIL.envs.finding import find_env
from GAIL.rollouts.evaluating import play_episodes
from GAIL.rollouts.pool import MAX_STALENESS
from GAIL.rollouts.worker import EvaluationRequest
from GAIL.runs.folder import RunFolder
from GAIL.spaces.agents import Share
from tests.policy.test_policy import random_policy
from tests.toys import Cue, Faulty, noisy_cartpole, pool_of, wait_for


def test_rows_do_not_depend_on_the_number_of_workers():
    source, before = find_env("GAIL/Aim-v0"), set(psutil.Process().children())
    policy, results = random_policy(source.open().spaces, hidden=64), []
    for workers in (0, 2, 3):
        with pool_of("GAIL/Aim-v0", 7, workers) as pool:
            results.append([pool.collect(policy, n, 5)[0].columns() for n in (1400, 70, 30)])
    assert [len(rows["dones"]) for rows in results[0]] == [1400, 70, 30]
    assert (results[0][0]["policy_versions"] == 5).all()
    np.testing.assert_equal(results[1], results[0])
    np.testing.assert_equal(results[2], results[0])
    assert set(psutil.Process().children()) <= before


def test_an_evaluation_does_not_depend_on_the_workers_as_its_copies_finish():
    policy = random_policy(find_env("LunarLander-v3").open().spaces, hidden=64)
    request = EvaluationRequest(dataclasses.replace(policy, sampled=True), 0, 8, 24, 1200, 300)
    results = []
    for workers in (0, 3):
        with pool_of("LunarLander-v3", 8, workers) as pool:
            results.append([episode.rewards for episode in pool.evaluate([request])[0]])
    assert len(set(map(len, results[0]))) > 4
    np.testing.assert_equal(*results)


def test_an_evaluation_takes_no_steps_beyond_its_episodes():
    taken = []

    def make():
        counted = gymnasium.make("CartPole-v1")
        return gymnasium.wrappers.TransformReward(counted, lambda x: taken.append(x) or x)

    share = Share(0, 8, 8)
    with closing(find_env(make).open(8, share=share)) as env:
        taken.clear()
        played = play_episodes(env, EvaluationRequest(None, 0, 8, 48, 600, 500, share=share))
    assert len(taken) == sum(episode.length for episode in played) >= 600


def test_closures_reach_workers_which_load_no_tensorflow():
    def make():
        assert "tensorflow" not in sys.modules
        noisy_cartpole()
        return Cue()

    with pool_of(make, 1, 1) as pool:
        policy = random_policy(find_env(Cue).open().spaces)
        assert len(pool.evaluate([EvaluationRequest(policy, 0, 3, 3, 0, 5)])[0]) == 3


def test_a_worker_that_dies_is_reported_and_replaced(cartpole_run, caplog):
    with pool_of(partial(Faulty, "die once", 5), 2, 2) as pool:
        assert len(pool.collect(load_policy(cartpole_run).data, 40, 0)[0]) == 40
    assert "was lost. Its process ended with code 9" in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"), [("die", "3 times in a row"), ("raise", "no such door.*toys.py")]
)
def test_an_env_that_keeps_failing_stops_the_run(cartpole_run, fault, cause):
    with pytest.raises(GailError, match=cause), pool_of(partial(Faulty, fault, 5), 1, 1) as pool:
        pool.collect(load_policy(cartpole_run).data, 40, 0)


def test_no_worker_outlives_a_killed_run_even_if_its_env_hangs(launch, cartpole_demos):
    env = ["--env", "tests.toys:Faulty", "--env-kwargs", "fault=hang", "at=400"]
    short = ["--steps", 9999, "--envs", 2, "--clone-steps", 0, "--eval-every", 0]
    process = launch("train", *env, "--demos", cartpole_demos, "--workers", 2, *short)
    wait_for(lambda: len(list(Path().glob("hanging-*"))) == 2)
    workers = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGKILL)
    assert len(workers) == 2
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers), 30)


class SlowOnce(gymnasium.Wrapper):
    """The first copy to take a step after the file `slow` appears waits until that is gone."""

    def __init__(self):
        super().__init__(Cue())

    def step(self, action):
        try:
            os.rename("slow", "waiting")
        except FileNotFoundError:
            return super().step(action)
        wait_for(lambda: not Path("waiting").exists())
        return super().step(action)


def test_a_slow_worker_stalls_no_round_and_its_stale_rows_are_dropped():
    policy = random_policy(find_env(Cue).open().spaces)
    with pool_of(SlowOnce, 4, 2, patient=False) as pool:
        rounds = [pool.collect(policy, 40, 0).rows.columns()]
        Path("slow").touch()
        rounds += [pool.collect(policy, 40, version).rows.columns() for version in range(1, 6)]
        assert len(pool.evaluate([EvaluationRequest(policy, 0, 3, 3, 0, 8)])[0]) == 3
        Path("waiting").unlink()
        while len(set(rounds[-1]["agents"])) < 3 and len(rounds) < 999:
            rounds.append(pool.collect(policy, 400, len(rounds)).rows.columns())
    assert [len(set(rows["agents"])) for rows in rounds[:6]] == [4, 2, 2, 2, 2, 2]
    assert {len(rows["dones"]) for rows in rounds[:6]} == {40}
    assert len(rounds) < 999
    assert all(v - rows["policy_versions"].min() <= MAX_STALENESS for v, rows in enumerate(rounds))


def test_workers_collect_ahead_with_the_policy_before():
    policy = random_policy(find_env(Cue).open().spaces)
    with pool_of(Cue, 4, 2, patient=False) as pool:
        plays = [
            pool.collect(policy, 40, version, ahead) for version, ahead in enumerate((40, 40, 0))
        ]
    assert [set(play.rows.columns()["policy_versions"]) for play in plays] == [{0}, {0}, {1}]


def test_a_policys_own_lag_counts_towards_the_age_of_its_rows():
    policy = random_policy(find_env(Cue).open().spaces)
    with pool_of(Cue, 4, 2, patient=False) as pool:
        pool.collect(policy, 40, 0, ahead=40, behind=MAX_STALENESS)
        assert set(pool.collect(policy, 40, 1).rows.columns()["policy_versions"]) == {1}


def test_the_native_vector_gives_the_rows_of_single_copies(cartpole_run):
    policy, results = random_policy(load_policy(cartpole_run).spaces), []
    for native in (False, True):
        with pool_of("CartPole-v1", 4, 0, native=native) as pool:
            results.append(pool.collect(policy, 400, 0).rows)
    np.testing.assert_allclose(results[0].states, results[1].states, atol=1e-6)
    np.testing.assert_equal(*(rows.endings()["seeds"] for rows in results))


def test_a_worker_knows_the_scripts_registrations_and_lets_an_env_fork(monkeypatch):
    monkeypatch.setitem(
        gymnasium.registry, "Mine-v0", gymnasium.envs.registration.EnvSpec("Mine-v0", Cue)
    )

    def make():
        if "tensorflow" not in sys.modules:  # In the worker.
            simulator = multiprocessing.get_context("fork").Process(target=int)
            simulator.start()
            simulator.join(20)
            assert simulator.exitcode == 0
        return gymnasium.make("Mine-v0")

    demos = record(Cue, "random", episodes=1)
    run = train(env=make, demos=demos, envs=3, workers=1, steps=9, eval_every=0, quiet=True)
    assert RunFolder(run.path).read_config().round_steps % 3 == 0
