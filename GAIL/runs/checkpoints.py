"""Checkpoints: everything that learning depends on, in one atomic file."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.data.npz import json_array, read_npz, reading_record, write_npz
from GAIL.errors import InputError
from GAIL.files import replace_file
from GAIL.terminal import logger

log = logger(__name__)

FORMAT_VERSION = 3
KEPT = 2
_BUFFER = ("waiting", "columns", "links", "trees", "ends", "counts")


class Checkpoint(NamedTuple):
    """All that a run has learned. Its randomness follows from the seed and `steps`."""

    steps: int
    seconds: float
    state: Columns
    """Each part's arrays, under its name."""
    architecture: dict[str, Any] | None
    """The policy's. Format version 1 has none."""
    version: int = FORMAT_VERSION


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """Write the checkpoint, and keep the one before it."""
    steps, seconds, state, architecture, version = checkpoint
    record = {"format_version": version, "steps": steps, "seconds": seconds}
    arrays = {"record": json_array(record | {"architecture": architecture}), **state}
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
            with reading_record(path, arrays.pop("record", None), FORMAT_VERSION) as record:
                version = int(record["format_version"])
                state = arrays if version >= 3 else _in_one_tree(arrays)
                steps = int(record["steps"]), float(record["seconds"])
                return Checkpoint(*steps, state, record.get("architecture"), version)
        except InputError as error:
            failure = error
    if failure:
        raise failure
    return None


def _in_one_tree(arrays: Columns) -> Columns:
    """Versions 1 and 2 had three groups, and no name for the replay buffer."""
    state = under_prefix("state/", arrays) | with_prefix(
        "envs/", under_prefix("bookmarks/", arrays)
    )
    for name, array in under_prefix("experience/", arrays).items():
        of_buffer = name.partition("/")[0] in _BUFFER
        state[f"buffer/{name}" if of_buffer else name] = array
    return state


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.npz"), reverse=True)
