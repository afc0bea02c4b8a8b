"""Diffusion Policy's replay buffers: arrays under `data`, and `meta/episode_ends`."""

import json
from typing import Any

from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size
from GAIL.errors import InputError, require
from GAIL.formats.fields import of_arrays
from GAIL.formats.interface import Candidate, Found
from GAIL.formats.named_arrays import read_fields


def find(folder: Candidate) -> Found | None:
    if folder.head or not any((folder.path / x).is_file() for x in (".zgroup", "zarr.json")):
        return None
    return Found(folder.path, lambda: ("zarr", _read(folder)))


def _read(folder: Candidate) -> GAILMem:
    path = folder.path
    zarr = require("zarr", "formats", f"Reading {path}")
    arrays: dict[str, Any] = {}
    size = 0
    for name, array in sorted(zarr.open_group(path, mode="r").members(max_depth=None)):
        if not isinstance(array, zarr.Array) or array.dtype.kind not in "biuf":
            continue
        if "pickle" in json.dumps(array.metadata.to_dict(), default=str).lower():
            raise InputError(f"{path}: {name!r} is pickled, which can run any code. Save numbers.")
        check_size(path, f"the array {name!r}", size := size + array.nbytes)
        arrays[name.removeprefix("data/").removeprefix("meta/").replace("/", ".")] = array
    return read_fields(of_arrays(path, arrays), folder.choice)
