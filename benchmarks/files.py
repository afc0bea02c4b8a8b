"""The cost of folders of many files: python -m benchmarks.files."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import publish, table
from GAIL import GAILMem, load_demos, record

COUNTS = 300, 3000
Work = Callable[[], object]


def pairs(folder: Path, count: int) -> Work:
    for i in range(count):
        (folder / f"states_{i}.csv").write_text("0.5,1.5\n2.5,3.5\n")
        (folder / f"actions_{i}.csv").write_text("0\n1\n")
    return lambda: load_demos(folder)


def naming(folder: Path, count: int) -> Work:
    memory = GAILMem()
    memory.saveMems([0.0], None, 0, 0.0, True)
    return lambda: [memory.saveMemtoFile(folder) for _ in range(count)]


def recording(folder: Path, count: int) -> Work:
    return lambda: record("CartPole-v1", "random", episodes=count, out=folder)


def adding(folder: Path, count: int) -> Work:
    record("CartPole-v1", "random", episodes=count, out=folder)
    return lambda: record("CartPole-v1", "random", episodes=1, out=folder)


def seconds(prepare: Callable[[Path, int], Work], count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        work = prepare(Path(folder), count)
        started = time.perf_counter()
        work()
        return time.perf_counter() - started


def main() -> None:
    rows = []
    for title, prepare in {
        "reading pairs of states and actions": pairs,
        "saving packs of one size": naming,
        "recording": recording,
        "recording one more episode into such a folder": adding,
    }.items():
        seconds(prepare, 5)
        few, many = (seconds(prepare, count) for count in COUNTS)
        rows.append([title, f"{few:.2f} s", f"{many:.2f} s", f"**{many / few:.1f}x**"])
    publish("files", table(["work", *(f"{count:,} files" for count in COUNTS), "ratio"], rows))


if __name__ == "__main__":
    main()
