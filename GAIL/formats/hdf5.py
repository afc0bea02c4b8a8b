"""HDF5: flat as in D4RL and d3rlpy 1, by episode as in robomimic and d3rlpy 2, or Tianshou's."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size
from GAIL.errors import InputError, require
from GAIL.formats.fields import Fields, PerEpisode, of_arrays, transposed
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.named_arrays import read_fields
from GAIL.spaces.tree import MAX_DEPTH
from GAIL.terminal import listed, logger

log = logger(__name__)

MAGIC = b"\x89HDF"
_IN_EPISODE = re.compile(r"((?:data/)?(?:demo|episode|traj|trajectory|ep|run)?[_-]?(\d+))/(.+)")
_D3RLPY = re.compile(r"([a-z_]+)_(\d+)(?:_(\d+))?")
_SIMULATOR = ("states", "initial_state", "env_states", "dones", "processed_actions", "action_dict")


def find(file: Candidate) -> Found | None:
    known = any(
        file.head.startswith(MAGIC, at) for at in (0, 512, 1024, 2048)
    )  # After a user block.
    return Found(file.path, lambda: read_hdf5(file)) if known else None


def read_hdf5(file: Candidate) -> tuple[str, GAILMem]:
    path = file.path
    h5py = require("h5py", "formats", f"Reading {path}")
    with h5py.File(file.plain(), "r") as opened:
        arrays = check_hdf5(path, opened, h5py)
        if "_meta" in opened:
            name, fields = "tianshou", _tianshou(path, opened, arrays)
        elif {"num_episodes", "columns"} <= arrays.keys():
            name, fields = "d3rlpy", _d3rlpy(path, arrays)
        elif any(map(_IN_EPISODE.fullmatch, arrays)):
            name, fields = "robomimic", _by_group(path, opened, arrays)
        else:
            name, fields = (
                "d4rl",
                of_arrays(path, {k.replace("/", "."): x for k, x in arrays.items()}),
            )
            fields.known |= dict.fromkeys(k for k in fields.shown if k.startswith("metadata."))
        return name, read_fields(fields, file.choice)


def check_hdf5(path: Path, file: Any, h5py: Any) -> dict[str, Any]:
    """Return the datasets, unread. Refuse a file that claims too much, or points into others."""
    links: list[tuple[str, Any]] = []

    def note(name: str, link: Any) -> bool | None:
        links.append((name, link))
        return name.count("/") > MAX_DEPTH or None

    if file.visititems_links(note):
        raise InputError(f"{path} is nested over the limit of {MAX_DEPTH} levels.")
    if outside := [name for name, link in links if isinstance(link, h5py.ExternalLink)]:
        raise InputError(f"{path}: {outside[0]!r} is stored in another file. Save it in this one.")
    arrays = {name: x for name, _ in links if isinstance(x := file[name], h5py.Dataset)}
    total = 0
    for name, array in arrays.items():
        if array.external or array.is_virtual:
            raise InputError(f"{path}: {name!r} is stored in another file. Save it in this one.")
        total += max(array.nbytes, (array.shape or [0])[0])
        check_size(path, f"the array {name!r}", total)
    return arrays


def _by_group(path: Path, opened: Any, arrays: dict[str, Any]) -> Fields:
    groups: dict[tuple[int, str], dict[str, Any]] = defaultdict(dict)
    for name, array in arrays.items():
        if found := _IN_EPISODE.fullmatch(name):
            groups[int(found[2]), found[1]][found[3].replace("/", ".")] = array
    fields = _of_episodes(path, [groups[key] for key in sorted(groups)])
    if "data" in opened:  # There, `states` are the simulator's, and `dones` mark every success.
        fields.known = {name: None for name in fields.shown if name.partition(".")[0] in _SIMULATOR}
        fields.known |= {name: None for name in fields.shown if name.startswith("actions_")}
        if not any(name.startswith("obs") for name in fields.shown):  # robosuite's raw recording.
            fields.known.pop("states", None)
    # Isaac Lab Mimic computes these from the action of the same step.
    fields.known |= {name: None for name in fields.shown if "datagen_info" in name}
    homes = {name.rpartition("/")[0] for name in arrays if not _IN_EPISODE.fullmatch(name)}
    if others := sorted(home for home in homes if home.partition("/")[0] not in ("", "mask")):
        log.warning(
            "%s: the groups %s are not named as episodes, and are left out.", path, listed(others)
        )
    order = enumerate(sorted(groups))
    if failed := [i for i, (_, name) in order if not opened[name].attrs.get("success", True)]:
        log.warning(
            "%s marks the episodes %s as failures. To drop them, use `gail convert --episodes`.",
            path,
            listed(failed),
        )
    return fields


def _d3rlpy(path: Path, arrays: dict[str, Any]) -> Fields:
    episodes: dict[int, dict[str, Any]] = defaultdict(dict)
    for name, array in arrays.items():
        if found := _D3RLPY.fullmatch(name):
            episodes[int(found[2])][found[1] + (f".{found[3]}" if found[3] else "")] = array
    return _of_episodes(path, [episodes[i] for i in sorted(episodes)])


def _of_episodes(path: Path, episodes: list[dict[str, Any]]) -> Fields:
    return of_arrays(path, {name: PerEpisode(x) for name, x in transposed(path, episodes).items()})


def _tianshou(path: Path, opened: Any, arrays: dict[str, Any]) -> Fields:
    """A buffer is a ring, or one for each env, of which only a part may be filled."""
    stored = {
        name.removeprefix("_meta/").replace("/", "."): array
        for name, array in arrays.items()
        if name.startswith("_meta/") and array.attrs.get("__data_type__") in ("ndarray", "Tensor")
    }
    capacity = min(map(len, stored.values()), default=0)
    offsets = opened["_offset"][()] if "_offset" in opened else [0]
    sizes = opened["_lengths"][()] if "_lengths" in opened else [opened.attrs["_size"]]
    if not 0 < sum(map(abs, sizes)) <= capacity:
        raise InputError(f"{path} says that it has {sum(sizes)} rows of {capacity}. Save it again.")
    # `from_data` never sets `last_index`, so the place of the next row is the better witness.
    following = opened.attrs.get("_insertion_idx", opened.attrs.get("_index"))
    alone = following is not None and "_offset" not in opened
    lasts = [following - 1] if alone else np.ravel(opened["last_index"])
    rings = zip(offsets, sizes, lasts, strict=True)
    parts = [at + (np.arange(size) + last - at + 1) % size for at, size, last in rings if size]
    rows = np.concatenate(parts)
    cut = np.isin(rows, [part[-1] for part in parts])

    def read(wanted: dict[str, str]) -> dict[str, Array]:
        return {name: stored[name][()][rows] if name in stored else cut for name in wanted}

    shown = {name: str(array.shape) for name, array in stored.items()} | {"last_index": ""}
    known: Any = {
        name: None
        for name in stored
        if name.startswith(("info", "policy", "obs.mask", "obs.agent_id"))
    }
    return Fields(str(path), shown, read, known | {"last_index": ("cut", "")})
