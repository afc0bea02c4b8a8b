"""Text tables: one with a header, or a file of states beside a file of actions."""

import codecs
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from GAIL.arrays import Columns
from GAIL.data.formats.found import Candidate, Found
from GAIL.data.formats.named_arrays import read_named_arrays, role_of
from GAIL.data.formats.text_cells import Line, is_number, read_lines, read_numbers
from GAIL.data.memory import GAILMem
from GAIL.errors import InputError
from GAIL.terminal import logger

log = logger(__name__)

_WIDE = ("states", "actions", "next_states")
_PAIRED = ("states", "actions", "rewards", "dones")
_BOOKKEEPING = re.compile(r"|unnamed.*|index|id|row|t|time.*|step|frame|notes?|comments?")
_COMMENT = re.compile(r"#(?!N/A|#|[A-Z/0]+[!?]$)")
"""Spreadsheets' errors, such as #DIV/0!, are no comments."""


def find(file: Candidate) -> Found | None:
    suffix = file.path.suffix.lower()
    # In a folder, other text is taken for notes, and left alone.
    if not (_is_text(file.head) and (file.expected or suffix in (".csv", ".tsv", ".txt", ".dat"))):
        return None
    if suffix == ".txt" and not (file.expected or looks_like_table(file.path)):
        return None
    group = file.cache.setdefault("companions", Companions()).of(file.path)
    return Found(group[0], lambda: ("text", read_text(group)))


def read_text(paths: list[Path]) -> GAILMem:
    """Read a table, or the files that make one up, states first."""
    arrays: Columns = {}
    comma = False
    names: dict[str, list[str]] = {}
    for path in paths:
        columns, comma, titles = _read_table(path, comma)
        arrays |= columns
        names |= titles
    if "states" not in arrays:
        raise InputError(
            f"{paths[0]} has no states. Add columns named state_0 or state_speed, or put a "
            f"file of states beside it, such as states{paths[0].suffix}."
        )
    memory = read_named_arrays(" with ".join(map(str, paths)), arrays)
    memory.record.state_names = names.get("states")
    memory.record.action_names = names.get("actions")
    return memory


class Companions:
    """Finds the files whose names differ only in states, actions and so on, in one listing."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[tuple[str, ...], dict[str, Path]]] = {}

    def of(self, path: Path) -> list[Path]:
        if not (found := _role_in_name(path)):
            return [path]
        if path.parent not in self._folders:
            groups = self._folders[path.parent] = defaultdict(dict)
            for other in sorted(path.parent.iterdir()):
                if (theirs := _role_in_name(other)) and other.is_file():
                    groups[other.suffix, *theirs[1]][theirs[0]] = other
        group = self._folders[path.parent][path.suffix, *found[1]] | {found[0]: path}
        return [group[role] for role in _PAIRED if role in group]


def looks_like_table(path: Path) -> bool:
    """Tell a table from notes: most of its lines are numbers."""
    lines = read_lines(path)
    return 2 * sum(map(_is_data, lines)) > len(lines)


def _role_in_name(path: Path) -> tuple[str, list[str]] | None:
    """Return what a file's name says that it holds, and the rest of the name."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", path.stem)
    for i, word in enumerate(words):
        if (role := role_of(word)) in _PAIRED:
            return str(role), words[:i] + words[i + 1 :]
    return None


def _read_table(path: Path, decimal_comma: bool) -> tuple[Columns, bool, dict[str, list[str]]]:
    """Return the arrays, whether commas were decimal marks, and any names of their columns."""
    lines = read_lines(path, decimal_comma)
    header = _find_header(lines)
    titles = header.cells if header else []
    rows = [
        line
        for line in lines
        if line.number > (header.number if header else 0)
        and line.cells != titles
        and not _COMMENT.match(line.cells[0])
    ]
    while rows and not _is_data(rows[0]):  # Titles, or a line of units.
        if len(rows[0].cells) == len(titles) and any(map(is_number, rows[0].cells)):
            break  # A row with a bad cell.
        rows.pop(0)
    while (
        rows
        and not any(map(is_number, rows[-1].cells))
        and len(rows[-1].cells) == 1 < len(rows[0].cells)
    ):
        rows.pop()  # A note below the table.
    if not rows:
        raise InputError(f"{path} has no rows of numbers. Give a table with one row a step.")
    width = len(titles) or Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if long := next((row for row in rows if len(row.cells) > width), None):
        raise InputError(
            f"{path}, line {long.number} has {len(long.cells)} cells, where the table has {width} "
            "columns. If the numbers have decimal commas, save it with semicolons between cells."
        )
    roles = _roles(path, titles) if header else _roles_by_name(path, width)
    numbered = {
        i: repr(titles[i]) if header else f"column {i + 1}" for at in roles.values() for i in at
    }
    labels = roles.pop("episode", [])
    numbered = {i: name for i, name in numbered.items() if i not in labels}
    values, comma = read_numbers(path, rows, numbered)
    order = list(numbered)
    arrays = {role: values[:, [order.index(i) for i in at]] for role, at in roles.items()}
    for i in labels:  # Any label will do, and a blank one continues the episode above.
        cells = np.array([row.cells[i] if i < len(row.cells) else "" for row in rows])
        filled = np.maximum.accumulate(np.where(cells != "", np.arange(len(cells)), 0))
        arrays["episode"] = np.unique(cells[filled], return_inverse=True)[1]
    names = {
        role: [known[1] for i in at if titles and (known := _column_role(titles[i]))]
        for role, at in roles.items()
    }
    return arrays, comma, {k: v for k, v in names.items() if not all(map(str.isdigit, v))}


def _is_data(line: Line) -> bool:
    filled = [cell for cell in line.cells if cell]
    return 2 * sum(map(is_number, filled)) >= len(filled) and not (
        len(filled) == 2 and not is_number(filled[0])  # As in "Episodes: 3".
    )


def _find_header(lines: list[Line]) -> Line | None:
    """Return the line that names most columns, among those above the table's last stretch."""

    def named(line: Line) -> int:
        return 0 if _is_data(line) else sum(_column_role(cell) is not None for cell in line.cells)

    widest = max((len(line.cells) for line in lines[-20:]), default=0)
    best = max(lines[:40], key=lambda line: (named(line), len(line.cells) == widest), default=None)
    if best is None or not named(best) or (named(best) == 1 and len(best.cells) != widest):
        return None
    return best


def _column_role(title: str) -> tuple[str, str] | None:
    """Return what a column holds, and the rest of its name: "State[2]" gives states and 2."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W\d_a-zA-Z]+", title)
    if (
        [word.lower() for word in words[:1]] in (["s"], ["a"])
        and len(words) == 2
        and words[1].isdigit()
    ):
        return ("states" if words[0] in "sS" else "actions"), words[1]
    for count in (2, 1):
        role = role_of("_".join(words[:count]))
        rest = "_".join(words[count:])
        if role == "next_states" or "_".join(words[:count]).lower() == "next_state":
            return "next_states", rest
        if role and role != "returns" and (role in _WIDE or not rest or re.search(r"[(\[]", title)):
            return role, rest
    return None


def _roles(path: Path, titles: list[str]) -> dict[str, list[int]]:
    """Return each role's columns, in the order of their numbers where they have some."""
    found: dict[str, dict[str, int]] = defaultdict(dict)
    ignored = []
    for i, title in enumerate(titles):
        if not (known := _column_role(title)):
            ignored += [] if _BOOKKEEPING.fullmatch(title.lower()) else [title]
        elif (known[1] if known[0] in _WIDE else "") in found[known[0]]:
            raise InputError(f"{path} has two columns for {title!r}. Rename or delete one.")
        else:
            found[known[0]][known[1] if known[0] in _WIDE else ""] = i
    if ignored:
        log.warning(
            "%s: ignoring the columns %s, as they are not named state_... or action_...",
            path,
            ignored,
        )
    found.pop("next_states", None)
    roles = {}
    for role, columns in found.items():
        names = sorted(columns, key=int) if all(map(str.isdigit, columns)) else list(columns)
        if (
            names[0].isdigit()
            and names[-1].isdigit()
            and int(names[-1]) - int(names[0]) >= len(names)
        ):
            raise InputError(
                f"{path}: the {role} are numbered {', '.join(names)}. Add the missing ones."
            )
        roles[role] = [columns[name] for name in names]
    return roles


def _roles_by_name(path: Path, width: int) -> dict[str, list[int]]:
    if not (found := _role_in_name(path)):
        raise InputError(
            f"{path} has no header that says what its {width} columns are. Add one such as "
            "state_0,state_1,action_0,reward,done, "
            "or use two files named states.csv and actions.csv."
        )
    return {found[0]: list(range(width))}


def _is_text(head: bytes) -> bool:
    if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return True
    if not head[1::2].strip(b"\0") or not head[::2].strip(b"\0"):
        head = head.replace(b"\0", b"")
    return bool(head) and not any(byte < 9 for byte in head)
