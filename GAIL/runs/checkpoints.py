"""Checkpoints: everything that learning depends on, in one atomic file."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from GAIL.arrays import Columns, under_prefix, with_prefix
from GAIL.data.npz import json_array, read_npz, reading_record, write_npz
from GAIL.data.replay_buffer import ReplayBuffer
from GAIL.errors import InputError
from GAIL.files import replace_file
from GAIL.terminal import logger

log = logger(__name__)

FORMAT_VERSION = 2
KEPT = 2
_PREFIXES = ("state/", "experience/", "bookmarks/")
"""The last is the stored name of the envs' states."""


class Checkpoint(NamedTuple):
    """A learner's state. Its randomness follows from the seed and `steps`."""

    steps: int
    seconds: float
    state: Columns
    experience: Columns
    """The replay buffer, and whatever else changes shape."""
    env_states: Columns
    """Where each env stood."""
    architecture: dict[str, Any] | None = None
    """The policy's. Format version 1 has none."""


class Parts:
    """Whatever a run must not forget registers here, and is saved and restored with the rest."""

    def __init__(self) -> None:
        self._states: dict[str, Columns] = {}
        self._growing: dict[str, Columns] = {}
        self._lent: dict[str, tuple[str, ...]] = {}
        self._rows: ReplayBuffer | None = None

    def keep(self, name: str, initial: Columns, lends: tuple[str, ...] = ()) -> Columns:
        """Return a dict for the caller to update in place. Its arrays keep their shapes.

        Those whose names begin as in `lends` serve a later run too.
        """
        self._lent[name] = tuple(f"{name}/{start}" for start in lends)
        return self._states.setdefault(f"{name}/", dict(initial))

    def keep_growing(self, name: str) -> Columns:
        """Return a dict whose arrays may come, go and change shape. It may be restored empty."""
        return self._growing.setdefault(f"{name}/", {})

    def borrow(self, checkpoint: Checkpoint) -> list[str]:
        """Take over what another run lends, where it fits. Return the names of those parts."""
        taken = []
        for name, starts in self._lent.items():
            ours, theirs = (
                {k: x for k, x in state.items() if k.startswith(starts)}
                for state in (self.state(), checkpoint.state)
            )
            if ours and _layout(ours) == _layout(theirs):
                self._states[f"{name}/"] |= under_prefix(f"{name}/", theirs)
                taken.append(name)
        return taken

    def keep_rows(self, buffer: ReplayBuffer) -> ReplayBuffer:
        self._rows = buffer
        return buffer

    def state(self) -> Columns:
        return {part + k: x for part, state in self._states.items() for k, x in state.items()}

    def experience(self) -> Columns:
        growing = {part + k: x for part, state in self._growing.items() for k, x in state.items()}
        return growing if self._rows is None else growing | self._rows.state()

    def restore(self, checkpoint: Checkpoint, run: Path) -> None:
        if _layout(checkpoint.state) != _layout(self.state()):
            raise InputError(
                f"The checkpoint in {run} does not fit the run's config.toml or its env. "
                "Undo the change to them, or start a new run with --init-from."
            )
        for part, state in self._states.items():
            state |= under_prefix(part, checkpoint.state)
        for part, state in self._growing.items():
            state |= under_prefix(part, checkpoint.experience)
        if self._rows is not None:
            self._rows.restore(checkpoint.experience)


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """Write the checkpoint, and keep the one before it."""
    steps, seconds, state, experience, env_states, architecture = checkpoint
    record = {"format_version": FORMAT_VERSION, "steps": steps, "seconds": seconds}
    arrays = {"record": json_array(record | {"architecture": architecture})}
    for prefix, part in zip(_PREFIXES, (state, experience, env_states), strict=True):
        arrays |= with_prefix(prefix, part)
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
                state, experience, env_states = (under_prefix(x, arrays) for x in _PREFIXES)
                steps = int(record["steps"]), float(record["seconds"])
                architecture = record.get("architecture")
                # What an older policy carried between steps no longer fits, so new episodes start.
                env_states = env_states if architecture else {}
                return Checkpoint(*steps, state, experience, env_states, architecture)
        except InputError as error:
            failure = error
    if failure:
        raise failure
    return None


def _layout(state: Columns) -> dict[str, object]:
    return {name: (array.shape, array.dtype) for name, array in state.items()}


def _newest_first(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.npz"), reverse=True)
