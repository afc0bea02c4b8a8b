"""The example game in the real engine: python -m benchmarks.godot."""

import contextlib
import json
import runpy
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.collecting import collection_rate
from benchmarks.common import ROOT, publish, table
from GAIL import Collector, evaluate, export, record, train
from tests.policy.test_godot import in_godot

GAME = ROOT / "examples" / "godot"
ENV = f"godot:{GAME}"
AGENTS = 16
STEPS = 128 * AGENTS
REPEATS = 60
EPISODES = 200


class BareClient:
    """It speaks the protocol, sends ready-made actions, and keeps nothing."""

    def __init__(self, link: socket.socket) -> None:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._link = link
        self._reader = link.makefile("rb")
        self.ask({"type": "reset"})

    def ask(self, message: dict[str, Any]) -> Any:
        data = json.dumps(message).encode()
        self._link.sendall(len(data).to_bytes(4, "little") + data)
        return json.loads(self._reader.read(int.from_bytes(self._reader.read(4), "little")))

    def rate(self) -> float:
        actions = [{"move": [0.123456, -0.654321], "grab": 1}] * AGENTS
        started = time.perf_counter()
        for _ in range(STEPS // AGENTS):
            self.ask({"type": "action", "action": actions})
        return STEPS / (time.perf_counter() - started)


@contextlib.contextmanager
def bare_client() -> Iterator[BareClient]:
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = ["godot3-server", "--path", GAME, f"--port={server.getsockname()[1]}"]
        command += ["--fixed-fps", "60", "--disable-render-loop"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as game:
            try:
                yield BareClient(server.accept()[0])
            finally:
                game.kill()


def main() -> None:
    player = runpy.run_path(str(GAME / "player.py"))["play"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run = train(env=ENV, demos=record(ENV, player, episodes=10), quiet=True)
        file = export(run, "model.onnx", godot=True)

        def plugin(observation: Any) -> dict[str, Any]:
            grab, *move = in_godot(file, observation, [("discrete", 2), ("continuous", 2)])
            return {"grab": grab, "move": move}

        players = "random", player, run, plugin
        zero, one, *ours = (evaluate(x, ENV, episodes=EPISODES).mean_return for x in players)
        with Collector(ENV) as collector, bare_client() as bare:
            pairs = [
                (bare.rate(), collection_rate(collector, run.policy, STEPS)) for _ in range(REPEATS)
            ]
    most, rate = (statistics.median(rates) for rates in zip(*pairs, strict=True))
    scores = [f"**{(x - zero) / (one - zero):.2f}**" for x in ours]
    rows = [
        ["training", f"{run.summary['steps']:,} steps, {run.summary['seconds']:.0f} s"],
        ["the policy's score", scores[0]],
        ["its export's, called as the plugin calls it", scores[1]],
        ["steps collected a second", f"{rate:,.0f}: **{rate / most:.0%}** of a bare client's"],
    ]
    publish("godot", table(["measure", "result"], rows))


if __name__ == "__main__":
    main()
