"""Files that make up one recording, as `run1_states.csv` and `run1_actions.csv` do."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from GAIL.formats.fields import Fields, Values
from GAIL.formats.interface import Candidate
from GAIL.formats.roles import MARKS, NAMES, role_of, words_of

_PAIRED = ("state", "action", "reward", *MARKS, "next_state", "length", "return")
_ALSO = ("episode_id", "episode_ids", "episode_index")
"""`episode` alone is more often a part of every file's name."""


@lru_cache(2**16)
def role_in_name(name: str) -> tuple[str, tuple[str, ...]] | None:
    """Return what a file's name says that it holds, and the rest of the name."""
    stem = Path(name.removesuffix(".gz")).stem
    words = words_of(stem)
    for count in (2, 1):
        for i in range(len(words) - count + 1):
            known = "_".join(words[i : i + count]).lower()
            if known in _ALSO and i + count == len(words):
                return "episode", (name.removeprefix(stem), *words[:i])
            if (role := role_of(known)) and role[0] in _PAIRED and known in NAMES[role[0]].split():
                return role[0], (name.removeprefix(stem), *words[:i], *words[i + count :])
    return None


def group_of(file: Candidate) -> list[Candidate]:
    """Return the file and its companions, states first. A folder is listed only once."""
    if not (found := role_in_name(file.path.name)):
        return [file]
    folders = file.cache.setdefault("companions", {})
    if file.path.parent not in folders:
        groups: dict[tuple[str, ...], list[tuple[str, Path]]] = defaultdict(list)
        folders[file.path.parent] = groups
        for other in sorted(file.path.parent.iterdir()):
            if (theirs := role_in_name(other.name)) and other.is_file():
                groups[theirs[1]].append((theirs[0], other))
    group = sorted(
        folders[file.path.parent][found[1]], key=lambda x: (*_PAIRED, "episode").index(x[0])
    )
    if group[0][0] != "state":  # Then `run_1_done.csv` is a whole recording, named for its outcome.
        return [file]
    return [file if path == file.path else file.at(path) for _, path in group]


def merged(parts: Sequence[Fields], labels: Sequence[str]) -> Fields:
    """Take several files as one. A name that an earlier one has gets its file's label in front."""
    if len(parts) == 1:
        return parts[0]
    homes: dict[str, tuple[Fields, str]] = {}
    known = {}
    for part, label in zip(parts, labels, strict=True):
        for own in part.shown:
            name = own if own not in homes else f"{label}:{own}"
            homes[name] = part, own
            if own in part.known or name != own:
                known[name] = part.known.get(own, role_of(own))

    def read(wanted: dict[str, str]) -> dict[str, Values]:
        values: dict[str, Values] = {}
        for part in parts:
            here = {homes[name][1]: name for name in wanted if homes[name][0] is part}
            found = part.read({own: wanted[name] for own, name in here.items()})
            values |= {here[own]: x for own, x in found.items()}
        return values

    shown = {name: part.shown[own] for name, (part, own) in homes.items()}
    source = " with ".join(part.source for part in parts)
    return Fields(source, shown, read, known, parts[0].is_table)
