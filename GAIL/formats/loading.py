"""Loads demonstrations in any known format, from files and folders."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from GAIL.config.reading import ColumnRoles, as_flags
from GAIL.data.action_kinds import checked_kinds, mixed_kinds
from GAIL.data.fitting import alike_in_keys
from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_dataset_fits
from GAIL.data.pack import natural_order
from GAIL.errors import GailError, InputError, MissingFileError, describe
from GAIL.files import PathLike, as_path, runs_in, which_run
from GAIL.formats import FORMATS, minari_dataset
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.roles import NoStatesError, read_choice
from GAIL.formats.suggesting import UnnamedError
from GAIL.spaces import Spaces
from GAIL.terminal import listed, logger

log = logger(__name__)

Demos = GAILMem | PathLike | Sequence[PathLike]

DEEPEST_FOLDER = 8
_DATA = (".npz", ".h5", ".hdf5", ".pkl", ".pickle", ".demo")
_TABLES = (".csv", ".tsv", ".dat", ".txt")
_NOTES = (".md", ".txt", ".toml", ".yaml", ".html", ".py", ".meta", ".png", ".mp4", ".gif", "")
"""In a folder, these are left out without a word. Unity puts a .meta beside each file."""


def load_demos(
    paths: PathLike | Sequence[PathLike],
    columns: ColumnRoles | None = None,
    action_offset: int | None = None,
) -> GAILMem:
    """Load files, or folders of them, into one GAILMem. Nothing is unpickled.

    Args:
        columns: which columns or arrays are what, as in {"state": ["x", "vx"], "action": "a"}.
        action_offset: 0 or 1, to overrule how a Unity .demo's actions are paired with observations.
    """
    return load_with_formats(paths, False, action_offset, columns)[0]


def load_with_formats(
    paths: Demos,
    trust_pickle: bool = False,
    action_offset: int | None = None,
    columns: ColumnRoles | None = None,
    env_spaces: Callable[[], Spaces | None] = lambda: None,
    styled: bool = False,
) -> tuple[GAILMem, list[str]]:
    """Return the episodes, and the names of the formats that they came in.

    `env_spaces` is called only to suggest what a file's unnamed columns are. If `styled`, a column
    `style` says which of the paths each row came from.
    """
    if isinstance(paths, GAILMem):
        return paths, ["GAILMem"]
    given = paths if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]
    if action_offset not in (None, 0, 1):
        raise InputError(f"The action offset is {action_offset}. Give 0 or 1.")
    if not given:
        raise InputError("No demonstrations were given. Name a file or a folder.")
    choice = read_choice(as_flags(columns))
    kinds = choice.pop("kinds", None)
    blank = Candidate(Path(), b"", True, True, trust_pickle, action_offset, {}, choice)
    searches = [_Search(blank, path) for path in map(_existing, given)]
    check_dataset_fits(
        list({x.source: None for search in searches for x in search.found if not x.lazy})
    )
    seen: set[Path] = set()
    parts = []
    styles: list[int] = []
    try:
        for number, search in enumerate(searches):
            parts += sorted(search.read(seen), key=lambda part: part[2].record.created or 0)
            styles += [number] * (len(parts) - len(styles))
    except UnnamedError as error:
        raise error.knowing(env_spaces()) from None
    formats = list(dict.fromkeys(part[1] for part in parts))
    if choice and set(formats) <= {"pack", "minari", "unity", "imitation"}:
        log.warning("--columns has no effect here, as this format says itself what is what.")
    memories = alike_in_keys([part[2] for part in parts])
    if styled:
        numbered = zip(memories, styles, strict=True)
        memories = [x.with_rows({"style": np.full((len(x), 1), n, "f4")}) for x, n in numbered]
    memory = GAILMem.join(memories, [part[0] for part in parts])
    if kinds:
        memory.record.action_kinds = checked_kinds(kinds, memory)
    elif formats == ["godot"]:
        memory.record.action_kinds = mixed_kinds(memory.actions)
    return memory, formats


def _existing(name: PathLike) -> Path:
    path = as_path(name)
    if path.exists():
        return path
    if not (stored := minari_dataset.by_id(path)):
        raise MissingFileError(f"{path} does not exist. Check the path.")
    if not stored.exists():
        raise MissingFileError(
            f"{path} does not exist, here or in {stored.parents[len(path.parts) - 1]}. Check the "
            "path. If it is the id of a Minari dataset, get that first with `minari download`."
        )
    return stored


class _Search:
    """Finds what can be read at one path that the user gave."""

    def __init__(self, blank: Candidate, path: Path) -> None:
        self._path = path
        self._skipped: list[Path] = []
        self._visited: set[Path] = set()
        self.found = list(self._sources(blank, path, 0))
        if not self.found and runs_in(path):
            raise InputError(f"{path} holds runs, and no demonstrations. {which_run(path)}")
        if not self.found:
            others = f" It has {listed(x.name for x in self._skipped)}." if self._skipped else ""
            raise InputError(
                f"{path} holds no demonstrations.{others} Record some with: gail record"
            )

    def read(self, seen: set[Path]) -> list[tuple[Path, str, GAILMem]]:
        parts = []
        refusals = []
        for source, read, _ in self.found:
            if source.resolve() in seen:  # All companions lead to the same source.
                continue
            seen.add(source.resolve())
            try:
                with _reporting_damage(source):
                    name, memory = read()
            except NoStatesError as error:
                if source.suffix.lower() in _DATA + _TABLES and source.parent == self._path:
                    raise
                refusals.append(error)
                self._skipped.append(source)
                continue
            if not len(memory):
                raise InputError(f"{source} has no rows. Delete it, or record it again.")
            parts.append((source, name, memory))
        if refusals and not parts:
            raise refusals[0]
        if self._skipped:
            names = listed((path.relative_to(self._path) for path in self._skipped), 20)
            log.warning(
                "In %s, these are not read: %s. Give one alone to see why.", self._path, names
            )
        return parts

    def _sources(self, above: Candidate, path: Path, depth: int) -> Iterator[Found]:
        with _reporting_damage(path):
            file = above.at(path)
            found = next(filter(None, (find(file) for find in FORMATS)), None)
        if found:
            yield found
        elif path.is_dir():
            yield from self._inside(file, depth)
        elif not file.expected:
            self._skipped += [] if file.suffix in _NOTES else [path]
        elif not file.head:
            raise InputError(f"{path} is empty. Delete it, or copy it again from its source.")
        else:
            raise InputError(
                f"{path} is in no format that GAIL reads, going by its first bytes. "
                "docs/datasets.md lists them."
            )

    def _inside(self, folder: Candidate, depth: int) -> Iterator[Found]:
        path = folder.path
        is_run = (path / "config.toml").exists() and (path / "checkpoints").exists()
        if is_run and folder.chosen:
            raise InputError(f"{path} is a run. Give its demos/ or rollouts/ folder instead.")
        if (path.name == "discarded" and depth) or path.resolve() in self._visited:
            return
        self._visited.add(path.resolve())
        # What lies in a folder beside our own packs was put aside, or made from them.
        if is_run or depth > DEEPEST_FOLDER or (depth and any(path.parent.glob("pack-*.npz"))):
            self._skipped.append(path)
            return
        for child in sorted(path.glob("[!.]*"), key=natural_order):
            if not child.name.startswith("~$"):  # Excel's lock on an open file.
                inner = folder._replace(chosen=False, expected=child.suffix.lower() in _DATA)
                yield from self._sources(inner, child, depth + 1)


@contextmanager
def _reporting_damage(source: Path) -> Iterator[None]:
    try:
        yield
    except GailError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {source}: {error.strerror}. Check the path.") from error
    except MemoryError as error:
        raise InputError(
            f"There is not enough memory to read {source}. Close other programs, or split it."
        ) from error
    except ImportError as error:
        raise InputError(f"Reading {source} needs a package ({error}). Install it.") from error
    except Exception as error:  # Other people's libraries fail in many ways on a damaged file.
        raise InputError(
            f"{source} is damaged, or not laid out as its format requires ({describe(error)}). "
            "Copy it again from its source, or see docs/datasets.md for the layouts."
        ) from error
