"""Atomic writes: a file is there whole, or not at all."""

import errno
import json
import os
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeVar

from GAIL.errors import InputError, RunError

PathLike = str | os.PathLike[str]
Writer = Callable[[IO[bytes]], object]

_Result = TypeVar("_Result")
_BUSY_TRIES = 20
_LFS_POINTER = b"version https://git-lfs."


def replace_file(path: Path, content: Writer | str) -> None:
    """Write `path`, replacing an older version only once the new one is on disk."""
    with _staged(path, content) as staged:
        _when_free(lambda: staged.replace(path))


def append_to_file(path: Path, text: str) -> None:
    with writing(path), _when_free(lambda: path.open("ab")) as file:
        file.write(text.encode())


def create_file(path: Path, content: Writer | str) -> Path:
    """Write `path`, or `NAME-2`, `NAME-3` and so on where that is taken. Return the one used."""
    with _staged(path, content) as staged:
        while not _claim(staged, name := unused_name(path)):
            pass
        return name


def unused_name(path: Path, keep_suffix: bool = True) -> Path:
    """Return `path`, or the same name with -2, -3 and so on, looking at only a few of those."""
    stem, suffix = (path.stem, path.suffix) if keep_suffix else (path.name, "")

    def numbered(number: int) -> Path:
        return path.with_name(f"{stem}-{number}{suffix}") if number > 1 else path

    taken = 0
    free = 1
    while os.path.lexists(numbered(free)):
        taken = free
        free = 2 * free
    while free - taken > 1:
        middle = (taken + free) // 2
        taken, free = (middle, free) if os.path.lexists(numbered(middle)) else (taken, middle)
    return numbered(free)


def as_path(path: PathLike) -> Path:
    """Return a path that a user gave, if the system can look it up at all."""
    try:
        os.lstat(path)
    except OSError as error:
        if error.errno == errno.ENAMETOOLONG:
            raise InputError(f"The path {path!s:.60}... is too long. Give a shorter one.") from None
    return Path(path)


def as_text(data: bytes) -> str:
    """Decode any of Unicode's encodings, or the one in which Excel saves on Windows."""
    from bs4.dammit import UnicodeDammit

    encodings = [json.detect_encoding(data), "cp1252", "latin-1"]
    return (data and UnicodeDammit(data, user_encodings=encodings).unicode_markup) or ""


def check_not_pointer(path: Path) -> None:
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise InputError(
                f"{path} is only a Git LFS pointer to the real file. Get that with `git lfs pull`."
            )


def runs_in(folder: Path) -> list[Path]:
    return sorted(file.parent for file in folder.glob("*/policy.npz"))


def which_run(path: Path) -> str:
    """Return the sentence that says what to give in place of a path that is no run."""
    if not (runs := runs_in(path)):
        return "Give a folder that `gail train --out` wrote."
    more = f" and {len(runs) - 10} more" if runs[10:] else ""
    return f"Give one of the runs in it: {', '.join(map(str, runs[:10]))}{more}."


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
        fix = "Free some disk space, or choose a folder that you can write to."
        if isinstance(error, PermissionError):
            fix = "Close any program that has it open, or choose a folder that you can write to."
        elif error.errno == errno.ENAMETOOLONG:
            fix = "Give a shorter path."
        raise RunError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is intact. "
            + fix
        ) from error


def _when_free(action: Callable[[], _Result]) -> _Result:
    """Windows refuses a file while a reader has it open, which is seldom for long."""
    for _ in range(_BUSY_TRIES):
        with suppress(PermissionError):
            return action()
        time.sleep(0.1)
    return action()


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
