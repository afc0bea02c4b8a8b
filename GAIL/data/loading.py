"""Loads demonstrations from files and folders."""

from collections.abc import Sequence
from pathlib import Path

from GAIL.data.memory import GAILMem
from GAIL.errors import InputError
from GAIL.files import PathLike


def load_demos(paths: Sequence[PathLike]) -> GAILMem:
    parts = []
    for path in map(Path, paths):
        if not path.exists():
            raise InputError(f"{path} does not exist. Check the path.")
        parts.append(GAILMem())
        parts[-1].loadMemFile(path)
    return GAILMem.join(parts, paths)
