"""Loads demonstrations in any known format, from files and folders."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from GAIL.data.formats import FORMATS
from GAIL.data.formats.found import Candidate, Found
from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_dataset_fits, check_size
from GAIL.data.pack import natural_order
from GAIL.errors import GailError, InputError, MissingFileError, describe
from GAIL.files import PathLike, as_path

Demos = GAILMem | PathLike | Sequence[PathLike]

_DATA = (".npz", ".h5", ".hdf5", ".pkl", ".pickle", ".demo")


def load_demos(paths: PathLike | Sequence[PathLike], action_offset: int | None = None) -> GAILMem:
    """Load files, or folders of them, into one GAILMem. Nothing is unpickled.

    `action_offset`, 0 or 1, overrides how a Unity .demo's actions are paired with observations.
    """
    return load_with_formats(paths, action_offset=action_offset)[0]


def load_with_formats(
    paths: PathLike | Sequence[PathLike],
    trust_pickle: bool = False,
    action_offset: int | None = None,
) -> tuple[GAILMem, list[str]]:
    """Return the episodes, and the names of the formats that they came in."""
    parts: list[tuple[Path, str, GAILMem]] = []
    seen: set[Path] = set()
    listed = paths if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]
    if action_offset not in (None, 0, 1):
        raise InputError(f"The action offset is {action_offset}. Give 0 or 1.")
    if not listed:
        raise InputError("No demonstrations were given. Name a file or a folder.")
    groups = []
    blank = Candidate(Path(), b"", True, True, trust_pickle, action_offset, {})
    for path in map(as_path, listed):
        if not path.exists():
            raise MissingFileError(f"{path} does not exist. Check the path.")
        try:
            sources = list(_sources(blank._replace(path=path)))
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        if not sources:
            raise InputError(f"{path} holds no demonstrations. Record some with: gail record")
        groups.append(sources)
    check_dataset_fits(list(dict.fromkeys(source for group in groups for source, _ in group)))
    for sources in groups:
        found = []
        for source, read in sources:
            if source.resolve() not in seen:  # Both files of a pair lead to the same source.
                seen.add(source.resolve())
                found.append((source, *_read(source, read)))
        parts += sorted(found, key=lambda part: part[2].record.created or 0)
    memory = GAILMem.join([part[2] for part in parts], [part[0] for part in parts])
    return memory, list(dict.fromkeys(part[1] for part in parts))


def _read(source: Path, read: Callable[[], tuple[str, GAILMem]]) -> tuple[str, GAILMem]:
    try:
        name, memory = read()
    except GailError:
        raise
    except Exception as error:  # Other people's libraries fail in many ways on a damaged file.
        raise InputError(
            f"{source} is damaged, or not laid out as its format requires ({describe(error)}). "
            "Copy it again from its source, or see docs/datasets.md for the layouts."
        ) from error
    if not memory.memNum:
        raise InputError(f"{source} has no rows. Delete it, or record it again.")
    return name, memory


def _sources(candidate: Candidate) -> Iterator[Found]:
    """Yield what can be read at a path."""
    path = candidate.path
    if path.is_file():
        check_size(path, "its size", path.stat().st_size)
        with path.open("rb") as file:
            candidate = candidate._replace(head=file.read(4096))
    if found := next(filter(None, (find(candidate) for find in FORMATS)), None):
        yield found
    elif path.is_dir() and candidate.chosen:
        if (path / "config.toml").exists() and (path / "checkpoints").exists():
            raise InputError(f"{path} is a run. Give its demos/ or rollouts/ folder instead.")
        for child in sorted(path.glob("[!.]*"), key=natural_order):
            expected = child.suffix.lower() in _DATA
            yield from _sources(candidate._replace(path=child, chosen=False, expected=expected))
    elif path.is_file() and candidate.expected:
        if not candidate.head:
            raise InputError(f"{path} is empty. Delete it, or copy it again from its source.")
        raise InputError(
            f"{path} is damaged, or in no format that GAIL reads. docs/datasets.md lists them."
        )
