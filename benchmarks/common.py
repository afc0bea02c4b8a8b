"""What the benchmarks share: the tasks, results that survive an interruption, and the docs."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from GAIL.files import replace_file

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "benchmarks" / "work"
DOCS = ROOT / "docs"
GAIL = [sys.executable, "-m", "GAIL"]


@dataclass(frozen=True)
class Task:
    env: str
    pack: Path
    demo_episodes: int
    subsample: int
    steps: int | None
    """None lets the run stop by itself."""
    expert: float
    random: float

    def score(self, mean_return: Any) -> Any:
        return (mean_return - self.random) / (self.expert - self.random)

    def flags(self) -> list[str]:
        return [
            *("--env", self.env, "--demos", str(self.pack)),
            *(("--steps", str(self.steps)) if self.steps else ()),
            *("--demo-episodes", str(self.demo_episodes), "--subsample", str(self.subsample)),
        ]


def load_tasks(data: Path) -> dict[str, Task]:
    """Read tasks.json, from the data folder or from its experts/ folder."""
    folder = data.resolve() / "experts" if (data / "experts").is_dir() else data.resolve()
    if not (folder / "tasks.json").is_file():
        raise SystemExit(f"{data} has no tasks.json. Give the folder of the experts' packs.")
    keys = ("demo_episodes", "subsample", "steps", "expert", "random")
    return {
        name: Task(entry["env"], folder / entry["pack"], *(entry[key] for key in keys))
        for name, entry in json.loads((folder / "tasks.json").read_text()).items()
    }


def remembered(path: Path, measure: Callable[[], Any]) -> Any:
    """Return the result stored at `path`, measuring it first if it is not there."""
    if not path.exists():
        replace_file(path, json.dumps(measure()))
    return json.loads(path.read_text())


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(name: str, text: str, write: bool = True, page_name: str = "benchmarks.md") -> None:
    """Print a table, and put it between its markers in the docs."""
    print(text, end="\n\n")
    if write:
        page = DOCS / page_name
        block = f"<!-- {name} -->\n{text}\n<!-- end -->"
        pattern = f"<!-- {name} -->.*?<!-- end -->"
        replace_file(page, re.sub(pattern, lambda _: block, page.read_text(), flags=re.DOTALL))
