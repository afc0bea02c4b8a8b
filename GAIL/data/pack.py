"""The pack file. docs/datasets.md describes the format."""

import dataclasses
import functools
import re
import time
from importlib import metadata
from pathlib import Path

import numpy as np

from GAIL.arrays import Columns, first_nonfinite_row
from GAIL.config.paths import found_paths, stored_paths
from GAIL.data.columns import standard_columns
from GAIL.data.episodes import Episodes
from GAIL.data.npz import Archive, check_size, json_array, read_npz, reading_record, write_npz
from GAIL.data.record import FIVE, NO_SEED, End, Record, is_observation, unknown_endings
from GAIL.errors import InputError
from GAIL.files import create_file
from GAIL.terminal import logger, quoted

log = logger(__name__)

FORMAT_VERSION = 3


def write_pack(path: Path, pack: Episodes) -> Path:
    """Write a new file, with a number added to its name if that is taken. Return its path."""
    arrays = {name: column for name, column in pack.columns().items() if _is_stored(name)}
    endings = dict(pack.endings())
    seeds = [None if seed == NO_SEED else seed for seed in endings.pop("seeds").tolist()]
    if not endings["final_known"].any():
        endings = {name: column for name, column in endings.items() if "final_" not in name}
    if np.isnan(endings["returns"]).all():
        del endings["returns"]
    arrays |= {_file_name(name): column for name, column in endings.items()}
    record = dataclasses.replace(
        pack.record, created=time.time(), versions=pack.record.versions or _versions()
    )
    about = stored_paths(record.to_json(), path.parent)
    arrays["record"] = json_array({"format_version": FORMAT_VERSION, **about, "seeds": seeds})
    read_pack(path, Archive(arrays, []))  # What could not be loaded is not written.
    check_size(path, "what it holds", sum(array.nbytes for array in arrays.values()))
    return create_file(path, lambda file: write_npz(file, arrays))


def read_pack(path: Path, archive: Archive | None = None) -> Episodes:
    """Read and check a pack."""
    arrays, pickled = archive or read_npz(path)
    for name in ("states", "actions", "rewards", "dones"):
        if name in pickled:
            raise needs_pickle(path, f"the array {name!r}")
        if name not in arrays:
            raise InputError(
                f"{path} is not a pack: it has no {name!r}, only {sorted(arrays)}. "
                f"A pack has the arrays {', '.join(FIVE)}."
            )
    foreign = () if "record" in arrays else ("style",)  # Another program's means something else.
    stored = {k: v for k, v in arrays.items() if _is_stored(k) and k not in foreign}
    rows = standard_columns(stored, path)
    if rows.get("taken_actions", rows["actions"]).shape != rows["actions"].shape:
        raise InputError(f"{path}: 'taken_actions' and 'actions' differ in shape. Save them alike.")
    for name in rows.keys() & {"corrections", "style"}:
        if rows[name].shape[1:] != (1,):
            raise InputError(f"{path}: {name!r} must be one number for each step. Save it so.")
    if "actorProbs" not in rows:  # Programs that saved None made it a pickled array.
        rows["actorProbs"] = np.ones(rows["actions"].shape[:2], np.float32)
    if "record" not in arrays:
        try:
            return Episodes(rows, _endings(rows, arrays), Record())
        except ValueError as error:  # Other programs use these names for other things.
            log.warning("%s: %s, so how its episodes ended is not known.", path, error)
            return Episodes(rows, _endings(rows, {}), Record())
    with reading_record(path, arrays["record"], FORMAT_VERSION) as values:
        seeds = [NO_SEED if seed is None else seed for seed in values.get("seeds", [])]
        if seeds:
            arrays = arrays | {"episode_seeds": np.array(seeds, np.int64)}
        return Episodes(
            rows, _endings(rows, arrays), Record.from_json(found_paths(values, path.parent))
        )


def read_origin(path: Path) -> tuple[Record, list[int]]:
    """Return a pack's record and known seeds, without reading its rows."""
    arrays = read_npz(path, only="record").arrays
    if not arrays:
        return Record(), []
    with reading_record(path, arrays["record"], FORMAT_VERSION) as values:
        seeds = [int(seed) for seed in values.get("seeds", []) if seed is not None]
        return Record.from_json(found_paths(values, path.parent)), seeds


def _endings(rows: Columns, arrays: Columns) -> Columns:
    endings = unknown_endings(rows, int(rows["dones"].sum()))
    for name, blank in endings.items():
        stored = arrays.get(_file_name(name), blank)
        if name.startswith("final_") and stored.shape[1:] == (1, *blank.shape[1:]):
            stored = stored[:, 0]
        if stored.shape != blank.shape or stored.dtype.kind not in "biuf":
            raise ValueError(f"{_file_name(name)!r} does not have one row for each episode")
        if name != "returns" and first_nonfinite_row(stored) is not None:
            raise ValueError(f"{_file_name(name)!r} has NaN")
        endings[name] = stored
    if not np.isin(endings["ends"], list(End)).all():
        raise ValueError("'episode_ends' has an unknown code")
    return endings


def needs_pickle(path: Path, what: str) -> InputError:
    """Return the error for data that only pickle can read."""
    return InputError(
        f"{path}: {what} is pickled, and unpickling can run any code. If you trust the file, "
        f"convert it first: gail convert {quoted(path)} --trust-pickle --out FOLDER"
    )


def natural_order(path: Path) -> list[int | str]:
    """A sort key that puts pack-9 before pack-9-2, and both before pack-10."""
    parts = re.split(r"([0-9]+)", str(path.with_suffix("")))
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _is_stored(name: str) -> bool:
    optional = "action_masks", "corrections", "taken_actions", "style"
    return name in (*FIVE, *optional) or is_observation(name)


def _file_name(ending: str) -> str:
    return ending if ending.startswith("final_") else f"episode_{ending}"


@functools.cache
def _versions() -> dict[str, str]:
    versions = {}
    for package in ("gail", "gymnasium", "numpy", "mujoco", "box2d"):
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    return versions
