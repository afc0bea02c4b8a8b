"""What the benchmarks share: results that survive an interruption, and the docs."""

import json
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from GAIL.files import replace_file

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "benchmarks" / "work"
DOCS = ROOT / "docs"
GAIL = [sys.executable, "-m", "GAIL"]


def remembered(path: Path, measure: Callable[[], Any]) -> Any:
    """Return the result stored at `path`, measuring it first if it is not there."""
    if not path.exists():
        replace_file(path, json.dumps(measure()))
    return json.loads(path.read_text())


def table(header: list[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def publish(name: str, text: str, page_name: str = "benchmarks.md") -> None:
    """Print a table, and put it between its markers in the docs."""
    print(text, end="\n\n")
    page = DOCS / page_name
    block = f"<!-- {name} -->\n{text}\n<!-- end -->"
    pattern = f"<!-- {name} -->.*?<!-- end -->"
    replace_file(page, re.sub(pattern, lambda _: block, page.read_text(), flags=re.DOTALL))
