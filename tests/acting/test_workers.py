import signal
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

from GAIL import GailError, load_policy
from GAIL.acting.pool import WorkerPool
from GAIL.envs.source import find_env
from tests.acting.test_policy import random_policy
from tests.toys import Cue, Faulty, noisy_cartpole, wait_for


def test_rows_do_not_depend_on_the_number_of_workers():
    source = find_env("GAIL/Aim-v0")
    policy, results = random_policy(source.open().spaces, hidden=64), []
    for workers in (0, 2, 3):
        with WorkerPool(source, 7, workers, (1,)) as pool:
            results.append([pool.collect(policy, n, 5)[0].columns() for n in (1400, 70, 30)])
    assert [len(rows["dones"]) for rows in results[0]] == [1400, 70, 30]
    assert (results[0][0]["policy_versions"] == 5).all()
    np.testing.assert_equal(results[1], results[0])
    np.testing.assert_equal(results[2], results[0])
    assert not psutil.Process().children()


def test_closures_reach_workers_which_load_no_tensorflow():
    def make():
        import sys

        assert "tensorflow" not in sys.modules
        noisy_cartpole()
        return Cue()

    with WorkerPool(find_env(make), 1, 1, (0,)) as pool:
        assert len(pool.evaluate(random_policy(find_env(Cue).open().spaces), 3, 5)) == 3


def test_a_worker_that_dies_is_reported_and_replaced(cartpole_run, caplog):
    with WorkerPool(find_env(partial(Faulty, "die once", 5)), 2, 2, (0,)) as pool:
        assert len(pool.collect(load_policy(cartpole_run).data, 40, 0)[0]) == 40
    assert "died: its process ended with code 9" in caplog.text


@pytest.mark.parametrize(
    ("fault", "cause"), [("die", "3 times in a row"), ("raise", "no such door.*toys.py")]
)
def test_an_env_that_keeps_failing_stops_the_run(cartpole_run, fault, cause):
    pool = WorkerPool(find_env(partial(Faulty, fault, 5)), 1, 1, (0,))
    with pytest.raises(GailError, match=cause), pool:
        pool.collect(load_policy(cartpole_run).data, 40, 0)


def test_no_worker_outlives_a_killed_run_even_if_its_env_hangs(launch, cartpole_demos):
    env = ["--env", "tests.toys:Faulty", "--env-kwargs", "fault=hang", "at=3"]
    process = launch("train", *env, "--demos", cartpole_demos, "--workers", 2)
    wait_for(lambda: len(list(Path().glob("hanging-*"))) == 2)
    workers = psutil.Process(process.pid).children()
    process.send_signal(signal.SIGKILL)
    assert len(workers) == 2
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers), 30)
