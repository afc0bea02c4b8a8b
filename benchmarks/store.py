"""GAILMem at a million rows, and how soon the commands answer: python -m benchmarks.store."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.common import GAIL, ROOT, publish, table
from GAIL import GAILMem
from GAIL.data.record import End
from GAIL.data.replay_buffer import ReplayBuffer
from GAIL.formats.assembly import from_steps

ROWS = 1_000_000
WIDTH = 93
_PEAK = """
import sys, tracemalloc
from GAIL import GAILMem
tracemalloc.start()
GAILMem().loadMemFile(sys.argv[1])
print(tracemalloc.get_traced_memory()[1])
"""


def median_seconds(function: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def prioritised_seconds(rng: np.random.Generator) -> float:
    """Time drawing 256 rows by priority from a full buffer, and setting their priorities."""
    buffer = ReplayBuffer(ROWS)
    for _ in range(ROWS // 10_000):
        states = rng.random((10_000, WIDTH), np.float32)
        actions = np.zeros((10_000, 4), np.float32)
        pack = from_steps("", {"states": states}, actions, dones=np.arange(10_000) % 1000 == 999)
        pack = pack.with_rows({"agents": np.zeros(10_000, int)})
        pack.endings()["ends"][:] = End.TIMEOUT
        buffer.add(GAILMem.of(pack))

    def batch() -> None:
        slots = buffer.draw_by_priority(256, rng).slots
        buffer.rows(slots)
        buffer.set_priorities(slots, rng.random(256))

    return median_seconds(batch, 999)


def main() -> None:
    rng = np.random.default_rng(0)
    memory = GAILMem(seed=0)
    columns = {
        name: rng.random((ROWS, width), np.float32)
        for name, width in (("states", WIDTH), ("actorProbs", 4), ("actions", 4), ("rewards", 1))
    } | {"dones": np.arange(ROWS) % 1000 == 999}
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder, "five.npz"), **columns)  # type: ignore[arg-type]
        memory.loadMemFile(folder)
        pack = memory.saveMemtoFile(folder)
        plain = median_seconds(lambda: dict(np.load(pack)), 7)
        ours = median_seconds(lambda: memory.loadMemFile(pack), 7)
        peak = int(subprocess.check_output([sys.executable, "-c", _PEAK, pack]))
    raw = sum(column.nbytes for column in columns.values())

    def answer(*arguments: str) -> str:
        seconds = median_seconds(lambda: subprocess.check_output([*GAIL, *arguments], cwd=ROOT), 7)
        return f"{seconds:.2f} s"

    rows = [
        [
            "`getRandomSample(256)`",
            f"{median_seconds(lambda: memory.getRandomSample(256), 999) * 1e3:.2f} ms",
        ],
        ["`loadMemFile`, against `numpy.load`", f"{ours / plain:.2f}x ({ours:.2f} s)"],
        ["peak memory while loading, against the raw size", f"{peak / raw:.2f}x"],
        [
            "a prioritised replay batch of 256, with its update",
            f"{prioritised_seconds(rng) * 1e3:.2f} ms",
        ],
        ["`gail --help`", answer("--help")],
        ["`gail train --help`", answer("train", "--help")],
        [
            "`gail inspect expert_data/LunarLander-v3`",
            answer("inspect", "expert_data/LunarLander-v3"),
        ],
    ]
    publish("store", table(["measure", "result"], rows))


if __name__ == "__main__":
    main()
