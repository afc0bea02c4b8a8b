"""Reading a long CSV, beside numpy.loadtxt: python -m benchmarks.tables."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import publish, table

BLOCK = 100_000
ROWS = (1_000_000, 3_000_000, 10_000_000)
REPEATS = 3
TIMED = """
import sys, time, numpy, GAIL.formats.loading
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
started = time.perf_counter()
{}
print(time.perf_counter() - started, peak() / 1024)
"""
READERS = ("GAIL.load_demos(sys.argv[1])", "numpy.loadtxt(sys.argv[1], delimiter=',', skiprows=1)")


def write(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    states = rng.normal(size=(BLOCK, 4)).astype(np.float32).astype(str)
    lines = [f"{','.join(x)},{i % 2},1.0,{int(i % 500 == 499)}\n" for i, x in enumerate(states)]
    path.write_text(
        "state_0,state_1,state_2,state_3,action,reward,done\n" + "".join(lines) * (rows // BLOCK)
    )


def timed(reader: str, path: Path) -> list[float]:
    said = subprocess.check_output([sys.executable, "-c", TIMED.format(reader), path], text=True)
    return list(map(float, said.split()))


def main() -> None:
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for rows in ROWS:
            write(path := Path(folder, "play.csv"), rows)
            tries = [[timed(reader, path) for reader in READERS] for _ in range(REPEATS)]
            (ours, memory), (theirs, _) = np.median(tries, axis=0)
            figures = f"{ours:.2f} s", f"{theirs:.2f} s", f"**{ours / theirs:.2f}x**"
            results.append(
                [
                    f"{rows:,}",
                    f"{path.stat().st_size / 2**20:,.0f} MB",
                    *figures,
                    f"{memory:,.0f} MB",
                ]
            )
    header = ["rows", "file", "`load_demos`", "`numpy.loadtxt`", "ratio", "peak memory"]
    publish("tables", table(header, results))


if __name__ == "__main__":
    main()
