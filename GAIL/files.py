"""Atomic writes: a file is there whole, or not at all."""

import itertools
import os
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from GAIL.errors import RunError

PathLike = str | os.PathLike[str]
Writer = Callable[[IO[bytes]], object]


def replace_file(path: Path, content: Writer | str) -> None:
    """Write `path`, replacing an older version only once the new one is on disk."""
    with _staged(path, content) as staged:
        staged.replace(path)


def create_file(path: Path, content: Writer | str) -> Path:
    """Write `path`, or `NAME-2`, `NAME-3` and so on where that is taken. Return the one used."""
    with _staged(path, content) as staged:
        return next(name for name in numbered(path) if _claim(staged, name))


def numbered(path: Path, keep_suffix: bool = True) -> Iterator[Path]:
    """Yield `path`, and then the same name with -2, -3 and so on."""
    stem, suffix = (path.stem, path.suffix) if keep_suffix else (path.name, "")
    yield path
    for number in itertools.count(2):
        yield path.with_name(f"{stem}-{number}{suffix}")


def check_writable(folder: Path) -> None:
    """Create the folder, and fail now if writing to it would fail later."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failed write into a message."""
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is intact. "
            "Free some disk space, or choose a folder that you can write to."
        ) from error


@contextmanager
def _staged(path: Path, content: Writer | str) -> Iterator[Path]:
    staged = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with staged.open("xb") as file:
                if isinstance(content, str):
                    file.write(content.encode())
                else:
                    content(file)
                file.flush()
                os.fsync(file.fileno())
            yield staged
    finally:
        with suppress(OSError):
            staged.unlink()


def _claim(staged: Path, path: Path) -> bool:
    # A hard link fails where the name is taken, so two writers can never share one.
    try:
        os.link(staged, path)
    except FileExistsError:
        return False
    except OSError:  # FAT and some network drives have no links.
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            return False
        staged.replace(path)
    return True
