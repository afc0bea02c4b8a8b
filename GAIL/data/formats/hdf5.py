"""Flat HDF5 files, as D4RL and d3rlpy write them."""

from pathlib import Path
from typing import Any

from GAIL.data.formats.found import Candidate, Found
from GAIL.data.formats.named_arrays import read_named_arrays, role_of
from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size
from GAIL.errors import InputError, require

MAGIC = b"\x89HDF"


def find(file: Candidate) -> Found | None:
    known = file.head.startswith(MAGIC)
    return Found(file.path, lambda: ("d4rl", read_hdf5(file.path))) if known else None


def read_hdf5(path: Path) -> GAILMem:
    h5py = require("h5py", "formats", f"Reading {path}")
    with h5py.File(path, "r") as file:
        check_hdf5(path, file, h5py)
        if "episode_0" in file:
            raise InputError(
                f"{path} is part of a Minari dataset. Put its metadata.json beside it."
            )
        arrays = {name: file[name][()] for name in file if role_of(name)}
    return read_named_arrays(path, arrays)


def check_hdf5(path: Path, file: Any, h5py: Any) -> None:
    """Refuse a file that claims too much, or that points into other files."""
    links: list[tuple[str, Any]] = []
    file.visititems_links(lambda name, link: links.append((name, link)))
    total = 0
    for name, link in links:
        item = None if isinstance(link, h5py.ExternalLink) else file[name]
        if item is None or (isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)):
            raise InputError(f"{path}: {name!r} is stored in another file. Save it in this one.")
        total += item.nbytes if isinstance(item, h5py.Dataset) else 0
        check_size(path, f"the array {name!r}", total)
