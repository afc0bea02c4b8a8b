"""Loads demonstrations in any known format. Contents tell the format, not the file's name."""

import codecs
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from GAIL.data.formats import hdf5, imitation, pickled, text, unity_demo
from GAIL.data.formats.minari_dataset import minari_folder, read_minari
from GAIL.data.formats.npz_kinds import read_any_npz
from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_dataset_fits, check_size
from GAIL.data.pack import natural_order, needs_pickle
from GAIL.errors import GailError, InputError, MissingFileError, describe
from GAIL.files import PathLike, as_path

Reader = Callable[[], tuple[str, GAILMem]]
"""Returns the format's name, and the episodes."""

# In a folder, other text is taken for notes, and left alone.
_TABLES = (".csv", ".tsv", ".txt", ".dat")
_DATA = (".npz", ".h5", ".hdf5", ".pkl", ".pickle", ".demo")


@dataclass(frozen=True)
class _Options:
    trust_pickle: bool
    action_offset: int | None
    companions: text.Companions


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
    options = _Options(trust_pickle, action_offset, text.Companions())
    for path in map(as_path, listed):
        if not path.exists():
            raise MissingFileError(f"{path} does not exist. Check the path.")
        try:
            sources = list(_sources(path, options, chosen=True))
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


def _read(source: Path, read: Reader) -> tuple[str, GAILMem]:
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


def _sources(path: Path, options: _Options, chosen: bool) -> Iterator[tuple[Path, Reader]]:
    """Yield what can be read at `path`. `chosen` means that the user named it."""
    if folder := minari_folder(path):
        yield folder, lambda: ("minari", read_minari(folder))
    elif path.is_dir() and imitation.is_arrow_folder(path):
        yield path, lambda: ("imitation", imitation.read_imitation_arrow(path))
    elif path.is_dir() and chosen:
        if (path / "config.toml").exists() and (path / "checkpoints").exists():
            raise InputError(f"{path} is a run. Give its demos/ or rollouts/ folder instead.")
        for child in sorted(path.glob("[!.]*"), key=natural_order):
            yield from _sources(child, options, chosen=False)
    elif path.is_file():
        yield from _file_source(path, options, chosen)


def _file_source(path: Path, options: _Options, chosen: bool) -> Iterator[tuple[Path, Reader]]:
    check_size(path, "its size", path.stat().st_size)
    with path.open("rb") as file:
        head = file.read(4096)
    suffix = path.suffix.lower()
    expected = chosen or suffix in _DATA
    if not head:
        if expected:
            raise InputError(f"{path} is empty. Delete it, or copy it again from its source.")
    elif unity_demo.is_demo(head):
        yield path, lambda: ("unity", unity_demo.read_demo(path, options.action_offset))
    elif head.startswith(b"PK"):
        if _is_spreadsheet(path):
            if chosen:
                raise InputError(f"{path} is a spreadsheet. Save it as CSV, and give that file.")
        elif expected or b".npy" in head:
            yield path, partial(read_any_npz, path, options.trust_pickle)
    elif head.startswith(hdf5.MAGIC):
        yield path, lambda: ("d4rl", hdf5.read_hdf5(path))
    elif head.startswith(imitation.ARROW_MAGIC):
        yield path, lambda: ("imitation", imitation.read_imitation_arrow(path))
    elif head.startswith(pickled.MAGIC) and head[1:2] in b"\2\3\4\5":
        if not options.trust_pickle:
            raise needs_pickle(path, "the file")
        yield path, lambda: ("pickle", pickled.read_pickle(path))
    elif _is_text(head):
        if expected or (suffix in _TABLES and (suffix != ".txt" or text.looks_like_table(path))):
            group = options.companions.of(path)
            yield group[0], lambda: ("text", text.read_text(group))
    elif expected:
        raise InputError(
            f"{path} is damaged, or in no format that GAIL reads. docs/datasets.md lists them."
        )


def _is_spreadsheet(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())
    except (zipfile.BadZipFile, ValueError, RuntimeError, OSError):
        return False


def _is_text(head: bytes) -> bool:
    if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return True
    if not head[1::2].strip(b"\0") or not head[::2].strip(b"\0"):
        head = head.replace(b"\0", b"")
    return bool(head) and not any(byte < 9 for byte in head)
