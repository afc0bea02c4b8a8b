"""Checkpoints: everything that learning depends on, in one atomic file."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.data.npz import json_array, read_npz, reading_record, write_npz
from GAIL.errors import InputError
from GAIL.files import replace_file
from GAIL.terminal import logger

log = logger(__name__)

FORMAT_VERSION = 1
KEPT = 2


class Checkpoint(NamedTuple):
    """A learner's state. Its randomness follows from the seed and `steps`."""

    steps: int
    seconds: float
    state: Columns
    experience: Columns
    """The replay buffer, where there is one."""
    bookmarks: Columns
    """Where each env stood."""


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """Write the checkpoint, and keep the one before it."""
    steps, seconds, state, experience, bookmarks = checkpoint
    record = {"format_version": FORMAT_VERSION, "steps": steps, "seconds": seconds}
    arrays = {"record": json_array(record), **with_prefix("state/", state)}
    arrays |= with_prefix("experience/", experience) | with_prefix("bookmarks/", bookmarks)
    path = folder / f"step-{steps:012d}.npz"
    replace_file(path, lambda file: write_npz(file, arrays, compress=False))
    # A later one can only be damaged, or training would have gone on from it.
    for old in [other for other in _newest_first(folder) if other <= path][KEPT:]:
        with suppress(PermissionError):  # On Windows, a reader has it open. It goes next time.
            old.unlink()


def read_latest_checkpoint(folder: Path) -> Checkpoint | None:
    """Return the newest checkpoint that can be read, or None if none was written."""
    failure = None
    for path in _newest_first(folder):
        if failure:
            log.warning("%s Falling back to %s.", failure, path.name)
        try:
            arrays = read_npz(path, limited=False).arrays
            with reading_record(path, arrays.get("record"), FORMAT_VERSION) as record:
                parts = (under_prefix(f"{part}/", arrays) for part in Checkpoint._fields[2:])
                return Checkpoint(int(record["steps"]), float(record["seconds"]), *parts)
        except InputError as error:
            failure = error
    if failure:
        raise failure
    return None


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.npz"), reverse=True)
