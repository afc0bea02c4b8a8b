"""A real Ray cluster of two nodes on loopback, for the scaling benchmark and the tests."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from GAIL.rollouts.ray_cluster import private_environment

# The `ray` command joins a second node only in a mode where it swaps 127.0.0.1 for an outward
# address. This is that command, in that mode, without the swap.
_RAY = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.get_node_ip_address = lambda address=None: "127.0.0.1"
main()
"""


@dataclass
class Cluster:
    address: str
    variables: dict[str, str]
    """What a program needs in its environment to connect."""
    nodes: list[psutil.Popen]
    """The head, and then the other."""

    def kill(self, node: int) -> None:
        """End a node as a power cut would."""
        with suppress(psutil.Error):
            for process in [self.nodes[node], *self.nodes[node].children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
        self.nodes[node].wait()


@contextmanager
def two_nodes(cpus: int = 1) -> Iterator[Cluster]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        variables = dict(os.environ) | private_environment(Path(home))
        token = {"RAY_AUTH_TOKEN": variables["RAY_AUTH_TOKEN"]}
        cluster = Cluster(f"127.0.0.1:{port}", dict(os.environ) | token, [])
        variables.pop("PYTHONPATH", None)  # Another machine would not have the user's code.
        common = [
            sys.executable,
            "-c",
            _RAY,
            "start",
            "--block",
            "--disable-usage-stats",
        ]
        common += ["--node-ip-address=127.0.0.1", f"--num-cpus={cpus}"]
        common += ["--min-worker-port=0", "--max-worker-port=0", "--object-store-memory=200000000"]
        head = ["--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={home}/ray"]
        try:
            for flags in (head, [f"--address={cluster.address}"]):
                log = Path(home, f"node-{len(cluster.nodes)}.log")
                with log.open("wb") as output:
                    streams = {"stdout": output, "stderr": subprocess.STDOUT}
                    cluster.nodes.append(
                        psutil.Popen(common + flags, env=variables, cwd=home, **streams)
                    )
                while "Ray runtime started" not in log.read_text():
                    if cluster.nodes[-1].poll() is not None:
                        raise RuntimeError(log.read_text())
                    time.sleep(0.2)
            yield cluster
        finally:
            for node in reversed(range(len(cluster.nodes))):
                cluster.kill(node)
