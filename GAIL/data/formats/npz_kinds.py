"""Tells the npz formats apart by the arrays that they hold."""

import zipfile
from pathlib import Path

import numpy as np

from GAIL.arrays import Columns
from GAIL.data.formats.baselines import is_baselines, read_baselines
from GAIL.data.formats.found import Candidate, Found
from GAIL.data.formats.imitation import read_imitation_npz
from GAIL.data.formats.named_arrays import read_named_arrays, role_of
from GAIL.data.memory import GAILMem
from GAIL.data.npz import Archive, read_npz
from GAIL.data.pack import needs_pickle, read_pack
from GAIL.errors import InputError


def find(file: Candidate) -> Found | None:
    if not (file.head.startswith(b"PK") and (file.expected or b".npy" in file.head)):
        return None
    if file.chosen and _is_spreadsheet(file.path):
        raise InputError(f"{file.path} is a spreadsheet. Save it as CSV, and give that file.")
    return Found(file.path, lambda: read_any_npz(file.path, file.trust_pickle))


def read_any_npz(path: Path, trust_pickle: bool) -> tuple[str, GAILMem]:
    """Return the format's name, and the episodes."""
    arrays, pickled = read_npz(path)
    needed = [name for name in pickled if role_of(name) not in (None, "next_states")]
    if needed and trust_pickle:
        with np.load(path, allow_pickle=True) as archive:
            arrays |= {name: archive[name] for name in needed}
        if not is_baselines(arrays):
            arrays |= {name: np.array(arrays[name].tolist()) for name in needed}
    elif essential := [name for name in needed if role_of(name) not in ("rewards", "returns")]:
        raise needs_pickle(path, f"the array {essential[0]!r}")

    if "record" in arrays or (
        {"states", "actions", "rewards", "dones"} <= arrays.keys()
        and ("actorProbs" in arrays or "actorProbs" in pickled or _has_end_codes(arrays))
    ):
        return "pack", GAILMem.from_pack(read_pack(path, Archive(arrays, [])))
    if {"obs", "acts", "indices"} <= arrays.keys():
        return "imitation", read_imitation_npz(path, arrays)
    if is_baselines(arrays):
        return "baselines", read_baselines(path, arrays)
    name = "stable-baselines" if {"obs", "episode_starts"} <= arrays.keys() else "npz"
    return name, read_named_arrays(path, arrays)


def _has_end_codes(arrays: Columns) -> bool:
    """A pack's `episode_ends` has a row for each episode, where other files have one a step."""
    return np.shape(arrays.get("episode_ends", 0)) == (int(np.count_nonzero(arrays["dones"])),)


def _is_spreadsheet(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return not {"xl/workbook.xml", "content.xml"}.isdisjoint(archive.namelist())
    except (zipfile.BadZipFile, ValueError, RuntimeError, OSError):
        return False
