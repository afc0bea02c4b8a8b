import ipaddress
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from benchmarks.cluster import two_nodes
from GAIL import evaluate
from GAIL.runs.metrics import read_metrics
from tests.envs.unity import player
from tests.envs.unity.builds import build, players_running
from tests.toys import wait_for

OWN_ENV = """
import gymnasium
from neighbour import ID

def make():
    return gymnasium.make(ID)
"""


def addresses(processes):
    found = set()
    for process in processes:
        if process.is_running():
            found |= {
                end.ip for c in process.net_connections() for end in (c.laddr, c.raddr) if end
            }
    return {ipaddress.ip_address(ip.removeprefix("::ffff:")) for ip in found}


def test_a_users_module_reaches_two_nodes_and_a_run_outlives_one(launch, cartpole_demos):
    Path("game").mkdir()
    Path("game/mine.py").write_text(OWN_ENV)
    Path("game/neighbour.py").write_text('ID = "CartPole-v1"')
    metrics = Path("run/metrics.csv")
    with two_nodes(cpus=2) as cluster:
        flags = ["--demos", cartpole_demos, "--ray-address", cluster.address, "--workers", 2]
        flags += ["--steps", 50_000, "--clone-steps", 2048, "--asynchronous"]
        flags += ["--eval-episodes", 1, "--out", "run"]
        process = launch("train", "--env", "game/mine.py:make", *flags, env=cluster.variables)
        wait_for(lambda: process.poll() is not None or len(read_metrics(metrics)) > 5)
        assert process.poll() is None, process.communicate()[1]
        family = [p for node in cluster.nodes for p in node.children(recursive=True)]
        assert all(ip.is_loopback for ip in addresses([*family, psutil.Process(process.pid)]))
        for node in cluster.nodes:
            assert any("_RayHost" in p.cmdline()[0] for p in node.children(recursive=True))
        shutil.rmtree("game")  # The replacement must make do with what it is sent.
        cluster.kill(1)
        error = process.communicate(timeout=300)[1]
    assert process.returncode == 0, error
    rows = read_metrics(metrics)
    assert [row["steps"] for row in rows] == [*range(2048, 50_000, 2048), 50_000]
    assert 1 <= max(row["policy_lag"] for row in rows) <= 2
    assert evaluate("run", "CartPole-v1", episodes=5).mean_return >= 200


def test_a_private_ray_trains_unity_under_dac_and_leaves_nothing_running(launch):
    player.main(["--demo", "expert.demo"])
    flags = ["--algo", "dac", "--steps", 600, "--updates-per-step", 0.1, "--eval-every", 600]
    flags += ["--clone-steps", 0]
    flags += ["--ray-address", "local", "--workers", 2, "--demos", "expert.demo", "--out", "run"]
    process = launch("train", "--env", build("--agents", 2), *flags)
    wait_for(lambda: process.poll() is not None or read_metrics(Path("run/metrics.csv")))
    assert process.poll() is None, process.communicate()
    family = psutil.Process(process.pid).children(recursive=True)
    assert all(ip.is_loopback for ip in addresses(family))
    assert process.wait(200) == 0, process.stderr.read()
    assert "eval_return" in read_metrics(Path("run/metrics.csv"))[-1]
    wait_for(lambda: not any(p.is_running() and p.status() != "zombie" for p in family), 30)
    assert not players_running()


def test_an_unreachable_cluster_is_refused_before_anything_is_written(gail):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # It is held, or another test's server could take the port.
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "127.0.0.1"):
            code, _, error = gail("train", "--ray-address", address, "--out", "run")
            assert "Cannot reach a Ray cluster" in error
            assert code == 1
    assert not Path("run").exists()


SLOW_AGENT = """
import os, sys, time
if "dashboard/agent.py" in " ".join(sys.orig_argv) and not os.path.exists(FLAG):
    open(FLAG, "w").close()
    time.sleep(25)
"""


def test_a_private_ray_that_is_too_slow_to_start_is_started_again(launch, cartpole_demos):
    Path("slow").mkdir()
    flag = Path("was-slow").resolve()
    Path("slow/sitecustomize.py").write_text(f"FLAG = {str(flag)!r}{SLOW_AGENT}")
    variables = os.environ | {"PYTHONPATH": f"{Path('slow').resolve()}:{os.environ['PYTHONPATH']}"}
    flags = ["--demos", cartpole_demos, "--steps", 512, "--workers", 1, "--eval-every", 0]
    flags += ["--clone-steps", 0]
    process = launch("train", *flags, "--ray-address", "local", env=variables)
    error = process.communicate()[1]
    assert (process.returncode, "Trying again" in error) == (0, True), error


FORKS = """
import subprocess
from concurrent.futures import ThreadPoolExecutor
from GAIL import mlagents_compat

mlagents_compat.module("environment")
import grpc

server = grpc.server(ThreadPoolExecutor(1))
server.add_insecure_port("127.0.0.1:0")
server.start()
for _ in range(150):
    subprocess.run(["true"], preexec_fn=dict, check=True)  # As Ray starts its processes.
"""


def test_processes_start_while_a_unity_connection_is_open():
    clean = {k: v for k, v in os.environ.items() if k != "GRPC_ENABLE_FORK_SUPPORT"}
    done = subprocess.run([sys.executable, "-c", FORKS], env=clean, capture_output=True, text=True)
    assert (done.returncode, "fork" in done.stderr) == (0, False), done.stderr
